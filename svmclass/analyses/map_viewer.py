"""The viewer of all a run's maps that lie on a surface or in a volume."""

from collections.abc import Iterator

from svmclass.analyses.analysis import ReportInputs
from svmclass.analyses.map_sections import MAX_CONTRASTS, full_title
from svmclass.analyses.registry import map_kinds
from svmclass.io.result_files import read_tsv
from svmclass.report.blocks import Viewer
from svmclass.report.drawings import drawing_of
from svmclass.report.viewer import Layer, Regions, Scene, viewer_of


def run_viewer(run: ReportInputs) -> Viewer | None:
    """Return the viewer of a run's maps, or None if it has none that can be shown."""
    scenes: dict[str, Scene | None] = {}
    layers = []
    for layer in _layers(run):
        drawing = drawing_of(layer.values)
        if drawing.obstacle():
            continue
        if layer.source not in scenes:
            scenes[layer.source] = drawing.scene()
        if scenes[layer.source]:
            layers.append(layer)
    shown = {source: scene for source, scene in scenes.items() if scene}
    return viewer_of(layers, shown, _regions(run), run.maps.style)


def _layers(run: ReportInputs) -> Iterator[Layer]:
    contrasts = run.outputs.text.words.contrasts[:MAX_CONTRASTS]
    for kind in map_kinds(run.result):
        pairs = [(one.title, one.folder) for one in contrasts] if kind.is_per_pair else [("", "")]
        for pair, folder in pairs:
            for source, tested in run.maps.tested(kind, folder).items():
                yield Layer(
                    name=kind.name,
                    pair=pair,
                    source=source,
                    title=full_title(kind.title, run.result, source, pair),
                    label=kind.label,
                    values=tested.values,
                    centre=kind.centre,
                    p=tested.p,
                    significant=tested.significant,
                )


def _regions(run: ReportInputs) -> dict[str, Regions]:
    """Return each source's atlas, if the run had one."""
    numbers = run.maps.plain("region_numbers")
    if not (numbers and "regions_file" in run.files):
        return {}
    table = read_tsv(run.files["regions_file"])
    names = list(dict(zip(table["number"], table["region"], strict=True)).values())
    return {source: Regions(own, names) for source, own in numbers.items()}

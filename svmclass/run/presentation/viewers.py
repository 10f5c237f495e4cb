"""Opening a run's maps in FreeSurfer's freeview or Connectome Workbench's wb_view."""

import shlex
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from svmclass.analyses.registry import map_kinds
from svmclass.analyses.run_maps import MapKind, RunMaps, TestedMap
from svmclass.arrays import Floats
from svmclass.data.spaces.mesh import Mesh
from svmclass.data.spaces.templates import fsaverage_white, mni152_file, write_mesh
from svmclass.errors import InputError
from svmclass.io.imaging.files import write_map
from svmclass.io.imaging.geometry import Geometry, Grayordinates, Surface
from svmclass.options.spelling import option
from svmclass.report import cortex
from svmclass.report.maps import SourceMap
from svmclass.run.view_folder import writing_view
from svmclass.targets.registry import text_of
from svmclass.words import listed

VIEWERS = ("freeview", "wb_view")
_SHARE_SHOWN = 0.1  # of the features, where nothing is significant
_GAP = 5.0  # between an inflated hemisphere and the midline, in mm


@dataclass
class Viewing:
    """A folder of files for other viewers, and the arguments with which each opens them.

    The arguments name the files from inside the folder, since freeview splits a path at a colon.
    """

    folder: Path
    notes: list[str] = field(default_factory=list)
    arguments: dict[str, list[str]] = field(default_factory=lambda: {name: [] for name in VIEWERS})

    def command(self, viewer: str) -> str:
        """Return the line that opens the maps in a viewer, from any folder of a shell."""
        folder = shlex.quote(str(self.folder.absolute()))
        return f"cd {folder} && {shlex.join([viewer, *self.arguments[viewer]])}"


@dataclass(frozen=True)
class _Overlay:
    """One map to show: whole, and with zero at what is not to be coloured."""

    stem: str
    whole: SourceMap
    thresholded: SourceMap

    @property
    def limits(self) -> str:
        """The smallest and the largest size to colour, as freeview takes them."""
        sizes = np.abs(self.thresholded.flat[self.thresholded.flat != 0])
        # Rounding must not hide the smallest, and the two must differ.
        return f"{0.999 * sizes.min():.4g},{1.001 * sizes.max():.4g}"


def prepare_viewing(maps: RunMaps, name: str | None, folder: Path) -> Viewing:
    """Write in a folder the map of this name, or the main one, with all that it is shown on."""
    kind = _kind_named(maps, name)
    viewing = Viewing(folder)
    shown = [
        (source, _overlay(kind, stem, tested, viewing.notes))
        for source, stem, tested in _maps_of(maps, kind)
        if np.nan_to_num(tested.values.flat - kind.centre).any() and _can_be_shown(tested.values)
    ]
    if not shown:
        raise InputError(
            f"The {kind.name} map lies on no volume or known surface. For a surface other than "
            f"fsaverage, give {option('mesh')}. The report draws matrices, parcels and columns."
        )
    with writing_view(folder):
        for source, overlay in shown:
            if overlay.whole.anatomy:
                _add_volume(viewing, overlay, maps.mean_image(source))
            else:
                _add_surfaces(viewing, overlay)
        commands = "".join(f"{viewing.command(viewer)}\n" for viewer in VIEWERS)
        (folder / "commands.txt").write_text(commands, encoding="utf-8")
    return viewing


def _kind_named(maps: RunMaps, name: str | None) -> MapKind:
    kinds = {kind.name: kind for kind in map_kinds(maps.result) if any(_maps_of(maps, kind))}
    if not kinds:
        raise InputError(
            "These results have no map of a cohort. Give the folder that trained the model."
        )
    if name and name not in kinds:
        raise InputError(f"{option('map', name)}: these results have {listed(kinds)}.")
    return kinds[name or next(iter(kinds))]


def _maps_of(maps: RunMaps, kind: MapKind) -> Iterator[tuple[str, str, TestedMap]]:
    """Yield the source, a file stem and the map of a kind, for each source and pair of classes."""
    contrasts = text_of(maps.result.cohort).words.contrasts
    has_several_sources = len(maps.result.analysis.features) > 1
    for folder in [one.folder for one in contrasts] if kind.is_per_pair else [""]:
        for source, tested in maps.tested(kind, folder).items():
            words = (folder, source if has_several_sources else "", kind.name)
            yield source, ".".join(filter(None, words)), tested


def _overlay(kind: MapKind, stem: str, tested: TestedMap, notes: list[str]) -> _Overlay:
    """Choose what to colour in a map, and add a note that says what that is."""
    style = tested.values.style
    whole = tested.values.transformed(lambda values: np.nan_to_num(values - kind.centre))
    sizes = np.abs(whole.flat)
    less = f", less {kind.centre:g}" if kind.centre else ""
    if style.min_t and kind.name != "difference":
        raise InputError(
            f"{option('threshold', style.min_t)} is a size of t, which {kind.name} is not."
        )
    if style.min_t and sizes.max() < style.min_t:
        raise InputError(f"{option('threshold', style.min_t)} is above every size in {stem}.")
    if tested.significant and not style.min_t:
        notes.append(f"{stem}{less}: features and clusters with a corrected {style.significant}.")
        return _Overlay(stem, whole, whole.combined(tested.significant, np.multiply))
    least = style.min_t or np.quantile(sizes[sizes > 0], 1 - _SHARE_SHOWN)
    notes.append(f"{stem}{less}: sizes of {least:.3g} or more, which is no test of significance.")
    return _Overlay(
        stem, whole, whole.transformed(lambda values: values * (np.abs(values) >= least))
    )


def _can_be_shown(source_map: SourceMap) -> bool:
    return bool(source_map.anatomy or any(source_map.all_sheets()))


def _written(
    viewing: Viewing, stem: str, values: Floats, geometry: Geometry, hemi: str = ""
) -> list[str]:
    return [path.name for path in write_map(viewing.folder / stem, values, geometry, hemi)]


def _add_volume(viewing: Viewing, overlay: _Overlay, mean: Floats | None) -> None:
    anatomy = overlay.whole.anatomy
    assert anatomy is not None
    (geometry,) = overlay.whole.geometries.values()
    geometry = replace(geometry, format="nifti")
    underlays = []
    if anatomy.is_template:
        underlays = ["MNI152.nii.gz"]
        (viewing.folder / underlays[0]).write_bytes(mni152_file().read_bytes())
    elif mean is not None:
        underlays = _written(viewing, f"{overlay.stem}.underlay", np.nan_to_num(mean), geometry)
    (whole,) = _written(viewing, overlay.stem, overlay.whole.flat, geometry)
    (part,) = _written(viewing, f"{overlay.stem}.thresholded", overlay.thresholded.flat, geometry)
    underlays = [name for name in underlays if name not in viewing.arguments["wb_view"]]
    heat = f"colormap=heat:heatscale={overlay.limits}"
    viewing.arguments["freeview"] += [
        "-v",
        *underlays,
        f"{whole}:{heat}:visible=0",
        f"{part}:{heat}",
    ]
    viewing.arguments["wb_view"] += [*underlays, part, whole]


def _add_surfaces(viewing: Viewing, overlay: _Overlay) -> None:
    workbench = viewing.arguments["wb_view"]
    for key, sheet, is_fsaverage in overlay.whole.all_sheets():
        hemi = sheet.hemi
        size = len(sheet.mesh.vertices)
        inflated = (
            fsaverage_white(size, hemi, "infl") if is_fsaverage else cortex.inflated(sheet.mesh)
        )
        meshes = {"white": sheet.mesh, "inflated": _beside_midline(inflated, hemi)}
        surfaces = {name: f"{hemi}.{name}.{size}" for name in meshes}
        for name, mesh in meshes.items():
            gifti = write_mesh(viewing.folder / surfaces[name], mesh, hemi, name == "inflated").name
            if gifti not in workbench:
                workbench.append(gifti)
        geometry = Surface("mgh", (size,))
        (part, part_gifti), (whole, whole_gifti) = (
            _written(
                viewing,
                f"{hemi}.{stem}",
                np.nan_to_num(sheet.on_mesh(one.values[key])),
                geometry,
                hemi,
            )
            for stem, one in (
                (f"{overlay.stem}.thresholded", overlay.thresholded),
                (overlay.stem, overlay.whole),
            )
        )
        layers = "".join(
            f":overlay={name}:overlay_threshold={overlay.limits}" for name in (whole, part)
        )
        viewing.arguments["freeview"] += ["-f", surfaces["inflated"] + layers]
        workbench += [part_gifti, whole_gifti]
    for key, own in overlay.thresholded.geometries.items():
        if isinstance(own, Grayordinates):  # Only Workbench can show its subcortex.
            workbench += _written(
                viewing, f"{overlay.stem}.thresholded", overlay.thresholded.values[key], own
            )


def _beside_midline(mesh: Mesh, hemi: str) -> Mesh:
    """Move an inflated hemisphere to its own side, since the two would overlap."""
    x = mesh.vertices[:, 0]
    shift = -x.max() - _GAP if hemi == "lh" else -x.min() + _GAP
    return Mesh(mesh.vertices + np.array([shift, 0, 0]), mesh.faces)

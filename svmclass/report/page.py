"""``report.html``: one file that works offline, with its figures saved beside it too."""

from base64 import b64encode
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from svmclass import __version__
from svmclass.io.meshes import Meshes
from svmclass.io.results import read_tsv
from svmclass.report import binary_sections, canvas, number_sections
from svmclass.report.blocks import Block, Picture, Section
from svmclass.report.comparison import comparison_methods, comparison_table, comparison_verdict
from svmclass.report.explanations import explanation_blocks
from svmclass.report.journal import checklist_tables
from svmclass.report.map_sections import map_sections
from svmclass.report.methods import methods_text
from svmclass.report.outputs import Outputs, read_outputs
from svmclass.report.references import cited_in
from svmclass.report.sections import performance_sections
from svmclass.report.signal_sections import difference_section, part_sections
from svmclass.report.verdict import verdict
from svmclass.report.views import view_of
from svmclass.report.wording import model_title
from svmclass.results.base import Result
from svmclass.results.files import Comparison, read_metrics
from svmclass.results.number import NumberCohort
from svmclass.results.two_classes import BinaryCohort

_COMPARED: dict[type, Callable[[Comparison, dict[str, list[str]]], Iterable[Block]]] = {
    BinaryCohort: binary_sections.compared,
    NumberCohort: number_sections.compared,
}


@dataclass(frozen=True)
class ReportFiles:
    """The page and its figures."""

    report_file: Path
    figure_files: list[Path]


@dataclass(frozen=True)
class _Page:
    title: str
    record: Result | Comparison
    verdict: Sequence[str]
    sections: list[Section]
    methods: list[str]


def write_report(
    folder: Path,
    predictions_file: Path,
    metrics_file: Path,
    null_file: Path | None = None,
    pattern_files: Sequence[Path] = (),
    weight_files: Sequence[Path] = (),
    regions_file: Path | None = None,
    difference_files: Sequence[Path] = (),
    difference_p_files: Sequence[Path] = (),
    cluster_files: Sequence[Path] = (),
    region_map_files: Sequence[Path] = (),
    mesh_files: Sequence[Path] = (),
    contributions_file: Path | None = None,
    region_contributions_file: Path | None = None,
) -> ReportFiles:
    """Write ``report.html`` and ``figures/`` in ``folder``, from one run's result files."""
    if isinstance(comparison := read_metrics(metrics_file), Comparison):
        return _write_page(folder, _of_comparison(comparison, predictions_file))
    outputs = read_outputs(predictions_file, metrics_file, null_file)
    result, sections = outputs.result, performance_sections(outputs)
    meshes, explained = Meshes(mesh_files), (contributions_file, region_contributions_file)
    sections += [
        difference_section(result, meshes, difference_files, difference_p_files, cluster_files),
        *part_sections(result, meshes, region_map_files),
        *map_sections(outputs, pattern_files, weight_files, regions_file, meshes),
        Section("Explanations", list(explanation_blocks(result, *explained))),
    ]
    sections.append(Section("For the authors", list(checklist_tables(result))))
    methods = methods_text(result, bool(pattern_files))
    return _write_page(folder, _Page(_title(outputs), result, verdict(result), sections, methods))


def _of_comparison(comparison: Comparison, predictions_file: Path) -> _Page:
    blocks: list[Block] = [comparison_table(comparison)]
    if drawn := _COMPARED.get(type(comparison.cohort)):
        blocks += drawn(comparison, read_tsv(predictions_file))
    return _Page(
        f"Comparison of two runs: {view_of(comparison.cohort).title}",
        comparison,
        list(comparison_verdict(comparison)),
        [Section("Results", blocks)],
        [" ".join(comparison_methods(comparison))],
    )


def _write_page(folder: Path, page: _Page) -> ReportFiles:
    figures = _save_figures(page.sections, folder / "figures", page.record.cohort.simulated)
    environment = Environment(
        loader=PackageLoader("svmclass.report", "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    text = environment.get_template("page.html").render(
        title=page.title,
        version=page.record.analysis.version if isinstance(page.record, Result) else __version__,
        simulated=page.record.cohort.simulated,
        verdict=page.verdict,
        warnings=page.record.warnings,
        sections=[section for section in page.sections if section.blocks],
        figures=figures,
        embedded={
            name: b64encode(files[0].read_bytes()).decode() for name, files in figures.items()
        },
        methods=page.methods,
        references=cited_in(" ".join(page.methods)),
    )
    report_file = folder / "report.html"
    report_file.write_text(text, encoding="utf-8")
    return ReportFiles(report_file, [file for files in figures.values() for file in files])


def _save_figures(sections: list[Section], folder: Path, simulated: bool) -> dict[str, list[Path]]:
    folder.mkdir(parents=True, exist_ok=True)
    files = {}
    for block in (block for section in sections for block in section.blocks):
        if isinstance(block, Picture):
            canvas.finish(block.figure, simulated)
            files[block.name] = canvas.save(block.figure, folder / block.name)
    return files


def _title(outputs: Outputs[Any]) -> str:
    kind = model_title(outputs.result.analysis)
    if not outputs.result.design:
        kind = "Validation" if outputs.result.model else "Predictions"
    return f"{kind}: {view_of(outputs.result.cohort).title}"

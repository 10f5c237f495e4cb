"""The assembly of a run's report, from what its target and each analysis have to say."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from svmclass import __version__
from svmclass.analyses.analysis import ReportInputs
from svmclass.analyses.compare.text import comparison_methods, comparison_table, comparison_verdict
from svmclass.analyses.map_viewer import run_viewer
from svmclass.analyses.performance.methods_text import performance_methods
from svmclass.analyses.performance.sections import performance_sections
from svmclass.analyses.registry import ANALYSES
from svmclass.analyses.report_files import model_among, report_inputs
from svmclass.analyses.results import read_metrics
from svmclass.analyses.summary import verdict
from svmclass.io.result_files import read_tsv
from svmclass.model.saved import SavedModel
from svmclass.references import Bibliography
from svmclass.report.blocks import Block, Section
from svmclass.report.colours import palette_of
from svmclass.report.page import Page, ReportFiles, write_page
from svmclass.report.style import Style
from svmclass.targets.comparison import Comparison
from svmclass.targets.registry import method_of, text_of
from svmclass.targets.result import Result

# Sections with other titles come after the first ones and before the last, in the order given.
_FIRST_SECTIONS = (
    "Subjects",
    "Results",
    "Against chance",
    "Predicted risk",
    "Confounds",
    "Sites",
    "Folds",
)
_LAST_SECTION = "For the authors"


def write_report(files: Mapping[str, Any], folder: Path, style: Style | None = None) -> ReportFiles:
    """Write ``report.html`` and ``figures/``, from a run's files under their outputs' names."""
    style = style or Style()
    return write_page(folder, page_of(files, style, model_among(files)), style.formats)


def page_of(
    files: Mapping[str, Any], style: Style, model: SavedModel | None, has_viewer: bool = True
) -> Page:
    """Return the content of a run's report. ``model`` is the one that it fitted or applied."""
    palette_of(style)  # It refuses a wrong name, even if no map would need it.
    record = read_metrics(files["metrics_file"])
    if isinstance(record, Comparison):
        return _comparison_page(record, read_tsv(files["predictions_file"]))
    return _result_page(report_inputs(files, style, model), has_viewer)


def _result_page(run: ReportInputs, has_viewer: bool) -> Page:
    """Return the content of the report of a cross-validation, or of a saved model's predictions."""
    result = run.result
    cite = Bibliography()
    methods = methods_text(result, run.files, cite)
    sections = list(performance_sections(run))
    if has_viewer and (viewer := run_viewer(run)):
        sections.append(Section("Viewer", [viewer]))
    for analysis in ANALYSES:
        sections += analysis.sections(run)
    return Page(
        title=f"{_kind_of_run(result)}: {run.outputs.text.words.title}",
        version=result.analysis.version,
        simulated=result.cohort.simulated,
        verdict=verdict(result),
        warnings=result.warnings,
        sections=_in_order(sections),
        methods=methods,
        references=cite.references,
    )


def methods_text(result: Result, files: Mapping[str, Any], cite: Bibliography) -> list[str]:
    """Return the paragraphs of the methods: the model, its evaluation, and the other analyses."""
    paragraphs = performance_methods(result, cite)
    sentences: list[str] = []
    for analysis in ANALYSES:
        sentences += analysis.methods_text(result, files, cite)
    if sentences:
        paragraphs.append(" ".join(sentences))
    return paragraphs


def _kind_of_run(result: Result) -> str:
    """Return the start of a page's title: the method's name, "Validation" or "Predictions"."""
    if result.cross_validation:
        return method_of(result.analysis).title()
    return "Validation" if result.model else "Predictions"


def _in_order(sections: Iterable[Section]) -> list[Section]:
    """Join the sections that share a title, and put them in the page's order."""
    blocks: dict[str, list[Block]] = {title: [] for title in _FIRST_SECTIONS}
    for section in sections:
        blocks.setdefault(section.title, []).extend(section.blocks)
    titles = sorted(blocks, key=lambda title: title == _LAST_SECTION)
    return [Section(title, blocks[title]) for title in titles]


def _comparison_page(comparison: Comparison, predictions: dict[str, list[str]]) -> Page:
    """Return the content of the report that compares two runs."""
    text = text_of(comparison.cohort)
    cite = Bibliography()
    methods = " ".join(comparison_methods(comparison, cite))
    blocks = [comparison_table(comparison), *text.comparison_blocks(comparison, predictions)]
    return Page(
        title=f"Comparison of two runs: {text.words.title}",
        version=__version__,
        simulated=comparison.cohort.simulated,
        verdict=list(comparison_verdict(comparison)),
        warnings=comparison.warnings,
        sections=[Section("Results", blocks)],
        methods=[methods],
        references=cite.references,
    )

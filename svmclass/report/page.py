"""``report.html``: one file that works offline, with its figures saved beside it too."""

from base64 import b64encode
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from svmclass.report import canvas
from svmclass.report.blocks import Picture, Section
from svmclass.report.map_sections import map_sections
from svmclass.report.methods import methods_text
from svmclass.report.outputs import Outputs, read_outputs
from svmclass.report.references import cited_in
from svmclass.report.sections import performance_sections
from svmclass.report.verdict import verdict
from svmclass.report.wording import model_title


@dataclass(frozen=True)
class ReportFiles:
    """The page and its figures."""

    report_file: Path
    figure_files: list[Path]


def write_report(
    folder: Path,
    predictions_file: Path,
    metrics_file: Path,
    null_file: Path | None = None,
    pattern_files: Sequence[Path] = (),
    weight_files: Sequence[Path] = (),
    p_value_files: Sequence[Path] = (),
    regions_file: Path | None = None,
) -> ReportFiles:
    """Write ``report.html`` and ``figures/`` in ``folder``, from one run's result files."""
    outputs = read_outputs(predictions_file, metrics_file, null_file)
    sections = performance_sections(outputs)
    sections += map_sections(outputs, pattern_files, weight_files, p_value_files, regions_file)
    figures = _save_figures(sections, folder / "figures", outputs.result.cohort.simulated)
    methods = methods_text(outputs.result, bool(pattern_files), bool(p_value_files))
    environment = Environment(
        loader=PackageLoader("svmclass.report", "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    page = environment.get_template("page.html").render(
        title=_title(outputs),
        version=outputs.result.analysis.version,
        simulated=outputs.result.cohort.simulated,
        verdict=verdict(outputs.result),
        warnings=outputs.result.warnings,
        sections=[section for section in sections if section.blocks],
        figures=figures,
        embedded={
            name: b64encode(files[0].read_bytes()).decode() for name, files in figures.items()
        },
        methods=methods,
        references=cited_in(" ".join(methods)),
    )
    report_file = folder / "report.html"
    report_file.write_text(page, encoding="utf-8")
    return ReportFiles(report_file, [file for files in figures.values() for file in files])


def _save_figures(sections: list[Section], folder: Path, simulated: bool) -> dict[str, list[Path]]:
    folder.mkdir(parents=True, exist_ok=True)
    files = {}
    for block in (block for section in sections for block in section.blocks):
        if isinstance(block, Picture):
            canvas.finish(block.figure, simulated)
            files[block.name] = canvas.save(block.figure, folder / block.name)
    return files


def _title(outputs: Outputs) -> str:
    kind = model_title(outputs.result.analysis)
    if not outputs.result.design:
        kind = "Validation" if outputs.result.model else "Predictions"
    return f"{kind}: {outputs.result.cohort.positive} against {outputs.result.cohort.negative}"

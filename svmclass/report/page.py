"""``report.html``: one file that works offline, with its figures saved beside it too."""

from base64 import b64encode
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from svmclass.report import canvas
from svmclass.report.blocks import Picture, Section


@dataclass(frozen=True)
class ReportFiles:
    """The page and its figures."""

    report_file: Path
    figure_files: list[Path]


@dataclass(frozen=True, kw_only=True)
class Page:
    """Everything that a report says."""

    title: str
    version: str  # of the svmclass that made the results
    simulated: bool
    verdict: Sequence[str]
    warnings: Sequence[str]
    sections: Sequence[Section]
    methods: Sequence[str]  # paragraphs
    references: Sequence[str]


def write_page(folder: Path, page: Page) -> ReportFiles:
    """Write ``report.html`` and ``figures/`` in a folder."""
    figures = _save_figures(page.sections, folder / "figures", page.simulated)
    environment = Environment(
        loader=PackageLoader("svmclass.report", "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    text = environment.get_template("page.html").render(
        title=page.title,
        version=page.version,
        simulated=page.simulated,
        verdict=page.verdict,
        warnings=page.warnings,
        sections=[section for section in page.sections if section.blocks],
        figures=figures,
        embedded={
            name: b64encode(files[0].read_bytes()).decode() for name, files in figures.items()
        },
        methods=page.methods,
        references=page.references,
    )
    report_file = folder / "report.html"
    report_file.write_text(text, encoding="utf-8")
    return ReportFiles(report_file, [file for files in figures.values() for file in files])


def _save_figures(
    sections: Sequence[Section], folder: Path, simulated: bool
) -> dict[str, list[Path]]:
    folder.mkdir(parents=True, exist_ok=True)
    files = {}
    for block in (block for section in sections for block in section.blocks):
        if isinstance(block, Picture):
            canvas.finish(block.figure, simulated)
            files[block.name] = canvas.save(block.figure, folder / block.name)
    return files

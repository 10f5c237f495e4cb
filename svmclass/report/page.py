"""The renderer of ``report.html``, a single file that works offline.

The figures are embedded in the page, and are also saved beside it.
"""

from base64 import b64encode
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from svmclass.report import canvas
from svmclass.report.blocks import Picture, Section


@dataclass(frozen=True)
class ReportFiles:
    """The paths of a written ``report.html``, and of the files of its figures."""

    report_file: Path
    figure_files: list[Path]


@dataclass(frozen=True, kw_only=True)
class Page:
    """The whole content of a report, ready to be rendered as HTML.

    Attributes
    ----------
    title : str
        The page's heading.
    version : str
        The version of svmclass that made the results.
    simulated : bool
        Whether the cohort is simulated, which the title and every figure then say.
    verdict : sequence of str
        The opening paragraphs, which say what was found.
    warnings : sequence of str
        The run's warnings.
    sections : sequence of Section
        The body of the page, in order.
    methods : sequence of str
        The paragraphs of the methods text.
    references : sequence of str
        The works that the methods text cites.
    full_numbers : str
        The start of the footer's sentence on which files have the numbers in full.
    """

    title: str
    version: str
    simulated: bool
    verdict: Sequence[str]
    warnings: Sequence[str]
    sections: Sequence[Section]
    methods: Sequence[str]
    references: Sequence[str]
    full_numbers: str = "metrics.json and predictions.tsv hold"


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
    embedded = {name: b64encode(png.read_bytes()).decode() for name, (png, *_) in figures.items()}
    html = environment.get_template("page.html").render(
        title=page.title,
        version=page.version,
        simulated=page.simulated,
        verdict=page.verdict,
        warnings=page.warnings,
        sections=[section for section in page.sections if section.blocks],
        figures=figures,
        embedded=embedded,
        methods=page.methods,
        references=page.references,
        full_numbers=page.full_numbers,
    )
    report_file = folder / "report.html"
    report_file.write_text(html, encoding="utf-8")
    return ReportFiles(report_file, [file for files in figures.values() for file in files])


def _save_figures(
    sections: Sequence[Section], folder: Path, simulated: bool
) -> dict[str, list[Path]]:
    """Save every picture of the sections in a folder. Return each one's paths, the PNG first."""
    folder.mkdir(parents=True, exist_ok=True)
    files = {}
    for section in sections:
        for block in section.blocks:
            if isinstance(block, Picture):
                canvas.finish(block.figure, simulated)
                files[block.name] = canvas.save(block.figure, folder / block.name)
    return files

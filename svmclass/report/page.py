"""The renderer of ``report.html``, a single file that works offline.

The figures are embedded in the page, and are also saved beside it.
"""

from base64 import b64encode
from collections.abc import Sequence
from dataclasses import dataclass
from hashlib import sha256
from importlib.resources import files
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined
from matplotlib.figure import Figure

from svmclass.report import canvas
from svmclass.report.blocks import Picture, Section, Viewer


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

    def figures(self) -> dict[str, Figure]:
        """Return the figure of each of its pictures by name, finished for saving or showing."""
        blocks = (block for section in self.sections for block in section.blocks)
        figures = {block.name: block.figure for block in blocks if isinstance(block, Picture)}
        for figure in figures.values():
            canvas.finish(figure, self.simulated)
        return figures


def write_page(folder: Path, page: Page, formats: Sequence[str] = ()) -> ReportFiles:
    """Write ``report.html`` in a folder, and its figures in these formats or the usual ones."""
    (folder / "figures").mkdir(parents=True, exist_ok=True)
    embedded = {}
    figures: dict[str, list[Path]] = {}
    for name, figure in page.figures().items():
        png = canvas.rendered(figure, "png")
        embedded[name] = b64encode(png).decode()
        canvas.keep_layout(figure)
        for format in dict.fromkeys(formats or canvas.default_formats(figure)):
            path = folder / "figures" / f"{name}.{format}"
            path.write_bytes(png if format == "png" else canvas.rendered(figure, format))
            figures.setdefault(name, []).append(path)
    sections = [section for section in page.sections if section.blocks]
    has_viewer = any(isinstance(block, Viewer) for one in sections for block in one.blocks)
    html = _rendered(
        "page.html",
        page=page,
        sections=sections,
        figures=figures,
        embedded=embedded,
        has_viewer=has_viewer,
    )
    report_file = folder / "report.html"
    report_file.write_text(html, encoding="utf-8")
    return ReportFiles(report_file, [file for own in figures.values() for file in own])


def viewer_page(viewer: Viewer) -> str:
    """Return a whole HTML page that holds only the viewer."""
    return _rendered("viewer_page.html", viewer=viewer)


def _rendered(template: str, **values: object) -> str:
    environment = Environment(
        loader=PackageLoader("svmclass.report", "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    # The page's policy lets the browser run this script, and no other.
    script = files("svmclass.report").joinpath("viewer.js").read_text(encoding="utf-8")
    digest = b64encode(sha256(script.encode()).digest()).decode()
    policy = (
        "default-src 'none'; img-src data:; style-src 'unsafe-inline'; "
        f"script-src 'sha256-{digest}'"
    )
    return environment.get_template(template).render(script=script, policy=policy, **values)

"""Making and saving figures by matplotlib's objects alone, since its settings are global."""

import io
import re
from pathlib import Path

from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.text import Text
from matplotlib.ticker import ScalarFormatter

from svmclass.report.measure import Measure

# Okabe and Ito's colours, which stay apart in colour blindness.
POSITIVE, NEGATIVE, MODEL, GREY, PALE = "#d55e00", "#0072b2", "#222222", "#767676", "#c8c8c8"
WIDTH = 7.2  # inches: two columns of a journal
DPI = 300
_FONT, _FONT_SIZE = "DejaVu Sans", 8.5
_SVG_ID = re.compile(r'(?<=["#])[mp][0-9a-f]{10}(?=[")])')


def blank(height: float, width: float = WIDTH) -> Figure:
    """An empty figure, sized in inches."""
    figure = Figure((width, height), layout="constrained", facecolor="white")
    FigureCanvasAgg(figure)
    return figure


def tidy(axes: Axes, x_label: str = "", y_label: str = "", title: str = "") -> None:
    """Label the axes and drop their frame."""
    axes.spines[["top", "right"]].set_visible(False)
    axes.set(xlabel=x_label, ylabel=y_label)
    axes.set_title(title, fontweight="bold")
    axes.tick_params(labelsize=_FONT_SIZE)


def drawable(text: str, most: int = 32) -> str:
    """A user's name for a figure. Names differ at either end, so a long one loses its middle."""
    font = font_manager.get_font(font_manager.findfont(_FONT))
    # A character that the font lacks would be an empty box; its code at least tells names apart.
    text = "".join(c if font.get_char_index(ord(c)) else ascii(c)[1:-1] for c in text)
    half = (most - 1) // 2
    return text if len(text) <= most else f"{text[:half]}\N{HORIZONTAL ELLIPSIS}{text[-half:]}"


def finish(figure: Figure, simulated: bool) -> None:
    """Set every text in one font, and literally: a ``$`` in a user's label is no formula."""
    if simulated:
        figure.suptitle("Simulated data", x=0.995, ha="right", color=GREY, style="italic")
    for axis in (axis for axes in figure.axes for axis in (axes.xaxis, axes.yaxis)):
        if isinstance(formatter := axis.get_major_formatter(), ScalarFormatter):
            formatter.set_useMathText(False)
            formatter.set_usetex(False)
    for text in figure.findobj(Text):
        text.set(parse_math=False, usetex=False, fontfamily=_FONT, fontsize=_FONT_SIZE)


def save(figure: Figure, stem: Path) -> list[Path]:
    """As PNG and, unless it is a picture of pixels anyway, as SVG."""
    png, svg = stem.with_name(f"{stem.name}.png"), stem.with_name(f"{stem.name}.svg")
    figure.savefig(png, dpi=DPI, facecolor="white")
    if any(axes.images for axes in figure.axes):
        return [png]
    figure.set_layout_engine("none")
    drawing = io.StringIO()
    figure.savefig(drawing, format="svg", metadata={"Date": None})
    # matplotlib's IDs are random, and the same results should give the same file.
    ids: dict[str, str] = {}
    steady = _SVG_ID.sub(lambda old: ids.setdefault(old[0], f"id{len(ids)}"), drawing.getvalue())
    svg.write_text(steady, encoding="utf-8")
    return [png, svg]


def frame_measure(axes: Axes, measure: Measure) -> None:
    """Make the x axis span all the values that a measure can have, if they are bounded."""
    if measure.limits:
        axes.set_xlim(measure.limits[0] - 0.03, measure.limits[1] + 0.03)

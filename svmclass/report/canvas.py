"""Functions that make, style and save a report's figures.

They use only Matplotlib's objects. Pyplot and ``rcParams`` are global, and belong to the user.
"""

import io
import re
import zlib

from matplotlib import font_manager, rc_context
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.text import Text
from matplotlib.ticker import ScalarFormatter
from PIL import Image

from svmclass.report.measure import Measure

# The two hues are Okabe and Ito's, which stay apart in colour blindness.
ORANGE = "#d55e00"
BLUE = "#0072b2"
BLACK = "#222222"
GREY = "#767676"
PALE_GREY = "#c8c8c8"

WIDTH = 7.2  # in inches, which is two columns of a journal
DPI = 300
_NOTEBOOK_DPI = 110
_FONT = "DejaVu Sans"
_FONT_SIZE = 8.5
_SVG_ID = re.compile(r'(?<=["#])[mp][0-9a-f]{10}(?=[")])')


class _ShownFigure(Figure):
    """A figure that a notebook shows, although pyplot knows nothing of it."""

    def _repr_png_(self) -> bytes:
        return rendered(self, "png", _NOTEBOOK_DPI)


def new_figure(height: float, width: float = WIDTH) -> Figure:
    """Return an empty figure of this height and width in inches."""
    figure = _ShownFigure((width, height), layout="constrained", facecolor="white")
    FigureCanvasAgg(figure)
    return figure


def style_axes(axes: Axes, x_label: str = "", y_label: str = "", title: str = "") -> None:
    """Set the labels and title of a plot, and remove the top and right of its frame."""
    axes.spines[["top", "right"]].set_visible(False)
    axes.set(xlabel=x_label, ylabel=y_label)
    axes.set_title(title, fontweight="bold", y=1)  # Finding a place for it is slow.
    axes.tick_params(labelsize=_FONT_SIZE)


def frame_measure(axes: Axes, measure: Measure) -> None:
    """Make the x axis span all the values that a measure can have, if they are bounded."""
    if measure.limits:
        axes.set_xlim(measure.limits[0] - 0.03, measure.limits[1] + 0.03)


def drawable(text: str, max_length: int = 32) -> str:
    """Return a user's text as a figure can show it: short enough, and in the font's characters.

    Names tend to differ at either end, so a long one loses its middle.
    """
    font = font_manager.get_font(font_manager.findfont(_FONT))
    # A character that the font lacks would be an empty box; its code at least tells names apart.
    text = "".join(char if font.get_char_index(ord(char)) else ascii(char)[1:-1] for char in text)
    if len(text) <= max_length:
        return text
    half = (max_length - 1) // 2
    return f"{text[:half]}\N{HORIZONTAL ELLIPSIS}{text[-half:]}"


def finish(figure: Figure, simulated: bool) -> None:
    """Prepare a figure for saving: set all its text in one font, and mark any simulated data.

    Text is set literally, since a ``$`` in a user's label does not start a formula.
    """
    if simulated:
        figure.suptitle("Simulated data", x=0.995, ha="right", color=GREY, style="italic")
    for axes in figure.axes:
        for axis in (axes.xaxis, axes.yaxis):
            formatter = axis.get_major_formatter()
            if isinstance(formatter, ScalarFormatter):
                formatter.set_useMathText(False)
                formatter.set_usetex(False)
    for text in figure.findobj(Text):
        text.set(parse_math=False, usetex=False, fontfamily=_FONT, fontsize=_FONT_SIZE)


def default_formats(figure: Figure) -> tuple[str, ...]:
    """Return the formats to save a figure in: PNG and, unless it shows raster images, SVG."""
    return ("png",) if any(axes.images for axes in figure.axes) else ("png", "svg")


def keep_layout(figure: Figure) -> None:
    """Fix the layout of a figure that has been drawn, so that another format need not repeat it."""
    with rc_context({"figure.autolayout": False, "figure.constrained_layout.use": False}):
        figure.set_layout_engine(None)


def rendered(figure: Figure, format: str, dpi: int = DPI) -> bytes:
    """Return a figure as the content of a PNG, SVG or PDF file, which is the same every time."""
    content = io.BytesIO()
    if format == "png":
        _write_png(figure, dpi, content)
        return content.getvalue()
    undated = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}.get(format)
    # Journals refuse the Type 3 fonts that a PDF would have.
    with rc_context({"pdf.fonttype": 42}):
        figure.savefig(content, format=format, dpi=dpi, facecolor="white", metadata=undated)
    if format != "svg":
        return content.getvalue()
    # Matplotlib's IDs are random.
    ids: dict[str, str] = {}
    text = content.getvalue().decode()
    return _SVG_ID.sub(lambda old: ids.setdefault(old[0], f"id{len(ids)}"), text).encode()


def _write_png(figure: Figure, dpi: int, content: io.BytesIO) -> None:
    """Draw a figure once and compress it lightly, in half the time that ``savefig`` takes."""
    own_dpi = figure.dpi
    canvas = FigureCanvasAgg(figure)
    figure.set_dpi(dpi)
    try:
        canvas.draw()
    finally:
        figure.set_dpi(own_dpi)
    pixels = canvas.buffer_rgba()
    height, width, _ = pixels.shape
    picture = Image.frombytes("RGB", (width, height), pixels, "raw", "RGBX")
    picture.save(content, "png", dpi=(dpi, dpi), compress_type=zlib.Z_RLE)

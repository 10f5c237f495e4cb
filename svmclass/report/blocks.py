"""The paragraphs, tables, pictures and sections that a report is made of.

Every string in a block is plain text, which the renderers escape.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MAX_ROWS = 20  # a table that would be longer is cut short or folded


@dataclass(frozen=True)
class Jump:
    """A place in one map, to which a table's row can send the page's viewer."""

    name: str  # of the map
    pair: str  # the title of its pair of classes, or ""
    source: str
    hemi: str
    vertex: int | None
    point: tuple[float, float, float]  # in mm


@dataclass(frozen=True)
class ReportTable:
    """A table of a report, whose cells are already formatted as text.

    Attributes
    ----------
    caption : str
        The sentence above the table.
    header : sequence of str
        Each column's heading.
    rows : sequence of sequences of str
        Each row's cells.
    note : str
        Any sentences under the table.
    text_columns : int
        How many of the leading columns hold words. The rest hold numbers, and are aligned right.
    stressed : int or None
        The index of a row to show in bold.
    folded : bool
        Whether the page hides the rows until the reader clicks on the caption.
    links : sequence of str or None
        For each row, a relative path that its first cell links to on a page.
    jumps : sequence of Jump or None
        For each row, a place that the page's viewer can show.
    """

    caption: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    note: str = ""
    text_columns: int = 1
    stressed: int | None = None
    folded: bool = False
    links: Sequence[str | None] = ()
    jumps: Sequence[Jump | None] = ()


@dataclass(frozen=True)
class Picture:
    """A Matplotlib figure of a report, with its title and caption."""

    name: str  # the stem of its files; a user's text must go through `file_name` first
    figure: "Figure"
    title: str
    caption: str


@dataclass(frozen=True)
class Viewer:
    """The page's interactive viewer: the data that its script reads, and the maps that it lacks."""

    data: dict[str, Any]
    left_out: tuple[str, ...] = ()


TextBlock = str | ReportTable  # a paragraph or a table, which a terminal can show too
Block = TextBlock | Picture | Viewer


@dataclass(frozen=True)
class Section:
    """A part of a report: a heading and the blocks under it. An empty section is not shown."""

    title: str
    blocks: Sequence[Block]

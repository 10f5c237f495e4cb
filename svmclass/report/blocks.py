"""What a page is made of. Every string is plain text, which the template escapes."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True)
class ReportTable:
    """Rows of text under a header."""

    caption: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    note: str = ""
    text_columns: int = 1  # the rest are numbers
    stressed: int | None = None  # a row
    folded: bool = False


@dataclass(frozen=True)
class Picture:
    """A figure with its caption."""

    name: str  # of its files: never a user's text as it came
    figure: "Figure"
    title: str
    caption: str


TextBlock = str | ReportTable  # what a terminal can show too
Block = TextBlock | Picture


@dataclass(frozen=True)
class Section:
    """Blocks under a heading. One with no blocks is not shown."""

    title: str
    blocks: Sequence[Block]


def file_name(kind: str, number: int, text: str) -> str:
    """Safe on any file system. The number keeps apart names that differ only in what is dropped."""
    words = "".join(c if c.isascii() and c.isalnum() else " " for c in text[:40].lower()).split()
    return "-".join([kind, str(number), *words])


def pair_folder(number: int, name: str) -> str:
    """Of the maps of a pair of classes, counted from 1."""
    return file_name("pair", number, name)


MAX_ROWS = 20

"""The renderer of a report's paragraphs and tables as plain text, for a terminal."""

from collections.abc import Iterable

from svmclass.report.blocks import ReportTable, TextBlock


def as_text(blocks: Iterable[TextBlock]) -> str:
    """Return paragraphs and tables as plain text, separated by blank lines."""
    return "\n\n".join(block if isinstance(block, str) else _table(block) for block in blocks)


def _table(table: ReportTable) -> str:
    """Return a table as text in aligned columns, between its caption and any note."""
    rows = [table.header, *table.rows]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
    return "\n".join(filter(None, (table.caption, *lines, table.note)))

"""The renderer of a report's paragraphs and tables as HTML, for a notebook."""

from collections.abc import Iterable, Sequence
from html import escape

from svmclass.report.blocks import TextBlock


def as_html(blocks: Iterable[TextBlock], warnings: Sequence[str]) -> str:
    """Return any warnings, then paragraphs and tables, as HTML with no style of its own."""
    parts = [f"<p><b>Warning:</b> {escape(warning)}</p>" for warning in warnings]
    for block in blocks:
        if isinstance(block, str):
            parts.append(f"<p>{escape(block)}</p>")
            continue
        rows = [_row("th", block.header), *(_row("td", row) for row in block.rows)]
        parts.append(f"<table><caption>{escape(block.caption)}</caption>{''.join(rows)}</table>")
        parts.append(f"<p><small>{escape(block.note)}</small></p>")
    return "\n".join(parts)


def _row(tag: str, cells: Sequence[str]) -> str:
    """Return a row of an HTML table, with each cell escaped and inside the tag "th" or "td"."""
    content = "".join(f"<{tag}>{escape(cell)}</{tag}>" for cell in cells)
    return f"<tr>{content}</tr>"

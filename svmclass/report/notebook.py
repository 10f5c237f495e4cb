"""A result as a notebook shows it: the verdict, any warnings, and the table."""

from collections.abc import Sequence
from html import escape

from svmclass.report.tables import results_table
from svmclass.report.verdict import verdict
from svmclass.results import Result


def as_html(result: Result, warnings: Sequence[str]) -> str:
    """A fragment with no style of its own."""
    parts = [f"<p>{escape(sentence)}</p>" for sentence in verdict(result)]
    parts += [f"<p><b>Warning:</b> {escape(warning)}</p>" for warning in warnings]
    if result.model:
        table = results_table(result)
        rows = [_row("th", table.header), *(_row("td", row) for row in table.rows)]
        parts.append(f"<table><caption>{escape(table.caption)}</caption>{''.join(rows)}</table>")
        parts.append(f"<p><small>{escape(table.note)}</small></p>")
    return "\n".join(parts)


def _row(tag: str, cells: Sequence[str]) -> str:
    return f"<tr>{''.join(f'<{tag}>{escape(cell)}</{tag}>' for cell in cells)}</tr>"

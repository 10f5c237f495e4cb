"""A result as a notebook shows it: the verdict, any warnings, and the table."""

from collections.abc import Sequence
from html import escape

from svmclass.report.comparison import comparison_table, comparison_verdict
from svmclass.report.tables import results_table
from svmclass.report.verdict import verdict
from svmclass.report.views import view_of
from svmclass.results.base import Result
from svmclass.results.files import Comparison


def as_html(result: Result | Comparison, warnings: Sequence[str]) -> str:
    """A fragment with no style of its own."""
    if isinstance(result, Comparison):
        sentences, tables = list(comparison_verdict(result)), [comparison_table(result)]
    else:
        sentences, view = verdict(result), view_of(result.cohort)
        tables = [results_table(result), *view.tables(result)] if result.model else []
    parts = [f"<p>{escape(sentence)}</p>" for sentence in sentences]
    parts += [f"<p><b>Warning:</b> {escape(warning)}</p>" for warning in warnings]
    for table in tables:
        rows = [_row("th", table.header), *(_row("td", row) for row in table.rows)]
        parts.append(f"<table><caption>{escape(table.caption)}</caption>{''.join(rows)}</table>")
        parts.append(f"<p><small>{escape(table.note)}</small></p>")
    return "\n".join(parts)


def _row(tag: str, cells: Sequence[str]) -> str:
    return f"<tr>{''.join(f'<{tag}>{escape(cell)}</{tag}>' for cell in cells)}</tr>"

"""The writer of the folder ``tables/``, which holds the numbers behind the report's figures."""

from pathlib import Path

from svmclass.io.result_files import write_rows
from svmclass.targets.registry import text_of
from svmclass.targets.result import Result


def write_journal_tables(folder: Path, result: Result) -> list[Path]:
    """Write a TSV file for each table of a result that has rows, and return their paths."""
    tables = text_of(result.cohort).journal_tables(result)
    if any(tables.values()):
        folder.mkdir(exist_ok=True)
    return [write_rows(folder / f"{name}.tsv", rows) for name, rows in tables.items() if rows]

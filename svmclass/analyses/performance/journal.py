"""The folder ``tables/``: the numbers behind the report's figures, for a journal."""

from pathlib import Path

from svmclass.io.result_files import write_rows
from svmclass.targets.registry import text_of
from svmclass.targets.result import Result


def write_journal_tables(folder: Path, result: Result) -> list[Path]:
    """Write the tables that the result has figures for, and return their paths."""
    text = text_of(result.cohort)
    tables = text.journal_tables(result)
    tables["subgroups"] = [
        {"confound": name, "level": stratum.name, **text.stratum_row(stratum)}
        for name, confound in (result.confounds or {}).items()
        for stratum in confound.strata
    ]
    if any(tables.values()):
        folder.mkdir(exist_ok=True)
    return [write_rows(folder / f"{name}.tsv", rows) for name, rows in tables.items() if rows]

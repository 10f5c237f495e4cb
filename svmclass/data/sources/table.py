"""The source ``--table``: tables of features, joined to the cohort by ID."""

from pathlib import Path
from typing import Self

from typing_extensions import override

from svmclass.data.cohort.columns import SourceColumn, joined_columns
from svmclass.data.cohort.roster import Roster, open_table
from svmclass.data.sources.source import Source


class TableSource(Source):
    """Tables with a row for each subject, whose columns other than the IDs are features."""

    option = "table"
    gives_images = False

    def __init__(self, roster: Roster) -> None:
        super().__init__(roster)
        self._columns: list[SourceColumn] = []

    @classmethod
    @override
    def find(cls, roster: Roster) -> Self:
        source = cls(roster)
        for path in roster.options.table:
            with roster.faults.collect():
                table = open_table(path, roster.options.na, roster.data_frames)
                source._columns += joined_columns(roster, table)
        return source

    @override
    def columns(self) -> list[SourceColumn]:
        return self._columns

    @override
    def files_read(self, rows: list[int]) -> list[Path]:
        return list(self.roster.options.table)

"""The results of a study file, as Python objects."""

from collections.abc import Iterator, Mapping
from pathlib import Path

import pandas as pd
from typing_extensions import override

from svmclass.analyses.batch.summary import Summary
from svmclass.analyses.batch.text import summary_blocks
from svmclass.options.spelling import keyword, spelled_as
from svmclass.report.notebook import as_html
from svmclass.report.terminal import as_text
from svmclass.run.results import Results


class StudyResults(Mapping[str, Results]):
    """The results of `batch`: a mapping from each finished analysis's name to its `Results`.

    Printing it, or showing it in a notebook, gives the summary's verdict and table.

    Attributes
    ----------
    summary : DataFrame
        The content of ``summary.tsv``: a row for each analysis.
    failures : dict of str to str
        Why each analysis that failed did so, by its name.
    warnings : list of str
        What the analyses warned of, after their names.
    folder : Path or None
        The study's folder, or None if the run kept no files.
    """

    def __init__(
        self, summary: Summary, results: Mapping[str, Results], folder: Path | None
    ) -> None:
        self._summary = summary
        self._results = results
        self.summary = pd.DataFrame([row.cells for row in summary.rows])
        self.failures = summary.failures
        self.warnings = summary.warnings
        self.folder = folder

    @override
    def __getitem__(self, name: str) -> Results:
        return self._results[name]

    @override
    def __iter__(self) -> Iterator[str]:
        return iter(self._results)

    @override
    def __len__(self) -> int:
        return len(self._results)

    @override
    def __repr__(self) -> str:
        with spelled_as(keyword):
            warnings = [f"Warning: {warning}" for warning in self.warnings]
            return as_text([*warnings, *summary_blocks(self._summary)])

    def _repr_html_(self) -> str:
        with spelled_as(keyword):
            return as_html(summary_blocks(self._summary), self.warnings)

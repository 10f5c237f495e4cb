"""One figure from each analysis of a study, with its p-value corrected over them all."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np

from svmclass.analyses.performance.gain import credited_confounds, p_of_gain, p_of_lead
from svmclass.analyses.permutations.null import NullDistribution
from svmclass.analyses.results import read_metrics
from svmclass.io.result_files import write_rows
from svmclass.stats.metrics.intervals import UNDEFINED, Estimate
from svmclass.stats.multiplicity import Tested, false_discovery, family_wise
from svmclass.targets.comparison import Comparison
from svmclass.targets.result import Result
from svmclass.words import listed


@dataclass(frozen=True)
class Row:
    """One analysis in a study's summary.

    Attributes
    ----------
    analysis : str
        Its name.
    result : Result, Comparison or None
        Its ``metrics.json``, or None if it failed.
    figure : str or None
        The name in that file of the figure that stands for it, if it has one.
    estimate : Estimate
    test : Tested or None
        The test of that figure, if there was one.
    p_fwe, p_fdr : float
        Its p-value, corrected family-wise and for the false discovery rate.
    has_report : bool
    failure : str or None
        Why it failed.
    """

    analysis: str
    result: Result | Comparison | None = None
    figure: str | None = None
    estimate: Estimate = UNDEFINED
    test: Tested | None = None
    p_fwe: float = math.nan
    p_fdr: float = math.nan
    has_report: bool = False
    failure: str | None = None

    @property
    def p(self) -> float:
        """Its own p-value, or NaN if it was not tested."""
        return self.test.p if self.test else math.nan

    @property
    def cells(self) -> dict[str, object]:
        """This analysis's values in the study's ``summary.tsv``, by column."""
        return {
            "analysis": self.analysis,
            "figure": self.figure,
            "value": self.estimate.value,
            "low": self.estimate.low,
            "high": self.estimate.high,
            "p": self.p,
            "p_fwe": self.p_fwe,
            "p_fdr": self.p_fdr,
        }


@dataclass(frozen=True)
class Summary:
    """A study's name, a row for each of its analyses, and any warnings on the study as a whole."""

    name: str
    rows: tuple[Row, ...]
    remarks: tuple[str, ...] = ()

    @property
    def failures(self) -> dict[str, str]:
        """Why each analysis that failed did so, by its name."""
        return {row.analysis: row.failure for row in self.rows if row.failure}

    @property
    def warnings(self) -> list[str]:
        """Each failure and warning after the analyses that had it, and then the remarks."""
        failed = {name: [f"Failed. {failure}"] for name, failure in self.failures.items()}
        warned = {row.analysis: row.result.warnings for row in self.rows if row.result}
        return [*by_analyses({**failed, **warned}), *self.remarks]

    def with_remarks(self, remarks: Iterable[str]) -> Self:
        """Return a copy with further warnings on the study as a whole."""
        return replace(self, remarks=(*self.remarks, *remarks))

    def write(self, path: Path) -> Path:
        """Write ``summary.tsv``, and return its path."""
        return write_rows(path, (row.cells for row in self.rows))


def by_analyses(messages: Mapping[str, Iterable[str]]) -> list[str]:
    """Return each distinct message once, after the names of the analyses that have it."""
    names_with = defaultdict(list)
    for name, own in messages.items():
        for message in own:
            names_with[message].append(name)
    return [f"{listed(names, 4)}: {message}" for message, names in names_with.items()]


def summarise(name: str, folders: Mapping[str, Path], failures: Mapping[str, str]) -> Summary:
    """Return the summary of a study, given each analysis's results folder or cause of failure.

    An analysis that failed counts among the tests, with a p-value of 1, so that the others cannot
    pass by its absence.
    """
    rows = [
        Row(analysis, failure=failures[analysis])
        if analysis in failures
        else _row(analysis, folder)
        for analysis, folder in folders.items()
    ]
    tested = {position: row.test for position, row in enumerate(rows) if row.test}
    if tested:
        tests = [*tested.values(), *[Tested(1.0)] * len(failures)]
        for position, p_fwe, p_fdr in zip(
            tested, family_wise(tests), false_discovery(tests), strict=False
        ):
            rows[position] = replace(rows[position], p_fwe=float(p_fwe), p_fdr=float(p_fdr))
    return Summary(name, tuple(rows))


def _row(analysis: str, folder: Path) -> Row:
    """Return an analysis's row, with the figure that its claim would rest on."""
    result = read_metrics(folder / "metrics.json")
    row = Row(analysis, result, has_report=(folder / "report.html").is_file())
    lead = "auc" if result.cohort.names else "mae"
    if isinstance(result, Comparison):
        difference = result.difference[lead]
        better = result.a if (difference.value > 0) == (lead == "auc") else result.b
        p = p_of_lead(difference, better.model)
    elif result.gain and not credited_confounds(result):
        difference = result.gain
        p = p_of_gain(result)
    else:
        return _with_own_figure(row, result, folder) if result.model else row
    return replace(row, figure=f"{lead}_difference", estimate=difference, test=Tested(p))


def _with_own_figure(row: Row, result: Result, folder: Path) -> Row:
    """Add a run's AUC or correlation, adjusted for any confounds, and its permutation test."""
    outcome_type = result.outcome_type
    figure = outcome_type.confound_adjusted if result.confound_adjusted else outcome_type.ranked_by
    estimate = getattr(result.model, figure)
    row = replace(row, figure=figure, estimate=estimate)
    if not result.permutation:
        return row
    null = NullDistribution.read(folder / "null.npz")
    p = result.permutation["beyond_confounds" if result.confound_adjusted else figure]
    assert p is not None
    statistics = np.append(estimate.value, null.figures[figure])
    return replace(row, test=Tested(p, statistics, (null.schemes or {}).get(figure)))

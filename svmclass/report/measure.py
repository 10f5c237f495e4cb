"""A measure of performance, such as the AUC, and how a report names and formats it."""

from dataclasses import dataclass
from typing import Any

from svmclass.report.wording import capitalised, percent, percent_in_prose, with_interval
from svmclass.stats.metrics.intervals import Estimate


@dataclass(frozen=True)
class Measure:
    """A measure of performance, such as the AUC, with its name and its format in a report.

    Attributes
    ----------
    key : str
        The measure's attribute in a record of metrics, such as ``"balanced_accuracy"``.
    noun : str
        The measure's name in the middle of a sentence, such as ``"balanced accuracy"``.
    spec : str
        A format such as ``".2f"``, or ``"%"`` for a proportion that is shown in percent.
    limits : (float, float) or None
        The lowest and highest possible values, or None if the measure is unbounded.
    """

    key: str
    noun: str
    spec: str = "%"
    limits: tuple[float, float] | None = (0, 1)

    @property
    def name(self) -> str:
        """The measure's name with a capital first letter, as for the label of an axis."""
        return capitalised(self.noun)

    @property
    def is_percentage(self) -> bool:
        """Whether the measure is a proportion that is shown in percent."""
        return self.spec == "%"

    def heading(self, space: str = " ") -> str:
        """Return the heading of the measure's column in a table, with ``space`` before any "%"."""
        return f"{self.name}{space}%" if self.is_percentage else self.name

    def of(self, record: Any) -> Any:
        """Return this measure's entry in a record of metrics, of differences or of p-values."""
        return getattr(record, self.key)

    def cell(self, metrics: Any) -> str:
        """Format this measure's estimate in a record of metrics, with its interval, for a table."""
        estimate = self.of(metrics)
        return percent(estimate) if self.is_percentage else with_interval(estimate, self.spec)

    def in_prose(self, estimate: Estimate) -> str:
        """Format an estimate of this measure, with its interval and any % sign, for a sentence."""
        if self.is_percentage:
            return percent_in_prose(estimate)
        return with_interval(estimate, self.spec)

    def signed(self, difference: Estimate) -> str:
        """Format a difference in this measure, and its interval, with explicit signs."""
        if self.is_percentage:
            return with_interval(difference, "+.1f", 100)
        return with_interval(difference, f"+{self.spec}")

"""A figure of performance, such as the AUC, and how it is written."""

from dataclasses import dataclass
from typing import Any

from svmclass.report.wording import percent, percent_in_prose, with_interval
from svmclass.stats.metrics.intervals import Estimate


@dataclass(frozen=True)
class Measure:
    """One figure of the metrics, and how it is written."""

    key: str
    noun: str
    form: str = "%"  # a percentage, or a precision such as ".2f"
    limits: tuple[float, float] | None = (0, 1)

    @property
    def name(self) -> str:
        """With a capital."""
        return self.noun[0].upper() + self.noun[1:]

    @property
    def heading(self) -> str:
        """Of its column."""
        return self.name + " %" * (self.form == "%")

    def of(self, metrics: Any) -> Any:
        """Its field, among metrics, differences or p-values."""
        return getattr(metrics, self.key)

    def cell(self, metrics: Any) -> str:
        """With its interval, for a table."""
        estimate = self.of(metrics)
        return percent(estimate) if self.form == "%" else with_interval(estimate, self.form)

    def in_prose(self, estimate: Estimate) -> str:
        """Likewise, for a sentence."""
        return (
            percent_in_prose(estimate) if self.form == "%" else with_interval(estimate, self.form)
        )

    def signed(self, difference: Estimate) -> str:
        """Likewise, of a difference."""
        if self.form == "%":
            return with_interval(difference, "+.1f", 100)
        return with_interval(difference, f"+{self.form}")

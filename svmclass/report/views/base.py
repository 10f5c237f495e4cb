"""What the page, the terminal and the methods text ask about a target."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Generic, Self, TypeVar, cast

from svmclass.evaluation.confounds import Stratum
from svmclass.metrics.intervals import Estimate
from svmclass.report.blocks import Table
from svmclass.report.outputs import Outputs
from svmclass.report.wording import (
    cohort_size,
    number,
    p_value,
    percent,
    percent_in_prose,
    unit_of,
    with_interval,
)
from svmclass.results.base import CohortSummary, Result, Validation
from svmclass.words import counted, quoted

Cohort = TypeVar("Cohort", bound=CohortSummary)
Found = TypeVar("Found", bound=Result)
GROUPED_VARIANCE = "The variance over a bootstrap of whole groups was used where it was larger."
CROSS_VALIDATED_VARIANCE = (
    "Because the folds' models were trained on each other's held-out subjects, variances were "
    "doubled."
)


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


@dataclass(frozen=True)
class Contrast:
    """What a set of maps is of."""

    higher: str  # completes "the feature is"
    scored: str  # completes "higher in subjects"
    favour: str  # completes "higher values"
    title: str = ""  # of one among several
    folder: str = ""
    output: str = "score"

    @classmethod
    def towards(cls, name: str, title: str = "", folder: str = "") -> Self:
        """Of a score that rises with this class."""
        return cls(
            f"higher in {quoted(name)}",
            f"scored as {quoted(name)}",
            f"favour {quoted(name)}",
            title,
            folder,
        )


class View(ABC, Generic[Cohort, Found]):
    """Sentences are whole unless said otherwise."""

    needs: ClassVar[str]  # completes "a run must have", to be compared
    options: ClassVar[str]  # that define the target
    site_loss: ClassVar[str]  # what harmonising takes from the scores: "difference in ..."
    within_sites: ClassVar[str]  # the figures that are, to begin a sentence

    measures: Sequence[Measure]  # of the table of results
    brief: Sequence[Measure]  # the same, in the terminal
    in_strata: Sequence[Measure]
    drawn: Sequence[Measure]  # two of those
    tested: Sequence[Measure]  # two, which must both beat chance
    compared: Sequence[Measure]  # those with a difference first
    lead: Measure
    chance: tuple[Measure, float]  # a figure, and its value with nothing to find
    beyond: Measure  # which has that value too

    def __init__(self, cohort: Cohort) -> None:
        self.cohort = cohort
        self.unit = unit_of(cohort)

    def who(self, with_counts: bool) -> str:
        """The opening of a verdict."""
        simulated = "In this simulated cohort, which holds no real people, the"
        groups = "" if self.unit == "subject" else f": in all, {cohort_size(self.cohort)}"
        return f"{simulated if self.cohort.simulated else 'The'} {self._who(with_counts)}{groups}."

    @abstractmethod
    def _who(self, with_counts: bool) -> str: ...

    @property
    @abstractmethod
    def title(self) -> str:
        """What is predicted, in a few words."""

    @abstractmethod
    def aim(self, subjects: str) -> str:
        """Completes "we used svmclass to"."""

    @abstractmethod
    def counts(self) -> list[tuple[str, int]]:
        """Rows for the subjects' flow."""

    @abstractmethod
    def setting(self) -> str:
        """The same, as a line in the terminal."""

    def checked(self) -> Iterator[str]:
        """The same, as ``check`` prints it."""
        yield self.setting().rstrip(".")

    @abstractmethod
    def contrasts(self) -> list[Contrast]:
        """One for each set of maps."""

    def stratum_counts(self, stratum: Stratum) -> dict[str, int | None]:
        """Cells of a stratum's row."""
        return {f"{self.unit.capitalize()}s": stratum.subjects}

    @abstractmethod
    def figures(self, result: Found) -> list[str]:
        """They complete "the model had"."""

    @abstractmethod
    def calls(self, analysis: Validation) -> str:
        """What a saved model said of the subjects, to stand after a colon."""

    def called(self, analysis: Validation) -> str:
        """The same, to complete "the model"."""
        return f"scored {cohort_size(self.cohort)}: {self.calls(analysis)}"

    def trained_for(self, analysis: Validation) -> str:
        """Completes "the model trained on 30 subjects", if it was for another target than this."""
        return ""

    @abstractmethod
    def trained_with(self, analysis: Validation) -> str:
        """Completes "it used these features,"."""

    @property
    def labelled(self) -> str:
        """Those of a validation's subjects who are."""
        return counted(sum(self.cohort.sizes), self.unit)

    @abstractmethod
    def untestable(self) -> str:
        """The start of a sentence on why a validation shows nothing."""

    @abstractmethod
    def below_chance(self, result: Found, noun: str) -> str:
        """The warning for a model, called ``noun``, that is far below chance."""

    def lead_over(self, baseline: Any) -> Estimate:
        """The model's ``lead`` less the baseline's."""
        return cast(Estimate, getattr(baseline, f"{self.lead.key}_difference"))

    def no_rival(self, baseline: Any) -> str | None:
        """Completes "the baseline", if a lead over it would be no merit."""
        return None

    def doubts(self, result: Found) -> Iterator[str]:
        """More clauses on the evidence."""
        yield from ()

    @abstractmethod
    def beyond_found(self, names: str, estimate: Estimate) -> str:
        """The start of a sentence on the figure beyond the confounds, defined or not."""

    @abstractmethod
    def beyond_meaning(self, estimate: Estimate) -> str:
        """How to read that figure."""

    def confound(self, name: str, found: Any, adjusted: bool) -> str:
        """What one has to do with the target."""
        return (
            f"The association of {name} with the target is {number(found.with_target, '.2f')}, on "
            f"a scale from 0 to 1 (p = {p_value(found.p)}). It was {'' if adjusted else 'not '}"
            "regressed out of the features."
        )

    def findings(self, result: Found) -> Iterator[str]:
        """More paragraphs of the verdict."""
        yield from ()

    def other_rows(self, result: Found) -> dict[str, Any]:
        """Of the table of results, below the baselines."""
        return {}

    def notes(self, result: Found) -> Iterator[str]:
        """Under that table, on the page."""
        yield from ()

    def rival_notes(self, result: Found) -> Iterator[str]:
        """Under it everywhere."""
        yield from ()

    def tables(self, result: Found) -> Iterator[Table]:
        """After it."""
        yield from ()

    def evidence(self, result: Found) -> Iterator[str]:
        """More lines in the terminal, before the baselines'."""
        yield from ()

    def details(self, result: Found) -> Iterator[str]:
        """The terminal's last paragraphs."""
        yield from ()

    @abstractmethod
    def each_subject(self, outputs: Outputs[Found]) -> dict[str, Sequence[str]]:
        """Columns of a table of new subjects, of which the first may be text."""

    def model_methods(self, result: Found) -> Iterator[str]:
        """For a paper, after the method's own sentences."""
        yield from ()

    @abstractmethod
    def baseline_methods(self, result: Found) -> Iterator[str]:
        """For a paper."""

    @abstractmethod
    def figure_methods(self, result: Found) -> Iterator[str]:
        """For a paper: the figures and their intervals."""

    @abstractmethod
    def within_site_methods(self, column: str) -> str:
        """For a paper: how the figures were kept within the levels of a column."""

    @abstractmethod
    def beyond_methods(self, names: str) -> Iterator[str]:
        """For a paper: that figure; then what the conditional permutations are given."""

    @abstractmethod
    def comparison_methods(self) -> Iterator[str]:
        """For a paper: the test between two runs; then its distribution."""

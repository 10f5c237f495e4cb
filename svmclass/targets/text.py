"""What the page, the terminal and the methods text ask about a target."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Generic, Self, TypeVar, cast

from svmclass.references import Bibliography
from svmclass.report.blocks import Block, ReportTable, TextBlock
from svmclass.report.measure import Measure
from svmclass.report.wording import number, p_value
from svmclass.stats.confounds import Stratum
from svmclass.stats.metrics.intervals import Estimate
from svmclass.targets.comparison import Comparison
from svmclass.targets.method import Method
from svmclass.targets.outputs import Outputs, TargetResult
from svmclass.targets.result import CohortSummary
from svmclass.targets.settings import Settings, ValidationSettings
from svmclass.targets.wording import cohort_size, unit_of
from svmclass.words import counted, quoted

TargetCohort = TypeVar("TargetCohort", bound=CohortSummary)
GROUPED_VARIANCE = "The variance over a bootstrap of whole groups was used where it was larger."
CROSS_VALIDATED_VARIANCE = (
    "Because the folds' models were trained on each other's held-out subjects, variances were "
    "doubled."
)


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


class TargetText(ABC, Generic[TargetCohort, TargetResult]):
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
    confound_adjusted: Measure  # which has that value too

    def __init__(self, cohort: TargetCohort, methods: Sequence[type[Method[Any, Any]]]) -> None:
        self.cohort = cohort
        self.unit = unit_of(cohort)
        self._methods = {method.name: method for method in methods}

    def method(self, settings: Settings) -> type[Method[Any, Any]]:
        """Return the method that a result's settings name."""
        return self._methods[settings.method]

    @abstractmethod
    def sections(self, outputs: Outputs[TargetResult]) -> Mapping[str, Iterable[Block]]:
        """Return the blocks that only this target has, under the title of each one's section."""

    def comparison_blocks(
        self, comparison: Comparison, predictions: dict[str, list[str]]
    ) -> Iterable[Block]:
        """Return the figures that show two runs side by side."""
        return ()

    def journal_tables(self, result: TargetResult) -> dict[str, list[dict[str, Any]]]:
        """Return the rows of any files for ``tables/``, by their names."""
        return {}

    def stratum_row(self, stratum: Stratum) -> dict[str, Any]:
        """Return a stratum's counts and figures, for ``tables/subgroups.tsv``."""
        row: dict[str, Any] = {"subjects": stratum.subjects}
        for measure in self.in_strata:
            row |= estimate_cells(measure.key, measure.of(stratum.metrics))
        return row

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
    def figures(self, result: TargetResult) -> list[str]:
        """They complete "the model had"."""

    @abstractmethod
    def calls(self, settings: ValidationSettings) -> str:
        """What a saved model said of the subjects, to stand after a colon."""

    def called(self, settings: ValidationSettings) -> str:
        """The same, to complete "the model"."""
        return f"scored {cohort_size(self.cohort)}: {self.calls(settings)}"

    def trained_for(self, settings: ValidationSettings) -> str:
        """Completes "the model trained on 30 subjects", if it was for another target than this."""
        return ""

    @abstractmethod
    def trained_with(self, settings: ValidationSettings) -> str:
        """Completes "it used these features,"."""

    @property
    def labelled(self) -> str:
        """Those of a validation's subjects who are."""
        return counted(sum(self.cohort.sizes), self.unit)

    @abstractmethod
    def untestable(self) -> str:
        """The start of a sentence on why a validation shows nothing."""

    @abstractmethod
    def below_chance(self, result: TargetResult, noun: str) -> str:
        """The warning for a model, called ``noun``, that is far below chance."""

    def lead_over(self, baseline: Any) -> Estimate:
        """The model's ``lead`` less the baseline's."""
        return cast(Estimate, getattr(baseline, f"{self.lead.key}_difference"))

    def no_rival(self, baseline: Any) -> str | None:
        """Completes "the baseline", if a lead over it would be no merit."""
        return None

    def doubts(self, result: TargetResult) -> Iterator[str]:
        """More clauses on the evidence."""
        yield from ()

    @abstractmethod
    def confound_adjusted_finding(self, names: str, estimate: Estimate) -> str:
        """The start of a sentence on the figure beyond the confounds, defined or not."""

    @abstractmethod
    def confound_adjusted_meaning(self, estimate: Estimate) -> str:
        """How to read that figure."""

    def confound(self, name: str, found: Any, adjusted: bool) -> str:
        """What one has to do with the target."""
        return (
            f"The association of {name} with the target is {number(found.with_target, '.2f')}, on "
            f"a scale from 0 to 1 (p = {p_value(found.p)}). It was {'' if adjusted else 'not '}"
            "regressed out of the features."
        )

    def findings(self, result: TargetResult) -> Iterator[str]:
        """More paragraphs of the verdict."""
        yield from ()

    def other_rows(self, result: TargetResult) -> dict[str, Any]:
        """Of the table of results, below the baselines."""
        return {}

    def notes(self, result: TargetResult) -> Iterator[str]:
        """Under that table, on the page."""
        yield from ()

    def rival_notes(self, result: TargetResult) -> Iterator[str]:
        """Under it everywhere."""
        yield from ()

    def tables(self, result: TargetResult) -> Iterator[ReportTable]:
        """After it."""
        yield from ()

    def evidence(self, result: TargetResult) -> Iterator[str]:
        """More lines in the terminal, before the baselines'."""
        yield from ()

    def summary(self, result: TargetResult) -> Iterator[TextBlock]:
        """Yield those blocks of its own sections that a terminal and a notebook show too."""
        yield from ()

    @abstractmethod
    def each_subject(self, outputs: Outputs[TargetResult]) -> dict[str, Sequence[str]]:
        """Columns of a table of new subjects, of which the first may be text."""

    def model_methods(self, result: TargetResult, cite: Bibliography) -> Iterator[str]:
        """For a paper, after the method's own sentences."""
        yield from ()

    @abstractmethod
    def baseline_methods(self, result: TargetResult, cite: Bibliography) -> Iterator[str]:
        """For a paper."""

    @abstractmethod
    def figure_methods(self, result: TargetResult, cite: Bibliography) -> Iterator[str]:
        """For a paper: the figures and their intervals."""

    @abstractmethod
    def within_site_methods(self, column: str) -> str:
        """For a paper: how the figures were kept within the levels of a column."""

    @abstractmethod
    def confound_adjusted_methods(self, names: str, cite: Bibliography) -> Iterator[str]:
        """For a paper: that figure; then what the conditional permutations are given."""

    @abstractmethod
    def comparison_methods(self, cite: Bibliography) -> Iterator[str]:
        """For a paper: the test between two runs; then its distribution."""


def estimate_cells(name: str, estimate: Estimate | None) -> dict[str, Any]:
    """Return an estimate's value and limits, as three cells of a table's row."""
    ends = {name: "value", f"{name}_low": "low", f"{name}_high": "high"}
    return {heading: getattr(estimate, end, None) for heading, end in ends.items()}

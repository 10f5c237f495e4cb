"""What the pipeline asks of a target."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Self

import numpy as np
from typing_extensions import override

from svmclass.arrays import Bools, Floats, Ints
from svmclass.errors import InputError
from svmclass.stats.metrics.intervals import Difference, Estimate, Sampling
from svmclass.stats.metrics.matching import Matching
from svmclass.stats.metrics.survival import Histories
from svmclass.stats.metrics.weighting import Weighting
from svmclass.svm.fitting.rule import Scores
from svmclass.svm.kernels.expansion import Points
from svmclass.svm.preprocessing.coding import Columns
from svmclass.words import counted

MIN_IN_CLASS = 3
LOWER_IS_BETTER = ("mae",)


@dataclass(frozen=True)
class Outcome(ABC):
    """A value for each subject. Scores are (repeats, n) unless said otherwise."""

    values: np.ndarray
    # Each subject's site, counted from 0, where the figures compare subjects only within a site.
    sites: Ints | None = field(default=None, kw_only=True)

    scored: ClassVar[type[Scores]] = Scores
    baseline: ClassVar[str] = "logistic_regression"  # of table columns
    lead: ClassVar[str] = "auc"  # the figure by which a model is set against its baselines
    ranked_by: ClassVar[str] = "auc"  # the figure by which regions and sources are compared
    confound_adjusted: ClassVar[str] = (
        "matched_auc"  # the figure that leaves the confounds no credit
    )
    # Whether a group whose members' values differ may trade them all with another of its size.
    trades_mixed_groups: ClassVar[bool] = False

    @property
    def size(self) -> int:
        """The number of subjects."""
        return len(self.values)

    def take(self, subjects: Bools | Ints) -> Self:
        """The target of some subjects or, in another order, a shuffled one."""
        sites = None if self.sites is None else self.sites[subjects]
        if sites is not None and np.unique(sites).size < 2:
            sites = None
        return replace(self, values=self.values[subjects], sites=sites)

    @property
    def pooled(self) -> Self:
        """The same target, whose figures compare subjects across the sites too."""
        return replace(self, sites=None)

    @property
    def known(self) -> Bools:
        """Whose value is known. Only they train a model, and only their values are shuffled."""
        return np.ones(self.size, bool)

    @property
    def censoring(self) -> Histories | None:
        """The subjects' follow-up, if it left anyone's value unknown."""
        return None

    @property
    def truth(self) -> Floats:
        """The values as numbers, with NaN where they are not `known`."""
        return np.where(self.known, self.values, np.nan)

    def for_training(self, subjects: Bools) -> Self:
        """The target that a model of these subjects learns from: of those who are `known`."""
        return self.take(subjects)

    @property
    def columns(self) -> dict[str, np.ndarray]:
        """What ``predictions.tsv`` says of each subject's outcome, besides the truth."""
        return {}

    @abstractmethod
    def lack_within_sites(self) -> str | None:
        """What no site has, if that leaves nothing to compare within the `sites`."""

    @property
    def counts(self) -> dict[str, Any]:
        """What a stratum's results say of its subjects, besides how many they are."""
        return {}

    @property
    @abstractmethod
    def indicators(self) -> Floats:
        """(n, d): the target as terms of a regression."""

    def contrasts(self) -> Iterator[tuple[Bools, Floats]]:
        """For each map of differences: its subjects, and their values of the regressor."""
        yield self.known, self.values[self.known] * 1.0

    @abstractmethod
    def strata(self, folds: int) -> Ints:
        """Codes from 0, over which so many folds are balanced."""

    @abstractmethod
    def check_cohort(self, blocks: Ints, unit: str) -> None:
        """Refuse a cohort too small for any design. ``unit`` is what ``blocks`` numbers."""

    @abstractmethod
    def lack_in_training(self, training: Bools, blocks: Ints, unit: str) -> str | None:
        """What a training set has too little of, if anything."""

    @abstractmethod
    def given_away_by(self, table: Columns) -> Bools:
        """Which columns nearly are the target."""

    @abstractmethod
    def subsets(self, truth: Floats) -> dict[str, Bools]:
        """The columns of a cohort's table, but for everyone. ``truth`` is NaN where unknown."""

    @abstractmethod
    def calls(self, scores: Scores, truth: Floats) -> dict[str, Any]:
        """Columns of ``predictions.tsv``, for flat scores of any subjects."""

    def scores_in(self, columns: Mapping[str, Floats]) -> Scores:
        """From those columns, read back."""
        return self.scored.among(columns)

    @abstractmethod
    def baseline_scores(
        self, everyone: Points, training: Bools, blocks: Ints, criterion: str, seed: int
    ) -> Scores:
        """Flat scores by the baseline of ``training``, whose target and blocks these are."""

    def constant_baselines(self, scores: Scores) -> Iterator[tuple[str, Scores]]:
        """Baselines that need no features, on the folds of these scores."""
        yield from ()

    def baseline_errors(self, folds: Ints) -> dict[str, float]:
        """Those `statistics` that depend on the balance of folds (repeats, n), with no features."""
        return {}

    @abstractmethod
    def statistics(self, scores: Scores) -> dict[str, float]:
        """What a permutation test compares."""

    @abstractmethod
    def z_score(self, scores: Scores) -> float:
        """How far above chance `ranked_by` is, in its own standard errors."""

    @abstractmethod
    def metrics(self, scores: Scores, sampling: Sampling) -> Any:
        """The estimates that are reported."""

    @abstractmethod
    def differences(
        self, ours: Scores, theirs: Scores, sampling: Sampling
    ) -> dict[str, Difference]:
        """Two models' figures, paired."""

    @abstractmethod
    def propensity(self, basis: Floats) -> tuple[Floats, float]:
        """A `Propensity`."""

    def matching(self, confounds: Columns, curved: Collection[str] = ()) -> Matching:
        """What the confounds say of this target, among the subjects who are `known`."""
        known = self.known
        found = Matching.fit(confounds.rows(known), self.take(known).propensity, curved)
        return found if known.all() else found.with_unknown(known)

    @abstractmethod
    def can_be_matched(self, matching: Matching) -> bool:
        """Whether the confounds leave anything to compare."""

    @abstractmethod
    def confound_adjusted_value(self, matching: Matching, scores: Scores) -> float:
        """The figure `confound_adjusted`; NaN where they do not."""

    @abstractmethod
    def confound_adjusted_estimate(
        self, matching: Matching, scores: Scores, sampling: Sampling
    ) -> Estimate:
        """With its interval."""


@dataclass(frozen=True)
class ClassOutcome(Outcome):
    """Classes, however many."""

    @property
    @abstractmethod
    def classes(self) -> dict[str, Bools]:
        """Each one's subjects, by how a message begins with it."""

    @override
    def strata(self, folds: int) -> Ints:
        """The class."""
        return self.values.astype(int)

    @property
    def weighting(self) -> Weighting:
        """How much each subject, and each pair, counts in the figures."""
        return Weighting(sites=self.sites)

    @override
    def lack_within_sites(self) -> str | None:
        """Some site must have every class."""
        sites = np.zeros(self.size, int) if self.sites is None else self.sites
        if set.intersection(*(set(sites[members]) for members in self.classes.values())):
            return None
        return "subjects of both classes" if len(self.classes) == 2 else "subjects of every class"

    @override
    def check_cohort(self, blocks: Ints, unit: str) -> None:
        """Each class needs three blocks: one for each loop to leave out, and one to train on."""
        for name, members in self.classes.items():
            if (count := int(np.count_nonzero(np.bincount(blocks[members])))) < MIN_IN_CLASS:
                raise InputError(
                    f"{name} has {counted(count, unit)}, and nested cross-validation needs at "
                    f"least {MIN_IN_CLASS} in each class. Check the label, and who is left out."
                )

    @override
    def lack_in_training(self, training: Bools, blocks: Ints, unit: str) -> str | None:
        """Each class needs two blocks."""
        for name, members in self.classes.items():
            if np.unique(blocks[training & members]).size < 2:
                return f"fewer than 2 {unit}s of {name[0].lower()}{name[1:]}"
        return None

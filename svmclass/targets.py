"""What is to be predicted. Folds, permutations and the audit ask a target, whatever its kind."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy.special import gammaln

from svmclass.arrays import Bools, Floats, Ints
from svmclass.errors import InputError
from svmclass.kernels.coding import Columns
from svmclass.metrics.binary import (
    BinaryMetrics,
    auc_value,
    balanced_accuracy_value,
    column_auc,
    measure,
)
from svmclass.metrics.intervals import Sampling
from svmclass.words import counted

LEAST_IN_CLASS = 3


@dataclass(frozen=True)
class Target(ABC):
    """A value for each subject."""

    values: np.ndarray

    @property
    def size(self) -> int:
        """The number of subjects."""
        return len(self.values)

    def take(self, subjects: Bools | Ints) -> Self:
        """The target of some subjects or, in another order, a shuffled one."""
        return replace(self, values=self.values[subjects])

    @property
    @abstractmethod
    def strata(self) -> Ints:
        """Codes from 0, over which folds are balanced."""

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
    def statistics(self, scores: Floats) -> dict[str, float]:
        """What a permutation test compares, of scores (repeats, n). Higher is better."""

    @abstractmethod
    def metrics(self, scores: Floats, sampling: Sampling) -> Any:
        """The estimates that are reported, of scores (repeats, n)."""


@dataclass(frozen=True)
class TwoClasses(Target):
    """``values`` is True in the positive class, and a score above zero says so."""

    names: tuple[str, str] = ("The positive class", "The negative class")

    @property
    def strata(self) -> Ints:
        """The class."""
        return self.values.astype(int)

    def _counts(self, among: Bools | bool, blocks: Ints) -> list[int]:
        return [np.unique(blocks[among & side]).size for side in (self.values, ~self.values)]

    def check_cohort(self, blocks: Ints, unit: str) -> None:
        """Each class needs three blocks: one for each loop to leave out, and one to train on."""
        for name, count in zip(self.names, self._counts(True, blocks), strict=True):
            if count < LEAST_IN_CLASS:
                raise InputError(
                    f"{name} has {counted(count, unit)}, and nested cross-validation needs at "
                    f"least {LEAST_IN_CLASS} in each class. Check the label, and who is left out."
                )

    def lack_in_training(self, training: Bools, blocks: Ints, unit: str) -> str | None:
        """Each class needs two blocks."""
        enough = min(self._counts(training, blocks)) >= 2
        return None if enough else f"fewer than 2 {unit}s of one class"

    def given_away_by(self, table: Columns) -> Bools:
        """An AUC of 0.95, or missing in just one class, among too many for that to be chance."""
        positive, n, k, values = self.values, self.size, self.values.sum(), table.values
        if gammaln(n + 1) - gammaln(k + 1) - gammaln(n - k + 1) < np.log(20 * len(table.names)):
            return np.zeros(len(table.names), bool)
        missing = np.isnan(values)
        near: Bools = (
            np.abs(missing[positive].mean(axis=0) - missing[~positive].mean(axis=0)) >= 0.9
        )
        # Such an AUC needs one class's median outside the other's middle half. Gaps make this NaN.
        low, high = np.quantile(values[~positive], [0.25, 0.75], axis=0)
        middle = np.median(values[positive], axis=0)
        has_levels = np.array([bool(levels) for levels in table.levels])
        for column in np.flatnonzero(~near & (has_levels | ~((low < middle) & (middle < high)))):
            known = ~missing[:, column]
            near[column] = _separates(values[known, column], positive[known], has_levels[column])
        return near

    def statistics(self, scores: Floats) -> dict[str, float]:
        """Balanced accuracy and the AUC."""
        return {
            "balanced_accuracy": balanced_accuracy_value(self.values, scores),
            "auc": auc_value(self.values, scores),
        }

    def metrics(self, scores: Floats, sampling: Sampling) -> BinaryMetrics:
        """Sensitivity, specificity, the AUC and the rest."""
        return measure(self.values, np.atleast_2d(scores) > 0, scores, sampling)


def _separates(values: Floats, positive: Bools, is_text: bool) -> bool:
    if min(positive.sum(), (~positive).sum()) < 3:
        return False
    if is_text:
        codes = values.astype(int)
        counts = np.bincount(codes)
        if 4 * np.count_nonzero(counts) > codes.size:
            return False
        values = (np.bincount(codes, positive) / np.maximum(counts, 1))[codes]
    return abs(column_auc(positive, values) - 0.5) >= 0.45

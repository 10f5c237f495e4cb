"""A continuous target, such as an age or a symptom score."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, cast

import numpy as np
from scipy.special import betainc
from typing_extensions import override

from svmclass.arrays import Bools, Floats, Ints
from svmclass.errors import InputError
from svmclass.stats.metrics.intervals import Difference, Estimate, Sampling
from svmclass.stats.metrics.matching import Matching, normal_propensity
from svmclass.stats.metrics.regression import (
    RegressionMetrics,
    correlation,
    correlation_value,
    correlation_z_score,
    mae_difference,
    measure_regression,
    squared_errors,
    within,
)
from svmclass.stats.outcome import Outcome
from svmclass.svm.fitting.baselines import linear_predictions
from svmclass.svm.fitting.predictions import Predictions
from svmclass.svm.fitting.rule import Scores
from svmclass.svm.kernels.expansion import Points
from svmclass.svm.preprocessing.coding import Columns
from svmclass.svm.solvers.ridge import Groups
from svmclass.words import counted, listed

MIN_BLOCKS = 5
_MAX_STRATA = 10
_NEARLY = 0.95  # a rank correlation


@dataclass(frozen=True)
class RegressionOutcome(Outcome):
    """Its scores are `Predictions`."""

    name: str = "the target"

    scored, baseline = Predictions, "linear_regression"
    lead, ranked_by, confound_adjusted = "mae", "correlation", "partial_correlation"
    trades_mixed_groups = True  # a person's age differs at each visit

    @property
    @override
    def indicators(self) -> Floats:
        """The values themselves."""
        return self.values[:, None]

    @override
    def strata(self, folds: int) -> Ints:
        """Up to ten quantiles, each with a subject for every fold."""
        count = int(np.clip(self.size // folds, 1, _MAX_STRATA))
        return np.asarray(self.values.argsort(kind="stable").argsort() * count // self.size)

    @override
    def check_cohort(self, blocks: Ints, unit: str) -> None:
        """Five blocks, and more than two values."""
        if (count := blocks.max() + 1) < MIN_BLOCKS:
            raise InputError(
                f"The cohort has {counted(count, unit)}, and nested cross-validation of a number "
                f"needs at least {MIN_BLOCKS}. Check who is left out."
            )
        if (distinct := np.unique(self.values)).size < 3:
            way_out = "Classify them with `svmclass rethreshold`." * (distinct.size == 2)
            raise InputError(
                f"Regression needs three or more values of {self.name}, and the subjects have only "
                f"{listed(f'{value:g}' for value in distinct)}. {way_out or 'Check --outcome.'}"
            )

    @override
    def lack_in_training(self, training: Bools, blocks: Ints, unit: str) -> str | None:
        """Two blocks, and two values."""
        if np.unique(blocks[training]).size < 2:
            return f"fewer than 2 {unit}s"
        return None if np.ptp(self.values[training]) else f"only {unit}s of one value"

    @override
    def lack_within_sites(self) -> str | None:
        """The values must vary at some site."""
        varies = np.ptp(within(self.values, self.sites)) > 0
        return None if varies else f"subjects who differ in {self.name}"

    @override
    def given_away_by(self, table: Columns) -> Bools:
        """A rank correlation of 0.95, or categories that are nearly ranges of it; not by chance."""
        from scipy.stats import rankdata

        near = np.zeros(len(table.names), bool)
        known = ~np.isnan(table.values)
        ranks, whole = rankdata(table.values, axis=0, nan_policy="omit"), rankdata(self.values)
        for column in np.flatnonzero(known.sum(axis=0) > 3):
            rows, terms = known[:, column], 1
            ours = whole if rows.all() else rankdata(self.values[rows])
            theirs = ranks[rows, column]
            if table.levels[column]:
                level = np.unique(theirs, return_inverse=True)[1]
                theirs, terms = (np.bincount(level, ours) / np.bincount(level))[level], level.max()
            value, spare = abs(correlation_value(ours, theirs)), ours.size - terms - 1
            if value >= _NEARLY and spare > 0:
                chance = betainc(spare / 2, terms / 2, max(1 - value**2, 1 / ours.size**2))
                near[column] = chance * near.size < 0.05
        return near

    @override
    def subsets(self, truth: Floats) -> dict[str, Bools]:
        """None."""
        return {}

    @override
    def calls(self, scores: Scores, truth: Floats) -> dict[str, Any]:
        """The prediction and, where anyone's truth is known, the gaps."""
        found = cast(Predictions, scores)
        gaps = {"gap": found.predicted - truth, "corrected_gap": found.corrected_gaps(truth)}
        return {
            "predicted": found.predicted,
            **({} if np.isnan(truth).all() else gaps),
            **found.columns(),
        }

    @override
    def baseline_scores(
        self, everyone: Points, training: Bools, blocks: Ints, criterion: str, seed: int
    ) -> Scores:
        """Linear regression."""
        return linear_predictions(everyone, training, self.values)

    @override
    def constant_baselines(self, scores: Scores) -> Iterator[tuple[str, Scores]]:
        """The training mean."""
        mean = cast(Predictions, scores).training_mean
        yield "constant", Predictions(0 * mean, predicted=mean, training_mean=mean)

    @override
    def baseline_errors(self, folds: Ints) -> dict[str, float]:
        """The training mean's error."""
        errors = [Groups(row).means(self.values) - self.values for row in folds]
        return {"mae": float(np.abs(errors).mean())}

    @override
    def statistics(self, scores: Scores) -> dict[str, float]:
        """The mean absolute error, R squared and the correlation."""
        found = cast(Predictions, scores)
        ours, constant = squared_errors(self.values, found, self.sites)
        return {
            "mae": float(np.abs(found.predicted - self.values).mean()),
            "r2": float(1 - ours.sum() / constant.sum()),
            "correlation": correlation_value(*self._within_sites(scores)),
        }

    def _within_sites(self, scores: Scores) -> tuple[Floats, Floats]:
        """The truth and the scores, each less the mean of any site."""
        return within(self.values, self.sites), within(scores.score, self.sites)

    @override
    def z_score(self, scores: Scores) -> float:
        """Of the correlation."""
        return correlation_z_score(*self._within_sites(scores))

    @override
    def metrics(self, scores: Scores, sampling: Sampling) -> RegressionMetrics:
        """Those, the root mean square error and the mean gaps."""
        return measure_regression(self.values, cast(Predictions, scores), sampling, self.sites)

    @override
    def differences(
        self, ours: Scores, theirs: Scores, sampling: Sampling
    ) -> dict[str, Difference]:
        """In the mean absolute error."""
        first, second = (cast(Predictions, one).predicted for one in (ours, theirs))
        return {"mae": mae_difference(self.values, first, second, sampling, self.sites)}

    @override
    def propensity(self, basis: Floats) -> tuple[Floats, float]:
        """By least squares."""
        return normal_propensity(basis, self.values)

    @override
    def can_be_matched(self, matching: Matching) -> bool:
        """Unless they explain it all."""
        return bool(matching.partialled(self.values).any())

    @override
    def confound_adjusted_value(self, matching: Matching, scores: Scores) -> float:
        """The correlation of what the confounds leave of the score and of the target."""
        return correlation_value(*map(matching.partialled, (self.values, scores.beyond_confounds)))

    @override
    def confound_adjusted_estimate(
        self, matching: Matching, scores: Scores, sampling: Sampling
    ) -> Estimate:
        """The same."""
        truth, left = map(matching.partialled, (self.values, scores.beyond_confounds))
        return correlation(truth, left, sampling, matching.basis.shape[1])

"""The outcome of a regression: a continuous value, such as an age or a symptom score."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, cast

import numpy as np
from scipy.special import betainc
from typing_extensions import override

from svmclass.arrays import Bools, Floats, Ints
from svmclass.errors import InputError
from svmclass.options.spelling import option
from svmclass.stats.metrics.intervals import Difference, Estimate, Sampling
from svmclass.stats.metrics.matching import Matching, normal_propensity
from svmclass.stats.metrics.regression import (
    RegressionMetrics,
    centre_within_sites,
    correlation,
    correlation_value,
    correlation_z_score,
    mae_difference,
    measure_regression,
    squared_errors,
)
from svmclass.stats.outcome import Outcome
from svmclass.svm.fitting.baselines import linear_predictions
from svmclass.svm.fitting.predictions import Predictions
from svmclass.svm.fitting.rule import Scores
from svmclass.svm.kernels.expansion import Points
from svmclass.svm.preprocessing.coding import Columns
from svmclass.svm.solvers.ridge import RidgeLeaveOut
from svmclass.words import counted, listed

MIN_GROUPS = 5
_MAX_STRATA = 10
# A column whose rank correlation with the outcome reaches this is taken to leak it.
_LEAKING_CORRELATION = 0.95


@dataclass(frozen=True)
class RegressionOutcome(Outcome):
    """The subjects' values in a regression. The scores of its models are `Predictions`."""

    name: str = "the target"

    scored = Predictions
    baseline = "linear_regression"
    lead = "mae"
    ranked_by = "correlation"
    confound_adjusted = "partial_correlation"
    trades_mixed_groups = True  # A person's age, say, differs at each visit.

    @property
    @override
    def indicators(self) -> Floats:
        return self.values[:, None]

    @override
    def strata(self, folds: int) -> Ints:
        # The strata are up to ten quantiles, each with a subject for every fold.
        count = int(np.clip(self.size // folds, 1, _MAX_STRATA))
        return np.asarray(self.values.argsort(kind="stable").argsort() * count // self.size)

    @override
    def check_cohort(self, group_ids: Ints, unit: str) -> None:
        count = group_ids.max() + 1
        if count < MIN_GROUPS:
            raise InputError(
                f"The cohort has {counted(count, unit)}, and nested cross-validation of a number "
                f"needs at least {MIN_GROUPS}. Check who is left out."
            )
        distinct = np.unique(self.values)
        if distinct.size < 3:
            if distinct.size == 2:
                way_out = "Classify them with `svmclass rethreshold`."
            else:
                way_out = f"Check {option('target')}."
            raise InputError(
                f"Regression needs three or more values of {self.name}, and the subjects have only "
                f"{listed(f'{value:g}' for value in distinct)}. {way_out}"
            )

    @override
    def lack_in_training(self, training: Bools, group_ids: Ints, unit: str) -> str | None:
        if np.unique(group_ids[training]).size < 2:
            return f"fewer than 2 {unit}s"
        return None if np.ptp(self.values[training]) else f"only {unit}s of one value"

    @override
    def lack_within_sites(self) -> str | None:
        varies = np.ptp(centre_within_sites(self.values, self.sites)) > 0
        return None if varies else f"subjects who differ in {self.name}"

    @override
    def given_away_by(self, table: Columns) -> Bools:
        """Find the columns whose rank correlation with the outcome is 0.95, and not by chance.

        A categorical column is scored by the outcome's mean rank at each level, so it is found if
        its levels are nearly ranges of the outcome.
        """
        from scipy.stats import rankdata

        leaks = np.zeros(len(table.names), bool)
        known = ~np.isnan(table.values)
        table_ranks = rankdata(table.values, axis=0, nan_policy="omit")
        all_ranks = rankdata(self.values)
        for column in np.flatnonzero(known.sum(axis=0) > 3):
            rows = known[:, column]
            ranks = all_ranks if rows.all() else rankdata(self.values[rows])
            predictor = table_ranks[rows, column]
            terms = 1
            if table.levels[column]:
                level = np.unique(predictor, return_inverse=True)[1]
                predictor = (np.bincount(level, ranks) / np.bincount(level))[level]
                terms = level.max()
            value = abs(correlation_value(ranks, predictor))
            spare = ranks.size - terms - 1
            if value >= _LEAKING_CORRELATION and spare > 0:
                p = betainc(spare / 2, terms / 2, max(1 - value**2, 1 / ranks.size**2))
                leaks[column] = p * leaks.size < 0.05
        return leaks

    @override
    def subsets(self, truth: Floats) -> dict[str, Bools]:
        return {}

    @override
    def calls(self, scores: Scores, truth: Floats) -> dict[str, Any]:
        predictions = cast(Predictions, scores)
        columns: dict[str, Any] = {"predicted": predictions.predicted}
        if not np.isnan(truth).all():
            columns["gap"] = predictions.predicted - truth
            columns["corrected_gap"] = predictions.corrected_gaps(truth)
        return columns | predictions.columns()

    @override
    def baseline_scores(
        self, points: Points, training: Bools, group_ids: Ints, criterion: str, seed: int
    ) -> Scores:
        return linear_predictions(points, training, self.values)

    @override
    def constant_baselines(self, scores: Scores) -> Iterator[tuple[str, Scores]]:
        mean = cast(Predictions, scores).training_mean
        yield "constant", Predictions(0 * mean, predicted=mean, training_mean=mean)

    @override
    def baseline_errors(self, folds: Ints) -> dict[str, float]:
        errors = [RidgeLeaveOut(row).means(self.values) - self.values for row in folds]
        return {"mae": float(np.abs(errors).mean())}

    @override
    def statistics(self, scores: Scores) -> dict[str, float]:
        predictions = cast(Predictions, scores)
        model, constant = squared_errors(self.values, predictions, self.sites)
        return {
            "mae": float(np.abs(predictions.predicted - self.values).mean()),
            "r2": float(1 - model.sum() / constant.sum()),
            "correlation": correlation_value(*self._within_sites(scores)),
        }

    def _within_sites(self, scores: Scores) -> tuple[Floats, Floats]:
        """Return the truth and the scores, each minus its site's mean if there are sites."""
        return centre_within_sites(self.values, self.sites), centre_within_sites(
            scores.score, self.sites
        )

    @override
    def z_score(self, scores: Scores) -> float:
        return correlation_z_score(*self._within_sites(scores))

    @override
    def metrics(self, scores: Scores, sampling: Sampling) -> RegressionMetrics:
        return measure_regression(self.values, cast(Predictions, scores), sampling, self.sites)

    @override
    def differences(
        self, first: Scores, second: Scores, sampling: Sampling
    ) -> dict[str, Difference]:
        predicted = (cast(Predictions, first).predicted, cast(Predictions, second).predicted)
        return {"mae": mae_difference(self.values, *predicted, sampling, self.sites)}

    @override
    def propensity(self, basis: Floats) -> tuple[Floats, float]:
        return normal_propensity(basis, self.values)

    @override
    def can_be_matched(self, matching: Matching) -> bool:
        return bool(matching.partialled(self.values).any())

    @override
    def confound_adjusted_value(self, matching: Matching, scores: Scores) -> float:
        truth = matching.partialled(self.values)
        return correlation_value(truth, matching.partialled(scores.beyond_confounds))

    @override
    def confound_adjusted_estimate(
        self, matching: Matching, scores: Scores, sampling: Sampling
    ) -> Estimate:
        truth = matching.partialled(self.values)
        score = matching.partialled(scores.beyond_confounds)
        return correlation(truth, score, sampling, matching.basis.shape[1])

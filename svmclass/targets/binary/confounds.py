"""What a confound has to do with two classes, and with the score."""

from dataclasses import dataclass, replace

import numpy as np

from svmclass.arrays import Bools, Floats
from svmclass.stats.confounds import CONFOUND_SHUFFLES, Stratum, strata_by_level
from svmclass.stats.folds import Splitting
from svmclass.stats.metrics.binary import BinaryMetrics, column_auc
from svmclass.stats.metrics.intervals import Sampling
from svmclass.stats.outcome import Outcome
from svmclass.stats.permutation import Shuffler, p_value
from svmclass.svm.fitting.rule import Scores
from svmclass.svm.fitting.subsets import numbered
from svmclass.svm.fitting.threshold import best_threshold, snap
from svmclass.svm.kernels.residuals import centred_basis
from svmclass.svm.preprocessing.coding import Columns
from svmclass.svm.preprocessing.confounds import Curve


@dataclass(frozen=True)
class ConfoundReport:
    """What one confound has to do with two classes and the score."""

    alone: BinaryMetrics  # how this column separates the classes, with no cross-validation
    shuffled_auc: float  # the mean of its AUC for shuffled labels, which grows with the levels
    p: float  # of its AUC against those
    statistic: str
    within_positives: float
    within_negatives: float
    strata: list[Stratum]


def report_confound(
    confound: Columns,
    outcome: Outcome,
    scores: Scores,
    sampling: Sampling,
    criterion: str,
    curved: bool = False,
) -> ConfoundReport:
    """For one column, and held-out scores of shape (repeats, n)."""
    strata = strata_by_level(confound, outcome, scores, sampling)
    known = outcome.known
    confound, sampling = confound.rows(known), sampling.among(known)
    outcome, scores = outcome.take(known).pooled, scores.at((slice(None), known))
    values, levels, positive = confound.values[:, 0], confound.levels[0], outcome.values
    bends = centred_basis(Curve.fit(0, confound.values).terms(confound.values)) if curved else None

    def score_alone(labels: Bools) -> Floats:
        if bends is None:
            return _score_alone(values, bool(levels), labels)
        return np.round(bends @ (labels @ bends), 12)

    alone = score_alone(positive)
    alone = snap(alone - (best_threshold(alone, positive, criterion) if np.ptp(alone) else alone))
    shuffler = Shuffler(outcome, Splitting(groups=sampling.groups), None)
    real, *null = (
        column_auc(labels.values, score_alone(labels.values))
        for labels in (outcome, *map(shuffler.draw, range(CONFOUND_SHUFFLES)))
    )
    correlation = _correlation_ratio if levels else _rank_correlation
    within = [
        correlation(values[side], scores.score.mean(axis=0)[side]) for side in (positive, ~positive)
    ]
    return ConfoundReport(
        alone=outcome.metrics(Scores(alone), replace(sampling, cross_validated=False)),
        shuffled_auc=float(np.mean(null)),
        p=p_value(real, np.array(null)),
        statistic="correlation ratio" if levels else "Spearman correlation",
        within_positives=within[0],
        within_negatives=within[1],
        strata=strata,
    )


def _score_alone(values: Floats, is_text: bool, positive: Bools) -> Floats:
    """Each level's share of positives, or the number in the direction that the classes differ.

    Under cross-validation, whoever is left out of a matched cohort tips the fit against their own
    class, so a confound that is perfectly balanced would get an AUC of 0.
    """
    if is_text:
        level = numbered(values, values.size)
        score: Floats = (np.bincount(level, positive) / np.bincount(level))[level]
    else:
        ranks = np.unique(values, return_inverse=True)[1] / values.size
        score = ranks * np.sign(column_auc(positive, ranks) - 0.5)
    return score


def _rank_correlation(values: Floats, scores: Floats) -> float:
    from scipy.stats import spearmanr

    return float(spearmanr(values, scores).statistic) if np.ptp(values) * np.ptp(scores) else np.nan


def _correlation_ratio(codes: Floats, scores: Floats) -> float:
    """The root of the share of the scores' variance that lies between levels."""
    level = numbered(codes, codes.size)
    means = np.bincount(level, scores) / np.bincount(level)
    return float(means[level].std() / scores.std()) if np.ptp(scores) else np.nan

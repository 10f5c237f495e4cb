"""How a confound relates to a binary outcome, and to the model's score."""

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
    """How one confound relates to a binary outcome, and to the model's score.

    Attributes
    ----------
    alone : BinaryMetrics
        How well the confound alone separates the classes, with no cross-validation.
    shuffled_auc : float
        Its mean AUC for shuffled labels, which grows with the number of its levels.
    p : float
        The p-value of its AUC against those.
    statistic : str
        The name of the measure in the next two fields.
    within_positives, within_negatives : float
        The confound's association with the model's score, within each class.
    strata : list of Stratum
        The model's results at each level of the confound.
    """

    alone: BinaryMetrics
    shuffled_auc: float
    p: float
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
    """Measure how well one confound predicts a binary outcome, and how the score follows it.

    ``confound`` has a single column, and ``scores`` have the shape (n_repeats, n_subjects).
    ``criterion`` chooses the threshold on the confound alone. With ``curved``, a numeric confound
    predicts through a spline.
    """
    strata = strata_by_level(confound, outcome, scores, sampling)
    known = outcome.known
    confound = confound.rows(known)
    sampling = sampling.among(known)
    outcome = outcome.take(known).pooled
    mean_score = scores.at((slice(None), known)).score.mean(axis=0)
    values = confound.values[:, 0]
    is_text = bool(confound.levels[0])
    positive = outcome.values
    spline = centred_basis(Curve.fit(0, confound.values).terms(confound.values)) if curved else None

    def score_alone(labels: Bools) -> Floats:
        if spline is None:
            return _score_alone(values, is_text, labels)
        return np.round(spline @ (labels @ spline), 12)

    def auc_alone(labels: Bools) -> float:
        return column_auc(labels, score_alone(labels))

    alone = score_alone(positive)
    threshold = best_threshold(alone, positive, criterion) if np.ptp(alone) else alone
    alone = snap(alone - threshold)
    shuffler = Shuffler(outcome, Splitting(groups=sampling.groups), None)
    null = [auc_alone(shuffler.draw(index).values) for index in range(CONFOUND_SHUFFLES)]
    correlation = _correlation_ratio if is_text else _rank_correlation
    return ConfoundReport(
        alone=outcome.metrics(Scores(alone), replace(sampling, cross_validated=False)),
        shuffled_auc=float(np.mean(null)),
        p=p_value(auc_alone(positive), np.array(null)),
        statistic="correlation ratio" if is_text else "Spearman correlation",
        within_positives=correlation(values[positive], mean_score[positive]),
        within_negatives=correlation(values[~positive], mean_score[~positive]),
        strata=strata,
    )


def _score_alone(values: Floats, is_text: bool, positive: Bools) -> Floats:
    """Score subjects by one confound: by their level's share of positives, or by signed rank.

    This is not cross-validated. Whoever is left out of a matched cohort tips the fit against their
    own class, so a confound that is perfectly balanced would get an AUC of 0.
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
    """Return the square root of the share of the scores' variance that lies between levels."""
    level = numbered(codes, codes.size)
    means = np.bincount(level, scores) / np.bincount(level)
    return float(means[level].std() / scores.std()) if np.ptp(scores) else np.nan

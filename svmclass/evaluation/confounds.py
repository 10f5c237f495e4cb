"""What a confound, or a site, has to do with the label and the score."""

from dataclasses import dataclass, replace

import numpy as np

from svmclass.arrays import Bools, Floats
from svmclass.errors import Faults
from svmclass.evaluation.folds import Splitting
from svmclass.evaluation.permutation import Shuffler, p_value
from svmclass.kernels.coding import Columns
from svmclass.kernels.confounds import Curve, centred_basis
from svmclass.metrics.binary import BinaryMetrics, column_auc
from svmclass.metrics.calibration import observed_over_expected
from svmclass.metrics.classes import ClassMetrics
from svmclass.metrics.intervals import Estimate, Sampling
from svmclass.metrics.number import NumberMetrics
from svmclass.selection.rule import Scores
from svmclass.selection.subsets import numbered
from svmclass.selection.threshold import best_threshold, snap
from svmclass.targets import Target, TwoClasses

_SHUFFLES = 199


@dataclass(frozen=True, kw_only=True)
class Stratum:
    """The results in one fold, site or level of a confound."""

    name: str
    subjects: int | None = None
    positives: int | None = None
    negatives: int | None = None
    metrics: BinaryMetrics | ClassMetrics | NumberMetrics
    mean_risk: float | None = None
    observed_over_expected: Estimate | None = None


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


@dataclass(frozen=True)
class Association:
    """What one confound has to do with any target."""

    with_target: float  # their canonical correlation, of ranks where either is a number
    p: float  # against shuffled labels
    strata: list[Stratum]


def stratum(
    name: str, members: Bools, target: Target, scores: Scores, sampling: Sampling
) -> Stratum:
    """The results among some of the subjects."""
    among, sampling = target.take(members), sampling.among(members)
    metrics = among.metrics(scores.at((slice(None), members)), sampling)
    found = Stratum(name=name, subjects=among.size, **among.counts, metrics=metrics)
    if scores.probability is None:
        return found
    risk = scores.probability[:, members]
    assert isinstance(among, TwoClasses)
    ratio = observed_over_expected(among.values, risk, sampling, among.censoring)
    return replace(found, mean_risk=float(risk.mean()), observed_over_expected=ratio)


def report_confound(
    confound: Columns,
    target: Target,
    scores: Scores,
    sampling: Sampling,
    criterion: str,
    curved: bool = False,
) -> ConfoundReport:
    """For one column, and held-out scores of shape (repeats, n)."""
    strata = _by_level(confound, target, scores, sampling)
    known = target.known
    confound, sampling = confound.rows(known), sampling.among(known)
    target, scores = target.take(known).pooled, scores.at((slice(None), known))
    values, levels, positive = confound.values[:, 0], confound.levels[0], target.values
    bends = centred_basis(Curve.fit(0, confound.values).terms(confound.values)) if curved else None

    def score_alone(labels: Bools) -> Floats:
        if bends is None:
            return _score_alone(values, bool(levels), labels)
        return np.round(bends @ (labels @ bends), 12)

    alone = score_alone(positive)
    alone = snap(alone - (best_threshold(alone, positive, criterion) if np.ptp(alone) else alone))
    shuffler = Shuffler(target, Splitting(groups=sampling.groups), None)
    real, *null = (
        column_auc(labels.values, score_alone(labels.values))
        for labels in (target, *map(shuffler.draw, range(_SHUFFLES)))
    )
    correlation = _correlation_ratio if levels else _rank_correlation
    within = [
        correlation(values[side], scores.score.mean(axis=0)[side]) for side in (positive, ~positive)
    ]
    return ConfoundReport(
        alone=target.metrics(Scores(alone), replace(sampling, cross_validated=False)),
        shuffled_auc=float(np.mean(null)),
        p=p_value(real, np.array(null)),
        statistic="correlation ratio" if levels else "Spearman correlation",
        within_positives=within[0],
        within_negatives=within[1],
        strata=strata,
    )


def _by_level(
    confound: Columns, target: Target, scores: Scores, sampling: Sampling
) -> list[Stratum]:
    strata = _strata(confound.values[:, 0], confound.levels[0]).items()
    return [stratum(name, members, target, scores, sampling) for name, members in strata]


def association(
    confound: Columns, target: Target, scores: Scores, sampling: Sampling, curved: bool = False
) -> Association:
    """For one column, and held-out scores (repeats, n)."""
    from scipy.stats import rankdata

    terms = rankdata(values := confound.values, axis=0)
    if confound.levels[0] or curved:
        terms = Curve.fit(0, values).terms(values) if curved else values == np.unique(values)
    basis = centred_basis(terms * 1.0)

    def closeness(labels: Target) -> float:
        products = basis.T @ centred_basis(rankdata(labels.indicators, axis=0))
        return float(np.linalg.norm(products, 2)) if products.size else np.nan

    shuffler = Shuffler(target, Splitting(groups=sampling.groups), None)
    real, *null = map(closeness, (target, *map(shuffler.draw, range(_SHUFFLES))))
    strata = _by_level(confound, target, scores, sampling)
    return Association(real, p_value(real, np.array(null)), strata)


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


def _strata(values: Floats, levels: tuple[str, ...]) -> dict[str, Bools]:
    distinct = np.unique(values)
    if levels or distinct.size <= 2:
        return {levels[int(v)] if levels else f"{v:.10g}": values == v for v in distinct}
    cut = min(np.median(values), distinct[-2])
    return {f"up to {cut:.10g}": values <= cut, f"over {cut:.10g}": values > cut}


def _rank_correlation(values: Floats, scores: Floats) -> float:
    from scipy.stats import spearmanr

    return float(spearmanr(values, scores).statistic) if np.ptp(values) * np.ptp(scores) else np.nan


def _correlation_ratio(codes: Floats, scores: Floats) -> float:
    """The root of the share of the scores' variance that lies between levels."""
    level = numbered(codes, codes.size)
    means = np.bincount(level, scores) / np.bincount(level)
    return float(means[level].std() / scores.std()) if np.ptp(scores) else np.nan


def check_levels(confounds: Columns, target: Target, splitting: Splitting) -> None:
    """Refuse to adjust for a level that some outer or inner model would never have seen."""
    folds, faults = splitting.folds(target), Faults()
    blocks = numbered(splitting.groups, target.size)
    for name, values, levels in zip(
        confounds.names, confounds.values.T, confounds.levels, strict=True
    ):
        if not levels and np.unique(values).size > 2:
            continue
        for level, members in _strata(values, levels).items():
            left = min(
                np.unique(blocks[members & target.known & (row != fold)]).size
                for row in folds
                for fold in np.unique(row[members])
            )
            if left < 2:
                faults.append(
                    f"Cannot adjust for {name}: some training folds lack its level {level!r}. "
                    "Merge rare levels, drop them with --where, use other folds, or leave out "
                    "--adjust. Sites that are left out need --harmonise, which also covers any "
                    "confound that is constant within them."
                )
    faults.raise_any()

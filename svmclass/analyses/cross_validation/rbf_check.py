"""Refusing an RBF kernel that does not score at chance once the confounds are removed.

Categorical confounds are removed from the kernel itself. A numeric one cannot be, so the kernel may
still read its curved effect, or its effect on the features' spread. That shows on labels which are
shuffled so that they follow the confounds as the real ones do, and have no other tie to the data.

The method itself would take too long on many shuffles. A least-squares SVM on the same kernel
stands in for it, since one system of equations serves them all.
"""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from svmclass.arrays import Bools, Floats, Ints
from svmclass.errors import InputError
from svmclass.options.spelling import advice
from svmclass.stats.folds import Splitting, splits_of
from svmclass.stats.outcome import ClassOutcome, Outcome
from svmclass.stats.permutation import ConditionalShuffler
from svmclass.svm.fitting.grid import Grid
from svmclass.svm.fitting.subsets import INNER_FOLDS, inner_folds
from svmclass.svm.kernels.adjusted_rbf import AdjustedRbf, Confounds, FeatureAdjustment
from svmclass.svm.kernels.cells import distinct_values
from svmclass.svm.kernels.gram import double_centre, kernel_unit
from svmclass.svm.kernels.residuals import residuals
from svmclass.svm.preprocessing.coding import Columns
from svmclass.svm.preprocessing.confounds import Confounding
from svmclass.svm.preprocessing.stepped import RawSample
from svmclass.targets.binary.ensemble import EnsembleMethod
from svmclass.targets.method import Method, Problem
from svmclass.words import joined

SHUFFLES = 100
AUC_TOLERANCE = 0.05
CORRELATION_TOLERANCE = 0.1  # about as strong an association as AUC_TOLERANCE
# The shuffles' mean is also tolerated if it is within this many standard errors of chance.
_STANDARD_ERRORS = 3.0
# Shuffles that share more of their variance than this are too alike to estimate the rest of it.
_MAX_SHARED_VARIANCE = 0.9


@dataclass(frozen=True)
class ShuffledFigure:
    """The AUC, or a regression's correlation, that an RBF kernel reaches on shuffled targets."""

    values: Floats  # one for each shuffle
    standard_error: float  # of their mean
    is_correlation: bool

    @property
    def mean(self) -> float:
        """The mean AUC or correlation over the shuffles."""
        return float(self.values.mean())

    @property
    def chance(self) -> float:
        """The figure that is expected by chance: 0.5 for an AUC, and 0 for a correlation."""
        return 0.0 if self.is_correlation else 0.5

    @property
    def is_biased(self) -> bool:
        """Whether the mean over the shuffles is clearly further from chance than is tolerated."""
        tolerance = CORRELATION_TOLERANCE if self.is_correlation else AUC_TOLERANCE
        return abs(self.mean - self.chance) > max(tolerance, _STANDARD_ERRORS * self.standard_error)


def check_rbf(method: Method[Any, Any], problem: Problem, confounding: Confounding | None) -> None:
    """Refuse a run whose RBF kernel reads a numeric confound, or falls below chance with one."""
    figure = shuffled_figure(method, problem, confounding)
    if figure is None or not figure.is_biased:
        return
    assert confounding is not None
    assert confounding.adjusted is not None
    numeric = _numeric_names(confounding.adjusted)
    if figure.mean > figure.chance:
        cause = "It reads what the regression leaves, such as a curved effect or a changing spread."
    else:
        cause = "The regression itself pushes it below chance."
    if isinstance(method, EnsembleMethod):
        subject = "The ensemble's RBF kernel"
        remedy = "Use `svmclass rethreshold`, whose kernel is linear."
    else:
        subject = "An RBF kernel"
        remedy = f"Use {advice('kernel', 'linear')}."
    without_spline = [name for name in numeric if name not in confounding.curved]
    if without_spline and figure.mean > figure.chance:
        remedy += (
            f" If the effect is curved, {advice('spline', without_spline[0])} may remove it; if "
            f"the numbers are codes, so may {advice('categorical', without_spline[0])}."
        )
    raise InputError(
        f"{subject} cannot be trusted on these data after adjusting for {joined(numeric)}. On "
        f"{SHUFFLES} shuffles of the target that follow the confounds and nothing else, its mean "
        f"{'correlation' if figure.is_correlation else 'AUC'} was {figure.mean:.2f}, where chance "
        f"is {figure.chance:g}. {cause} {remedy}"
    )


def shuffled_figure(
    method: Method[Any, Any], problem: Problem, confounding: Confounding | None
) -> ShuffledFigure | None:
    """Return how well an RBF kernel predicts targets that are tied only to the confounds.

    A least-squares SVM stands in for the method. It is cross-validated on each shuffled target, and
    its figures are averaged over the candidate gammas.

    Parameters
    ----------
    method : Method
    problem : Problem
    confounding : Confounding or None

    Returns
    -------
    ShuffledFigure or None
        None where there is nothing to check: with a linear kernel, with no numeric confound to
        regress out, or with a target that cannot be shuffled.
    """
    adjusted = None if confounding is None else confounding.adjusted
    if method.is_linear or adjusted is None or not _numeric_names(adjusted):
        return None
    assert confounding is not None
    labels = _shuffled_labels(problem, adjusted, confounding.curved)
    if labels is None:
        return None

    grid = getattr(method, "grid", Grid("rbf"))  # The ensemble has no grid of its own.
    real, figure = _cross_validated(method, problem, grid, labels, without_target=False)
    if figure.is_biased and real > figure.values.max():
        # The features hold the real target, which the shuffles resemble through the confounds.
        _, figure = _cross_validated(method, problem, grid, labels, without_target=True)
    return figure


def _cross_validated(
    method: Method[Any, Any], problem: Problem, grid: Grid, shuffled: Floats, without_target: bool
) -> tuple[float, ShuffledFigure]:
    """Return a least-squares SVM's cross-validated figure for the real and the shuffled targets.

    ``shuffled`` is the array of `_shuffled_labels`. With ``without_target``, the real target is
    removed from the kernel as one more confound.
    """
    labels = np.hstack([problem.outcome.indicators, shuffled])
    folds = _folds(problem)
    group_ids = problem.splitting.group_ids(problem.outcome)
    by_fold = []
    for split in splits_of(folds[None]):
        points = method.fold(problem, split).points()
        assert points.design is not None
        design = points.design
        if without_target:
            design = np.hstack([design, _as_confound(problem.outcome)])
        confounds = Confounds(design, group_ids, split.training)
        by_fold.append(_held_out_scores(points.features, confounds, split.training, grid, labels))
    scores = np.empty((len(by_fold[0]), *labels.shape))
    scores[:, folds.argsort(kind="stable")] = np.concatenate(by_fold, axis=1)

    # The scores of a site that is left out shift together, so only its own subjects are compared.
    strata = np.zeros_like(folds) if problem.splitting.sites is None else folds
    is_correlation = problem.outcome.ranked_by == "correlation"
    measure = _correlations if is_correlation else _aucs
    figures = measure(scores, labels, strata)
    by_target = figures.mean(axis=0).reshape(1 + SHUFFLES, -1).mean(axis=1)
    standard_error = _standard_error(by_target[1:], shuffled, problem.sample.design)
    return float(by_target[0]), ShuffledFigure(by_target[1:], standard_error, is_correlation)


def _standard_error(values: Floats, shuffled: Floats, design: Floats | None) -> float:
    """Return the standard error of the shuffles' mean figure, allowing for their resemblance.

    Where the confounds leave the labels little freedom, the shuffles share their luck, and their
    mean does not average it away. Labels with a correlation r share r^2 of their figures' variance.

    Parameters
    ----------
    values : ndarray of shape (n_shuffles,)
        Each shuffle's AUC or correlation.
    shuffled : ndarray of shape (n_subjects, n_shuffles * n_indicators)
        The shuffled targets.
    design : ndarray of shape (n_subjects, n_terms), or None
        The confounds' design matrix.
    """
    subjects = len(shuffled)
    unexplained = residuals(shuffled, design, slice(None)).T.reshape(SHUFFLES, -1)
    correlation = np.asarray(np.corrcoef(unexplained))[np.triu_indices(SHUFFLES, 1)].mean()
    shared = correlation**2
    unshared_variance = values.var(ddof=1)
    variance = unshared_variance / (1 - shared) if shared < _MAX_SHARED_VARIANCE else 1 / subjects
    return float(np.sqrt(unshared_variance / SHUFFLES + shared * variance))


def _as_confound(outcome: Outcome) -> Floats:
    """Return the target as columns of a design matrix, (n_subjects, n_terms).

    A regression's target also gets an indicator for each quartile, which removes more of it.
    """
    if isinstance(outcome, ClassOutcome):
        return outcome.indicators
    quartiles = np.quantile(outcome.values, [0.25, 0.5, 0.75])
    return np.hstack([outcome.indicators, outcome.indicators > quartiles])


def _numeric_names(confounds: Columns) -> list[str]:
    """Return the names of the numeric confounds that have more than two distinct values."""
    columns = zip(confounds.names, confounds.levels, distinct_values(confounds.values), strict=True)
    return [name for name, levels, count in columns if not levels and count > 2]


def _shuffled_labels(problem: Problem, adjusted: Columns, curved: tuple[str, ...]) -> Floats | None:
    """Return targets that are shuffled given the confounds, or None if none can be exchanged.

    Their indicators stand side by side, in the shape (n_subjects, n_shuffles * n_indicators).
    """
    outcome = problem.outcome
    matching = outcome.matching(adjusted, curved)
    # The stand-in needs no folds that are balanced for each shuffle, so none are dealt.
    splitting = Splitting(groups=problem.splitting.groups, seed=problem.splitting.seed)
    with suppress(InputError):
        shuffler = ConditionalShuffler(outcome, splitting, problem.splitting.sites, matching)
        return np.hstack([shuffler.draw(index).indicators for index in range(SHUFFLES)])
    return None


def _folds(problem: Problem) -> Ints:
    """Return each subject's fold for the check, (n_subjects,).

    These are the run's own first folds or, in place of many small ones, ten that share each site.
    """
    splitting = problem.splitting
    folds: Ints = splitting.folds(problem.outcome)[0]
    if splitting.sites is not None or folds.max() < INNER_FOLDS:
        return folds
    sample = problem.sample
    sites = sample.sites if isinstance(sample, RawSample) else None
    if sites is None:
        sites = np.zeros_like(folds)
    return inner_folds(sites, folds, np.random.default_rng(splitting.seed))


def _held_out_scores(
    features: Floats, confounds: Confounds, training: Bools, grid: Grid, labels: Floats
) -> Floats:
    """Fit a least-squares SVM on one fold's adjusted RBF kernel, and score the held-out subjects.

    Parameters
    ----------
    features : ndarray of shape (n_subjects, n_features)
    confounds : Confounds
        What is removed from the kernel.
    training : ndarray of bool, of shape (n_subjects,)
    grid : Grid
        The source of the candidate gammas.
    labels : ndarray of shape (n_subjects, n_targets)
        Each column is fitted separately.

    Returns
    -------
    ndarray of shape (n_gammas, n_held_out, n_targets)
    """
    rows = np.flatnonzero(training)
    adjustment = FeatureAdjustment(confounds, features, rows)
    adjusted = adjustment.residuals[rows]
    centred_labels = labels[rows] - labels[rows].mean(axis=0)
    scores = []
    for gamma in grid.gammas_for(adjusted @ adjusted.T):
        kernel = AdjustedRbf(adjustment, np.array([(2 * gamma) ** -0.5])).kernel()
        system = double_centre(kernel[rows])
        system += kernel_unit(system) * np.eye(rows.size)  # C is 1 over the kernel's unit
        scores.append(kernel[~training] @ np.linalg.solve(system, centred_labels))
    return np.array(scores)


def _aucs(scores: Floats, labels: Floats, strata: Ints) -> Floats:
    """Return the AUCs, (n_gammas, n_targets), over the pairs of subjects that share a stratum.

    ``scores`` is (n_gammas, n_subjects, n_targets), and ``labels`` is (n_subjects, n_targets).
    """
    from scipy.stats import rankdata

    wins_over_half = np.zeros((len(scores), labels.shape[1]))
    pairs = np.zeros(labels.shape[1])
    for members in strata == np.unique(strata)[:, None]:
        centred_ranks = rankdata(scores[:, members], axis=1) - (members.sum() + 1) / 2
        wins_over_half += (centred_ranks * labels[members]).sum(axis=1)
        pairs += labels[members].sum(axis=0) * (1 - labels[members]).sum(axis=0)
    return 0.5 + wins_over_half / np.maximum(pairs, 1)


def _correlations(scores: Floats, labels: Floats, strata: Ints) -> Floats:
    """Return the correlations, (n_gammas, n_targets), after centring within each stratum.

    ``scores`` is (n_gammas, n_subjects, n_targets), and ``labels`` is (n_subjects, n_targets).
    """
    scores = scores.copy()
    labels = labels.copy()
    for members in strata == np.unique(strata)[:, None]:
        scores[:, members] -= scores[:, members].mean(axis=1, keepdims=True)
        labels[members] -= labels[members].mean(axis=0)
    lengths = np.linalg.norm(scores, axis=1) * np.linalg.norm(labels, axis=0)
    correlations: Floats = (scores * labels).sum(axis=1) / np.where(lengths > 0, lengths, np.inf)
    return correlations

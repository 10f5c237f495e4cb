"""Choosing a least-squares SVM's C and gamma by its squared error in an inner loop."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from svmclass.arrays import Bools, Floats, Ints
from svmclass.svm.factored import Among, Training, formed, restricted
from svmclass.svm.fitting.candidates import Candidate, candidate_kernels
from svmclass.svm.fitting.expected import expected_by_fold
from svmclass.svm.fitting.grid import Grid
from svmclass.svm.fitting.predictions import GapLine, RegressionRule, standardised
from svmclass.svm.fitting.subsets import numbered
from svmclass.svm.fitting.svm import Svm
from svmclass.svm.kernels.expansion import Points
from svmclass.svm.kernels.residuals import centred_basis, holds_a_level, two_hold_a_level
from svmclass.svm.solvers.ridge import RidgeLeaveOut, Spectrum, decomposed

DEFAULT_CS = tuple(4.0**power for power in range(-4, 6))  # divided by the kernel's unit
_ROUNDING = 1e-12  # the rounding error of a prediction, in SDs of the target


@dataclass(frozen=True)
class _Trial:
    """One candidate C and gamma: the model on all subjects, and its held-out predictions."""

    svm: Svm
    centred: Floats  # the predictions minus their models' training means, (outer folds or 1, n)


@dataclass(frozen=True)
class LeastSquares:
    """A tuned least-squares SVM, with a summary of its held-out predictions in the inner loop.

    Attributes
    ----------
    svm : Svm
        The best candidate, fitted on all the training subjects.
    loss : float
        The sum of the squared errors of the held-out predictions.
    spread : float
        The root mean square of ``inner``, which turns a prediction into a score.
    line : GapLine
        The regression of the held-out gaps on the true values.
    extent : tuple of two floats
        The lowest and highest true value in training.
    inner : ndarray of shape (n_subjects,)
        The held-out predictions, minus their models' training means.
    """

    svm: Svm
    loss: float
    spread: float
    line: GapLine
    extent: tuple[float, float]
    inner: Floats

    def rule(self, training: Points, weights: Floats | None) -> RegressionRule:
        """Return the rule that predicts for new subjects.

        ``training`` has the subjects that the model was fitted on. A linear model also needs its
        ``weights`` on their features, shape (n_features,).
        """
        return RegressionRule(
            (self.svm.function(training, weights),),
            training=None if self.svm.gamma is None else training,
            offset=self.line.centre + self.svm.mean_decision,
            spread=self.spread,
            line=self.line,
            extent=self.extent,
        )


def fit_least_squares(
    gram: Training,
    y: Floats,
    grid: Grid,
    groups: np.ndarray | None = None,
    design: Floats | None = None,
    *,
    seed: int = 0,
) -> LeastSquares:
    """Fit a least-squares SVM, with the C and gamma whose held-out squared error is lowest.

    Parameters
    ----------
    gram : Training of shape (n_subjects, n_subjects)
        The training subjects' linear Gram matrix.
    y : ndarray of shape (n_subjects,)
        The values to predict.
    grid : Grid
        The kernel, the candidates and the kind of inner loop.
    groups : ndarray of shape (n_subjects,), optional
        Subjects with the same value are left out together.
    design : ndarray of shape (n_subjects, n_terms), optional
        The confounds, which each inner model regresses out afresh.
    seed : int
        Seeds the inner folds, unless the inner loop is leave-one-out.

    Returns
    -------
    LeastSquares
        The chosen model, and a summary of its held-out predictions.
    """
    group_ids = numbered(groups, y.size)
    mean = float(y.mean())
    folds = grid.folds(y, group_ids, design is not None, seed)
    leave_out = RidgeLeaveOut(group_ids if folds is None else folds)
    # A model that predicts its training mean has these gaps, to which a centred prediction adds.
    baseline_gaps = leave_out.means(y - mean) - (y - mean)
    best = min(
        _trials(gram, y - mean, grid, group_ids, design, leave_out),
        key=lambda trial: float(((trial.centred + baseline_gaps) ** 2).sum()),
    )
    gaps = best.centred + baseline_gaps
    everyone = np.ones((1, y.size), bool)
    intercepts, slopes = _gap_lines(gaps, y, everyone)
    slope = float(slopes[0])
    group_sizes = np.bincount(group_ids)
    line = GapLine(
        intercept=float(intercepts[0]),
        slope=slope,
        scatter=float((gaps - slope * y).std()),
        subjects=float(y.size**2 / (group_sizes @ group_sizes)),
        centre=mean,
        spread=float(y.std()) or 1.0,
    )
    return LeastSquares(
        best.svm,
        loss=float((gaps**2).sum()),
        spread=float(_spreads(best.centred, y, everyone)[0]),
        line=line,
        extent=(float(y.min()), float(y.max())),
        inner=best.centred[0],
    )


def nested_least_squares(
    gram: Floats,
    y: Floats,
    grid: Grid,
    group_ids: Ints,
    outer: Ints,
    design: Floats | None,
    confounds: Floats | None = None,
) -> dict[str, Any] | None:
    """Run a whole nested cross-validation in closed form, from one decomposition of each kernel.

    Parameters
    ----------
    gram : ndarray of shape (n_subjects, n_subjects)
        The cohort's linear Gram matrix.
    y : ndarray of shape (n_subjects,)
        The values to predict.
    grid : Grid
        The kernel and the candidates.
    group_ids : int array of shape (n_subjects,)
        The groups that the inner loop leaves out one at a time.
    outer : int array of shape (n_subjects,)
        Each subject's outer fold. A fold holds whole groups.
    design : ndarray of shape (n_subjects, n_terms) or None
        The confounds to regress out.
    confounds : ndarray of shape (n_subjects, n_confound_terms), optional
        If given, the result also has each subject's ``expected_score`` from these terms.

    Returns
    -------
    dict of ndarray of shape (n_subjects,), or None
        The fields of `Predictions`, with the ``C``, ``gamma`` and ``merit`` (minus the inner
        squared error) of each subject's fold. None if there is no closed form, so that each fold
        must be fitted separately.
    """
    if grid.inner == "10" or not _has_closed_form(grid, design, group_ids):
        return None
    if design is not None and two_hold_a_level(centred_basis(design), group_ids):
        return None
    mean = y.mean()
    leave_out = RidgeLeaveOut(group_ids, outer)
    training_means = leave_out.means(y - mean) + mean
    n_folds = len(training_means)
    in_training = outer != np.arange(n_folds)[:, None]

    best_centred = np.empty(training_means.shape)
    best_loss = np.full(n_folds, np.inf)
    best_C = np.empty(n_folds)
    best_gamma = np.empty(n_folds)
    for trial in _trials(gram, y - mean, grid, group_ids, design, leave_out):
        if trial.svm.weights is not None:
            return None  # Each fold would weigh its own groups differently.
        loss = ((trial.centred + training_means - y) ** 2 * in_training).sum(axis=1)
        improved = loss < best_loss
        best_centred[improved] = trial.centred[improved]
        best_loss[improved] = loss[improved]
        best_C[improved] = trial.svm.C
        best_gamma[improved] = trial.svm.gamma or np.nan

    intercept, slope = _gap_lines(best_centred + training_means - y, y, in_training)
    subjects = np.arange(y.size)
    centred = best_centred[outer, subjects]
    training_mean = training_means[outer, subjects]
    spreads = _spreads(best_centred, y, in_training)[outer]
    results = {}
    if confounds is not None:
        expected = expected_by_fold(confounds, best_centred, outer)
        results["expected_score"] = standardised(expected, spreads)
    return results | {
        "score": standardised(centred, spreads),
        "predicted": centred + training_mean,
        "training_mean": training_mean,
        "gap_intercept": intercept[outer],
        "gap_slope": slope[outer],
        "merit": -best_loss[outer],
        "C": best_C[outer],
        "gamma": best_gamma[outer],
    }


def _has_closed_form(grid: Grid, design: Floats | None, folds: Ints) -> bool:
    """Return whether the held-out errors follow from one decomposition, without refitting.

    With confounds they do not for an RBF kernel, which changes with each confound regression, nor
    if one of the ``folds`` holds every subject of some level, such as a whole site.
    """
    if design is None:
        return True
    return grid.kernel != "rbf" and not holds_a_level(centred_basis(design), folds)


def _trials(
    gram: Training,
    y: Floats,
    grid: Grid,
    group_ids: Ints,
    design: Floats | None,
    leave_out: RidgeLeaveOut,
) -> Iterator[_Trial]:
    """Yield the fitted model and the held-out predictions of each gamma and C in the grid.

    ``y`` must be centred. The predictions have a row for each outer fold of ``leave_out``, or one.

    Ridge on residual features has the weights of ridge with the confounds as unpenalised terms. So
    its prediction is the difference between the errors of those terms alone and of the whole model.
    """
    folds = leave_out.group_ids
    is_closed = _has_closed_form(grid, design, folds)
    unpenalised = None
    if is_closed and design is not None:
        unpenalised = np.column_stack([np.full(y.size, y.size**-0.5), centred_basis(design)])
    for candidate in candidate_kernels(gram, grid, group_ids, design):
        Cs = grid.scaled_Cs(DEFAULT_CS, candidate.unit)
        spectrum = decomposed(candidate.kernel, unpenalised, max(Cs))
        if is_closed:
            unexplained = leave_out.errors(spectrum.maker(0.0), y)
            held_out = (unexplained - leave_out.errors(spectrum.maker(C), y) for C in Cs)
        else:
            held_out = (row[None] for row in _predict_by_refitting(candidate, y, folds, Cs))
        for C, centred in zip(Cs, held_out, strict=True):
            beta = spectrum.beta(y, C)
            svm = Svm(
                C=C / candidate.unit,
                gamma=candidate.gamma,
                beta=beta / candidate.unit,
                mean_decision=float(np.average(candidate.kernel @ beta, weights=candidate.weights)),
                tie=0.0,
                weights=candidate.weights,
                is_flat=not candidate.kernel.trace(),
                confounds=candidate.confounds,
            )
            yield _Trial(svm, centred)


def _predict_by_refitting(
    candidate: Candidate, y: Floats, folds: Ints, Cs: Sequence[float]
) -> Floats:
    """Return centred held-out predictions, (n_Cs, n_subjects), where there is no closed form.

    The confound regression and the model are both solved afresh without each fold.
    """
    centred = np.empty((y.size, len(Cs)))
    for fold in np.unique(folds):
        kept = folds != fold
        betas = np.zeros(centred.shape)
        kernel = candidate.refitted(~kept)
        kept_kernel = restricted(kernel, kept)
        spectrum = Spectrum(formed(kept_kernel) if isinstance(kept_kernel, Among) else kept_kernel)
        betas[kept] = np.transpose([spectrum.beta(y[kept], C) for C in Cs])
        fitted = kernel @ betas
        centred[~kept] = fitted[~kept] - fitted[kept].mean(axis=0)
    return centred.T


def _gap_lines(gaps: Floats, y: Floats, in_training: Bools) -> tuple[Floats, Floats]:
    """Regress each fold's gaps on the true values ``y``, and return the intercepts and slopes.

    ``gaps`` and the mask of the subjects to use, ``in_training``, are (n_folds, n_subjects). The
    slope is zero where those subjects' values do not vary.
    """
    count = in_training.sum(axis=1)
    mean_value = in_training @ y / count
    mean_gap = (gaps * in_training).sum(axis=1) / count
    deviations = (y - mean_value[:, None]) * in_training
    squares = (deviations**2).sum(axis=1)
    divisor = np.where(squares > _ROUNDING * y.var(), squares, np.inf)
    slope = (deviations * gaps).sum(axis=1) / divisor
    return mean_gap - slope * mean_value, slope


def _spreads(centred: Floats, y: Floats, in_training: Bools) -> Floats:
    """Return the root mean square of each fold's centred predictions, or 0 if it is only rounding.

    ``centred`` and the mask of the subjects to use, ``in_training``, are (n_folds, n_subjects).
    """
    spreads = np.sqrt((centred**2 * in_training).sum(axis=1) / in_training.sum(axis=1))
    return np.where(spreads > _ROUNDING * y.std(), spreads, 0.0)

"""Recalibrating risks for a new centre, by logistic regression on the model's log odds."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
from scipy.special import expit

from svmclass.arrays import Bools, Floats
from svmclass.errors import InputError
from svmclass.model.saved import Recalibration, SavedModel
from svmclass.model.scoring import sites_of
from svmclass.options.spelling import option
from svmclass.stats.metrics.calibration import MIN_FOR_INTERCEPT, MIN_FOR_SLOPE, log_odds_of
from svmclass.stats.metrics.survival import Histories
from svmclass.svm.fitting.logistic import fit_logistic
from svmclass.svm.fitting.rule import Scores
from svmclass.svm.fitting.sigmoid import Sigmoid
from svmclass.svm.fitting.subsets import inner_folds
from svmclass.svm.kernels.expansion import Points
from svmclass.svm.preprocessing.coding import Columns


def as_truth(labels: Sequence[float | None]) -> Floats:
    """Return subjects' labels as a float array, with NaN for each subject who has none."""
    return np.array(labels, float)


def _centres(model: SavedModel, confounds: Columns | None, n_subjects: int) -> np.ndarray:
    """Return each subject's site as a harmonised model spells it, or all None for other models."""
    harmonisation = model.harmonisation
    if harmonisation is None:
        return np.full(n_subjects, None)
    codes = sites_of(model, confounds)[0]
    names = harmonisation.site_names(confounds)
    return np.where(codes < 0, names, np.array(harmonisation.sites)[codes]).astype(object)


def recalibrable(
    model: SavedModel, confounds: Columns | None, truth: Floats, histories: Histories | None = None
) -> Iterator[tuple[str | None, Bools]]:
    """Yield each centre with enough labels to recalibrate, and a mask of its labelled subjects.

    A centre is a site of a harmonised model, and None for any other model. ``truth`` is 0, 1 or NaN
    for each subject. With ``histories``, the centre's follow-up must also reach the horizon.
    """
    centres = _centres(model, confounds, truth.size)
    if not model.rule.sigmoids:
        return
    for centre in dict.fromkeys(centres):
        members = (centres == centre) & ~np.isnan(truth)
        if histories and not histories.take(centres == centre).reaches_horizon:
            continue
        if _smaller_class_size(truth[members]) >= MIN_FOR_INTERCEPT:
            yield centre, members


def _smaller_class_size(truth: Floats) -> int:
    return int(min(truth.sum(), (1 - truth).sum()))


def _log_odds(model: SavedModel, points: Points) -> Floats:
    """Return the model's log odds of the positive class, before any recalibration."""
    return log_odds_of(model.rule.apply(points).by_class()[:, 1])


def _censoring_weights(histories: Histories | None, subjects: Bools) -> Floats | float:
    """Return inverse-censoring weights for the ``subjects`` with a known outcome, or else 1."""
    if histories is None:
        return 1.0
    selected = histories.take(subjects)
    return selected.weights[selected.known]


def _fit_sigmoid(
    log_odds: Floats, truth: Floats, weights: Floats | float, with_slope: bool
) -> Sigmoid:
    """Fit a weighted logistic regression of labels on log odds, with or without a free slope.

    A slope that is not above zero would undo the subjects' order, so the slope is then left at one.
    """
    from scipy.optimize import brentq

    if with_slope and np.ptp(log_odds) > 1e-9:
        design = np.column_stack([log_odds, np.ones(truth.size)])
        slope, intercept = fit_logistic(design, truth, counts=weights)
        if slope > 0:
            return Sigmoid(float(slope), float(intercept))
    shift = brentq(lambda shift: (weights * (expit(log_odds + shift) - truth)).sum(), -60, 60)
    return Sigmoid(1.0, float(shift))


def recalibrate(
    model: SavedModel,
    points: Points,
    confounds: Columns | None,
    truth: Floats,
    ids: Sequence[str],
    histories: Histories | None,
) -> SavedModel:
    """Recalibrate a binary model's risks for each centre that has enough labelled subjects.

    Parameters
    ----------
    model : SavedModel
        The model to recalibrate.
    points : Points
        The subjects, as `as_points` prepares them.
    confounds : Columns or None
        Their confounds, which give their sites if the model is harmonised.
    truth : float array of shape (n_subjects,)
        1 for positive, 0 for negative, and NaN for no label.
    ids : sequence of str
        Their IDs, which the model's provenance records.
    histories : Histories or None
        Their follow-up, if some outcomes are censored.

    Returns
    -------
    SavedModel
        A copy with the new recalibrations. Each replaces any earlier one for its centre.
    """
    by_centre = {recalibration.site: recalibration for recalibration in model.recalibrations}
    centres = _centres(model, confounds, truth.size)
    for centre, members in recalibrable(model, confounds, truth, histories):
        log_odds = _log_odds(model, points.rows(members))
        labels = truth[members]
        weights = _censoring_weights(histories, centres == centre)
        sigmoid = _fit_sigmoid(
            log_odds, labels, weights, _smaller_class_size(labels) >= MIN_FOR_SLOPE
        )
        member_ids = tuple(np.array(ids)[members].tolist())
        by_centre[centre] = Recalibration(centre, sigmoid, labels.size, member_ids)
    return replace(model, recalibrations=tuple(by_centre.values()))


def recalibrated_scores(model: SavedModel, points: Points, confounds: Columns | None) -> Scores:
    """Score subjects with a model, and correct their risks by their centre's recalibration.

    The decision scores are not changed by recalibration.
    """
    scores = model.rule.apply(points)
    if scores.probability is None or not model.recalibrations:
        return scores
    risk = scores.probability
    centres = _centres(model, confounds, scores.score.size)
    for recalibration in model.recalibrations:
        risk = np.where(
            centres == recalibration.site,
            recalibration.sigmoid(log_odds_of(scores.probability)),
            risk,
        )
    return replace(scores, probability=risk)


def cross_validated_scores(
    model: SavedModel,
    points: Points,
    confounds: Columns | None,
    truth: Floats,
    groups: np.ndarray | None,
    histories: Histories | None,
) -> Scores:
    """Score the subjects that a model was recalibrated on, without using their own labels.

    Parameters
    ----------
    model : SavedModel
        The recalibrated model.
    points : Points
        The subjects, as `as_points` prepares them.
    confounds : Columns or None
        Their confounds, which give their sites if the model is harmonised.
    truth : float array of shape (n_subjects,)
        1 for positive, 0 for negative, and NaN for no label.
    groups : array of shape (n_subjects,), or None
        Each subject's group. A group is held out together.
    histories : Histories or None
        Their follow-up, if some outcomes are censored.

    Returns
    -------
    Scores
        The scores, in which each labelled subject's risk is recalibrated on the other folds.
    """
    scores = recalibrated_scores(model, points, confounds)
    centres = _centres(model, confounds, truth.size)
    for centre, members in recalibrable(model, confounds, truth, histories):
        log_odds = _log_odds(model, points.rows(members))
        labels = truth[members]
        group_ids = None if groups is None else groups[members]
        folds = inner_folds(labels == 1, group_ids, np.random.default_rng(0))
        risk = np.empty(labels.size)
        for fold in np.unique(folds):
            held_out = folds == fold
            if not _smaller_class_size(labels[~held_out]):
                raise InputError(
                    "The recalibration cannot be cross-validated, since one group holds all of a "
                    f"class. Check {option('group')}."
                )
            training = centres == centre
            training[np.flatnonzero(members)[held_out]] = False
            with_slope = _smaller_class_size(labels) >= MIN_FOR_SLOPE
            weights = _censoring_weights(histories, training)
            sigmoid = _fit_sigmoid(log_odds[~held_out], labels[~held_out], weights, with_slope)
            risk[held_out] = sigmoid(log_odds[held_out])
        assert scores.probability is not None
        scores.probability[members] = risk
    return scores

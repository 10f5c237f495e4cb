"""Risks for a new centre: a logistic regression of its labels on the model's log odds."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
from scipy.special import expit

from svmclass.arrays import Bools, Floats
from svmclass.errors import InputError
from svmclass.model.saved import Recalibration, SavedModel
from svmclass.model.scoring import sites_of
from svmclass.stats.metrics.calibration import MIN_FOR_INTERCEPT, MIN_FOR_SLOPE, log_odds_of
from svmclass.stats.metrics.survival import Histories
from svmclass.svm.fitting.logistic import fit_logistic
from svmclass.svm.fitting.rule import Scores
from svmclass.svm.fitting.sigmoid import Sigmoid
from svmclass.svm.fitting.subsets import inner_folds
from svmclass.svm.kernels.expansion import Points
from svmclass.svm.preprocessing.coding import Columns


def as_truth(labels: Sequence[float | None]) -> Floats:
    """With NaN for no label."""
    return np.array(labels, float)


def _centres(model: SavedModel, confounds: Columns | None, count: int) -> np.ndarray:
    """Each subject's site as a harmonised model spells it. Any other model has one centre."""
    if (harmonisation := model.harmonisation) is None:
        return np.full(count, None)
    codes, given = sites_of(model, confounds)[0], harmonisation.site_names(confounds)
    return np.where(codes < 0, given, np.array(harmonisation.sites)[codes]).astype(object)


def recalibrable(
    model: SavedModel, confounds: Columns | None, truth: Floats, histories: Histories | None = None
) -> Iterator[tuple[str | None, Bools]]:
    """Each centre that has labels enough, with its labelled subjects."""
    centres = _centres(model, confounds, truth.size)
    for centre in dict.fromkeys(centres) if model.rule.sigmoids else ():
        members = (centres == centre) & ~np.isnan(truth)
        if histories and not histories.take(centres == centre).reaches_horizon:
            continue
        if _smaller_class(truth[members]) >= MIN_FOR_INTERCEPT:
            yield centre, members


def _smaller_class(truth: Floats) -> int:
    return int(min(truth.sum(), (1 - truth).sum()))


def _log_odds(model: SavedModel, points: Points) -> Floats:
    """Before any recalibration."""
    return log_odds_of(model.rule.apply(points).by_class()[:, 1])


def _weights(histories: Histories | None, subjects: Bools) -> Floats | float:
    """Of those ``subjects`` whose outcome is known: how many of them all each stands for."""
    if histories is None:
        return 1.0
    own = histories.take(subjects)
    return own.weights[own.known]


def _fit(log_odds: Floats, truth: Floats, weights: Floats | float, with_slope: bool) -> Sigmoid:
    """A slope that is not above zero would undo the subjects' order, and is left at one."""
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
    """A centre's earlier recalibration is replaced."""
    found = {one.site: one for one in model.recalibrations}
    centres = _centres(model, confounds, truth.size)
    for centre, members in recalibrable(model, confounds, truth, histories):
        log_odds, known = _log_odds(model, points.rows(members)), truth[members]
        weights = _weights(histories, centres == centre)
        sigmoid = _fit(log_odds, known, weights, _smaller_class(known) >= MIN_FOR_SLOPE)
        named = tuple(np.array(ids)[members].tolist())
        found[centre] = Recalibration(centre, sigmoid, known.size, named)
    return replace(model, recalibrations=tuple(found.values()))


def recalibrated_scores(model: SavedModel, points: Points, confounds: Columns | None) -> Scores:
    """What the model says of these subjects. Recalibration changes only the risk."""
    scores = model.rule.apply(points)
    if scores.probability is None or not model.recalibrations:
        return scores
    risk, centres = scores.probability, _centres(model, confounds, scores.score.size)
    for one in model.recalibrations:
        risk = np.where(centres == one.site, one.sigmoid(log_odds_of(scores.probability)), risk)
    return replace(scores, probability=risk)


def cross_validated_scores(
    model: SavedModel,
    points: Points,
    confounds: Columns | None,
    truth: Floats,
    groups: np.ndarray | None,
    histories: Histories | None,
) -> Scores:
    """For the subjects that it was recalibrated on: each gets the recalibration of other folds."""
    scores = recalibrated_scores(model, points, confounds)
    centres = _centres(model, confounds, truth.size)
    for centre, members in recalibrable(model, confounds, truth, histories):
        log_odds, known = _log_odds(model, points.rows(members)), truth[members]
        among = None if groups is None else groups[members]
        folds, risk = inner_folds(known == 1, among, np.random.default_rng(0)), np.empty(known.size)
        for out in folds == np.unique(folds)[:, None]:
            if not _smaller_class(known[~out]):
                raise InputError(
                    "The recalibration cannot be cross-validated, since one group holds all of a "
                    "class. Check --group."
                )
            training = centres == centre
            training[np.flatnonzero(members)[out]] = False
            with_slope = _smaller_class(known) >= MIN_FOR_SLOPE
            sigmoid = _fit(log_odds[~out], known[~out], _weights(histories, training), with_slope)
            risk[out] = sigmoid(log_odds[out])
        assert scores.probability is not None
        scores.probability[members] = risk
    return scores

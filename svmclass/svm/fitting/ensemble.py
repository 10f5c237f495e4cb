"""An ensemble of SVMs on balanced subsets, each with a Platt sigmoid (Schiller et al.)."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from svmclass.arrays import Bools, Floats, Ints
from svmclass.options.kinds import Criterion
from svmclass.svm.fitting.ranking import Ranker, Ranking
from svmclass.svm.fitting.rule import Rule
from svmclass.svm.fitting.sigmoid import fit_sigmoid
from svmclass.svm.fitting.span import Tuned, metric_for, tune
from svmclass.svm.fitting.subsets import balanced_subsets, inner_folds, numbered
from svmclass.svm.fitting.threshold import TIE, best_threshold
from svmclass.svm.kernels.adjusted_rbf import AdjustedRbf, Confounds, FeatureAdjustment
from svmclass.svm.kernels.expansion import Expansion, Points, rbf
from svmclass.svm.kernels.residuals import covering, residuals
from svmclass.svm.solvers.squared_hinge import NO_FOLD, solve_squared_hinge
from svmclass.threads import in_threads

CROSS_FOLDS, CROSS_MEMBERS = 5, 5  # see `is_cross_fitted`
_MIN_SPREAD = 1e-6  # so that rounding is never scaled up into a score


@dataclass(frozen=True)
class Ensemble:
    """A fitted ensemble, with what its members chose."""

    rule: Rule
    members: tuple[Expansion, ...]  # centred on their own subjects, in SDs of held-out scores
    subsets: tuple[Ints, ...]  # each member's balanced subset
    Cs: Floats
    held_out_scores: Floats  # (members, n): what the threshold was chosen on
    used: Bools  # the features that the rule takes
    ranking: Ranking | None


class _Member(NamedTuple):
    expansion: Expansion
    rows: Ints  # its balanced subset
    C: float
    scores: Floats  # of every subject, by a model that was not trained on them


def fit_ensemble(
    training: Points,
    positive: Bools,
    *,
    members: int,
    per_feature: bool,
    ranker: Ranker | None = None,
    criterion: str = "balance",
    groups: Ints | None = None,
    risk_weights: Floats | None = None,
    seed: int = 0,
    threads: int = 1,
) -> Ensemble:
    """The first k members are the ensemble that ``members=k`` would give.

    ``risk_weights`` say how many subjects each one stands for in the sigmoids, as after censoring.
    """
    blocks, design = numbered(groups, positive.size), training.design
    confounds = None if design is None else Confounds(design, blocks)

    def fit(among: Bools, count: int, *stream: int) -> tuple[list[_Member], Ranking | None]:
        """Rank and tune on some of the subjects, and score them all."""
        points, ranking, weights = training, None, None
        if ranker:
            regressed = among if design is None else covering(design, among)
            adjusted = residuals(training.features, design, regressed)
            ranking = ranker.rank(adjusted[among], positive[among], blocks[among], seed, threads)
            points = training.columns(ranking.weights > 0)
            weights = ranking.weights[ranking.weights > 0]
        dealt = balanced_subsets(positive[among], count, np.random.default_rng([seed, *stream]))

        def one(member: int) -> _Member:
            rng = np.random.default_rng([seed, *stream, member + 1])
            rows = np.flatnonzero(among)[dealt[member]]
            return _fit_member(points, positive, rows, blocks, confounds, per_feature, weights, rng)

        return list(in_threads(one, range(count), threads)), ranking

    fitted, ranking = fit(np.ones(positive.size, bool), members, 2)
    if is_cross_fitted(ranker is not None, criterion):
        folds = inner_folds(positive, blocks, np.random.default_rng([seed, 3])) % CROSS_FOLDS
        held_out = np.empty((min(members, CROSS_MEMBERS), positive.size))
        for fold in np.unique(folds):
            inner, _ = fit(folds != fold, len(held_out), 4 + fold)
            held_out[:, folds == fold] = [member.scores[folds == fold] for member in inner]
        sigmoids = (fit_sigmoid(held_out.mean(axis=0), positive, risk_weights),) * members
    else:
        held_out = np.array([_shift_outsiders(member, positive) for member in fitted])
        sigmoids = tuple(fit_sigmoid(member.scores, positive, risk_weights) for member in fitted)
    threshold = best_threshold(held_out.mean(axis=0), positive, criterion)
    used = ranking.weights > 0 if ranking else np.ones(training.features.shape[1], bool)
    expansions, subsets, Cs, _ = zip(*fitted, strict=True)
    rule = Rule(expansions, threshold, TIE, sigmoids, training.columns(used), has_members=True)
    return Ensemble(rule, expansions, subsets, np.array(Cs), held_out, used, ranking)


def is_cross_fitted(is_ranked: bool, criterion: str) -> bool:
    """Whether the sigmoids and threshold need scores that had no part in ranking and tuning.

    Tuning flatters both classes alike, which a balanced threshold bears and a chosen rate does not.
    """
    return is_ranked or Criterion(criterion).rate is not None


def _fit_member(
    training: Points,
    positive: Bools,
    rows: Ints,
    blocks: Ints,
    confounds: Confounds | None,
    per_feature: bool,
    weights: Floats | None,
    rng: np.random.Generator,
) -> _Member:
    y = np.where(positive, 1.0, -1.0)
    adjustment = None if confounds is None else _adjustment(confounds, training.features, rows)
    features = training.features if adjustment is None else adjustment.residuals
    if weights is None:
        tuned = tune(metric_for(features[rows], per_feature), y[rows])
    else:
        tuned = tune(metric_for(features[rows] * weights, False), y[rows])
        tuned = replace(tuned, widths=tuned.widths / weights)

    # Each subject is scored by the model without its fold or, if it is in none, by the member.
    fold_of_block = np.full(blocks.max() + 1, NO_FOLD)
    fold_of_block[blocks[rows]] = inner_folds(positive[rows], blocks[rows], rng)
    fold_of = fold_of_block[blocks]
    if adjustment is None:
        expansion, scores = _fit_plain(features, y, rows, fold_of, tuned)
    else:
        expansion, scores = _fit_adjusted(adjustment, y, rows, tuned)
        for fold in np.unique(fold_of[rows]):
            kept = rows[fold_of[rows] != fold]
            refitted = _adjustment(adjustment.confounds, training.features, kept)
            _, decisions = _fit_adjusted(refitted, y, kept, tuned)
            scores[fold_of == fold] = decisions[fold_of == fold]

    # Tuning sets the scale, and a scale that differs between outer folds biases the pooled AUC.
    spread = max(float(scores.std()), _MIN_SPREAD)
    return _Member(expansion.divided_by(spread), rows, tuned.C, scores / spread)


def _fit_plain(
    features: Floats, y: Floats, rows: Ints, fold_of: Ints, tuned: Tuned
) -> tuple[Expansion, Floats]:
    """Fit a member that has no confounds, and score each fold by the model without it."""
    folds = fold_of[rows]
    kernel = rbf(features, features[rows], tuned.widths)
    fits = solve_squared_hinge(kernel[rows], y[rows], tuned.C, folds)
    scores = kernel @ fits.beta[0]
    intercept = -float(scores[rows].mean())
    scores += intercept
    for fold in range(folds.max() + 1):
        decisions = kernel @ fits.beta[fold + 1]
        scores[fold_of == fold] = decisions[fold_of == fold] - decisions[rows[folds != fold]].mean()
    return Expansion(rows, fits.beta[0], intercept, tuned.widths, None), scores


def _adjustment(confounds: Confounds, features: Floats, rows: Ints) -> FeatureAdjustment:
    """Regress on the subjects ``rows``, and on any others whose levels they lack."""
    regressed = np.flatnonzero(covering(confounds.design, rows))
    return FeatureAdjustment(confounds, features, regressed)


def _fit_adjusted(
    adjustment: FeatureAdjustment, y: Floats, rows: Ints, tuned: Tuned
) -> tuple[Expansion, Floats]:
    """Fit one SVM on the subjects ``rows`` with the confounds removed, and score everyone."""
    adjusted = AdjustedRbf(adjustment, tuned.widths)
    kernel = adjusted.kernel()
    is_fitted = np.isin(adjustment.rows, rows)
    beta = np.zeros(is_fitted.size)
    beta[is_fitted] = solve_squared_hinge(kernel[np.ix_(rows, is_fitted)], y[rows], tuned.C).beta[0]
    return adjusted.expansion(beta), kernel @ beta


def _shift_outsiders(member: _Member, positive: Bools) -> Floats:
    """Move the subjects outside a member to the mean score of their classmates inside it.

    Tuning flatters the scores of a member's own subjects: all of the smaller class, but only some
    of the larger. Left so, they would put the threshold too near the smaller class.
    """
    scores, outside = member.scores, np.ones(positive.size, bool)
    outside[member.rows] = False
    if not outside.any():
        return scores
    classmates = ~outside & (positive == positive[outside][0])
    return scores + outside * float(scores[classmates].mean() - scores[outside].mean())

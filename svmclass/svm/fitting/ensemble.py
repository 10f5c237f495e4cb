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

# Cross-fitting has this many folds, with up to this many members in each.
CROSS_FOLDS = 5
CROSS_MEMBERS = 5
_MIN_SPREAD = 1e-6  # so that rounding is never scaled up into a score


@dataclass(frozen=True)
class Ensemble:
    """A fitted ensemble of RBF SVMs, with what each member chose.

    Attributes
    ----------
    rule : Rule
        Scores new subjects from the ``used`` features.
    members : tuple of Expansion
        Each member's decision function. It is centred on the member's own subjects, and is in SDs
        of the member's held-out scores.
    subsets : tuple of int arrays
        The positions of the subjects in each member's balanced subset.
    Cs : ndarray of shape (n_members,)
        Each member's tuned C.
    held_out_scores : ndarray of shape (n_members, n_subjects)
        The scores whose mean the threshold was chosen on. After cross-fitting there are at most
        `CROSS_MEMBERS` rows.
    used : bool array of shape (n_features,)
        The features that the rule takes.
    ranking : Ranking or None
        The ranking that chose those features, if there was one.
    is_cross_fitted : bool
        Whether ``held_out_scores`` were held out from the ranking and the tuning too.
    """

    rule: Rule
    members: tuple[Expansion, ...]
    subsets: tuple[Ints, ...]
    Cs: Floats
    held_out_scores: Floats
    used: Bools
    ranking: Ranking | None
    is_cross_fitted: bool


class _Member(NamedTuple):
    """One fitted SVM of the ensemble."""

    expansion: Expansion
    rows: Ints  # the subjects of its balanced subset
    C: float
    scores: Floats  # every subject's score, from a model that was not trained on them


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
    """Fit span-tuned RBF SVMs on class-balanced subsets, then their sigmoids and one threshold.

    Parameters
    ----------
    training : Points
        The training subjects' features, and any confounds to regress out.
    positive : bool array of shape (n_subjects,)
        Which subjects are in the positive class.
    members : int
        The number of SVMs. The first k are the ensemble that ``members=k`` would give.
    per_feature : bool
        Whether to tune an RBF width for each feature, instead of one for all.
    ranker : Ranker, optional
        Selects and weights the features before the members are fitted.
    criterion : str
        How the threshold is chosen; see `best_cuts`.
    groups : int array of shape (n_subjects,), optional
        Subjects with the same value stay in one inner fold.
    risk_weights : ndarray of shape (n_subjects,), optional
        How many subjects each one stands for in the sigmoids, as after censoring.
    seed : int
        Seeds the subsets and the inner folds.
    threads : int
        The number of members fitted at once. The result does not depend on it.

    Returns
    -------
    Ensemble
        The scoring rule, and what each member chose.
    """
    group_ids = numbered(groups, positive.size)
    design = training.design
    confounds = None if design is None else Confounds(design, group_ids)

    def fit_members(among: Bools, count: int, stream: int) -> tuple[list[_Member], Ranking | None]:
        """Rank the features and fit ``count`` members on the subjects ``among``.

        Each member scores every subject. ``stream`` keeps each call's random draws independent.
        """
        points = training
        ranking = None
        weights = None
        if ranker:
            regressed = among if design is None else covering(design, among)
            adjusted = residuals(training.features, design, regressed)
            ranking = ranker.rank(adjusted[among], positive[among], group_ids[among], seed, threads)
            points = training.columns(ranking.weights > 0)
            weights = ranking.weights[ranking.weights > 0]
        subsets = balanced_subsets(positive[among], count, np.random.default_rng([seed, stream]))

        def fit_one(member: int) -> _Member:
            rng = np.random.default_rng([seed, stream, member + 1])
            rows = np.flatnonzero(among)[subsets[member]]
            return _fit_member(
                points, positive, rows, group_ids, confounds, per_feature, weights, rng
            )

        return list(in_threads(fit_one, range(count), threads)), ranking

    fitted, ranking = fit_members(np.ones(positive.size, bool), members, stream=2)
    is_weighted = risk_weights is not None
    is_cross_fitted = _needs_cross_fitting(criterion, bool(ranker), is_weighted)
    if is_cross_fitted:
        folds = inner_folds(positive, group_ids, np.random.default_rng([seed, 3])) % CROSS_FOLDS
        held_out = np.empty((min(members, CROSS_MEMBERS), positive.size))
        for fold in np.unique(folds):
            fold_members, _ = fit_members(folds != fold, len(held_out), stream=4 + fold)
            held_out[:, folds == fold] = [member.scores[folds == fold] for member in fold_members]
        sigmoids = (fit_sigmoid(held_out.mean(axis=0), positive, risk_weights),) * members
    else:
        held_out = np.array([_shift_outsiders(member, positive) for member in fitted])
        sigmoids = tuple(fit_sigmoid(member.scores, positive, risk_weights) for member in fitted)
    threshold = best_threshold(held_out.mean(axis=0), positive, criterion)
    used = ranking.weights > 0 if ranking else np.ones(training.features.shape[1], bool)
    expansions, subsets, Cs, _ = zip(*fitted, strict=True)
    rule = Rule(expansions, threshold, TIE, sigmoids, training.columns(used), has_members=True)
    return Ensemble(
        rule, expansions, subsets, np.array(Cs), held_out, used, ranking, is_cross_fitted
    )


def _needs_cross_fitting(criterion: str, is_ranked: bool, is_weighted: bool) -> bool:
    """Return whether the sigmoids and threshold need scores held out from ranking and tuning too.

    They do if features are ranked, if the criterion asks for a given sensitivity or specificity, or
    if subjects are weighted for censoring. Tuning flatters both classes alike, which a balanced
    threshold bears and a chosen rate does not. In a sigmoid the two cancel only if they weigh the
    same, and censoring weights favour the negatives, which would make new subjects' risks too high.
    """
    return is_ranked or is_weighted or Criterion(criterion).rate is not None


def _fit_member(
    training: Points,
    positive: Bools,
    rows: Ints,
    group_ids: Ints,
    confounds: Confounds | None,
    per_feature: bool,
    weights: Floats | None,
    rng: np.random.Generator,
) -> _Member:
    """Tune and fit one SVM on the balanced subset ``rows``, and give everyone a held-out score.

    ``weights`` (n_features,) come from a ranking. They fix the features' relative widths, so that
    only one width is tuned. The other arguments cover all training subjects, as in `fit_ensemble`.
    """
    y = np.where(positive, 1.0, -1.0)
    adjustment = None if confounds is None else _adjustment(confounds, training.features, rows)
    features = training.features if adjustment is None else adjustment.residuals
    if weights is None:
        tuned = tune(metric_for(features[rows], per_feature), y[rows])
    else:
        tuned = tune(metric_for(features[rows] * weights, per_feature=False), y[rows])
        tuned = replace(tuned, widths=tuned.widths / weights)

    # Each subject is scored by the model without their fold or, if they have none, by the member.
    fold_of_group = np.full(group_ids.max() + 1, NO_FOLD)
    fold_of_group[group_ids[rows]] = inner_folds(positive[rows], group_ids[rows], rng)
    fold_of = fold_of_group[group_ids]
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
    """Fit one SVM without confounds on the subjects ``rows``, and return it with everyone's score.

    ``fold_of`` (n_subjects,) has each subject's inner fold, or `NO_FOLD`. A subject in a fold is
    scored by the model without that fold.
    """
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
    """Fit the confound regression on the subjects ``rows``, and any whose levels they lack."""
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
    """Return a member's scores, with the subjects outside its subset shifted by a constant.

    The shift gives them the mean score of the subjects of their class inside the subset. Tuning
    flatters the scores of those inside: all of the smaller class, but only some of the larger.
    Unshifted, the scores would put the threshold too near the smaller class.
    """
    scores = member.scores
    outside = np.ones(positive.size, bool)
    outside[member.rows] = False
    if not outside.any():
        return scores
    same_class_inside = ~outside & (positive == positive[outside][0])
    return scores + outside * float(scores[same_class_inside].mean() - scores[outside].mean())

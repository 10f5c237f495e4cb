"""An ensemble of SVMs on balanced subsets, each with a Platt sigmoid (Schiller et al.)."""

from dataclasses import dataclass

import numpy as np

from svmclass.arrays import Bools, Floats, Ints
from svmclass.kernels.confounds import covering, estimator, residuals
from svmclass.kernels.expansion import Expansion, Points, rbf
from svmclass.selection.rule import Rule
from svmclass.selection.sigmoid import Sigmoid, fit_sigmoid
from svmclass.selection.span import metric_for, tune
from svmclass.selection.subsets import balanced_subsets, inner_folds, numbered
from svmclass.selection.threshold import best_threshold
from svmclass.solvers.squared_hinge import NO_FOLD, solve_squared_hinge
from svmclass.threads import in_threads

_LEAST_SPREAD = 1e-6  # so that rounding is never scaled up into a score


@dataclass(frozen=True)
class Ensemble:
    """A fitted ensemble, with what its members chose."""

    rule: Rule
    members: tuple[Expansion, ...]  # centred on their own subjects, in SDs of held-out scores
    Cs: Floats
    held_out_scores: Floats  # (members, n): what the threshold was chosen on


def fit_ensemble(
    training: Points,
    positive: Bools,
    *,
    members: int,
    per_feature: bool,
    criterion: str = "balance",
    groups: Ints | None = None,
    seed: int = 0,
    threads: int = 1,
) -> Ensemble:
    """The first k members are the ensemble that ``members=k`` would give."""
    blocks = numbered(groups, positive.size)
    dealt = balanced_subsets(positive, members, np.random.default_rng([seed, 2]))

    def fit(member: int) -> tuple[Expansion, Sigmoid, float, Floats]:
        rng = np.random.default_rng([seed, 2, member + 1])
        return _fit_member(training, positive, dealt[member], blocks, per_feature, rng)

    fitted, sigmoids, Cs, scores = zip(*in_threads(fit, range(members), threads), strict=True)
    held_out = np.array(scores)
    threshold = best_threshold(held_out.mean(axis=0), positive, criterion)
    rule = Rule(fitted, threshold, sigmoids=sigmoids, training=training)
    return Ensemble(rule, fitted, np.array(Cs), held_out)


def _fit_member(
    training: Points,
    positive: Bools,
    rows: Ints,
    blocks: Ints,
    per_feature: bool,
    rng: np.random.Generator,
) -> tuple[Expansion, Sigmoid, float, Floats]:
    y, design, slopes = np.where(positive, 1.0, -1.0), training.design, None
    if design is not None:
        regressed = covering(design, rows)
        slopes = estimator(design, regressed) @ training.features[regressed]
    features = training.adjusted(slopes)
    tuned = tune(metric_for(features[rows], per_feature), y[rows])

    # Each subject is scored by the model without its fold or, if it is in none, by the member.
    folds = inner_folds(positive[rows], blocks[rows], rng)
    fold_of_block = np.full(blocks.max() + 1, NO_FOLD)
    fold_of_block[blocks[rows]] = folds
    fold_of = fold_of_block[blocks]

    kernel = rbf(features, features[rows], tuned.widths)
    fits = solve_squared_hinge(kernel[rows], y[rows], tuned.C, folds if design is None else None)
    scores = kernel @ fits.beta[0]
    intercept = -float(scores[rows].mean())
    scores += intercept
    for fold in range(folds.max() + 1):
        kept = rows[folds != fold]
        if design is None:
            decision = kernel @ fits.beta[fold + 1]
        else:
            adjusted = residuals(training.features, design, covering(design, kept))
            refitted = rbf(adjusted, adjusted[kept], tuned.widths)
            decision = refitted @ solve_squared_hinge(refitted[kept], y[kept], tuned.C).beta[0]
        scores[fold_of == fold] = decision[fold_of == fold] - decision[kept].mean()

    # Tuning sets the scale, and a scale that differs between outer folds biases the pooled AUC.
    spread = max(float(scores.std()), _LEAST_SPREAD)
    scores /= spread
    expansion = Expansion(rows, fits.beta[0] / spread, intercept / spread, tuned.widths, slopes)
    return (
        expansion,
        fit_sigmoid(scores, positive),
        tuned.C,
        _shift_outsiders(scores, positive, rows),
    )


def _shift_outsiders(scores: Floats, positive: Bools, rows: Ints) -> Floats:
    """Move the subjects outside a member to the mean score of their classmates inside it.

    Tuning flatters the scores of a member's own subjects: all of the smaller class, but only some
    of the larger. Left so, they would put the threshold too near the smaller class.
    """
    outside = np.ones(scores.size, bool)
    outside[rows] = False
    if not outside.any():
        return scores
    classmates = ~outside & (positive == positive[outside][0])
    return scores + outside * float(scores[classmates].mean() - scores[outside].mean())

"""Repeating the whole nested procedure on subsamples of each training fold."""

from collections.abc import Iterator
from dataclasses import replace
from math import ceil, floor, log10

import numpy as np

from svmclass.analyses.learning_curve.findings import Curve, CurvePoint, SizeForWidth
from svmclass.analyses.learning_curve.subsamples import Subsamples
from svmclass.analyses.study import Study
from svmclass.errors import InputError
from svmclass.options.spelling import option
from svmclass.stats.folds import Split
from svmclass.stats.metrics.intervals import Estimate
from svmclass.stats.outcome import LOWER_IS_BETTER, ClassOutcome

# The widths of interval to plan for: of an AUC, or as shares of a mean absolute error.
_WIDTHS = (0.4, 0.2, 0.1, 0.05, 0.02, 0.01)
_MAX_WIDTHS = 2


def learning_curve(study: Study) -> Curve:
    """Score the study's held-out subjects by models trained on more and more of each fold."""
    subsamples = Subsamples(study)
    if not subsamples.shares.size:
        raise InputError(
            f"{option('learning_curve', True)} needs a larger cohort. A subsample takes at least "
            "ten subjects or groups, with three of each class and of each site or level that is "
            "adjusted for, and two for each term of the confounds. Here that is nearly a whole "
            "training fold."
        )
    problem = replace(study.problem, confounds=None, is_timed=True)
    outcome = problem.outcome
    method = study.method

    def point(splits: list[Split], metrics: object) -> CurvePoint:
        subjects = np.mean([(split.training & outcome.known).sum() for split in splits])
        figure = getattr(metrics, outcome.lead)
        return CurvePoint(subjects=round(subjects), figure=figure)

    points = []
    scores_by_size = []
    for share in subsamples.shares:
        splits = subsamples.splits(share)
        held_out = method.held_out_type(**method.columns_of(problem, splits))
        scores_by_size.append(held_out.scores_for_ranking())
        points.append(point(splits, outcome.metrics(scores_by_size[-1], problem.sampling)))
    whole = method.cross_validate(problem).scores_for_ranking()
    whole_metrics = outcome.metrics(whole, problem.sampling)
    points.append(point(list(problem.splitting.splits(outcome)), whole_metrics))

    half = int(np.abs(subsamples.shares - 0.5).argmin())
    for_each_draw = whole.at(np.tile(np.arange(len(whole.score)), subsamples.draws))
    gain = outcome.differences(for_each_draw, scores_by_size[half], problem.sampling)[outcome.lead]
    has_gained = gain.high < 0 if outcome.lead in LOWER_IS_BETTER else gain.low > 0
    # On noise an error falls too, as the model comes to know the mean. That is not learning.
    chance = 0.5 if isinstance(outcome, ClassOutcome) else 0.0
    ranking = getattr(whole_metrics, outcome.ranked_by)
    beats_chance = bool(ranking.low > chance)
    unit = 1.0 if isinstance(outcome, ClassOutcome) else points[-1].figure.value
    return Curve(
        points=tuple(points),
        draws=subsamples.draws,
        gain_from=points[half].subjects,
        gain=gain,
        beats_chance=beats_chance,
        is_rising=bool(beats_chance and has_gained),
        sizes_for_widths=tuple(_sizes_for_widths(points[-1].figure, outcome.size, unit)),
    )


def _sizes_for_widths(figure: Estimate, n_subjects: int, unit: float) -> Iterator[SizeForWidth]:
    """Yield the sizes of cohort that would give the next narrower intervals than the figure's.

    An interval narrows with the square root of the size. The sizes are rounded up to two digits.
    """
    now = figure.high - figure.low
    narrower = [unit * width for width in _WIDTHS if 0 < unit * width < 0.9 * now]
    for width in narrower[:_MAX_WIDTHS]:
        subjects = n_subjects * (now / width) ** 2
        step = 10 ** max(floor(log10(subjects)) - 1, 0)
        yield SizeForWidth(width=width, subjects=step * ceil(subjects / step))

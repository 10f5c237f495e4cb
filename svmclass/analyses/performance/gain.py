"""Whether one model's lead over another is evidence of anything."""

import math

from scipy.special import ndtr

from svmclass.io.names import find_name
from svmclass.stats.figures import Metrics
from svmclass.stats.metrics.intervals import Difference, Estimate, Z
from svmclass.targets.result import Result


def p_of_lead(difference: Difference, better: Metrics) -> float:
    """Return the p-value of a claim that one model beats another, given the better one's metrics.

    With nothing to learn, a cross-validated model can fall far below chance, and to beat that is no
    merit. So this is the larger of the paired p-value and that of the better model against chance,
    which follows from its interval.
    """
    is_auc = hasattr(better, "auc")
    ranking: Estimate = getattr(better, "auc" if is_auc else "correlation")
    excess = ranking.value - (0.5 if is_auc else 0.0)
    if not (excess > 0 and math.isfinite(difference.p + ranking.low)):
        return 1.0
    error = (ranking.value - ranking.low) / Z
    return max(difference.p, float(2 * ndtr(-excess / error)) if error > 0 else 0.0)


def p_of_gain(result: Result) -> float:
    """Return the p-value of the claim that a run's other features add to its ``--columns``."""
    gain = result.gain
    assert gain is not None
    is_better = gain.value > 0 if result.cohort.names else gain.value < 0
    return p_of_lead(gain, result.model) if is_better else 1.0


def credited_confounds(result: Result) -> list[str]:
    """Return the confounds that could explain a gain, since neither model allows for them."""
    settings = result.cross_validation
    assert settings is not None
    allowed_for = [
        *settings.adjusted_for,
        *(settings.columns_alone or ()),
        settings.cv.column or "",
    ]
    return [name for name in settings.matched_for or () if not find_name(name, allowed_for)]

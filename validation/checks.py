"""What is checked, and the bounds, which were fixed before anything was measured.

Each cohort gives a check one number. The check holds if their mean, over cohorts, is in bounds.
"""

import math
from dataclasses import dataclass

LEVEL = 0.05  # a p-value this small claims a finding


@dataclass(frozen=True)
class Bounds:
    """The range in which a mean must lie. A rate is the mean of zeros and ones."""

    low: float = -math.inf
    high: float = math.inf
    is_rate: bool = False

    def __str__(self):
        if self.low == -math.inf:
            return f"at most {self.high:g}"
        if self.high == math.inf:
            return f"at least {self.low:g}"
        return f"{self.low:g} to {self.high:g}"


# A check is named "what: measure", as in "predict, matched: AUC". The measure sets its bounds.
BOUNDS = {
    "AUC": Bounds(0.45, 0.55),
    "correlation": Bounds(-0.07, 0.07),
    "risk less truth": Bounds(-0.02, 0.02),
    "interval errs": Bounds(high=0.07, is_rate=True),
    "p errs": Bounds(high=0.07, is_rate=True),
    "planted AUC": Bounds(low=0.7),
    "planted correlation": Bounds(low=0.4),
    "planted effect found": Bounds(low=0.5, is_rate=True),
    # Otherwise a row could pass by giving no figure.
    "refused": Bounds(high=0.25, is_rate=True),
    # Shown, but never a failure: where classes hardly overlap, no matched AUC is the right answer.
    "undefined": Bounds(high=1, is_rate=True),
}


def bounds_of(check):
    """Return the bounds of the check with this name."""
    return BOUNDS[check.rpartition(": ")[2]]

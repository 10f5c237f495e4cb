"""How figures and names are written, on the page and in the terminal."""

import math

from svmclass.stats.metrics.intervals import ALPHA, Estimate
from svmclass.words import counted

NOT_DEFINED = "n/a"
SIGNIFICANT = f"p \N{LESS-THAN OR EQUAL TO} {ALPHA}"


def number(value: float, form: str) -> str:
    """Never "-0.00". ``form`` is a precision such as ".2f", which a "+" may lead."""
    return NOT_DEFINED if math.isnan(value) else format(value, form.replace(".", "z."))


def with_interval(estimate: Estimate, form: str = ".3f", scale: float = 1.0) -> str:
    """As in 0.87 (0.70-0.95)."""
    value, low, high = estimate.value, estimate.low, estimate.high
    if math.isnan(value + low + high):
        return number(value * scale, form)
    between = " to " if low < 0 or "+" in form else "\N{EN DASH}"
    middle, lowest, highest = (number(figure * scale, form) for figure in (value, low, high))
    return f"{middle} ({lowest}{between}{highest})"


def percent(estimate: Estimate) -> str:
    """Without the sign, as in 81.8 (48.2-97.7)."""
    return with_interval(estimate, ".1f", 100.0)


def percent_in_prose(estimate: Estimate) -> str:
    """As in 81.8% (48.2-97.7%)."""
    if math.isnan(estimate.low + estimate.high):
        return f"{estimate.value:.1%}"
    return f"{estimate.value:.1%} ({100 * estimate.low:.1f}\N{EN DASH}{estimate.high:.1%})"


def p_value(p: float) -> str:
    """To three decimals, or more where those would mislead."""
    if math.isnan(p):
        return NOT_DEFINED
    if ALPHA < round(p, 4) <= ALPHA + 0.0005:
        return f"{p:.4f}"  # "0.050" would read as significant
    return f"{p:.3f}" if p >= 0.001 else f"{p:.1e}"


def can_reach_alpha(permutations: int) -> bool:
    """Whether there are enough for any p-value to be significant."""
    return 1 / (1 + permutations) <= ALPHA


def too_few(permutations: int) -> str:
    """A sentence to follow a count of significant things, where none could have been."""
    if can_reach_alpha(permutations):
        return ""
    return f" With only {counted(permutations, 'permutation')}, none could."

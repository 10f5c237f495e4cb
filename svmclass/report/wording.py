"""Functions that format numbers, confidence intervals and p-values for a report."""

import math

from svmclass.stats.metrics.intervals import ALPHA, Estimate
from svmclass.words import counted

NOT_DEFINED = "n/a"
SIGNIFICANT = f"p \N{LESS-THAN OR EQUAL TO} {ALPHA}"


def format_number(value: float, spec: str) -> str:
    """Format a number by a specification such as ".2f" or "+.2f".

    NaN becomes "n/a", and a negative number that rounds to zero loses its sign.
    """
    if math.isnan(value):
        return NOT_DEFINED
    return format(value, spec.replace(".", "z."))


def with_interval(
    estimate: Estimate, spec: str = ".3f", scale: float = 1.0, label: str = ""
) -> str:
    """Format an estimate with its confidence interval, as in "0.87 (0.70-0.95)".

    Parameters
    ----------
    estimate : Estimate
        The value and its limits. If a limit is NaN, only the value is given.
    spec : str
        The format of all three numbers, such as ".2f". A leading "+" shows their signs.
    scale : float
        A factor for all three numbers, such as 100 for a percentage.
    label : str
        Text to put before the limits inside the brackets, such as "95% CI ".

    Returns
    -------
    str
        The limits are joined by a dash, or by "to" where a dash could be taken for a sign.
    """
    value = format_number(estimate.value * scale, spec)
    if math.isnan(estimate.value + estimate.low + estimate.high):
        return value
    low = format_number(estimate.low * scale, spec)
    high = format_number(estimate.high * scale, spec)
    between = " to " if estimate.low < 0 or "+" in spec else "\N{EN DASH}"
    return f"{value} ({label}{low}{between}{high})"


def percent(estimate: Estimate) -> str:
    """Format a proportion for a table, in percent but with no % sign, as in "81.8 (48.2-97.7)"."""
    return with_interval(estimate, ".1f", 100.0)


def percent_range(estimate: Estimate) -> str:
    """Format the confidence interval of a proportion alone, as in "48.2-97.7%"."""
    return f"{100 * estimate.low:.1f}\N{EN DASH}{estimate.high:.1%}"


def percent_in_prose(estimate: Estimate) -> str:
    """Format a proportion and any interval for a sentence, as in "81.8% (48.2-97.7%)"."""
    if math.isnan(estimate.low + estimate.high):
        return f"{estimate.value:.1%}"
    return f"{estimate.value:.1%} ({percent_range(estimate)})"


def format_p(p: float) -> str:
    """Format a p-value to three decimals, or more precisely where three would mislead."""
    if math.isnan(p):
        return NOT_DEFINED
    if ALPHA < round(p, 4) <= ALPHA + 0.0005:
        return f"{p:.4f}"  # "0.050" would read as significant
    return f"{p:.3f}" if p >= 0.001 else f"{p:.1e}"


def capitalised(words: str) -> str:
    """Return the words with a capital first letter. Unlike `str.capitalize`, keep the others."""
    return words[0].upper() + words[1:]


def can_reach_alpha(permutations: int) -> bool:
    """Return whether a test with this many permutations can give a significant p-value at all."""
    return 1 / (1 + permutations) <= ALPHA


def too_few_permutations(permutations: int) -> str:
    """Return a sentence saying that too few permutations were run for anything to be significant.

    The sentence starts with a space, to follow a count of significant results. It is empty if
    there were enough permutations.
    """
    if can_reach_alpha(permutations):
        return ""
    return f" With only {counted(permutations, 'permutation')}, none could."

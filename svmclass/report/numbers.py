"""How the estimates of ``metrics.json`` are written, on the page and in the terminal."""

from collections.abc import Mapping

Estimate = Mapping[str, float | None]
UNDEFINED = "n/a"
ALPHA = 0.05
SIGNIFICANT = f"p \N{LESS-THAN OR EQUAL TO} {ALPHA}"


def number(value: float | None, form: str) -> str:
    """Never "-0.00". ``form`` is a precision such as ".2f", which a "+" may lead."""
    return UNDEFINED if value is None else format(value, form.replace(".", "z."))


def with_interval(estimate: Estimate, form: str = ".3f", scale: float = 1.0) -> str:
    value, low, high = (estimate[key] for key in ("value", "low", "high"))
    if value is None:
        return UNDEFINED
    if low is None or high is None:
        return number(value * scale, form)
    between = " to " if low < 0 or "+" in form else "\N{EN DASH}"
    middle, lowest, highest = (number(figure * scale, form) for figure in (value, low, high))
    return f"{middle} ({lowest}{between}{highest})"


def percent(estimate: Estimate) -> str:
    """Without the sign, as in 81.8 (48.2-97.7)."""
    return with_interval(estimate, ".1f", 100.0)


def p_value(p: float | None) -> str:
    if p is None:
        return UNDEFINED
    if ALPHA < round(p, 4) <= ALPHA + 0.0005:
        return f"{p:.4f}"  # "0.050" would read as significant
    return f"{p:.3f}" if p >= 0.001 else f"{p:.1e}"


def baseline_name(key: str) -> str:
    if key == "logistic_regression":
        return "Logistic regression"
    return "Image mean" if key == "mean" else f"Mean of {key.removeprefix('mean_')}"

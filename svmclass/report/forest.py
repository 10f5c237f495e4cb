"""Forest plots: estimates and their intervals, a row each."""

from collections.abc import Sequence

from matplotlib.axes import Axes

from svmclass.report.canvas import GREY, ORANGE, drawable, style_axes
from svmclass.stats.metrics.intervals import Estimate


def draw_forest(
    axes: Axes,
    names: Sequence[str],
    estimates: Sequence[Estimate],
    are_significant: Sequence[bool],
    chance: float,
    label: str,
) -> None:
    """Draw named estimates from the top down, the significant ones filled, and chance dotted."""
    for height, (estimate, is_filled) in enumerate(zip(estimates, are_significant, strict=True)):
        axes.plot([estimate.low, estimate.high], [height, height], color=ORANGE, linewidth=1)
        axes.plot(
            estimate.value, height, "o", color=ORANGE, mfc=None if is_filled else "white", ms=5
        )
    axes.axvline(chance, color=GREY, linestyle=":", linewidth=0.8)
    axes.set_yticks(range(len(names)), [drawable(name, 56) for name in names])
    axes.set_ylim(len(names) - 0.4, -0.6)
    style_axes(axes, label)

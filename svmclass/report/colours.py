"""The colour scale of a map, which is symmetric about zero."""

import numpy as np
from matplotlib import colormaps
from matplotlib.colors import Colormap

from svmclass.arrays import Floats
from svmclass.errors import InputError
from svmclass.options.spelling import option
from svmclass.report.style import Style

_NAN_COLOUR = "#9a9a9a"


def palette_of(style: Style) -> Colormap:
    """Return the colour map of a style, or refuse a name that Matplotlib does not have."""
    name = style.cmap or "RdBu_r"
    if name not in colormaps:
        raise InputError(
            f"{option('cmap', name)} is no colour map of Matplotlib's. Those that suit values of "
            "both signs include RdBu_r, coolwarm, PuOr_r and BrBG."
        )
    return colormaps[name].with_extremes(bad=_NAN_COLOUR)


def scale_limit(values: Floats) -> float:
    """Return where the scale of some values ends: the 99.9th percentile of non-zero sizes."""
    sizes = np.abs(values[np.nan_to_num(values) != 0])
    return float(np.percentile(sizes, 99.9)) if sizes.size else 1.0

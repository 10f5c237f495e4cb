"""Deciding which values of an image its maker meant to be inside a mask.

Resampling a binary mask gives it graded edges and, with splines, ripples everywhere. Storing it as
scaled integers can move its zero. "Not zero" would then take in far too much.
"""

from itertools import product
from pathlib import Path

import numpy as np

from svmclass.arrays import Bools, Floats
from svmclass.errors import InputError

_ROUNDING = 0.002  # of the largest value: the error of storing it in one scaled byte
_OVERSHOOT = 0.45  # of the inside's value: the most that a spline goes beyond it, or below zero
_FULL_SCALES = (1, 100, 255)  # as masks and probabilities are stored
_MIN_WHOLE = 50  # smaller whole numbers are always labels
_MAX_GRADES = 27  # linear resampling by a half or a third of a voxel leaves no more values
_CLEAR_OF_ZERO = 0.05  # of the largest value: a map with nothing below this was thresholded


def inside_of(values: Floats, grid: tuple[int, ...] | None, path: Path, notes: list[str]) -> Bools:
    """Turn the values of a mask image into booleans, thresholding them if they are graded.

    Parameters
    ----------
    values : float array of shape (n_values,)
        A binary mask, an atlas, a probability map, or a map that is already thresholded.
    grid : tuple of int, or None
        The shape of a volume, and None for any other image.
    path : Path
        The mask's file, for messages.
    notes : list of str
        A list to which a note of any threshold is appended.

    Returns
    -------
    bool array of shape (n_values,)
        Which places are inside the mask.
    """
    values = np.nan_to_num(values.astype(float), posinf=1.0, neginf=0.0)
    largest = np.abs(values).max()
    is_whole = largest > 0.5 and np.abs(values - np.rint(values)).max() < 0.01
    if is_whole:
        values = np.rint(values)
    levels = np.unique(values)
    if levels.size == 2 and levels[0] < 0 < levels[1]:
        return np.asarray(values > 0)  # The negative value stands for outside.
    not_zero: Bools = np.abs(values) > (0.5 if is_whole else _ROUNDING * largest)
    if not not_zero.any() or np.ptp(values[not_zero]) <= _ROUNDING * largest:
        return not_zero
    if is_whole and not _is_graded(values, grid):
        return not_zero  # The values are the labels of an atlas.
    was_thresholded = np.abs(values[not_zero]).min() >= _CLEAR_OF_ZERO * largest
    level = _full_level(values)
    if was_thresholded and (level is None or np.unique(values).size > _MAX_GRADES):
        notes.append(
            f"{path.name} seems to be thresholded already, at {np.abs(values[not_zero]).min():.3g}."
            f" All its {not_zero.sum():,} non-zero values are inside."
        )
        return not_zero
    if level is None or _has_lower_plateau(values, grid, level):
        raise InputError(
            f"The mask {path} is neither binary, labels nor probabilities: its values are graded "
            f"from {values.min():.3g} to {values.max():.3g}. Choose a threshold, and save it as 0 "
            "and 1, as with `fslmaths -thr ... -bin` or `mri_binarize --min ...`."
        )
    inside: Bools = values >= level / 2 * (1 - _ROUNDING)
    notes.append(
        f"{path.name} is graded, as a resampled mask or a probability map is. It was thresholded "
        f"at {level / 2:.3g}, which keeps {inside.sum():,} of its {np.count_nonzero(values):,} "
        "non-zero values."
    )
    return inside


def _is_graded(values: Floats, grid: tuple[int, ...] | None) -> bool:
    """Return whether a volume's integers vary smoothly, as percentages do and labels do not."""
    if grid is None or values.max() < _MIN_WHOLE:
        return False
    volume = values.reshape(grid, order="F")
    is_on_a_slope = np.zeros(grid, bool)
    for axis in range(len(grid)):
        before = np.roll(volume, 1, axis)
        after = np.roll(volume, -1, axis)
        is_on_a_slope |= (volume - before) * (after - volume) > 0
    is_between = (volume != 0) & (volume != volume.max())
    has_ripples = values.min() < -1
    return bool(has_ripples or is_on_a_slope[is_between].mean() > 0.5)


def _has_lower_plateau(values: Floats, grid: tuple[int, ...] | None, level: float) -> bool:
    """Return whether a region is flat below the threshold, as when labels were interpolated."""
    if grid is None:
        return False
    volume = values.reshape(grid, order="F")
    is_flat = (volume > _CLEAR_OF_ZERO * level) & (volume < level / 2)
    for axis, step in product(range(len(grid)), (1, -1)):
        is_flat &= np.abs(volume - np.roll(volume, step, axis)) <= 1e-4 * level
    return bool(is_flat.sum() > 0.02 * np.count_nonzero(volume >= level / 2))


def _full_level(values: Floats) -> float | None:
    """Return the value that means wholly inside a graded mask, such as 1 or 255, or else None."""
    highest = values.max()
    if highest <= 0 or values.min() < -_OVERSHOOT * highest:
        return None
    strong = values[values > highest / 2]
    plateau = float(np.median(strong))
    has_plateau = np.mean(np.abs(strong - plateau) < 0.02 * plateau) > 0.5
    is_whole = bool((values == np.rint(values)).all())
    for scale in _FULL_SCALES:
        # A map that merely peaks near 100, such as an image of intensities, is no percentage.
        is_usual = scale == 1 or is_whole or abs(highest - scale) < 0.5 or values.min() < 0
        if (is_usual or has_plateau) and 0.6 * scale < highest <= (1 + _OVERSHOOT) * scale:
            return scale
    return plateau if has_plateau else None

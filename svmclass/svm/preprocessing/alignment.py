"""Matching new subjects' table columns to the names and level codes that training had."""

import re
from collections.abc import Sequence

import numpy as np

from svmclass.arrays import Floats, Ints
from svmclass.errors import InputError
from svmclass.io.names import Names
from svmclass.io.tables.numerals import level_key, same_level
from svmclass.svm.preprocessing.coding import UNSEEN, Columns
from svmclass.words import listed


def align_columns(new: Columns | None, trained: Columns) -> Floats:
    """Return new subjects' values in the column order and level codes that training had.

    Parameters
    ----------
    new : Columns or None
        The new subjects' columns, in any order. Those that the model does not use are ignored.
    trained : Columns
        The model's columns. Only their names and levels are used.

    Returns
    -------
    ndarray of shape (n_subjects, n_trained_columns)
        NaN marks a missing value, and `UNSEEN` a level that training lacked.

    Raises
    ------
    InputError
        If a column is absent, or has text where training had numbers.
    """
    names = Names(new.names if new else ())
    absent = [name for name in trained.names if not names.find(name)]
    if absent:
        raise InputError(f"The model needs columns that were not given: {listed(absent)}.")
    assert new is not None
    aligned = []
    for name, levels in zip(trained.names, trained.levels, strict=True):
        position = names.find(name)[0]
        values = new.values[:, position].copy()
        new_levels = new.levels[position]
        if new_levels and not levels:
            raise InputError(
                f"Column {name!r} held numbers in training, but has {listed(new_levels, 3)}."
            )
        if levels:
            present = ~np.isnan(values)
            values[present] = _recoded(values[present], new_levels, levels)
        aligned.append(values)
    return np.column_stack(aligned)


def _recoded(values: Floats, new_levels: Sequence[str], trained_levels: Sequence[str]) -> Ints:
    """Return the position among ``trained_levels`` of each value of one categorical column.

    ``values`` are positions in ``new_levels`` or, if there are none, numbers that name the levels.
    """
    if new_levels:
        positions = values.astype(int)
    else:
        numbers, positions = np.unique(values, return_inverse=True)
        new_levels = [f"{number:.15g}" for number in numbers]
    codes = np.array([_code_of(text, trained_levels) for text in new_levels], int)
    return np.asarray(codes[positions])


def _code_of(text: str, levels: Sequence[str]) -> int:
    """Return the position of ``text`` among a column's training ``levels``, or `UNSEEN`.

    A level that is a number may have been respelled. Programs turn 1.10 into 1.1 and 01 into 1, so
    those match, but none turns 1.1 into 1.10.
    """
    if text in levels:
        return levels.index(text)
    keys = list(map(level_key, levels))
    key = same_level(text, keys)
    has_more_zeros = key != level_key(text) and re.search(r"[.,]\d*0$", level_key(text))
    return UNSEEN if key is None or has_more_zeros else keys.index(key)

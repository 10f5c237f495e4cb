"""Bringing new subjects' columns to the names and codes that training had."""

import re
from collections.abc import Sequence

import numpy as np

from svmclass.arrays import Floats
from svmclass.errors import InputError
from svmclass.io.names import Names
from svmclass.io.tables.numerals import level_key, same_level
from svmclass.svm.preprocessing.coding import UNSEEN, Columns
from svmclass.words import listed


def as_trained(given: Columns | None, trained: Columns) -> Floats:
    """The model's columns in its order, with text as its codes. A new level is `UNSEEN`."""
    names = Names(given.names if given else ())
    if absent := [name for name in trained.names if not names.find(name)]:
        raise InputError(f"The model needs columns that were not given: {listed(absent)}.")
    assert given is not None
    aligned = []
    for name, levels in zip(trained.names, trained.levels, strict=True):
        position = names.find(name)[0]
        values, given_levels = given.values[:, position].copy(), given.levels[position]
        known = ~np.isnan(values)
        if given_levels and not levels:
            raise InputError(
                f"Column {name!r} held numbers in training, but has {listed(given_levels, 3)}."
            )
        if levels:
            texts = given_levels or [f"{value:.15g}" for value in np.unique(values[known])]
            positions = (
                values[known] if given_levels else np.unique(values[known], return_inverse=True)[1]
            )
            values[known] = np.array([_code_of(text, levels) for text in texts], int)[
                positions.astype(int)
            ]
        aligned.append(values)
    return np.column_stack(aligned)


def _code_of(text: str, levels: Sequence[str]) -> int:
    """Programs turn 1.10 into 1.1 and 01 into 1, but none turns 1.1 into 1.10."""
    if text in levels:
        return levels.index(text)
    keys = list(map(level_key, levels))
    key = same_level(text, keys)
    has_more_zeros = key != level_key(text) and re.search(r"[.,]\d*0$", level_key(text))
    return UNSEEN if key is None or has_more_zeros else keys.index(key)

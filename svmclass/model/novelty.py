"""Warnings of new subjects who are unlike those that trained a model."""

from collections.abc import Iterator

import numpy as np

from svmclass.arrays import Floats
from svmclass.model.saved import SavedModel
from svmclass.svm.preprocessing.alignment import as_trained
from svmclass.svm.preprocessing.coding import UNSEEN, Columns
from svmclass.words import listed


def unlike_training(
    model: SavedModel,
    distances: Floats,
    ids: np.ndarray,
    table: Columns | None,
    confounds: Columns | None,
) -> Iterator[str]:
    """Given each one's name, and their images' distances from the training mean."""
    if model.images and (far := model.images.are_far(distances)).any():
        yield (
            f"Images far outside the training range: {listed(ids[far])}. Check their order, "
            "units and processing, or leave them out."
        )
    if model.table:
        yield from _range_warnings(as_trained(table, model.table.summary), model.table.summary, ids)
    needed = model.needed_confounds
    # An unknown category of a confound is refused, or is a site that the model was adapted to.
    if needed and (numeric := [k for k, levels in enumerate(needed.levels) if not levels]):
        yield from _range_warnings(
            as_trained(confounds, needed.pick(numeric)), needed.pick(numeric), ids
        )


def _range_warnings(values: np.ndarray, trained: Columns, ids: np.ndarray) -> Iterator[str]:
    recoded, outside, new_levels = [], [], []
    for name, levels, column, (low, high, mean, sd) in zip(
        trained.names, trained.levels, values.T, trained.values.T, strict=True
    ):
        known = column[~np.isnan(column)]
        if levels and (column == UNSEEN).any():
            new_levels.append(f"{name} ({listed(ids[column == UNSEEN], 3)})")
        if levels or not known.size or sd == 0:
            continue
        was = f"{low:g} to {high:g}"
        if np.isnan(low):  # a model holds no extremes without its provenance
            was, low, high = f"{mean:.4g} on average", mean - 3 * sd, mean + 3 * sd
        now_flags = np.isin(known, (0, 1)).all() and known.any() and high >= 10
        shrunk = known.size >= 10 and 0 < known.std() < sd / 20
        shifted = known.size >= 5 and abs(np.median(known) - mean) > 3 * sd
        if now_flags or shrunk or shifted:
            recoded.append(f"{name} ({known.min():g} to {known.max():g}, was {was})")
        elif (far := np.maximum(low - column, column - high) > min(2 * sd, high - low)).any():
            outside.append(f"{name} ({listed(ids[far], 3)})")
    for found, message in (
        (
            recoded,
            "Columns that look recoded since training: {}. Correct them, or train without them.",
        ),
        (
            outside,
            "Values far outside the training range: {}. Check them, or leave the subjects out.",
        ),
        (
            new_levels,
            "Categories that training never saw, taken as missing: {}. Check their spelling.",
        ),
    ):
        if found:
            yield message.format(listed(found))

"""New subjects, prepared as a saved model's training subjects were."""

import re
from collections.abc import Callable, Sequence

import numpy as np

from svmclass.arrays import Floats
from svmclass.errors import InputError
from svmclass.io.model import Coding, SavedModel
from svmclass.io.names import Names
from svmclass.io.numerals import level_key, same_level
from svmclass.kernels.coding import UNSEEN, Columns
from svmclass.kernels.confounds import design_matrix
from svmclass.kernels.expansion import Points
from svmclass.kernels.gram import column_blocks
from svmclass.words import listed


def as_trained(given: Columns | None, coding: Coding) -> Floats:
    """The model's columns in its order, with text as its codes. A new level is `UNSEEN`."""
    trained, names = coding.summary, Names(given.names if given else ())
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


def as_points(
    saved: SavedModel,
    count: int,
    read_images: Callable[[slice], Floats],
    table: Columns | None,
    confounds: Columns | None,
) -> tuple[Points, Floats]:
    """What the rule scores, and each image's distance from the centre. No row affects another."""
    coded: Floats = np.empty((count, 0))
    design = None
    if saved.confounds:
        values = as_trained(confounds, saved.confounds)
        for name, levels, column in zip(
            saved.confounds.summary.names, saved.confounds.summary.levels, values.T, strict=True
        ):
            if np.isnan(column).any() or (levels and (column == UNSEEN).any()):
                raise InputError(
                    f"The model is adjusted for {name}, so every subject needs a value of it"
                    + (f" among {listed(levels)}" if levels else "")
                    + ". Leave the others out."
                )
        design = design_matrix(saved.confounds.coder, values)
    if saved.table:
        coded = saved.table.coder.transform(as_trained(table, saved.table), design)
    products, norms = _image_products(saved, count, read_images)
    if saved.is_linear:
        return Points(np.hstack([products, coded]), design), np.sqrt(norms)
    if saved.image_axes is None:
        return Points(coded, design), np.sqrt(norms)
    coordinates = products @ saved.image_axes
    remainder = norms - (coordinates**2).sum(axis=1)
    return Points(np.hstack([coordinates, coded]), design, remainder), np.sqrt(norms)


def _image_products(
    saved: SavedModel, count: int, read: Callable[[slice], Floats]
) -> tuple[Floats, Floats]:
    """Products with the weights (count, 1) or the training images (count, n), and squared norms."""
    images, width = saved.images, 1 if saved.is_linear else len(saved.subject_ids)
    products, norms = np.zeros((count, width)), np.zeros(count)
    if images is None or saved.space is None:
        return products, norms
    for source, span in saved.space.sources.items():
        scale = saved.loadings.source_scales[source]
        for block in column_blocks(max(count, width), span.start, span.stop):
            centred = read(block) - images.centre[block]
            centred[np.isnan(centred)] = 0.0  # a gap counts as the training mean
            norms += scale * np.einsum("ij,ij->i", centred, centred)
            if images.weights is not None:
                products += centred @ images.weights[block, None]
            elif images.scans is not None:
                products += scale * (centred @ (images.scans[block] - images.centre[block, None]))
    return products, norms


def _code_of(text: str, levels: Sequence[str]) -> int:
    """Programs turn 1.10 into 1.1 and 01 into 1, but none turns 1.1 into 1.10."""
    keys = list(map(level_key, levels))
    key = same_level(text, keys)
    has_more_zeros = key != level_key(text) and re.search(r"[.,]\d*0$", level_key(text))
    return UNSEEN if key is None or has_more_zeros else keys.index(key)

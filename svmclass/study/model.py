"""A saved model, ready to score new subjects."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from svmclass.arrays import Floats, Ints
from svmclass.errors import InputError
from svmclass.io.model import Coding, SavedModel, read_model
from svmclass.io.numerals import comparable
from svmclass.io.space import TABLE_SOURCE
from svmclass.io.tables import as_levels, blank_missing, find_name, tidy
from svmclass.kernels.coding import Columns
from svmclass.kernels.confounds import design_matrix
from svmclass.kernels.expansion import Points
from svmclass.kernels.gram import column_blocks
from svmclass.selection.ensemble import verdicts_from
from svmclass.selection.threshold import snap
from svmclass.words import listed


@dataclass(frozen=True)
class Judged:
    score: Floats
    probability: Floats | None
    votes: Floats | None
    image_distance: Floats | None  # from the training images' centre


def read_usable_model(path: Path, with_scans: bool = True) -> SavedModel:
    saved = read_model(path, with_scans)
    if saved.images is None and set(saved.loadings.source_scales) - {TABLE_SOURCE}:
        raise InputError(
            f"{path} was fitted from a kernel alone, so it cannot score new images. "
            "Fit it again with features_file connected."
        )
    return saved


def as_trained(given: Columns | None, coding: Coding) -> Floats:
    """The model's columns in its order, with text as its codes. A new level gets the code -1."""
    trained, names = coding.summary, given.names if given else ()
    if absent := [name for name in trained.names if not find_name(name, names)]:
        raise InputError(f"The model needs columns that were not given: {listed(absent)}.")
    assert given is not None
    aligned = []
    for name, levels in zip(trained.names, trained.levels, strict=True):
        position = find_name(name, names)[0]
        values, own = given.values[:, position].copy(), given.levels[position]
        known = ~np.isnan(values)
        if own and not levels:
            raise InputError(f"Column {name!r} held numbers in training, but has {listed(own, 3)}.")
        if levels:
            codes = {comparable(level): code for code, level in enumerate(levels)}
            keys = [comparable(own[int(value)]) if own else value for value in values[known]]
            values[known] = [codes.get(key, -1) for key in keys]
        aligned.append(values)
    return np.column_stack(aligned)


def judge(
    saved: SavedModel,
    count: int,
    read_images: Callable[[slice], Floats],
    table: Columns | None,
    confounds: Columns | None,
) -> Judged:
    """Nothing here depends on who else is in the batch."""
    coded: Floats = np.empty((count, 0))
    design = None
    if saved.confounds:
        values = as_trained(confounds, saved.confounds)
        for name, levels, column in zip(
            saved.confounds.summary.names, saved.confounds.summary.levels, values.T, strict=True
        ):
            if np.isnan(column).any() or (levels and (column < 0).any()):
                raise InputError(
                    f"The model is adjusted for {name}, so every subject needs a value of it"
                    + (f" among {listed(levels)}" if levels else "")
                    + ". Leave the others out with --where."
                )
        design = design_matrix(saved.confounds.coder, values)
    if saved.table:
        coded = saved.table.coder.transform(as_trained(table, saved.table), design)
    products, norms = _image_products(saved, count, read_images)
    distance = np.sqrt(norms) if saved.images else None
    if saved.linear:
        rule = saved.linear
        score = products.sum(axis=1) + coded @ rule.table_weights + rule.intercept
        score += 0.0 if design is None else design @ rule.confound_weights
        return Judged(snap(score - saved.threshold, saved.tie), None, None, distance)

    assert saved.rbf is not None
    new = Points(coded, design)
    if saved.rbf.image_axes is not None:
        coordinates = products @ saved.rbf.image_axes
        remainder = norms - (coordinates**2).sum(axis=1)
        new = Points(np.hstack([coordinates, coded]), design, remainder)
    decisions = np.array([own.decide(new, saved.rbf.training) for own in saved.rbf.expansions])
    if not saved.rbf.sigmoids:
        return Judged(snap(decisions[0] - saved.threshold, saved.tie), None, None, distance)
    verdicts = verdicts_from(decisions, saved.rbf.sigmoids, saved.threshold)
    return Judged(verdicts.score, verdicts.probability, verdicts.votes, distance)


def _image_products(
    saved: SavedModel, count: int, read: Callable[[slice], Floats]
) -> tuple[Floats, Floats]:
    """Products with the weights (count, 1) or the training images (count, n), and own norms."""
    images, width = saved.images, 1 if saved.linear else len(saved.subject_ids)
    products, norms = np.zeros((count, width)), np.zeros(count)
    if images is None or saved.space is None:
        return products, norms
    for source, span in saved.space.sources.items():
        scale = saved.loadings.source_scales[source]
        for block in column_blocks(max(count, width), span.start, span.stop):
            centred = read(block) - images.centre[block]
            norms += scale * np.einsum("ij,ij->i", centred, centred)
            if images.weights is not None:
                products += centred @ images.weights[block, None]
            elif images.scans is not None:
                products += scale * (centred @ (images.scans[block] - images.centre[block, None]))
    return products, norms


class Model:
    """What `load_model` returns.

    For a model of table columns, ``X`` is a DataFrame or a mapping from names to values, in any
    order; or an array with the columns of ``feature_names``. For a model of images, ``X`` has a
    row a subject: each file flattened in Fortran order, left before right, whole or masked. Any
    table columns and confounds of an image model go in ``columns``.
    """

    def __init__(self, saved: SavedModel) -> None:
        self._saved = saved
        self.method = saved.method
        self.threshold = saved.threshold
        self.positive_class = saved.label.positive_name
        self.feature_names = saved.table.summary.names if saved.table else ()
        self.confound_names = saved.confounds.summary.names if saved.confounds else ()

    def decision_function(self, X: Any, columns: Any = None) -> Floats:
        """The score. Above zero is positive."""
        return self._judge(X, columns).score

    def predict(self, X: Any, columns: Any = None) -> Ints:
        """1 for ``positive_class``, otherwise 0."""
        return (self.decision_function(X, columns) > 0).astype(int)

    def predict_proba(self, X: Any, columns: Any = None) -> Floats:
        """The ensemble's probabilities: a column for the negative class, then the positive."""
        risk = self._judge(X, columns).probability
        if risk is None:
            raise InputError("Only a model from `svmclass ensemble` gives probabilities.")
        return np.column_stack([1 - risk, risk])

    def _judge(self, X: Any, columns: Any) -> Judged:
        saved = self._saved
        images: Floats = np.empty((0, 0))
        named = {} if columns is None else {str(name): own for name, own in columns.items()}
        if saved.images:
            images = self._masked(X)
        elif hasattr(X, "items"):
            named |= {str(name): own for name, own in X.items()}
        else:
            rows = np.atleast_2d(np.asarray(X, object))
            if rows.shape[1] != len(self.feature_names):
                raise InputError(
                    f"X needs the columns {listed(self.feature_names)}, in that order."
                )
            named |= dict(zip(self.feature_names, rows.T, strict=True))
        table, confounds = (
            _from_named(named, coding, saved.na) for coding in (saved.table, saved.confounds)
        )
        counts = {len(own.values) for own in (table, confounds) if own} | {len(images)} - {0}
        if len(counts) > 1:
            raise InputError("X and columns must have a row for each subject.")
        return judge(
            saved, max(counts, default=0), lambda block: images[:, block], table, confounds
        )

    def _masked(self, X: ArrayLike) -> Floats:
        space, images = self._saved.space, np.atleast_2d(np.asarray(X, np.float64))
        assert space is not None
        mask = np.concatenate([part.mask for part in space.parts])
        if images.shape[1:] not in ((mask.size,), (space.size,)):
            raise InputError(
                f"X needs a row of {mask.size:,} values a subject, or of the {space.size:,} inside "
                f"the mask, but has the shape {images.shape}."
            )
        images = images[:, mask] if images.shape[1] == mask.size else images.copy()
        if not np.isfinite(images).all():
            raise InputError("X has NaN or infinity inside the mask.")
        for span in space.sources.values() if space.intensity else ():
            means = images[:, span].mean(axis=1, keepdims=True)
            if (means <= 0).any():
                raise InputError("The model divides each image by its mean, which must be above 0.")
            images[:, span] /= means
        return images


def _from_named(
    named: Mapping[str, Any], coding: Coding | None, na: Sequence[str]
) -> Columns | None:
    if coding is None:
        return None
    given, trained = [tidy(name) for name in named], coding.summary
    if absent := [name for name in trained.names if len(find_name(name, given)) != 1]:
        raise InputError(f"The model needs one column of each of these names: {listed(absent)}.")
    typed = []
    for name, is_text in zip(trained.names, trained.levels, strict=True):
        raw = np.atleast_1d(np.asarray(list(named.values())[find_name(name, given)[0]], object))
        texts = ("" if cell is None else tidy(str(cell)) for cell in raw)
        cells = blank_missing(texts, name, (*na, "<NA>"))  # as pandas prints its own
        typed.append(as_levels(cells) if is_text else (_as_numbers(name, raw, cells), ()))
    columns, levels = zip(*typed, strict=True)
    if len({len(column) for column in columns}) > 1:
        raise InputError("Every column must have a value for each subject.")
    return Columns(trained.names, np.column_stack(columns), levels)


def _as_numbers(name: str, raw: np.ndarray, cells: list[str | None]) -> Floats:
    try:
        values = np.where([cell is None for cell in cells], np.nan, raw).astype(float)
    except (TypeError, ValueError) as error:
        raise InputError(f"Column {name!r} must hold numbers: {error}.") from error
    if np.isinf(values).any():
        raise InputError(f"Column {name!r} holds infinity.")
    return values


def load_model(path: str | PathLike[str]) -> Model:
    """Open a ``model.npz`` from this or any earlier version. Nothing in it is unpickled."""
    return Model(read_usable_model(Path(path)))

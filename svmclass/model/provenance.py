"""What a model knows of single subjects, which is kept out of ``model.npz``.

A node writes it to a file beside the model, and a results folder has it in ``run.json``. Beside
either, a model can tell who trained it and can give its maps. Alone, it scores the same.
"""

import hashlib
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from svmclass.arrays import Floats, Ints
from svmclass.io.records import Streamed
from svmclass.model.saved import Images, SavedModel
from svmclass.svm.fitting.predictions import RegressionRule
from svmclass.svm.kernels.expansion import Expansion
from svmclass.svm.preprocessing.confounds import Coding

# Nipype deletes a node's unconnected files, but keeps any whose name starts so.
MODEL_PROVENANCE = "provenance.model.json"
PROVENANCE_KEY = "model_provenance"  # in that file, and in run.json


@dataclass(frozen=True)
class Provenance:
    """The parts of a `SavedModel` that belong to single subjects."""

    subject_ids: tuple[str, ...]
    recalibrated_on: tuple[tuple[str, ...], ...]  # for each recalibration
    matched_on: tuple[tuple[str, ...], ...]  # for each site that it was adapted to
    weight_loadings: list[list[float]] | None  # None for a model without weights
    pattern_loadings: list[list[float]]
    extremes: list[list[list[float]] | None]  # each of `_codings`: the minima, then the maxima
    target_extent: tuple[float, ...]
    largest_distance: float | None

    @classmethod
    def of(cls, model: SavedModel) -> Self:
        """Take them from a model."""
        weights = model.loadings.weights
        return cls(
            subject_ids=model.subject_ids,
            recalibrated_on=tuple(one.subject_ids for one in model.recalibrations),
            matched_on=tuple(one.subject_ids for one in model.adaptations),
            weight_loadings=None if weights is None else np.atleast_2d(weights).tolist(),
            pattern_loadings=np.atleast_2d(model.loadings.pattern).tolist(),
            extremes=[one.summary.values[:2].tolist() if one else None for one in _codings(model)],
            target_extent=model.rule.extent if isinstance(model.rule, RegressionRule) else (),
            largest_distance=model.images.largest_distance if model.images else None,
        )

    @classmethod
    def blank(cls, model: SavedModel) -> Self:
        """Return what stands in their place in ``model.npz``."""
        # Only its order of size is needed, to warn of images in other units.
        distance = None
        if model.images:
            distance = float(2 ** np.ceil(np.log2(model.images.largest_distance or 1.0)))
        return cls(
            subject_ids=(),
            recalibrated_on=((),) * len(model.recalibrations),
            matched_on=((),) * len(model.adaptations),
            weight_loadings=[[]] if model.is_linear else None,
            pattern_loadings=[[]],
            extremes=[None, None, None],
            target_extent=(),
            largest_distance=distance,
        )

    def put_into(self, model: SavedModel) -> SavedModel:
        """Return the model with these parts in place of its own."""
        table, confounds, covariates = map(_with_extremes, _codings(model), self.extremes)
        recalibrations = zip(model.recalibrations, self.recalibrated_on, strict=True)
        weights = self.weight_loadings
        model = replace(
            model,
            subject_ids=self.subject_ids,
            recalibrations=tuple(replace(one, subject_ids=ids) for one, ids in recalibrations),
            loadings=replace(
                model.loadings,
                weights=None if weights is None else _as_loadings(weights),
                pattern=_as_loadings(self.pattern_loadings),
            ),
            table=table,
            confounds=confounds,
        )
        if model.harmonisation:
            adaptations = zip(model.adaptations, self.matched_on, strict=True)
            harmonisation = replace(
                model.harmonisation,
                covariates=covariates,
                adaptations=tuple(replace(one, subject_ids=ids) for one, ids in adaptations),
            )
            model = model.with_harmonisation(harmonisation)
        if model.images and self.largest_distance is not None:
            images = replace(model.images, largest_distance=self.largest_distance)
            model = replace(model, images=images)
        if isinstance(model.rule, RegressionRule):
            model = replace(model, rule=replace(model.rule, extent=self.target_extent))
        return model


def _codings(model: SavedModel) -> list[Coding | None]:
    covariates = model.harmonisation.covariates if model.harmonisation else None
    return [model.table, model.confounds, covariates]


def _with_extremes(coding: Coding | None, extremes: list[list[float]] | None) -> Coding | None:
    if coding is None:
        return None
    summary = coding.summary.values.copy()
    summary[:2] = np.nan if extremes is None else np.array(extremes, float)
    return replace(coding, summary=replace(coding.summary, values=summary))


def _as_loadings(rows: list[list[float]]) -> Floats:
    """Return (pairs, subjects) for several classes, and otherwise (subjects,)."""
    return np.array(rows if len(rows) > 1 else rows[0], float)


def anonymous(model: SavedModel) -> SavedModel:
    """Return the model without its provenance, and with any subjects' features in no telling order.

    The order of the table would let anyone who has the table name them.
    """
    model = Provenance.blank(model).put_into(model)
    training = model.rule.training
    if training is None:
        return model
    order = np.argsort([hashlib.sha256(row.tobytes()).hexdigest() for row in training.features])
    new_place = np.argsort(order)
    functions = tuple(
        _renumbered(function, new_place)
        for function in model.rule.functions
        if isinstance(function, Expansion)
    )
    return replace(
        model,
        rule=replace(model.rule, functions=functions, training=training.rows(order)),
        image_axes=None if model.image_axes is None else model.image_axes[order],
        images=model.images and _reordered(model.images, order),
    )


def _renumbered(function: Expansion, new_place: Ints) -> Expansion:
    rows = new_place[function.rows]
    ascending = np.argsort(rows)
    return replace(function, rows=rows[ascending], beta=function.beta[ascending])


def _reordered(images: Images, order: Ints) -> Images:
    """Reorder the scans while they are written, since they can run to gigabytes."""
    scans = images.scans
    if scans is None:
        return images
    bands = scans.bands if isinstance(scans, Streamed) else np.array_split(scans, 64)
    return replace(images, scans=Streamed(scans.shape, (band[:, order] for band in bands)))  # type: ignore[arg-type]

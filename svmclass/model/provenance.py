"""What a model knows of single subjects, which is kept out of ``model.npz``.

A node writes this provenance to a file beside the model, and a results folder has it in
``run.json``. With either beside it, a model can tell who trained it and can give its maps. Without
them, it still gives the same scores.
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

# Nipype deletes a node's unconnected files, but keeps any whose name starts with "provenance.".
MODEL_PROVENANCE = "provenance.model.json"
PROVENANCE_KEY = "model_provenance"  # the key in that file, and in run.json


@dataclass(frozen=True)
class Provenance:
    """The parts of a `SavedModel` that belong to single subjects, and so are stored apart from it.

    Attributes
    ----------
    subject_ids : tuple of str
        The training subjects' IDs.
    recalibrated_on : tuple of tuple of str
        The IDs of the subjects behind each recalibration.
    matched_on : tuple of tuple of str
        The IDs of the subjects behind each adaptation to a site.
    weight_loadings, pattern_loadings : list of list of float
        The rows of the model's `Loadings`. ``weight_loadings`` is None unless the model is linear.
    extremes : list
        The columns' minima and maxima, or None, for each of the table, the confounds and ComBat's
        covariates.
    target_extent : tuple of float
        The lowest and highest true value in training, for regression.
    largest_distance : float or None
        The largest distance of a training image from the mean image.
    """

    subject_ids: tuple[str, ...]
    recalibrated_on: tuple[tuple[str, ...], ...]
    matched_on: tuple[tuple[str, ...], ...]
    weight_loadings: list[list[float]] | None
    pattern_loadings: list[list[float]]
    extremes: list[list[list[float]] | None]
    target_extent: tuple[float, ...]
    largest_distance: float | None

    @classmethod
    def of(cls, model: SavedModel) -> Self:
        """Collect the parts of a model that belong to single subjects."""
        weights = model.loadings.weights
        return cls(
            subject_ids=model.subject_ids,
            recalibrated_on=tuple(fit.subject_ids for fit in model.recalibrations),
            matched_on=tuple(site.subject_ids for site in model.adaptations),
            weight_loadings=None if weights is None else np.atleast_2d(weights).tolist(),
            pattern_loadings=np.atleast_2d(model.loadings.pattern).tolist(),
            extremes=[
                coding.summary.values[:2].tolist() if coding else None for coding in _codings(model)
            ],
            target_extent=model.rule.extent if isinstance(model.rule, RegressionRule) else (),
            largest_distance=model.images.largest_distance if model.images else None,
        )

    @classmethod
    def blank(cls, model: SavedModel) -> Self:
        """Return the placeholders that ``model.npz`` holds in place of a model's provenance."""
        # The largest distance is rounded up to a power of two. That is enough to warn of images in
        # other units.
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
        """Return a copy of a model that has this provenance in place of its own."""
        table, confounds, covariates = map(_with_extremes, _codings(model), self.extremes)
        recalibrations = zip(model.recalibrations, self.recalibrated_on, strict=True)
        weights = self.weight_loadings
        model = replace(
            model,
            subject_ids=self.subject_ids,
            recalibrations=tuple(replace(fit, subject_ids=ids) for fit, ids in recalibrations),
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
                adaptations=tuple(replace(site, subject_ids=ids) for site, ids in adaptations),
            )
            model = model.with_harmonisation(harmonisation)
        if model.images and self.largest_distance is not None:
            images = replace(model.images, largest_distance=self.largest_distance)
            model = replace(model, images=images)
        if isinstance(model.rule, RegressionRule):
            model = replace(model, rule=replace(model.rule, extent=self.target_extent))
        return model


def _codings(model: SavedModel) -> list[Coding | None]:
    """Return the codings of a model's table, confounds and ComBat covariates, or None for each."""
    covariates = model.harmonisation.covariates if model.harmonisation else None
    return [model.table, model.confounds, covariates]


def _with_extremes(coding: Coding | None, extremes: list[list[float]] | None) -> Coding | None:
    """Return a coding with its columns' minima and maxima replaced, by NaN if none are given."""
    if coding is None:
        return None
    summary = coding.summary.values.copy()
    summary[:2] = np.nan if extremes is None else np.array(extremes, float)
    return replace(coding, summary=replace(coding.summary, values=summary))


def _as_loadings(rows: list[list[float]]) -> Floats:
    """Return loadings as an array: (n_pairs, n_subjects) if multiclass, else (n_subjects,)."""
    return np.array(rows if len(rows) > 1 else rows[0], float)


def anonymous(model: SavedModel) -> SavedModel:
    """Return a model without its provenance, and with any training subjects' features shuffled.

    In the table's order, anyone who has the table could name them. They are sorted by a hash of
    their features instead.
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
        images=_reordered(model.images, order) if model.images else None,
    )


def _renumbered(function: Expansion, new_place: Ints) -> Expansion:
    """Return a kernel expansion whose training rows have moved to the positions ``new_place``."""
    rows = new_place[function.rows]
    ascending = np.argsort(rows)
    return replace(function, rows=rows[ascending], beta=function.beta[ascending])


def _reordered(images: Images, order: Ints) -> Images:
    """Return images whose training scans are reordered as they are written, to save memory."""
    scans = images.scans
    if scans is None:
        return images
    bands = scans.bands if isinstance(scans, Streamed) else np.array_split(scans, 64)
    reordered = Streamed(scans.shape, (band[:, order] for band in bands))
    return replace(images, scans=reordered)  # type: ignore[arg-type]

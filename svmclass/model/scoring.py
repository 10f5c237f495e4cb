"""Preparing new subjects in the way that a saved model's training subjects were prepared."""

from dataclasses import replace

import numpy as np

from svmclass.arrays import Bools, Floats, Ints
from svmclass.errors import InputError
from svmclass.model.saved import SavedModel
from svmclass.svm.kernels.expansion import Points
from svmclass.svm.kernels.gram import column_chunks
from svmclass.svm.preprocessing.alignment import align_columns
from svmclass.svm.preprocessing.coding import UNSEEN, Columns
from svmclass.svm.preprocessing.confounds import Coding
from svmclass.svm.preprocessing.harmonisation import Harmonisation
from svmclass.svm.preprocessing.step import ChunkedImages, Features, apply_steps
from svmclass.words import listed


def design_of(
    saved: SavedModel, coding: Coding, confounds: Columns | None, excused: Bools | bool = False
) -> Floats:
    """Return new subjects' design matrix for one of a model's regressions on confounds.

    Subjects who lack a value are refused, and so are those of a category that training never saw.

    Parameters
    ----------
    saved : SavedModel
        The model.
    coding : Coding
        The regression's columns: the confounds that are regressed out, or ComBat's covariates.
    confounds : Columns or None
        The new subjects' confounds.
    excused : bool array of shape (n_subjects,), or bool
        The subjects who may have an unseen category.

    Returns
    -------
    float array of shape (n_subjects, n_terms)
        The design matrix.
    """
    values = align_columns(confounds, coding.summary)
    trained = coding.summary
    for name, levels, column in zip(trained.names, trained.levels, values.T, strict=True):
        is_site = saved.harmonisation is not None and name == saved.harmonisation.column
        is_new = (column == UNSEEN) & np.logical_not(excused)
        if np.isnan(column).any() or (levels and not is_site and is_new.any()):
            use = "is adjusted for" if coding is saved.confounds else "keeps the effect of"
            among = f" among {listed(levels)}" if levels and not is_site else ""
            raise InputError(
                f"The model {use} {name}, so every subject needs a value of it{among}. "
                "Leave the others out."
            )
    return coding.design(values)


def sites_of(saved: SavedModel, confounds: Columns | None) -> tuple[Ints, Floats]:
    """Return each subject's index among a harmonised model's sites, and ComBat's covariate terms.

    The index is `UNSEEN` for a new site. Subjects who lack a covariate are refused.
    """
    harmonisation = saved.harmonisation
    assert harmonisation is not None
    sites = harmonisation.site_codes(confounds)
    if harmonisation.covariates:
        # A new site's own mean takes up the effect of a new category, such as its scanner's make.
        is_new = ~np.isin(sites, np.arange(len(saved.training_sites)))
        design_of(saved, harmonisation.covariates, confounds, is_new)
    return sites, harmonisation.covariate_terms(confounds)


def known_sites(saved: SavedModel, confounds: Columns | None) -> tuple[Ints, Floats]:
    """Return subjects' site indices and covariate terms as `sites_of` does, refusing new sites."""
    harmonisation = saved.harmonisation
    sites, covariates = sites_of(saved, confounds)
    is_new = sites == UNSEEN
    if harmonisation and is_new.any():
        raise InputError(
            f"The model is harmonised over {harmonisation.column}, and knows "
            f"{listed(harmonisation.sites)} but not "
            f"{listed(np.unique(harmonisation.site_names(confounds)[is_new]))}. Check the "
            "spelling or, for a new site, make a model for it with `svmclass adapt`."
        )
    return sites, covariates


def as_model_columns(saved: SavedModel, features: Features) -> Features:
    """Return the features with just the model's table columns, in its order and with its codes."""
    if saved.table is None:
        return replace(features, table=None)
    trained = saved.table.summary
    return replace(features, table=replace(trained, values=align_columns(features.table, trained)))


def preprocessed(saved: SavedModel, features: Features) -> Features:
    """Return new subjects' features after a model's preprocessing steps. Refuse unknown sites."""
    features = as_model_columns(saved, features)
    if saved.harmonisation:
        known_sites(saved, features.confounds)
    return apply_steps(saved.steps, features)


def as_points(saved: SavedModel, n_subjects: int, raw: Features) -> tuple[Points, Floats]:
    """Turn new subjects' raw features into the points that a model's rule scores.

    No subject's result depends on who else is given.

    Parameters
    ----------
    saved : SavedModel
        The model.
    n_subjects : int
        The number of new subjects.
    raw : Features
        Their images, table columns and confounds, before any preprocessing.

    Returns
    -------
    points : Points
        The input for ``saved.rule``, with a row for each subject.
    distances : float array of shape (n_subjects,)
        The distance of each subject's images from the training mean, or zero without images.
    """
    design = design_of(saved, saved.confounds, raw.confounds) if saved.confounds else None
    prepared = preprocessed(saved, raw)
    values = prepared.table.values if prepared.table else np.empty((n_subjects, 0))
    offsets: Floats | float = 0.0
    decision_offsets = None
    if harmonisation := saved.harmonisation:
        sites = harmonisation.site_codes(raw.confounds)
        offsets = 0.0 if harmonisation.offsets is None else harmonisation.offsets[sites]
        decision_offsets = _decision_offsets(harmonisation, sites)
    coded = saved.table.coder.transform(values, design) if saved.table else values
    products, squared_norms = _image_products(saved, n_subjects, prepared.images)
    remainder = None
    if saved.image_axes is not None:
        products = products @ saved.image_axes
        remainder = squared_norms - (products**2).sum(axis=1)
    elif not saved.is_linear:
        products = products[:, :0]
    features = np.hstack([products, coded]) - offsets
    points = Points(features, design, remainder, offsets=decision_offsets)
    missing = saved.table.coder.missing(values) if saved.table else None
    return points.with_missing(missing), np.sqrt(squared_norms)


def _decision_offsets(harmonisation: Harmonisation, sites: Ints) -> Floats | None:
    """Return the offsets to each subject's decision values from matching their site, or None."""
    matched = {
        harmonisation.sites.index(adaptation.site): adaptation.offsets
        for adaptation in harmonisation.adaptations
        if adaptation.offsets is not None
    }
    if not matched:
        return None
    by_site = np.zeros((len(harmonisation.sites), len(next(iter(matched.values())))))
    by_site[list(matched)] = list(matched.values())
    return by_site[sites]


def _image_products(
    saved: SavedModel, n_subjects: int, new_images: ChunkedImages | None
) -> tuple[Floats, Floats]:
    """Return the inner products that a rule needs of centred new images, and their squared norms.

    The products are with each function's weights for a linear model, (n_subjects, n_functions),
    and otherwise with the training images, (n_subjects, n_training).
    """
    images = saved.images
    width = len(saved.rule.functions) if saved.is_linear else saved.trained_on
    products = np.zeros((n_subjects, width))
    squared_norms = np.zeros(n_subjects)
    if images is None or saved.space is None or new_images is None:
        return products, squared_norms
    for source, span in saved.space.sources.items():
        scale = saved.loadings.source_scales[source]
        for chunk in column_chunks(max(n_subjects, width), span.start, span.stop):
            centred = new_images.read(chunk) - images.centre[chunk]
            centred[np.isnan(centred)] = 0.0  # A missing value counts as the training mean.
            squared_norms += scale * np.einsum("ij,ij->i", centred, centred)
            if images.weights is not None:
                products += centred @ np.atleast_2d(images.weights)[:, chunk].T
            elif images.scans is not None:
                products += scale * (centred @ (images.scans[chunk] - images.centre[chunk, None]))
    return products, squared_norms

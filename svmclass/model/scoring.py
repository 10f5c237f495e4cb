"""New subjects, prepared as a saved model's training subjects were."""

from dataclasses import replace

import numpy as np

from svmclass.arrays import Bools, Floats, Ints
from svmclass.errors import InputError
from svmclass.model.saved import SavedModel
from svmclass.svm.kernels.expansion import Points
from svmclass.svm.kernels.gram import column_chunks
from svmclass.svm.preprocessing.alignment import as_trained
from svmclass.svm.preprocessing.coding import UNSEEN, Columns
from svmclass.svm.preprocessing.confounds import Coding
from svmclass.svm.preprocessing.harmonisation import Harmonisation
from svmclass.svm.preprocessing.step import ChunkedImages, Features, apply_steps
from svmclass.words import listed


def design_of(
    saved: SavedModel, coding: Coding, confounds: Columns | None, excused: Bools | bool = False
) -> Floats:
    """The subjects' terms in one of the model's regressions.

    Refuses those who lack a value and, unless ``excused``, those of a category that is new.
    """
    values, trained = as_trained(confounds, coding.summary), coding.summary
    for name, levels, column in zip(trained.names, trained.levels, values.T, strict=True):
        is_site = saved.harmonisation is not None and name == saved.harmonisation.column
        is_new = (column == UNSEEN) & np.logical_not(excused)
        if np.isnan(column).any() or (levels and not is_site and is_new.any()):
            use = "is adjusted for" if coding is saved.confounds else "keeps the effect of"
            raise InputError(
                f"The model {use} {name}, so every subject needs a value of it"
                + (f" among {listed(levels)}" if levels and not is_site else "")
                + ". Leave the others out."
            )
    return coding.design(values)


def sites_of(saved: SavedModel, confounds: Columns | None) -> tuple[Ints, Floats]:
    """Return each subject's site among a harmonised model's, or `UNSEEN`, and ComBat's covariates.

    Refuses subjects who lack a covariate.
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
    """`sites_of`, refusing a site that the model does not know."""
    harmonisation, (sites, covariates) = saved.harmonisation, sites_of(saved, confounds)
    if harmonisation and (new := sites == UNSEEN).any():
        raise InputError(
            f"The model is harmonised over {harmonisation.column}, and knows "
            f"{listed(harmonisation.sites)} but not "
            f"{listed(np.unique(harmonisation.site_names(confounds)[new]))}. Check the "
            "spelling or, for a new site, make a model for it with `svmclass adapt`."
        )
    return sites, covariates


def as_model_columns(saved: SavedModel, features: Features) -> Features:
    """Return the features with just the model's table columns, in its order and with its codes."""
    if saved.table is None:
        return replace(features, table=None)
    trained = saved.table.summary
    return replace(features, table=replace(trained, values=as_trained(features.table, trained)))


def preprocessed(saved: SavedModel, features: Features) -> Features:
    """Return some subjects' features after the model's steps. Refuse a site that it lacks."""
    features = as_model_columns(saved, features)
    if saved.harmonisation:
        known_sites(saved, features.confounds)
    return apply_steps(saved.steps, features)


def as_points(
    saved: SavedModel,
    count: int,
    raw: Features,
) -> tuple[Points, Floats]:
    """What the rule scores, and each image's distance from the centre. No row affects another."""
    design = design_of(saved, saved.confounds, raw.confounds) if saved.confounds else None
    prepared = preprocessed(saved, raw)
    values = prepared.table.values if prepared.table else np.empty((count, 0))
    offsets: Floats | float = 0.0
    decision_offsets = None
    if harmonisation := saved.harmonisation:
        sites = harmonisation.site_codes(raw.confounds)
        offsets = 0.0 if harmonisation.offsets is None else harmonisation.offsets[sites]
        decision_offsets = _decision_offsets(harmonisation, sites)
    coded = saved.table.coder.transform(values, design) if saved.table else values
    products, norms = _image_products(saved, count, prepared.images)
    remainder = None
    if saved.image_axes is not None:
        products = products @ saved.image_axes
        remainder = norms - (products**2).sum(axis=1)
    elif not saved.is_linear:
        products = products[:, :0]
    features = np.hstack([products, coded]) - offsets
    points = Points(features, design, remainder, offsets=decision_offsets)
    return points.with_missing(saved.table.coder.missing(values) if saved.table else None), np.sqrt(
        norms
    )


def _decision_offsets(harmonisation: Harmonisation, sites: Ints) -> Floats | None:
    """Return what matching their sites adds to the subjects' decision values, if it adds any."""
    matched = {
        harmonisation.sites.index(one.site): one.offsets
        for one in harmonisation.adaptations
        if one.offsets is not None
    }
    if not matched:
        return None
    by_site = np.zeros((len(harmonisation.sites), len(next(iter(matched.values())))))
    by_site[list(matched)] = list(matched.values())
    return by_site[sites]


def _image_products(
    saved: SavedModel, count: int, given: ChunkedImages | None
) -> tuple[Floats, Floats]:
    """Products with each function's weights, or with the training images, and squared norms."""
    images = saved.images
    width = len(saved.rule.functions) if saved.is_linear else saved.trained_on
    products, norms = np.zeros((count, width)), np.zeros(count)
    if images is None or saved.space is None or given is None:
        return products, norms
    for source, span in saved.space.sources.items():
        scale = saved.loadings.source_scales[source]
        for block in column_chunks(max(count, width), span.start, span.stop):
            centred = given.read(block) - images.centre[block]
            centred[np.isnan(centred)] = 0.0  # a gap counts as the training mean
            norms += scale * np.einsum("ij,ij->i", centred, centred)
            if images.weights is not None:
                products += centred @ np.atleast_2d(images.weights)[:, block].T
            elif images.scans is not None:
                products += scale * (centred @ (images.scans[block] - images.centre[block, None]))
    return products, norms

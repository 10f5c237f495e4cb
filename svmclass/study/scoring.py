"""New subjects, prepared as a saved model's training subjects were."""

import re
from collections.abc import Callable, Sequence

import numpy as np

from svmclass.arrays import Bools, Floats, Ints
from svmclass.errors import InputError
from svmclass.io.model import Coding, Harmonisation, SavedModel
from svmclass.io.names import Names
from svmclass.io.numerals import level_key, same_level
from svmclass.kernels.coding import UNSEEN, Columns
from svmclass.kernels.expansion import Points
from svmclass.kernels.gram import column_blocks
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


def site_names(harmonisation: Harmonisation, confounds: Columns | None) -> np.ndarray:
    """Each subject's site, as it was given."""
    assert confounds is not None
    position = Names(confounds.names).find(harmonisation.column)[0]
    values, levels = confounds.values[:, position], confounds.levels[position]
    return np.array([levels[int(value)] if levels else f"{value:.15g}" for value in values])


def sites_of(saved: SavedModel, confounds: Columns | None) -> tuple[Ints, Floats]:
    """Each subject's site among a harmonised model's, or `UNSEEN`; and ComBat's covariates."""
    harmonisation = saved.harmonisation
    assert harmonisation is not None
    known = Columns((harmonisation.column,), np.empty((0, 1)), (harmonisation.sites,))
    sites, kept = as_trained(confounds, known), harmonisation.covariates
    if np.isnan(sites).any():
        raise InputError(f"Every subject needs a value of {harmonisation.column}.")
    # A new site's own mean takes up the effect of a new category, such as its scanner's make.
    is_new = ~np.isin(sites[:, 0], np.arange(len(saved.training_sites)))
    covariates = design_of(saved, kept, confounds, is_new)[:, 1:] if kept else sites[:, :0]
    return sites[:, 0].astype(int), covariates


def known_sites(saved: SavedModel, confounds: Columns | None) -> tuple[Ints, Floats]:
    """`sites_of`, refusing a site that the model does not know."""
    harmonisation, (sites, covariates) = saved.harmonisation, sites_of(saved, confounds)
    if harmonisation and (new := sites == UNSEEN).any():
        raise InputError(
            f"The model is harmonised over {harmonisation.column}, and knows "
            f"{listed(harmonisation.sites)} but not "
            f"{listed(np.unique(site_names(harmonisation, confounds)[new]))}. Check the "
            "spelling or, for a new site, make a model for it with `svmclass adapt`."
        )
    return sites, covariates


def harmonising(
    saved: SavedModel, read: Callable[[slice], Floats], confounds: Columns | None
) -> Callable[[slice], Floats]:
    """``read`` for the images as the model sees them."""
    if not (combat := saved.harmonisation and saved.harmonisation.images):
        return read
    sites, covariates = sites_of(saved, confounds)
    return lambda block: combat.apply(read(block), sites, covariates, block)


def as_points(
    saved: SavedModel,
    count: int,
    read_images: Callable[[slice], Floats],
    table: Columns | None,
    confounds: Columns | None,
) -> tuple[Points, Floats]:
    """What the rule scores, and each image's distance from the centre. No row affects another."""
    design = design_of(saved, saved.confounds, confounds) if saved.confounds else None
    values = as_trained(table, saved.table.summary) if saved.table else np.empty((count, 0))
    offsets: Floats | float = 0.0
    decision_offsets = None
    if harmonisation := saved.harmonisation:
        sites, covariates = known_sites(saved, confounds)
        if harmonisation.table:
            values = harmonisation.table.apply(values, sites, covariates)
        offsets = 0.0 if harmonisation.offsets is None else harmonisation.offsets[sites]
        decision_offsets = _decision_offsets(harmonisation, sites)
    coded = saved.table.coder.transform(values, design) if saved.table else values
    products, norms = _image_products(saved, count, harmonising(saved, read_images, confounds))
    remainder = None
    if saved.image_axes is not None:
        products = products @ saved.image_axes
        remainder = norms - (products**2).sum(axis=1)
    elif not saved.is_linear:
        products = products[:, :0]
    features = np.hstack([products, coded]) - offsets
    points = Points(features, design, remainder, offsets=decision_offsets)
    return points.with_gaps(saved.table.coder.gaps(values) if saved.table else None), np.sqrt(norms)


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
    saved: SavedModel, count: int, read: Callable[[slice], Floats]
) -> tuple[Floats, Floats]:
    """Products with each function's weights, or with the training images, and squared norms."""
    images = saved.images
    width = len(saved.rule.functions) if saved.is_linear else saved.trained_on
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
                products += centred @ np.atleast_2d(images.weights)[:, block].T
            elif images.scans is not None:
                products += scale * (centred @ (images.scans[block] - images.centre[block, None]))
    return products, norms


def _code_of(text: str, levels: Sequence[str]) -> int:
    """Programs turn 1.10 into 1.1 and 01 into 1, but none turns 1.1 into 1.10."""
    keys = list(map(level_key, levels))
    key = same_level(text, keys)
    has_more_zeros = key != level_key(text) and re.search(r"[.,]\d*0$", level_key(text))
    return UNSEEN if key is None or has_more_zeros else keys.index(key)

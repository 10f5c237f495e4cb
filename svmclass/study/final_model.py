"""The model of everyone, in the form that is saved and that scores new subjects."""

from typing import cast

import numpy as np

from svmclass import __version__
from svmclass.features.store import FeatureStore
from svmclass.io.model import Coding, Harmonisation, Images, Loadings, SavedModel
from svmclass.io.records import Streamed
from svmclass.kernels.coding import TABLE_SOURCE
from svmclass.kernels.sites import HarmonisedImages, HarmonisedSample, ImageBlocks
from svmclass.methods.base import Fit
from svmclass.results.base import Result
from svmclass.study.study import Study
from svmclass.study.training_mix import training_mix


def saved_model(study: Study, fit: Fit, result: Result) -> SavedModel:
    """From a fit on the whole cohort."""
    sample, coded, store, given = fit.fold.sample, fit.fold.table, study.store, study.kernel.table
    scales, table, chosen = study.kernel.source_scales, None, result.final_model
    confounds, covariates = study.confounding.codings if study.confounding else (None, None)
    kept = np.arange(len(given.names) if given else 0)[
        ... if fit.columns is None else fit.columns
    ].tolist()
    harmonisation, images = None, cast(ImageBlocks, store)
    if isinstance(sample, HarmonisedSample):
        site = study.confounding and study.confounding.site
        assert confounds
        assert site
        levels = confounds.summary.levels[confounds.summary.names.index(site)]
        of_table = sample.of_table and sample.of_table.pick(kept)
        mix = training_mix(study, fit, kept)
        harmonisation = Harmonisation(site, levels, covariates, sample.of_images, of_table, mix=mix)
        scales = sample.source_scales
        images = HarmonisedImages(images, sample.of_images, sample.sites, sample.covariates)
    scales = {source: scale * sample.weight(source) for source, scale in scales.items()}
    if given and coded:
        table = Coding.of(given.pick(kept), coded.coder.pick(kept))
        scales = scales | {TABLE_SOURCE: coded.scale}
    loadings = Loadings(fit.loadings, fit.pattern, scales)
    return SavedModel(
        written_by=f"svmclass {__version__}",
        method=study.method.name,
        label=study.cohort.label,
        subject_ids=study.subject_ids,
        rule=fit.rule,
        image_axes=sample.embedding[1]
        if sample.gram is not None and fit.loadings is None
        else None,
        loadings=loadings,
        table=table,
        confounds=confounds,
        space=store.space if store else None,
        images=_images(store, images, loadings) if store and store.space.parts else None,
        C=chosen.C if chosen else None,
        gamma=chosen.gamma if chosen else None,
        na=study.cohort.na,
        harmonisation=harmonisation,
        class_sizes=result.cohort.sizes,
        groups=None if study.groups is None else np.unique(study.groups).size,
        trained_on=len(study.subject_ids),
        is_shareable=study.options.shareable,
    )


def _images(store: FeatureStore, images: ImageBlocks, loadings: Loadings) -> Images:
    size, distances = store.space.size, np.zeros(store.n_subjects)
    centre, weights = np.empty(size), np.empty((*loadings.pattern.shape[:-1], size))
    for source, block in store.blocks():
        values, scale = images.read(block).astype(np.float64), loadings.source_scales[source]
        centre[block] = values.mean(axis=0)
        values -= centre[block]
        distances += scale * np.einsum("ij,ij->i", values, values)
        if loadings.weights is not None:
            weights[..., block] = scale * (loadings.weights @ values)
    farthest = float(np.sqrt(distances.max()))
    if loadings.weights is not None:
        return Images(centre, farthest, weights, None)
    scans = Streamed((size, store.n_subjects), (images.read(b).T for _, b in store.blocks()))
    return Images(centre, farthest, None, scans)  # type: ignore[arg-type]

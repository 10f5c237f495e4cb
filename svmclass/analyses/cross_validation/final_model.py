"""The model of everyone, in the form that is saved and that scores new subjects."""

from dataclasses import replace

import numpy as np

from svmclass import __version__
from svmclass.analyses.cross_validation.training_mix import training_mix
from svmclass.analyses.study import Study
from svmclass.data.features.store import FeatureStore
from svmclass.io.records import Streamed
from svmclass.model.saved import Images, Loadings, SavedModel
from svmclass.svm.preprocessing.coding import TABLE_SOURCE
from svmclass.svm.preprocessing.confounds import Coding
from svmclass.svm.preprocessing.harmonisation import Harmonisation
from svmclass.svm.preprocessing.step import ChunkedImages
from svmclass.svm.preprocessing.stepped import PreparedSample
from svmclass.targets.method import Fit
from svmclass.targets.result import Result


def saved_model(study: Study, fit: Fit, result: Result) -> SavedModel:
    """From a fit on the whole cohort."""
    sample, coded, store, given = fit.fold.sample, fit.fold.table, study.store, study.kernel.table
    scales, table, chosen = study.kernel.source_scales, None, result.final_model
    confounds = study.confounding.codings[0] if study.confounding else None
    kept = np.arange(len(given.names) if given else 0)[
        ... if fit.columns is None else fit.columns
    ].tolist()
    steps = []
    images: ChunkedImages | None = store
    if isinstance(sample, PreparedSample):
        scales = sample.source_scales
        images = sample.images
        for step in sample.steps:
            if isinstance(step, Harmonisation):
                step = replace(step, mix=training_mix(study, fit, step, kept))
            steps.append(step.for_columns(kept))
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
        images=_images(store, images, loadings) if store and images and store.space.parts else None,
        C=chosen.C if chosen else None,
        gamma=chosen.gamma if chosen else None,
        na=study.cohort.na,
        steps=tuple(steps),
        class_sizes=result.cohort.sizes,
        groups=None if study.groups is None else np.unique(study.groups).size,
        trained_on=len(study.subject_ids),
        is_shareable=study.options.shareable,
    )


def _images(store: FeatureStore, images: ChunkedImages, loadings: Loadings) -> Images:
    size, distances = store.space.size, np.zeros(store.n_subjects)
    centre, weights = np.empty(size), np.empty((*loadings.pattern.shape[:-1], size))
    for source, block in store.chunks():
        values, scale = images.read(block).astype(np.float64), loadings.source_scales[source]
        centre[block] = values.mean(axis=0)
        values -= centre[block]
        distances += scale * np.einsum("ij,ij->i", values, values)
        if loadings.weights is not None:
            weights[..., block] = scale * (loadings.weights @ values)
    farthest = float(np.sqrt(distances.max()))
    if loadings.weights is not None:
        return Images(centre, farthest, weights, None)
    scans = Streamed((size, store.n_subjects), (images.read(b).T for _, b in store.chunks()))
    return Images(centre, farthest, None, scans)  # type: ignore[arg-type]

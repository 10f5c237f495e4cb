"""The model of everyone, in the form that is saved and that scores new subjects."""

from dataclasses import replace

import numpy as np

from svmclass import __version__
from svmclass.features.store import FeatureStore
from svmclass.io.model import Coding, Images, Loadings, SavedModel
from svmclass.io.records import Streamed
from svmclass.io.space import TABLE_SOURCE
from svmclass.kernels.coding import Coder, Columns
from svmclass.methods.base import Fit
from svmclass.results import Result
from svmclass.study.study import Study


def saved_model(study: Study, fit: Fit, result: Result) -> SavedModel:
    """From a fit on the whole cohort."""
    sample, coded, store = fit.fold.sample, fit.fold.table, study.store
    scales, table, confounds, chosen = study.kernel.source_scales, None, None, result.final_model
    if sample.table and coded:
        kept = np.arange(len(sample.table.names))[
            ... if fit.columns is None else fit.columns
        ].tolist()
        table = _coding(sample.table.pick(kept), coded.coder.pick(kept))
        scales = scales | {TABLE_SOURCE: 1 / coded.unit}
    if study.adjusted and study.confound_coder:
        confounds = _coding(study.adjusted, study.confound_coder)
    # The pattern is each feature's covariance with the score (Haufe et al.).
    scores = fit.rule.decisions(fit.points).mean(axis=0)
    pattern = fit.fold.unadjusted((scores - scores.mean()) / (scores.size - 1))
    loadings = Loadings(fit.loadings, pattern, scales)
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
        images=_images(store, loadings) if store and store.space.parts else None,
        C=chosen.C if chosen else None,
        gamma=chosen.gamma if chosen else None,
        na=study.cohort.na,
    )


def _coding(table: Columns, coder: Coder) -> Coding:
    statistics = (np.nanmin, np.nanmax, np.nanmean, np.nanstd)
    summary = np.array([statistic(table.values, axis=0) for statistic in statistics])
    return Coding(replace(table, values=summary), coder)


def _images(store: FeatureStore, loadings: Loadings) -> Images:
    size, distances = store.space.size, np.zeros(store.n_subjects)
    centre, weights = np.empty(size), np.empty(size)
    for source, block in store.blocks():
        values, scale = store.read(block).astype(np.float64), loadings.source_scales[source]
        centre[block] = values.mean(axis=0)
        values -= centre[block]
        distances += scale * np.einsum("ij,ij->i", values, values)
        if loadings.weights is not None:
            weights[block] = scale * (loadings.weights @ values)
    farthest = float(np.sqrt(distances.max()))
    if loadings.weights is not None:
        return Images(centre, farthest, weights, None)
    scans = Streamed((size, store.n_subjects), (store.read(b).T for _, b in store.blocks()))
    return Images(centre, farthest, None, scans)  # type: ignore[arg-type]

"""The model of everyone, in the form that is saved and that scores new subjects."""

from dataclasses import replace

import numpy as np

from svmclass import __version__
from svmclass.arrays import Floats
from svmclass.features.store import FeatureStore
from svmclass.io.model import Coding, Images, KernelRule, LinearRule, Loadings, SavedModel
from svmclass.io.records import Streamed
from svmclass.io.space import TABLE_SOURCE
from svmclass.kernels.coding import Coder, Columns
from svmclass.kernels.confounds import estimator, residual_gram, residuals
from svmclass.kernels.expansion import Expansion, Points
from svmclass.kernels.gram import kernel_from_gram
from svmclass.methods.ensemble import Trained
from svmclass.selection.rethreshold import Rethresholded, fit_rethresholded
from svmclass.selection.threshold import TIE
from svmclass.study.study import Study


def fit_everyone(study: Study, gram: Floats, positive: np.ndarray, threads: int) -> Rethresholded:
    splitting, design = study.splitting, study.sample.design
    return fit_rethresholded(
        gram, positive, study.grid, splitting.groups, design, seed=splitting.seed, threads=threads
    )


def unadjusted(study: Study, loadings: Floats) -> Floats:
    """Loadings on the confound residuals, as loadings on the features themselves."""
    return residuals(loadings, study.sample.design, slice(None))


def rethresholded_model(study: Study) -> SavedModel:
    sample, design = study.sample, study.sample.design
    raw_gram = sample.unadjusted_gram(study.everyone)
    gram = residual_gram(raw_gram, design, study.everyone)
    fit = fit_everyone(study, gram, study.positive, study.threads)
    beta, gamma = fit.svm.beta, fit.svm.gamma
    table = None if sample.table is None else sample.coded_table(study.everyone, "standard")
    sums = kernel_from_gram(gram, gamma) @ beta
    linear = rbf = weights = None
    if gamma is None:
        weights = unadjusted(study, beta)
        raw = raw_gram @ weights
        linear = LinearRule(
            table_weights=np.empty(0) if table is None else weights @ table.features,
            confound_weights=np.empty(0) if design is None else -estimator(design) @ raw,
            intercept=-fit.svm.centre(residuals(raw, design, slice(None))),
        )
    else:
        points = sample.points(table)
        slopes = None if design is None else estimator(design) @ points
        width = np.array([(2 * gamma) ** -0.5])
        expansion = Expansion(np.arange(beta.size), beta, -fit.svm.centre(sums), width, slopes)
        rbf = KernelRule(Points(points, design), _image_axes(study), (expansion,), ())
    scales = study.kernel.source_scales | ({TABLE_SOURCE: 1 / table.unit} if table else {})
    coding = _coding(sample.table, table.coder) if sample.table and table else None
    loadings = Loadings(weights, _pattern_loadings(study, sums), scales)
    model = _saved(study, fit.threshold, fit.svm.tie, loadings, linear, rbf, coding)
    return replace(model, C=fit.svm.C, gamma=gamma)


def ensemble_model(study: Study, trained: Trained) -> SavedModel:
    ensemble, table, coding = trained.ensemble, study.sample.table, None
    if table and trained.coder:
        kept = np.arange(len(table.names))
        if trained.ranking:
            kept = kept[trained.ranking.kept]
        coding = _coding(table.pick(kept.tolist()), trained.coder.pick(kept.tolist()))
    rule = KernelRule(
        ensemble.training,
        _image_axes(study),
        tuple(member.expansion for member in ensemble.members),
        tuple(member.sigmoid for member in ensemble.members),
    )
    pattern = _pattern_loadings(study, ensemble.judge(ensemble.training).score)
    loadings = Loadings(None, pattern, study.kernel.source_scales)
    return _saved(study, ensemble.threshold, TIE, loadings, None, rule, coding)


def _image_axes(study: Study) -> Floats | None:
    return None if study.sample.gram is None else study.sample.embedding[1]


def _pattern_loadings(study: Study, scores: Floats) -> Floats:
    """Their product with a feature is its covariance with the score (Haufe et al.)."""
    return unadjusted(study, (scores - scores.mean()) / (scores.size - 1))


def _coding(table: Columns, coder: Coder) -> Coding:
    statistics = (np.nanmin, np.nanmax, np.nanmean, np.nanstd)
    summary = np.array([statistic(table.values, axis=0) for statistic in statistics])
    return Coding(replace(table, values=summary), coder)


def _saved(
    study: Study,
    threshold: float,
    tie: float,
    loadings: Loadings,
    linear: LinearRule | None,
    rbf: KernelRule | None,
    table: Coding | None,
) -> SavedModel:
    store, coder = study.store, study.confound_coder
    return SavedModel(
        written_by=f"svmclass {__version__}",
        method=study.settings.method,
        label=study.cohort.label,
        subject_ids=study.subject_ids,
        threshold=threshold,
        tie=tie,
        loadings=loadings,
        linear=linear,
        rbf=rbf,
        table=table,
        confounds=_coding(study.confounds, coder) if study.confounds and coder else None,
        na=study.cohort.na,
        space=store.space if store else None,
        images=_images(store, loadings) if store and store.space.parts else None,
    )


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

"""Turning the fit on the whole cohort into the saved model that scores new subjects."""

from dataclasses import replace

import numpy as np

from svmclass import __version__
from svmclass.analyses.cross_validation.training_mix import training_mix
from svmclass.analyses.study import Study
from svmclass.io.records import Streamed
from svmclass.model.saved import Images, Loadings, SavedModel
from svmclass.svm.kernels.gram import in_strips
from svmclass.svm.preprocessing.coding import TABLE_SOURCE
from svmclass.svm.preprocessing.confounds import Coding
from svmclass.svm.preprocessing.harmonisation import Harmonisation
from svmclass.svm.preprocessing.step import ChunkedImages, Step
from svmclass.svm.preprocessing.stepped import PreparedSample
from svmclass.targets.method import Fit
from svmclass.targets.result import Result


def saved_model(study: Study, fit: Fit, result: Result) -> SavedModel:
    """Return the model to save, with all that it needs to score new subjects.

    Parameters
    ----------
    study : Study
        The study of the training subjects, from `Study.for_final_model`.
    fit : Fit
        The method's fit on all of those subjects.
    result : Result
        The run's result, which has the class sizes and the chosen C and gamma.

    Returns
    -------
    SavedModel
    """
    columns = _used_columns(study, fit)
    steps = _saved_steps(study, fit, columns)
    loadings = Loadings(fit.loadings, fit.pattern, _source_scales(study, fit))
    sample = fit.fold.sample
    has_rbf_of_images = sample.gram is not None and fit.loadings is None
    chosen = result.final_model
    return SavedModel(
        written_by=f"svmclass {__version__}",
        method=study.method.name,
        label=study.cohort.label,
        subject_ids=study.subject_ids,
        rule=fit.rule,
        image_axes=sample.embedding[1] if has_rbf_of_images else None,
        loadings=loadings,
        table=_table_coding(study, fit, columns),
        confounds=study.confounding.codings[0] if study.confounding else None,
        space=study.store.space if study.store else None,
        images=_saved_images(study, fit, loadings),
        C=chosen.C if chosen else None,
        gamma=chosen.gamma if chosen else None,
        na=study.cohort.na,
        steps=steps,
        class_sizes=result.cohort.sizes,
        groups=None if study.groups is None else np.unique(study.groups).size,
        trained_on=len(study.subject_ids),
        is_shareable=study.options.shareable,
        change=study.change,
        fact_entities=study.cohort.fact_entities or None,
    )


def _used_columns(study: Study, fit: Fit) -> list[int]:
    """Return the positions of the table columns that the fit uses."""
    if fit.columns is not None:
        return np.flatnonzero(fit.columns).tolist()
    table = study.kernel.table
    return list(range(len(table.names))) if table else []


def _saved_steps(study: Study, fit: Fit, columns: list[int]) -> tuple[Step, ...]:
    """Return the fitted steps of preprocessing, cut down to the table columns that are used."""
    sample = fit.fold.sample
    if not isinstance(sample, PreparedSample):
        return ()
    steps = []
    for step in sample.steps:
        if isinstance(step, Harmonisation):
            step = replace(step, mix=training_mix(study, fit, step, columns))
        steps.append(step.for_columns(columns))
    return tuple(steps)


def _source_scales(study: Study, fit: Fit) -> dict[str, float]:
    """Return what each source's Gram matrix was multiplied by in the fit's kernel."""
    sample = fit.fold.sample
    if isinstance(sample, PreparedSample):
        image_scales = sample.source_scales
    else:
        image_scales = study.kernel.source_scales
    scales = {source: scale * sample.weight(source) for source, scale in image_scales.items()}
    if study.kernel.table and fit.fold.table:
        scales[TABLE_SOURCE] = fit.fold.table.scale
    return scales


def _table_coding(study: Study, fit: Fit, columns: list[int]) -> Coding | None:
    """Return how the fit coded the table columns that it uses, or None if there is no table."""
    if not (study.kernel.table and fit.fold.table):
        return None
    return Coding.of(study.kernel.table.pick(columns), fit.fold.table.coder.pick(columns))


def _saved_images(study: Study, fit: Fit, loadings: Loadings) -> Images | None:
    """Return what scoring needs of the training images, or None if there are none to read.

    That is their mean, the largest distance from it, and either a linear model's weights or, for
    an RBF kernel, the images themselves.
    """
    store = study.store
    sample = fit.fold.sample
    images: ChunkedImages | None = sample.images if isinstance(sample, PreparedSample) else store
    if not (store and images and store.space.parts):
        return None

    squared_distances = np.zeros(store.n_subjects)
    means = []
    weights = []
    for source, chunk in store.chunks():
        scale = loadings.source_scales[source]
        for strip in in_strips(images.read(chunk)):
            values = strip.astype(np.float64)
            means.append(values.mean(axis=0))
            values -= means[-1]
            squared_distances += scale * np.einsum("ij,ij->i", values, values)
            if loadings.weights is not None:
                weights.append(scale * (loadings.weights @ values))
    centre = np.concatenate(means)
    largest_distance = float(np.sqrt(squared_distances.max()))
    if loadings.weights is not None:
        return Images(centre, largest_distance, np.hstack(weights), None)

    # The images are streamed into the model's file, so that they are never all in memory.
    chunks = (images.read(chunk).T for _, chunk in store.chunks())
    scans = Streamed((centre.size, store.n_subjects), chunks)
    return Images(centre, largest_distance, None, scans)  # type: ignore[arg-type]

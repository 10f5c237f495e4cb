"""A new model for a new site or centre: harmonised from its subjects, recalibrated by labels."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import cast

import numpy as np

from svmclass import __version__
from svmclass.arrays import Bools, Floats
from svmclass.cohort.columns import read_confounds
from svmclass.cohort.record import load_cohort
from svmclass.errors import Faults, InputError
from svmclass.features.store import FeatureStore
from svmclass.io.model import SavedModel
from svmclass.io.model_file import write_model
from svmclass.kernels.coding import UNSEEN, Columns
from svmclass.kernels.combat import Combat
from svmclass.kernels.confounds import estimator
from svmclass.kernels.expansion import Hyperplane, Points
from svmclass.kernels.sites import LEAST_AT_NEW_SITE, image_blocks
from svmclass.metrics.calibration import LEAST_FOR_INTERCEPT
from svmclass.options.spelling import advice
from svmclass.study.predict import open_together
from svmclass.study.recalibration import as_truth, recalibrable, recalibrate
from svmclass.study.scoring import as_points, as_trained, site_names, sites_of
from svmclass.study.share import site_faults
from svmclass.targets import TwoClasses
from svmclass.words import counted, listed


def new_sites(
    model: SavedModel, confounds: Columns | None, labels: Sequence[float | None]
) -> dict[str, Bools]:
    """The subjects of each new site. Refuses if one is too small, or there is nothing to adapt."""
    new, column = {}, None
    if harmonisation := model.harmonisation:
        column, names = harmonisation.column, site_names(harmonisation, confounds)
        is_new = sites_of(model, confounds)[0] == UNSEEN
        new = {str(name): names == name for name in dict.fromkeys(names[is_new])}
    if not (new or any(recalibrable(model, confounds, as_truth(labels)))):
        sites = (
            f"The model knows these subjects' {column} already ({listed(np.unique(names))}); a new "
            "scanner there needs a new name"
            if harmonisation
            else "The model was not harmonised, so it has no site to learn"
        )
        risks = (
            f"Recalibrating its risks needs labels, at least {LEAST_FOR_INTERCEPT} in each class"
            if model.rule.sigmoids
            else "It has no risks to recalibrate"
            + ": `svmclass rerun` gives it those" * (model.label.kind is TwoClasses)
        )
        raise InputError(f"{sites}. {risks}. To apply it as it is, use `svmclass predict`.")
    Faults(
        f"The new {column} {name!r} has {counted(members.sum(), 'subject')}, and estimating a site "
        f"needs at least {LEAST_AT_NEW_SITE}. Add more, or {advice('where', f'{column}!={name}')}."
        for name, members in new.items()
        if members.sum() < LEAST_AT_NEW_SITE
    ).raise_any()
    return new


def adapt_model(
    model_file: Path,
    features_file: Path,
    folder: Path,
    confounds_file: Path | None = None,
    labels: Sequence[float | None] = (),
    cohort_file: Path | None = None,
) -> Path:
    """Write the new model. Other sites keep their scores and their risks."""
    model, store = open_together(model_file, features_file)
    ids, table = store.contents.subject_ids, store.contents.table
    confounds = read_confounds(confounds_file, ids) if confounds_file else None
    labels = labels or [None] * len(ids)
    cohort = load_cohort(cohort_file, ids, labels)
    label = cohort.label
    if label.horizon not in (None, model.label.horizon):
        raise InputError(
            f"The model predicts {model.label.positive_name}, and recalibrating it to "
            f"{label.positive_name} would change what its risks mean. Leave out --horizon."
        )
    if new := new_sites(model, confounds, labels):
        if model.is_shareable:
            faults = site_faults(table, store, new.values())
            Faults(f"The model is shareable, but {fault}" for fault in faults).raise_any()
        model = _with_sites(model, new, store, confounds)
    points, _ = as_points(model, len(ids), store.read, table, confounds)
    model = recalibrate(model, points, confounds, as_truth(labels), ids, cohort.histories)
    return write_model(folder / "model.npz", replace(model, written_by=f"svmclass {__version__}"))


def _with_sites(
    model: SavedModel, new: dict[str, Bools], store: FeatureStore, confounds: Columns | None
) -> SavedModel:
    """No label is used."""
    ids, table, harmonisation = (
        store.contents.subject_ids,
        store.contents.table,
        model.harmonisation,
    )
    assert harmonisation is not None
    covariates, images, columns = (
        sites_of(model, confounds)[1],
        harmonisation.images,
        harmonisation.table,
    )
    for members in new.values():
        if images and model.images:
            images = images.with_site(image_blocks(store, members), covariates[members])
            _centre_last_site(images, store, members, covariates, model.images.centre)
        if columns and model.table:
            values = as_trained(table, model.table.summary)[members]
            columns = columns.with_site([("table", values)], covariates[members])
    sites, earlier = (*harmonisation.sites, *new), harmonisation.offsets
    harmonisation = replace(harmonisation, sites=sites, images=images, table=columns, offsets=None)
    points, _ = as_points(
        replace(model, harmonisation=harmonisation), len(ids), store.read, table, confounds
    )
    if earlier is None:
        earlier = np.zeros((len(sites) - len(new), points.features.shape[1]))
    offsets = np.vstack([earlier, *(_mean_residual(model, points.rows(m)) for m in new.values())])
    return replace(model, harmonisation=replace(harmonisation, offsets=offsets))


def _centre_last_site(
    combat: Combat, store: FeatureStore, members: Bools, covariates: Floats, centre: Floats
) -> None:
    """Move its mean image to the model's. An offset reaches only the training images' span."""
    last = np.full(members.sum(), -1)
    for _, block in store.blocks():
        values = combat.apply(store.read(block)[members], last, covariates[members], block)
        known = np.maximum((~np.isnan(values)).sum(axis=0), 1)
        combat.shift[-1, block] += (
            np.nansum(values - centre[block], axis=0) / known / combat.scale[-1, block]
        )


def _mean_residual(model: SavedModel, site: Points) -> Floats:
    """What the regression on site would have taken off these points, had it known the site."""
    assert site.design is not None
    mean, design = site.features.mean(axis=0), site.design.mean(axis=0)
    if (training := model.rule.training) is None:
        for position, function in enumerate(cast(Sequence[Hyperplane], model.rule.functions)):
            mean[position] += design @ function.confound_weights  # its own weight there is 1
        return np.asarray(mean)
    assert training.design is not None
    return np.asarray(mean - design @ estimator(training.design) @ training.features)

"""A new model for a new site or centre: harmonised from its subjects, recalibrated by labels.

A site is matched to the training subjects in two steps. ComBat brings each feature to the mean and
spread that training subjects of the same classes or values had. Then one offset brings the scores
to the level that such subjects had when they were held out. The first step alone would give the
level of the model's own subjects, which is too extreme where there are many features.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import takewhile
from pathlib import Path
from typing import cast

import numpy as np

from svmclass import __version__
from svmclass.analyses.adapt.fair_figures import departures_of
from svmclass.analyses.adapt.new_sites import NewSite, new_sites
from svmclass.analyses.cross_validation.share import site_faults
from svmclass.analyses.inputs.cohort_file import load_cohort
from svmclass.analyses.predict.run import open_together
from svmclass.arrays import Bools, Floats
from svmclass.data.cohort.columns import read_confounds
from svmclass.data.features.store import FeatureStore
from svmclass.errors import Faults, InputError
from svmclass.model.file import write_model
from svmclass.model.recalibration import as_truth, recalibrate
from svmclass.model.saved import SavedModel
from svmclass.model.scoring import as_model_columns, as_points, sites_of
from svmclass.svm.fitting.predictions import Predictions
from svmclass.svm.kernels.expansion import Hyperplane, Points
from svmclass.svm.kernels.residuals import estimator
from svmclass.svm.preprocessing.coding import TABLE_SOURCE, Columns
from svmclass.svm.preprocessing.combat import Chunks, Combat
from svmclass.svm.preprocessing.harmonisation import Harmonisation, image_chunks
from svmclass.svm.preprocessing.site_matching import SiteAdaptation
from svmclass.svm.preprocessing.step import ChunkedImages, Features, apply_steps


@dataclass(frozen=True)
class _Subjects:
    """Everyone who was given, whether or not their site is new."""

    store: FeatureStore
    confounds: Columns | None

    def points(self, model: SavedModel) -> Points:
        """Return them as a model that knows all their sites sees them."""
        store = self.store
        table = store.contents.table
        return as_points(model, store.n_subjects, Features(store, table, self.confounds))[0]

    def before_harmonising(self, model: SavedModel) -> Features:
        """Return their features as the model's harmonisation is given them."""
        raw = Features(self.store, self.store.contents.table, self.confounds)
        earlier = takewhile(lambda step: step is not model.harmonisation, model.steps)
        return apply_steps(earlier, as_model_columns(model, raw))

    def images(self, model: SavedModel) -> ChunkedImages:
        """Return their images as the model's harmonisation is given them."""
        images = self.before_harmonising(model).images
        assert images is not None
        return images

    def columns(self, model: SavedModel, rows: Bools) -> Chunks:
        """Return some subjects' values of the model's table columns, for `Combat`."""
        table = self.before_harmonising(model).table
        assert table is not None
        return [(TABLE_SOURCE, table.values[rows])]


def adapt_model(
    model_file: Path,
    features_file: Path,
    folder: Path,
    confounds_file: Path | None = None,
    labels: Sequence[float | None] = (),
    cohort_file: Path | None = None,
    reference: str | None = None,
) -> Path:
    """Write the new model. Other sites keep their scores and their risks."""
    model, store = open_together(model_file, features_file)
    ids = store.contents.subject_ids
    confounds = read_confounds(confounds_file, ids) if confounds_file else None
    labels = labels or [None] * len(ids)
    cohort = load_cohort(cohort_file, ids, labels)
    if cohort.label.horizon not in (None, model.label.horizon):
        raise InputError(
            f"The model predicts {model.label.positive_name}, and recalibrating it to "
            f"{cohort.label.positive_name} would change what its risks mean. Leave out --horizon."
        )
    model.label.known_values(labels)  # refuses labels that are not the model's classes
    subjects = _Subjects(store, confounds)
    sites = new_sites(model, cohort, confounds, labels, reference)
    if model.harmonisation:
        earlier = tuple(replace(one, is_latest=False) for one in model.adaptations)
        model = model.with_harmonisation(replace(model.harmonisation, adaptations=earlier))
    if sites:
        model = _with_sites(model, sites, subjects)
    points = subjects.points(model)
    model = recalibrate(model, points, confounds, as_truth(labels), ids, cohort.histories)
    return write_model(folder / "model.npz", replace(model, written_by=f"svmclass {__version__}"))


def _with_sites(model: SavedModel, sites: Sequence[NewSite], subjects: _Subjects) -> SavedModel:
    """Estimate each site's ComBat parameters, and then the offsets that they leave."""
    if model.is_shareable:
        behind = [_estimated_from(model, site) for site in sites]
        faults = site_faults(subjects.store.contents.table, subjects.store, behind)
        Faults(f"The model is shareable, but {fault}" for fault in faults).raise_any()
    assert model.harmonisation is not None
    harmonisation = model.harmonisation
    for site in sites:
        add = _with_centred_site if site.matched is None else _with_matched_site
        harmonisation = add(harmonisation, model, site, subjects)
        harmonisation = replace(harmonisation, sites=(*harmonisation.sites, site.name))
    points = subjects.points(model.with_harmonisation(replace(harmonisation, offsets=None)))

    offsets = np.zeros((len(harmonisation.sites), points.features.shape[1]))
    if harmonisation.offsets is not None:
        offsets[: len(harmonisation.offsets)] = harmonisation.offsets
    adaptations = list(harmonisation.adaptations)
    for site in sites:
        if site.matched is None:
            centre = _mean_residual(model, points.rows(site.members))
            offsets[harmonisation.sites.index(site.name)] = centre
            adaptations.append(SiteAdaptation(site.name, int(site.members.sum())))
        else:
            adaptations.append(_levelled(model, site, subjects, points))
    harmonisation = replace(harmonisation, offsets=offsets, adaptations=tuple(adaptations))
    return model.with_harmonisation(harmonisation)


def _estimated_from(model: SavedModel, site: NewSite) -> Bools:
    """Return the subjects whose features give a site its ComBat parameters."""
    if site.matched is None or site.truth is None:
        return site.members
    if model.is_linear or model.label.is_number:
        return site.matched
    # Whoever gives the mean and spread ends nearer the centre than the rest, and an RBF kernel can
    # read that. So no class may be left out, or it would stand out from the reference's.
    of_other_class = ~np.isnan(site.truth) & ~np.isin(site.truth, site.truth[site.matched])
    return np.asarray(site.matched | (site.members & of_other_class))


def _with_matched_site(
    harmonisation: Harmonisation, model: SavedModel, site: NewSite, subjects: _Subjects
) -> Harmonisation:
    """Add ComBat parameters that keep what the site's classes or values do to the features."""
    mix = harmonisation.mix
    assert mix is not None
    assert site.truth is not None
    rows = _estimated_from(model, site)
    covariates = sites_of(model, subjects.confounds)[1][rows]
    departures = departures_of(model, subjects.confounds, site.truth, rows)
    if harmonisation.images and mix.images:
        blocks = image_chunks(subjects.images(model), rows)
        images = harmonisation.images.with_matched_site(blocks, covariates, mix.images, departures)
        harmonisation = replace(harmonisation, images=images)
    if harmonisation.table and mix.table:
        blocks = subjects.columns(model, rows)
        table = harmonisation.table.with_matched_site(blocks, covariates, mix.table, departures)
        harmonisation = replace(harmonisation, table=table)
    return harmonisation


def _levelled(
    model: SavedModel, site: NewSite, subjects: _Subjects, points: Points
) -> SiteAdaptation:
    """Find the offsets that give the matched subjects the results of their like in training."""
    assert model.mix is not None
    assert site.matched is not None
    assert site.truth is not None
    departures = departures_of(model, subjects.confounds, site.truth, site.matched)
    scores = model.rule.apply(points.rows(site.matched))
    results = scores.predicted if isinstance(scores, Predictions) else scores.score
    offsets = model.mix.levels(departures).mean(axis=0) - results.mean(axis=0)

    truth = site.truth[site.matched]
    ids = np.array(subjects.store.contents.subject_ids)[_estimated_from(model, site)]
    return SiteAdaptation(
        site.name,
        truth.size,
        offsets,
        site.conditions,
        class_sizes=tuple(int((truth == code).sum()) for code in range(len(model.label.names))),
        mean_target=float(truth.mean()) if model.label.is_number else None,
        subject_ids=tuple(ids.tolist()),
    )


def _with_centred_site(
    harmonisation: Harmonisation, model: SavedModel, site: NewSite, subjects: _Subjects
) -> Harmonisation:
    """Add ComBat parameters that use no label, as those of a site left out of a fold do."""
    covariates = sites_of(model, subjects.confounds)[1][site.members]
    if harmonisation.images and model.images:
        blocks = image_chunks(subjects.images(model), site.members)
        images = harmonisation.images.with_site(blocks, covariates)
        _centre_last_site(
            images, subjects.images(model), site.members, covariates, model.images.centre
        )
        harmonisation = replace(harmonisation, images=images)
    if harmonisation.table and model.table:
        table = harmonisation.table.with_site(subjects.columns(model, site.members), covariates)
        harmonisation = replace(harmonisation, table=table)
    return harmonisation


def _centre_last_site(
    combat: Combat, images: ChunkedImages, members: Bools, covariates: Floats, centre: Floats
) -> None:
    """Move its mean image to the model's. An offset reaches only the training images' span."""
    last = np.full(members.sum(), -1)
    for _, block in images.chunks():
        values = combat.apply(images.read(block)[members], last, covariates, block)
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

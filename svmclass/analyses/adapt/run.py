"""Adapting a model to new sites: harmonised from their subjects, and recalibrated by their labels.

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
from svmclass.analyses.cross_validation.share import site_disclosures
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
from svmclass.options.spelling import option
from svmclass.svm.fitting.predictions import Predictions
from svmclass.svm.kernels.expansion import Hyperplane, Points
from svmclass.svm.kernels.residuals import estimator
from svmclass.svm.preprocessing.coding import TABLE_SOURCE, Columns
from svmclass.svm.preprocessing.combat import Chunks, Combat
from svmclass.svm.preprocessing.harmonisation import Harmonisation, image_chunks
from svmclass.svm.preprocessing.site_matching import SiteAdaptation
from svmclass.svm.preprocessing.step import ChunkedImages, Features, apply_steps


@dataclass(frozen=True)
class _NewSubjects:
    """The features and confounds of all the subjects to adapt to, at new and known sites alike."""

    store: FeatureStore
    confounds: Columns | None

    @property
    def raw_features(self) -> Features:
        """The subjects' images, table and confounds before any preprocessing."""
        return Features(self.store, self.store.contents.table, self.confounds)

    def points(self, model: SavedModel) -> Points:
        """Return the points that a model's rule scores. The model must know all their sites."""
        points, _ = as_points(model, self.store.n_subjects, self.raw_features)
        return points

    def before_harmonising(self, model: SavedModel) -> Features:
        """Return the subjects' features after the model's steps that precede harmonisation."""
        earlier = takewhile(lambda step: step is not model.harmonisation, model.steps)
        return apply_steps(earlier, as_model_columns(model, self.raw_features))

    def images(self, model: SavedModel) -> ChunkedImages:
        """Return the subjects' images after the model's steps that precede harmonisation."""
        images = self.before_harmonising(model).images
        assert images is not None
        return images

    def columns(self, model: SavedModel, rows: Bools) -> Chunks:
        """Return some subjects' values of the model's table columns, as one chunk for `Combat`."""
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
    """Write a copy of a model that knows the new subjects' sites, with its risks recalibrated.

    Other sites keep their scores and their risks.

    Parameters
    ----------
    model_file : Path
        The model to start from.
    features_file : Path
        The `FeatureStore` of the subjects at the new sites.
    folder : Path
        Where to write ``model.npz``.
    confounds_file : Path, optional
        A table of the subjects' sites, and of the model's other confounds.
    labels : sequence of float or None, optional
        Each subject's class code or value, or None where it is unknown.
    cohort_file : Path, optional
        The saved `Cohort`, which says what the labels mean and who the reference subjects are.
    reference : str, optional
        "all" if each new site has the training cohort's mix of subjects. Any other condition must
        have been given when the cohort was read.

    Returns
    -------
    Path
        The new model's file.
    """
    model, store = open_together(model_file, features_file)
    ids = store.contents.subject_ids
    confounds = read_confounds(confounds_file, ids) if confounds_file else None
    labels = labels or [None] * len(ids)
    cohort = load_cohort(cohort_file, ids, labels)
    if cohort.label.horizon not in (None, model.label.horizon):
        raise InputError(
            f"The model predicts {model.label.positive_name}, and recalibrating it to "
            f"{cohort.label.positive_name} would change what its risks mean. Leave out "
            f"{option('horizon')}."
        )
    model.label.known_values(labels)  # This refuses labels that are not the model's classes.
    subjects = _NewSubjects(store, confounds)
    sites = new_sites(model, cohort, confounds, labels, reference)
    if model.harmonisation:
        earlier = tuple(replace(adaptation, is_latest=False) for adaptation in model.adaptations)
        model = model.with_harmonisation(replace(model.harmonisation, adaptations=earlier))
    if sites:
        model = _with_sites(model, sites, subjects)
    points = subjects.points(model)
    model = recalibrate(model, points, confounds, as_truth(labels), ids, cohort.histories)
    return write_model(folder / "model.npz", replace(model, written_by=f"svmclass {__version__}"))


def _with_sites(model: SavedModel, sites: Sequence[NewSite], subjects: _NewSubjects) -> SavedModel:
    """Return the model with each new site's ComBat parameters, and then its offsets."""
    if model.is_shareable:
        members_by_site = [_estimated_from(model, site) for site in sites]
        faults = site_disclosures(subjects.store.contents.table, subjects.store, members_by_site)
        Faults(f"The model is shareable, but {fault}" for fault in faults).raise_any()
    assert model.harmonisation is not None
    harmonisation = model.harmonisation
    for site in sites:
        if site.matched is None:
            harmonisation = _with_centred_site(harmonisation, model, site, subjects)
        else:
            harmonisation = _with_matched_site(harmonisation, model, site, subjects)
        harmonisation = replace(harmonisation, sites=(*harmonisation.sites, site.name))
    return model.with_harmonisation(_with_offsets(harmonisation, model, sites, subjects))


def _with_offsets(
    harmonisation: Harmonisation,
    model: SavedModel,
    sites: Sequence[NewSite],
    subjects: _NewSubjects,
) -> Harmonisation:
    """Add the offsets that correct what ComBat leaves of each new site's effect."""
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
            adaptations.append(_matched_adaptation(model, site, subjects, points))
    return replace(harmonisation, offsets=offsets, adaptations=tuple(adaptations))


def _estimated_from(model: SavedModel, site: NewSite) -> Bools:
    """Return a mask of the subjects whose features give a site its ComBat parameters."""
    if site.matched is None or site.truth is None:
        return site.members
    if model.is_linear or model.label.is_number:
        return site.matched
    # Whoever gives the mean and spread ends nearer the centre than the rest, and an RBF kernel can
    # read that. So no class may be left out, or it would stand out from the reference's.
    of_other_class = ~np.isnan(site.truth) & ~np.isin(site.truth, site.truth[site.matched])
    return np.asarray(site.matched | (site.members & of_other_class))


def _with_matched_site(
    harmonisation: Harmonisation, model: SavedModel, site: NewSite, subjects: _NewSubjects
) -> Harmonisation:
    """Add a new site's ComBat parameters, keeping the effect of its subjects' classes or values."""
    mix = harmonisation.mix
    assert mix is not None
    assert site.truth is not None
    rows = _estimated_from(model, site)
    covariates = sites_of(model, subjects.confounds)[1][rows]
    departures = departures_of(model, subjects.confounds, site.truth, rows)
    if harmonisation.images and mix.images:
        chunks = image_chunks(subjects.images(model), rows)
        images = harmonisation.images.with_matched_site(chunks, covariates, mix.images, departures)
        harmonisation = replace(harmonisation, images=images)
    if harmonisation.table and mix.table:
        chunks = subjects.columns(model, rows)
        table = harmonisation.table.with_matched_site(chunks, covariates, mix.table, departures)
        harmonisation = replace(harmonisation, table=table)
    return harmonisation


def _matched_adaptation(
    model: SavedModel, site: NewSite, subjects: _NewSubjects, points: Points
) -> SiteAdaptation:
    """Return the record of a matched site, with the offsets that are added to its scores.

    They give the matched subjects the mean result that training subjects of the same classes or
    values had when they were held out.
    """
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
    harmonisation: Harmonisation, model: SavedModel, site: NewSite, subjects: _NewSubjects
) -> Harmonisation:
    """Add a new site's ComBat parameters without using labels, as for a site left out of a fold."""
    covariates = sites_of(model, subjects.confounds)[1][site.members]
    if harmonisation.images and model.images:
        chunks = image_chunks(subjects.images(model), site.members)
        images = harmonisation.images.with_site(chunks, covariates)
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
    """Shift ComBat's last site in place, so that its mean image becomes the model's ``centre``.

    An offset could not do this, since it reaches only the span of the training images.

    Parameters
    ----------
    combat : Combat
    images : ChunkedImages
        Every subject's images, before harmonising.
    members : ndarray of bool, of shape (n_subjects,)
        The site's subjects.
    covariates : ndarray of shape (n_members, n_terms)
        Their terms of the covariates whose effects ComBat keeps.
    centre : ndarray of shape (n_features,)
        The mean training image.
    """
    last_site = np.full(members.sum(), -1)
    for _, chunk in images.chunks():
        values = combat.apply(images.read(chunk)[members], last_site, covariates, chunk)
        n_known = np.maximum((~np.isnan(values)).sum(axis=0), 1)
        combat.shift[-1, chunk] += (
            np.nansum(values - centre[chunk], axis=0) / n_known / combat.scale[-1, chunk]
        )


def _mean_residual(model: SavedModel, site: Points) -> Floats:
    """Return the mean of a new site's points after the confound regression, (n_features,).

    That is what the regression on site would have taken off them, had it known the site.
    """
    assert site.design is not None
    mean = site.features.mean(axis=0)
    design = site.design.mean(axis=0)
    training = model.rule.training
    if training is None:
        # A linear rule has one feature for each function, in which that feature's weight is 1.
        for position, function in enumerate(cast(Sequence[Hyperplane], model.rule.functions)):
            mean[position] += design @ function.confound_weights
        return np.asarray(mean)
    assert training.design is not None
    return np.asarray(mean - design @ estimator(training.design) @ training.features)

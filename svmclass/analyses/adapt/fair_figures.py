"""Keeping performance figures fair at the sites that a model was matched to.

Matching uses how many of a site's subjects are in each class, or the mean and spread of their
values, and not who has which. So it flatters no comparison of subjects within the site. It does
flatter a regression's errors, and comparisons across sites, which this module allows for.
"""

from dataclasses import replace

import numpy as np

from svmclass.analyses.adapt.new_sites import reference_subjects
from svmclass.arrays import Bools, Floats
from svmclass.data.cohort.record import Cohort
from svmclass.model.saved import SavedModel
from svmclass.model.scoring import design_of, sites_of
from svmclass.svm.fitting.predictions import GapLine, Predictions
from svmclass.svm.fitting.rule import Scores
from svmclass.svm.preprocessing.coding import Columns
from svmclass.svm.preprocessing.site_matching import SiteAdaptation
from svmclass.targets.settings import Adapted


def departures_of(
    model: SavedModel, confounds: Columns | None, truth: Floats, rows: Bools
) -> Floats:
    """Return some subjects' target, less what training would expect from their confounds.

    Parameters
    ----------
    model : SavedModel
        A harmonised model.
    confounds : Columns or None
        Every subject's confounds.
    truth : ndarray of shape (n_subjects,)
        Every subject's class code or value.
    rows : ndarray of bool, of shape (n_subjects,)
        The subjects to return, whose target must be known.

    Returns
    -------
    ndarray of shape (n_rows, n_terms)
        A regression has one term, and a classification has one for each class but the first.
    """
    assert model.mix is not None
    assert model.confounds is not None
    design = design_of(model, model.confounds, confounds)
    return model.mix.departures(model.label.terms(truth[rows]), design[rows])


def allowing_for_matching(
    scores: Scores,
    model: SavedModel,
    cohort: Cohort,
    confounds: Columns | None,
    truth: Floats,
    groups: np.ndarray | None,
    just_adapted: bool,
) -> Scores:
    """Return a regression's predictions without what site matching took from each subject's value.

    Each subject who has just helped to set a site's offset gets the offset of the others. The
    constant baseline learns as much as the model did: the mean value of those others. The column
    ``score`` stays as it is, since offsets that differ between subjects would bias a correlation.

    Parameters
    ----------
    scores : Scores
        Every subject's scores. Those of a classification need no change, and come back as they are.
    model : SavedModel
    cohort : Cohort
    confounds : Columns or None
    truth : ndarray of shape (n_subjects,)
        Each subject's value, with NaN where it is unknown.
    groups : ndarray of shape (n_subjects,), or None
        Subjects with the same value are left out of the offset together.
    just_adapted : bool
        Whether this run adapted the model to these subjects.

    Returns
    -------
    Scores
    """
    matched = [adaptation for adaptation in model.adaptations if adaptation.offsets is not None]
    if not (isinstance(scores, Predictions) and matched):
        return scores
    assert model.mix is not None
    site_of = _site_names(model, confounds)
    predicted = scores.predicted.copy()
    constant = scores.training_mean.copy()
    for adaptation in matched:
        if not (just_adapted and adaptation.is_latest):
            continue
        is_reference, _ = reference_subjects(cohort, truth)
        rows = (site_of == adaptation.site) & is_reference & ~np.isnan(truth)
        row_groups = None if groups is None else groups[rows]
        levels = model.mix.levels(departures_of(model, confounds, truth, rows))[:, 0]
        predicted[rows] += _mean_of_others(levels - predicted[rows], row_groups)
        constant[site_of == adaptation.site] = truth[rows].mean()
        constant[rows] = _mean_of_others(truth[rows], row_groups)

    line = scores.line
    present = [adaptation for adaptation in matched if adaptation.site in site_of[~np.isnan(truth)]]
    if line and present:
        line = _line_at(min(present, key=lambda adaptation: adaptation.subjects), line)
    return replace(scores, predicted=predicted, training_mean=constant, line=line)


def _mean_of_others(values: Floats, groups: np.ndarray | None) -> Floats:
    """Return for each subject the mean of the values outside that subject's group.

    With no groups, or only one, it is the mean of all the other subjects.
    """
    if groups is None or np.unique(groups).size == 1:
        groups = np.arange(values.size)
    _, group, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    group_sums = np.bincount(group, values)[group]
    return np.asarray((values.sum() - group_sums) / (values.size - sizes[group]))


def _line_at(site: SiteAdaptation, line: GapLine) -> GapLine:
    """Return the line that corrects the gaps, with the uncertainty that it has at a matched site.

    Its height there rests on the matched subjects alone, and its slope still on training's.
    """
    assert site.mean_target is not None
    spread = line.spread * float(np.sqrt(line.subjects / site.subjects))
    return replace(line, subjects=site.subjects, centre=site.mean_target, spread=spread)


def sites_to_compare_within(
    model: SavedModel, confounds: Columns | None, assessed: Bools
) -> np.ndarray | None:
    """Return each subject's site if the figures must compare subjects within sites, or else None.

    That is so if the ``assessed`` subjects come from several sites and the model was matched to one
    of them. A matched site has high scores if it had many patients, whatever the features say.
    """
    matched = {
        adaptation.site for adaptation in model.adaptations if adaptation.offsets is not None
    }
    if not matched:
        return None
    names = _site_names(model, confounds)
    present = set(names[assessed])
    return names if len(present) > 1 and present & matched else None


def _site_names(model: SavedModel, confounds: Columns | None) -> np.ndarray:
    """Return the name of each subject's site, as the model spells it."""
    assert model.harmonisation is not None
    return np.array(model.harmonisation.sites)[sites_of(model, confounds)[0]]


def matched_earlier(model: SavedModel, just_adapted: bool) -> list[tuple[str, ...]]:
    """Return, for each site that an earlier run adapted the model to, the IDs it was matched on.

    The present run's figures make no allowance for what the model learned from those subjects.
    """
    return [
        adaptation.subject_ids
        for adaptation in model.adaptations
        if not (just_adapted and adaptation.is_latest)
    ]


def adaptation_summaries(model: SavedModel, just_adapted: bool) -> tuple[Adapted, ...] | None:
    """Return a result's record of each site that the model was adapted to, or None if none."""
    summaries = tuple(
        Adapted(
            site=adaptation.site,
            subjects=adaptation.subjects,
            matched=adaptation.offsets is not None,
            conditions=adaptation.conditions,
            class_sizes=adaptation.class_sizes,
            on_these_subjects=just_adapted and adaptation.is_latest,
        )
        for adaptation in model.adaptations
    )
    return summaries or None

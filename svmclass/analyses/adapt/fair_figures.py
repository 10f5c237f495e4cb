"""Fair figures at sites that a model was matched to.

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
    """Return some subjects' target less what training expects of them, (rows, terms)."""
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
    """Return predictions that owe nothing to their subjects' own values. Classes need no change.

    Whoever has just set a site's offset gets the offset of the others. The constant that the model
    is compared with learns as much as the model did: the mean value of those others. The column
    ``score`` stays as it is, since offsets that differ between subjects would bias a correlation.
    """
    matched = [one for one in model.adaptations if one.offsets is not None]
    if not (isinstance(scores, Predictions) and matched):
        return scores
    assert model.mix is not None
    site_of = _site_names(model, confounds)
    predicted = scores.predicted.copy()
    constant = scores.training_mean.copy()
    for one in matched:
        if not (just_adapted and one.is_latest):
            continue
        rows = (site_of == one.site) & reference_subjects(cohort, truth)[0] & ~np.isnan(truth)
        blocks = None if groups is None else groups[rows]
        levels = model.mix.levels(departures_of(model, confounds, truth, rows))[:, 0]
        predicted[rows] += _mean_of_others(levels - predicted[rows], blocks)
        constant[site_of == one.site] = truth[rows].mean()
        constant[rows] = _mean_of_others(truth[rows], blocks)

    line = scores.line
    present = [one for one in matched if one.site in site_of[~np.isnan(truth)]]
    if line and present:
        line = _line_at(min(present, key=lambda one: one.subjects), line)
    return replace(scores, predicted=predicted, training_mean=constant, line=line)


def _mean_of_others(values: Floats, groups: np.ndarray | None) -> Floats:
    """Return for each subject the mean of those in other groups or, if there are none, of all."""
    if groups is None or np.unique(groups).size == 1:
        groups = np.arange(values.size)
    _, group, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    own_sums = np.bincount(group, values)[group]
    return np.asarray((values.sum() - own_sums) / (values.size - sizes[group]))


def _line_at(site: SiteAdaptation, line: GapLine) -> GapLine:
    """Return the gap's line with the uncertainty that it has at a matched site.

    Its height there rests on the matched subjects alone, and its slope still on training's.
    """
    assert site.mean_target is not None
    spread = line.spread * float(np.sqrt(line.subjects / site.subjects))
    return replace(line, subjects=site.subjects, centre=site.mean_target, spread=spread)


def sites_to_compare_within(
    model: SavedModel, confounds: Columns | None, assessed: Bools
) -> np.ndarray | None:
    """Return each subject's site, if comparing the ``assessed`` across sites would flatter them.

    A site that was matched has high scores if it had many patients, whatever the features say.
    """
    matched = {one.site for one in model.adaptations if one.offsets is not None}
    if not matched:
        return None
    names = _site_names(model, confounds)
    present = set(names[assessed])
    return names if len(present) > 1 and present & matched else None


def _site_names(model: SavedModel, confounds: Columns | None) -> np.ndarray:
    """Return each subject's site, as the model spells it."""
    assert model.harmonisation is not None
    return np.array(model.harmonisation.sites)[sites_of(model, confounds)[0]]


def matched_earlier(model: SavedModel, just_adapted: bool) -> list[tuple[str, ...]]:
    """Return the IDs that each site was matched on, where this run makes no allowance for it."""
    return [one.subject_ids for one in model.adaptations if not (just_adapted and one.is_latest)]


def summaries(model: SavedModel, just_adapted: bool) -> tuple[Adapted, ...] | None:
    """Return what the results say of each site that the model was adapted to."""
    found = tuple(
        Adapted(
            site=one.site,
            subjects=one.subjects,
            matched=one.offsets is not None,
            conditions=one.conditions,
            class_sizes=one.class_sizes,
            on_these_subjects=just_adapted and one.is_latest,
        )
        for one in model.adaptations
    )
    return found or None

"""What a harmonised model records of its training subjects, so that a new site can be matched."""

from collections.abc import Sequence

import numpy as np

from svmclass.analyses.study import Study
from svmclass.arrays import Floats
from svmclass.data.cohort.conditions import Condition
from svmclass.io.names import find_name
from svmclass.svm.fitting.predictions import GapLine, RegressionRule
from svmclass.svm.kernels.residuals import estimator
from svmclass.svm.preprocessing.coding import UNSEEN
from svmclass.svm.preprocessing.combat import TargetEffect
from svmclass.svm.preprocessing.harmonisation import Harmonisation, image_chunks, table_chunks
from svmclass.svm.preprocessing.site_matching import TrainingMix
from svmclass.svm.preprocessing.stepped import PreparedSample
from svmclass.targets.method import Fit
from svmclass.targets.multiclass.pairwise import PairwiseFit

_ROUNDING = 1e-9  # in SDs of the target


def training_mix(
    study: Study, fit: Fit, harmonisation: Harmonisation, columns: Sequence[int]
) -> TrainingMix:
    """Return what a harmonised model must record of its training subjects to match a new site.

    Parameters
    ----------
    study : Study
        The study of the training subjects.
    fit : Fit
        The harmonised fit on all of them.
    harmonisation : Harmonisation
        That fit's ComBat step.
    columns : sequence of int
        The positions of the table columns that the model keeps.

    Returns
    -------
    TrainingMix
        How the features and the held-out scores varied with the target.
    """
    sample = fit.fold.sample
    assert isinstance(sample, PreparedSample)
    assert sample.design is not None
    terms = study.cohort.label.terms(study.problem.outcome.values)
    expected_terms = estimator(sample.design) @ terms
    within_sites = terms - sample.design @ expected_terms
    # A target that the sites decide leaves only rounding, which must not be given a slope.
    within_sites[np.abs(within_sites) < _ROUNDING * terms.std(axis=0)] = 0.0

    if isinstance(fit.rule, RegressionRule):
        departures = terms - _design_at_average_site(study) @ expected_terms
        mean_result, slopes = _along_gap_line(fit.rule.line, terms, departures, within_sites)
    else:
        scores = _inner_scores(fit)
        mean_result = scores.mean(axis=0)
        slopes = estimator(within_sites) @ scores

    everyone = np.ones(len(terms), bool)
    images = None
    table = None
    assert study.confounding is not None
    sites = harmonisation.site_codes(study.confounding.columns)
    covariates = harmonisation.covariate_terms(study.confounding.columns)
    if sample.images:
        chunks = image_chunks(sample.images, everyone)
        images = TargetEffect.fit(chunks, sites, covariates, terms)
    if sample.table:
        chunks = table_chunks(sample.table, everyone)
        table = TargetEffect.fit(chunks, sites, covariates, terms).pick(columns)
    return TrainingMix(_conditions(study), expected_terms, mean_result, slopes, images, table)


def _inner_scores(fit: Fit) -> Floats:
    """Return each subject's held-out scores in the fit's inner loop, (n_subjects, 1 or n_pairs).

    The fit's own scores of its subjects are too extreme where there are many features. Those of the
    outer folds are on other scales, since each fold chooses its own C.
    """
    if not isinstance(fit, PairwiseFit):
        return fit.inner_scores[:, None]
    # A pair's SVM never trained on the other classes, so its scores of them are held out already.
    scores = fit.rule.decisions(fit.points).T
    for pair, (members, chosen) in enumerate(zip(fit.members, fit.chosen, strict=True)):
        scores[members, pair] = chosen.inner - chosen.threshold
    return scores


def _along_gap_line(
    line: GapLine, truth: Floats, departures: Floats, within_sites: Floats
) -> tuple[Floats, Floats]:
    """Return a regression's mean prediction and its slope on the target, implied by the gap's line.

    With no confound but the site, subjects who are predicted on that line have a corrected gap of
    zero. An adjusted model predicts only what its confounds leave of the target, which is the
    departure, and its slope on that is steeper than on the target itself.

    Parameters
    ----------
    line : GapLine
        How predicted minus true followed the true value in training.
    truth : ndarray of shape (n_subjects, 1)
    departures : ndarray of shape (n_subjects, 1)
        The target, less what the confounds would predict of it at the average site.
    within_sites : ndarray of shape (n_subjects, 1)
        The target, less what the confounds and the subject's own site predict of it.

    Returns
    -------
    mean : ndarray of shape (1,)
    slope : ndarray of shape (1, 1)
        The slope of the prediction on the departure.
    """
    mean = line.centre + line.intercept + line.slope * line.centre
    centred = truth - truth.mean()
    covariance = max((departures * centred).mean(), within_sites.var())
    slope = (1 + line.slope) * truth.var() / covariance if within_sites.any() else 0.0
    return np.array([mean]), np.array([[slope]])


def _design_at_average_site(study: Study) -> Floats:
    """Return the confounds' design matrix as it would be if everyone came from an unseen site."""
    confounding = study.confounding
    assert confounding is not None
    confounds = confounding.adjusted
    coding = confounding.codings[0]
    assert confounds is not None
    assert coding is not None
    is_site = np.array(confounds.names) == confounding.site
    return coding.design(np.where(is_site, UNSEEN, confounds.values))


def _conditions(study: Study) -> tuple[str, ...]:
    """Return the selection conditions, such as "age>=60", that describe the training subjects.

    Three kinds are left out. A new site cannot meet a condition on the site, matching allows for
    one on the target, and one that excludes a named subject says nothing of the others.
    """
    cohort = study.cohort
    label = cohort.label.label or ""
    site = study.confounding.site if study.confounding else None
    ignored_columns = [name for name in (site, label, cohort.label.time) if name]
    if compared := Condition.parse(label):
        ignored_columns.append(compared.column)
    left_out_ids = {entry.subject for entry in cohort.entries if entry.reason}
    kept = []
    for condition in cohort.selection:
        comparison = Condition.parse(condition)
        if comparison is None or find_name(comparison.column, ignored_columns):
            continue
        if not (comparison.relation == "!=" and comparison.value in left_out_ids):
            kept.append(condition)
    return tuple(kept)

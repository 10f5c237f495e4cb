"""Finding the sites that a model does not know, and the subjects that each is matched on.

A site's own effect cannot be told from that of its mix of subjects unless the mix is known. So a
site is matched on subjects of known class or value, or is said to have the training cohort's mix.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from svmclass.arrays import Bools, Floats
from svmclass.data.cohort.label import BINARY
from svmclass.data.cohort.record import Cohort
from svmclass.data.cohort.reference import Reference, means_all
from svmclass.errors import Faults, InputError
from svmclass.model.recalibration import as_truth, recalibrable
from svmclass.model.saved import SavedModel
from svmclass.model.scoring import sites_of
from svmclass.options.spelling import advice, keyword, option
from svmclass.stats.metrics.calibration import MIN_FOR_INTERCEPT
from svmclass.svm.preprocessing.coding import UNSEEN, Columns
from svmclass.svm.preprocessing.harmonisation import MIN_AT_NEW_SITE
from svmclass.words import counted, joined, listed


@dataclass(frozen=True)
class NewSite:
    """A site that the model does not know. Each array has an entry for every new subject."""

    name: str
    members: Bools
    # The members that it is matched on, or None if it has the training cohort's mix.
    matched: Bools | None = None
    truth: Floats | None = None  # NaN where the class or value is unknown
    conditions: tuple[str, ...] = ()  # the conditions that chose the matched subjects


def new_sites(
    model: SavedModel,
    cohort: Cohort,
    confounds: Columns | None,
    labels: Sequence[float | None],
    asked: str | None = None,
) -> list[NewSite]:
    """Return the sites of the new subjects that the model does not know.

    The run is refused if a site cannot be estimated, or if there is nothing to adapt.

    Parameters
    ----------
    model : SavedModel
    cohort : Cohort
        The new subjects, with the conditions that choose the reference subjects among them.
    confounds : Columns or None
        The new subjects' confounds, which include their sites.
    labels : sequence of float or None, of length n_subjects
        Each subject's class code or value, or None where it is unknown.
    asked : str, optional
        The option ``reference``, if the node was given it in place of the cohort.

    Returns
    -------
    list of NewSite
        It is empty if there are only risks to recalibrate.
    """
    reference = _reference(cohort, asked)
    members_of = _members_by_site(model, confounds)
    if not members_of:
        _check_without_new_site(model, cohort, confounds, labels, reference)
        return []
    assert model.harmonisation is not None
    column = model.harmonisation.column
    _check_site_sizes(column, members_of)
    if reference and reference.is_all:
        return [NewSite(name, members) for name, members in members_of.items()]

    _check_matchable(model, reference, f"{column}=={next(iter(members_of))}")
    chosen, truth = reference_subjects(cohort, as_truth(labels))
    conditions = reference.for_model if reference else ()
    faults = Faults()
    sites = []
    for name, members in members_of.items():
        matched = members & chosen & ~np.isnan(truth)
        if matched.sum() < MIN_AT_NEW_SITE:
            faults.append(_too_few_message(model, name, reference, members & chosen, matched))
        sites.append(NewSite(name, members, matched, truth, conditions))
    faults.raise_any()
    _check_comparable(model, confounds, as_truth(labels), sites[0].name)
    return sites


def reference_subjects(cohort: Cohort, truth: Floats) -> tuple[Bools, Floats]:
    """Return a mask of the subjects who meet the reference conditions, and everyone's label.

    ``truth`` is each subject's class code or value, with NaN where it is unknown. If no reference
    subject has a label, they are all given the class that the condition names, if it names one.
    """
    reference = cohort.reference
    if reference is None:
        return np.ones(truth.size, bool), truth
    chosen = np.isin([entry.subject for entry in cohort.used], reference.subjects)
    if reference.named_class is not None and np.isnan(truth[chosen]).all():
        truth = np.where(chosen, reference.named_class, truth)
    return chosen, truth


def _reference(cohort: Cohort, asked: str | None) -> Reference | None:
    """Return which subjects to match new sites on, and refuse requests that conflict.

    The option ``reference`` may have been given to this node, as ``asked``, or to the node that
    read the cohort. Only the latter has the table on which to test a condition.
    """
    cohort_asked = cohort.reference.asked if cohort.reference else None
    if asked is None or asked == cohort_asked:
        return cohort.reference
    if means_all(asked) and (cohort_asked is None or means_all(cohort_asked)):
        return Reference.of_all()
    if cohort_asked is None:
        raise InputError(
            f"{keyword('reference', asked)} needs the table: give it to ReadCohort, and connect "
            "cohort_file."
        )
    raise InputError(
        f"The cohort was read with {keyword('reference', cohort_asked)}, but AdaptModel was given "
        f"{keyword('reference', asked)}. Give it to ReadCohort alone."
    )


def _members_by_site(model: SavedModel, confounds: Columns | None) -> dict[str, Bools]:
    """Return a mask of the subjects at each site that the model does not know, by its name."""
    if model.harmonisation is None:
        return {}
    names = model.harmonisation.site_names(confounds)
    is_new = sites_of(model, confounds)[0] == UNSEEN
    return {str(name): names == name for name in dict.fromkeys(names[is_new])}


def _check_site_sizes(column: str, members_of: dict[str, Bools]) -> None:
    """Refuse the new sites that have too few subjects to estimate ComBat's parameters."""
    faults = Faults()
    for name, members in members_of.items():
        if members.sum() < MIN_AT_NEW_SITE:
            faults.append(
                f"The new {column} {name!r} has {counted(members.sum(), 'subject')}, and "
                f"estimating a site needs at least {MIN_AT_NEW_SITE}. Add more, or "
                f"{advice('where', f'{column}!={name}')}."
            )
    faults.raise_any()


def _check_without_new_site(
    model: SavedModel,
    cohort: Cohort,
    confounds: Columns | None,
    labels: Sequence[float | None],
    reference: Reference | None,
) -> None:
    """Refuse to adapt to subjects at no new site, unless their labels can recalibrate the risks.

    Recalibrating takes no reference, so that option is refused too.
    """
    harmonisation = model.harmonisation
    if harmonisation:
        names = listed(np.unique(harmonisation.site_names(confounds)))
        sites = (
            f"The model knows these subjects' {harmonisation.column} already ({names}); a new "
            "scanner there needs a new name"
        )
    else:
        sites = "The model was not harmonised, so it has no site to learn"
    if any(recalibrable(model, confounds, as_truth(labels), cohort.histories)):
        if reference and reference.asked:
            raise InputError(f"{sites}. Leave out {option('reference')} to recalibrate its risks.")
        return
    if model.rule.sigmoids:
        risks = f"Recalibrating its risks needs labels, at least {MIN_FOR_INTERCEPT} in each class"
    elif model.label.kind == BINARY:
        risks = "It has no risks to recalibrate: `svmclass rerun` gives it those"
    else:
        risks = "It has no risks to recalibrate"
    raise InputError(f"{sites}. {risks}. To apply it as it is, use `svmclass predict`.")


def _check_matchable(model: SavedModel, reference: Reference | None, whole_site: str) -> None:
    """Refuse to match new sites if it cannot be told who is like the training subjects.

    ``whole_site`` is a condition that selects a whole new site, for the messages to suggest.
    """
    if model.mix is None:
        raise InputError(
            "The model is from an earlier svmclass, which did not record what its training "
            "subjects were like, so a new site cannot be matched to them. Train it again with "
            f"`svmclass rerun` or, {_reference_all_advice()}."
        )
    untestable = reference.untestable if reference else model.mix.conditions
    if untestable:
        raise InputError(
            f"The model was trained only on subjects with {joined(untestable)}, and it cannot be "
            "told who is like them here. Add that column to the table, or name those subjects with "
            f"{option('reference')}. If they all are, give {advice('reference', whole_site)}."
        )
    if reference and reference.diagnoses:
        column = reference.diagnoses[0]
        raise InputError(
            f"The table has a column {column!r}, and matching a site on patients would remove "
            "their gap with the site's effect. Name those who are like the training subjects, as "
            f"in {advice('reference', f'{column}==control')}. If they all are, give "
            f"{advice('reference', whole_site)}."
        )


def _check_comparable(
    model: SavedModel, confounds: Columns | None, truth: Floats, first_site: str
) -> None:
    """Refuse a cohort in which no site has every class, which matching alone would separate."""
    assert model.harmonisation is not None
    if model.label.is_number:
        return
    names = model.harmonisation.site_names(confounds)
    classes = np.unique(truth[~np.isnan(truth)])
    sites_of_class = [set(names[truth == code]) for code in classes]
    if len(classes) > 1 and not set.intersection(*sites_of_class):
        column = model.harmonisation.column
        raise InputError(
            f"No {column} here has all the classes, so matching alone would tell them apart, "
            "whatever the features say. Adapt to one at a time, starting with "
            f"{advice('where', f'{column}=={first_site}')}, and give each new model the next."
        )


def _too_few_message(
    model: SavedModel, name: str, reference: Reference | None, chosen: Bools, matched: Bools
) -> str:
    """Return the error message for a site with too few subjects to match on, and what to add.

    ``chosen`` marks the site's reference subjects, and ``matched`` those of them who have a label.
    """
    assert model.harmonisation is not None
    site = f"the new {model.harmonisation.column} {name!r}"
    needed = f"and matching it to the training subjects needs at least {MIN_AT_NEW_SITE}"
    if reference and chosen.sum() < MIN_AT_NEW_SITE:
        origin = "" if reference.asked else ", as the training subjects had"
        return (
            f"At {site}, {joined(reference.conditions)} holds for "
            f"{counted(chosen.sum(), 'subject')}{origin}, {needed}. Add more, or give "
            f"{option('reference')} a condition that names those who are like the training "
            "subjects."
        )
    label = model.label
    if label.is_number:
        label_needed = f"a value of {label.label or 'the target'}"
        remedy = f"Add that column, or name it with {option('target')}"
    else:
        label_needed = "a known class"
        remedy = f"Add the column {label.label or 'of labels'}, or name it with {option('label')}"
    among = f" and {joined(reference.conditions)}" if reference else ""
    return (
        f"The mix of subjects at {site} is unknown, so its own effect cannot be told from theirs: "
        f"it has {counted(matched.sum(), 'subject')} with {label_needed}{among}, {needed}. "
        f"{remedy}; or, {_reference_all_advice()}."
    )


def _reference_all_advice() -> str:
    """Return the clause of an error message that offers to adapt without matching."""
    return (
        "if the site has the training cohort's mix of subjects, say so with "
        f"{advice('reference', 'all')}"
    )

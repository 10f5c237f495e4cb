"""Checking that every fold can estimate each site and each level of the confounds."""

from dataclasses import replace

import numpy as np

from svmclass.arrays import Ints
from svmclass.errors import Faults, InputError
from svmclass.options.spelling import advice
from svmclass.stats.confounds import check_levels
from svmclass.stats.folds import Splitting
from svmclass.stats.outcome import Outcome
from svmclass.svm.fitting.subsets import numbered
from svmclass.svm.preprocessing.coding import Columns
from svmclass.svm.preprocessing.confounds import Confounding
from svmclass.svm.preprocessing.harmonisation import MIN_AT_NEW_SITE
from svmclass.words import counted


def checked_folds(confounding: Confounding, outcome: Outcome, splitting: Splitting) -> Splitting:
    """Return a splitting in which every fold can estimate each site and confound level, or refuse.

    Folds are balanced over a harmonised site. They are balanced over an adjusted category only
    if they must be, so that other runs on the same subjects keep the same folds.
    """
    site = confounding.site_column
    if site:
        splitting = replace(splitting, balanced_over=site.values[:, 0].astype(int))
    elif splitting.k and (adjusted := confounding.adjusted):
        try:
            check_levels(adjusted, outcome, splitting)
        except InputError:
            splitting = replace(splitting, balanced_over=_rarest_levels(adjusted))
    if other_confounds := confounding.adjusted_besides_site:
        check_levels(other_confounds, outcome, splitting)
    if site:
        _check_sites(confounding, site, outcome, splitting)
    return splitting


def _check_sites(
    confounding: Confounding, site: Columns, outcome: Outcome, splitting: Splitting
) -> None:
    """Refuse each harmonised site that has too few subjects for some fold to estimate it."""
    group_ids = numbered(splitting.groups, outcome.size)
    folds = splitting.folds(outcome)
    faults = Faults()
    for code, name in enumerate(site.levels[0]):
        members = site.values[:, 0] == code
        known = members & outcome.known
        # The numbers of the site's groups that are left to train on, when any of it is tested.
        training_sizes = {
            np.unique(group_ids[known & (repeat != fold)]).size
            for repeat in folds
            for fold in np.unique(repeat[members])
        }
        is_small_new_site = 0 in training_sizes and members.sum() < MIN_AT_NEW_SITE
        if 1 in training_sizes or not known.any() or is_small_new_site:
            uncensored = "" if known.sum() == members.sum() else " of known outcome"
            unit = "subjects" if splitting.groups is None else "groups"
            faults.append(
                f"Cannot harmonise {confounding.site}: {name!r} has "
                f"{counted(known.sum(), 'subject')}{uncensored}. A site needs two {unit} in "
                f"every training fold or, if it is left out whole, {MIN_AT_NEW_SITE} "
                "subjects. Merge it with another, or add "
                f"{advice('where', f'{confounding.site}!={name}')}."
            )
    faults.raise_any()


def _rarest_levels(confounds: Columns) -> Ints:
    """Return an integer for each subject that numbers its rarest level of any categorical confound.

    A numeric confound with just two values counts as categorical.
    """
    level_ids = []
    level_sizes = []
    for position, levels in enumerate(confounds.levels):
        values = confounds.values[:, position]
        _, codes, counts = np.unique(values, return_inverse=True, return_counts=True)
        if levels or counts.size <= 2:
            level_ids.append(position * values.size + codes)
            level_sizes.append(counts[codes])
    rarest_confound = np.argmin(level_sizes, axis=0)
    rarest = np.take_along_axis(np.array(level_ids), rarest_confound[None], axis=0)[0]
    return np.unique(rarest, return_inverse=True)[1]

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
    """Return folds from which every site and level can be estimated, or refuse.

    Folds are balanced over a harmonised site. They are balanced over an adjusted category only
    if they must be, so that other runs on the same subjects keep the same folds.
    """
    if site := confounding.site_column:
        splitting = replace(splitting, balanced_over=site.values[:, 0].astype(int))
    elif splitting.k and (adjusted := confounding.adjusted):
        try:
            check_levels(adjusted, outcome, splitting)
        except InputError:
            splitting = replace(splitting, balanced_over=_rarest_levels(adjusted))
    _check(confounding, outcome, splitting)
    return splitting


def _check(confounding: Confounding, outcome: Outcome, splitting: Splitting) -> None:
    """Refuse a level or a site that some fold could not estimate."""
    if others := confounding.adjusted_besides_site:
        check_levels(others, outcome, splitting)
    if (site := confounding.site_column) is None:
        return
    blocks, folds, faults = (
        numbered(splitting.groups, outcome.size),
        splitting.folds(outcome),
        Faults(),
    )
    for code, name in enumerate(site.levels[0]):
        members = site.values[:, 0] == code
        known = members & outcome.known
        left = {
            np.unique(blocks[known & (row != fold)]).size
            for row in folds
            for fold in np.unique(row[members])
        }
        if 1 in left or not known.any() or (0 in left and members.sum() < MIN_AT_NEW_SITE):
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
    """Number each subject's rarest level among all the categorical confounds."""
    codes, sizes = [], []
    for position, levels in enumerate(confounds.levels):
        values = confounds.values[:, position]
        _, level, counts = np.unique(values, return_inverse=True, return_counts=True)
        if levels or counts.size <= 2:
            codes.append(position * values.size + level)
            sizes.append(counts[level])
    rarest = np.take_along_axis(np.array(codes), np.argmin(sizes, axis=0)[None], axis=0)[0]
    return np.unique(rarest, return_inverse=True)[1]

"""What every tested map allows for: the confounds, and the sites and strata to compare within."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from svmclass.analyses.subjects import StudyInputs, Subjects
from svmclass.arrays import Floats, Ints
from svmclass.data.cohort.record import FEATURE_SHAPING_OUTPUTS
from svmclass.data.features.store import FeatureStore
from svmclass.io.names import find_name
from svmclass.options.catalogue import Options
from svmclass.svm.fitting.subsets import numbered
from svmclass.targets.registry import TARGETS
from svmclass.targets.regression.labels import REGRESSION


def mapped_subjects(store: FeatureStore, given: Mapping[str, Any], options: Options) -> Subjects:
    """Return the store's subjects, from the inputs of a map's node. Refuse any that are missing."""
    target = TARGETS[REGRESSION] if given["continuous"] else None
    subjects = Subjects(store.contents.subject_ids, StudyInputs.among(given), options, target)
    if options.permutations:
        subjects.cohort.check_connected(["strata"], given)
    subjects.cohort.check_connected(FEATURE_SHAPING_OUTPUTS, store.contents.made_with)
    return subjects


def permutation_layers(subjects: Subjects) -> Ints:
    """Return a code for each subject's stratum and site. Only equal codes are permuted together."""
    size = subjects.outcome.size
    layers = np.zeros(size, int) if subjects.strata is None else numbered(subjects.strata, size)
    confounding = subjects.confounding
    if confounding is not None and confounding.site:
        columns = confounding.columns
        sites = columns.values[:, columns.names.index(confounding.site)].astype(int)
        layers = layers * size + sites
    return layers


def confound_design(subjects: Subjects) -> Floats:
    """Return the design matrix of all the confounds, whether or not the model adjusts for them."""
    intercept = np.ones((subjects.outcome.size, 1))
    if subjects.confounding is None:
        return intercept
    # Sites that are only left out are never regressed out. They enter as strata, which gives each
    # its own intercept.
    regressed = replace(subjects.confounding, adjust=True)
    coding = regressed.codings[0]
    if coding is None or regressed.adjusted is None:
        return intercept
    return coding.design(regressed.adjusted.values)


def columns_allowed_for(subjects: Subjects) -> tuple[str, ...]:
    """Return the names of the confounds, sites and strata that the tests are conditional on."""
    confounds = subjects.confounding.columns.names if subjects.confounding else ()
    return tuple(dict.fromkeys([*confounds, *columns_compared_within(subjects)]))


def columns_compared_within(subjects: Subjects) -> tuple[str, ...]:
    """Return the names of the columns within whose levels subjects are compared.

    They are the harmonised site, the column that gives the folds, and the strata.
    """
    names = list(subjects.permuted_within)
    confounding = subjects.confounding
    if confounding is None:
        return tuple(names)
    # An option may spell a confound's name in another case than the table does.
    confounds = confounding.columns.names
    for position, name in enumerate(names):
        if matches := find_name(name, confounds):
            names[position] = confounds[matches[0]]
    if confounding.site:
        names.insert(0, confounding.site)
    return tuple(dict.fromkeys(names))

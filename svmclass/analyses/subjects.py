"""The subjects of an analysis, with their outcome, groups and confounds, from a node's inputs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any, Self

import numpy as np

from svmclass.analyses.inputs.cohort_file import load_cohort
from svmclass.data.cohort.checks import crossed, within_sites
from svmclass.data.cohort.columns import read_confounds
from svmclass.data.cohort.label import Label
from svmclass.data.cohort.people import with_copies_together
from svmclass.errors import Faults, InputError
from svmclass.io.names import find_name
from svmclass.options.catalogue import Options
from svmclass.options.kinds import CvScheme
from svmclass.options.spelling import keyword, option
from svmclass.svm.preprocessing.confounds import Confounding
from svmclass.targets.registry import TARGETS
from svmclass.targets.target import Target

# The scheme that is recorded when each subject's fold is given, but not the name of its column.
_GIVEN_FOLDS = CvScheme("by:fold")


@dataclass(frozen=True)
class StudyInputs:
    """The files and per-subject lists that a node is given, from which a `Study` is loaded.

    Attributes
    ----------
    labels : sequence of float or None, of length n_subjects
        Each subject's class code, or value for a regression.
    kernel_file : Path or None
        The saved `Kernel`. Without one, the kernel is computed from ``features_file``.
    features_file : Path or None
        The `FeatureStore`.
    cohort_file : Path or None
        The saved `Cohort`, which says what the labels mean.
    confounds_file : Path or None
        A table of subject IDs and confounds.
    groups : sequence of length n_subjects, or None
        Subjects with the same value are held out together.
    folds : sequence of length n_subjects, or None
        Each subject's outer fold, such as a site.
    strata : sequence of length n_subjects, or None
        Labels are permuted only among subjects with the same value.
    named_label : Label or None
        The classes, if there is no cohort file and the labels were given by name.
    """

    labels: Sequence[float | None]
    kernel_file: Path | None = None
    features_file: Path | None = None
    cohort_file: Path | None = None
    confounds_file: Path | None = None
    groups: Sequence[object] | None = None
    folds: Sequence[object] | None = None
    strata: Sequence[object] | None = None
    named_label: Label | None = None

    @classmethod
    def among(cls, given: Mapping[str, Any]) -> Self:
        """Return the study's inputs from among all of a node's inputs, ignoring the others."""
        names = [field.name for field in fields(cls)]
        return cls(**{name: given[name] for name in names if name in given})


class Subjects:
    """The subjects of a study, with their outcome, groups, strata and confounds but no features.

    Parameters
    ----------
    ids : sequence of str
        The subjects' IDs, in the order of the lists in ``inputs``.
    inputs : StudyInputs
    options : Options
    target : Target or None
        The kind of the labels where there is no cohort file to say. None stands for classes.

    Attributes
    ----------
    subject_ids : tuple of str
    cohort : Cohort
    target : Target
    outcome : Outcome
    groups : ndarray of shape (n_subjects,), or None
        Subjects with the same value are held out together. Copies of a scan share a value.
    strata : ndarray of shape (n_subjects,), or None
        Labels are permuted only among subjects with the same value.
    permuted_within : tuple of str
        The names of the columns that define the strata.
    confounding : Confounding or None
        The confounds, and what the run does with each of them.
    """

    def __init__(
        self, ids: Sequence[str], inputs: StudyInputs, options: Options, target: Target | None
    ) -> None:
        self.subject_ids = tuple(ids)
        self.options = options
        self.cohort = load_cohort(
            inputs.cohort_file, ids, inputs.labels, target, inputs.named_label
        )
        self.target = TARGETS[self.cohort.label.kind]
        if not self.cohort.assessed(inputs.labels).all():
            raise InputError("labels must have a value for every subject.")
        self.outcome = self.target.cohort_outcome(self.cohort, inputs.labels)

        for name, values in (("groups", inputs.groups), ("strata", inputs.strata)):
            if values is not None and len(values) != len(ids):
                raise InputError(f"There are {len(values)} {name} for {len(ids)} subjects.")
        groups = with_copies_together(inputs.groups, ids, self.cohort.copies)
        self.groups = None if groups is None else np.asarray(groups)
        self.strata = None if inputs.strata is None else np.asarray(inputs.strata)
        self.confounding = self._read_confounding(inputs.confounds_file)
        self.permuted_within: tuple[str, ...] = ()
        if self.strata is not None:
            self.permuted_within = (self.cohort.permute_within or "the given strata",)
        if inputs.folds is not None:
            self._compare_within(inputs.folds)

    def _compare_within(self, sites: Sequence[object]) -> None:
        """Make the sites that are left out in turn a confound, and strata of every comparison."""
        if len(sites) != self.outcome.size:
            raise InputError(
                f"There are {self.outcome.size} labels but {len(sites)} values of folds."
            )
        cv = choose_scheme(self.options.cv, self.cohort.cv, sites, _GIVEN_FOLDS)
        assert cv.column is not None
        self.outcome = within_sites(self.outcome, sites, cv)
        if self.strata is None:
            self.strata = self.outcome.sites
        else:
            self.strata = crossed(self.outcome.sites, self.strata)
        if not find_name(cv.column, self.permuted_within):
            self.permuted_within = (cv.column, *self.permuted_within)
        if self.confounding:
            self.confounding = self.confounding.with_left_out(cv.column, sites)
        else:
            self.confounding = Confounding.of_left_out(cv.column, sites)

    def _read_confounding(self, confounds_file: Path | None) -> Confounding | None:
        """Read the confounds and decide how each is handled, or return None without a file.

        The site to harmonise and the splines may have been given either to the method or to the
        node that read the cohort.
        """
        options = self.options
        cohort_site = self.cohort.harmonise
        if options.harmonise and cohort_site and not find_name(options.harmonise, [cohort_site]):
            raise InputError(
                f"The cohort was read with {keyword('harmonise', cohort_site)}, but the method was "
                f"given {keyword('harmonise', options.harmonise)}. Give it to one of them."
            )
        splines = (*self.cohort.spline, *options.spline)
        options = replace(options, harmonise=cohort_site or options.harmonise, spline=splines)
        if confounds_file:
            return Confounding.asked(read_confounds(confounds_file, self.subject_ids), options)

        faults = Faults()
        if options.adjust:
            faults.append(f"{option('adjust', True)} needs confounds_file.")
        for name in ("harmonise", "spline"):
            if getattr(options, name):
                faults.append(f"{option(name)} needs confounds_file.")
        faults.raise_any()
        return None


def choose_scheme(
    method_cv: CvScheme | None,
    cohort_cv: CvScheme | None,
    folds: Sequence[object] | None,
    default: CvScheme,
) -> CvScheme:
    """Return the cross-validation scheme to use, and refuse requests that conflict.

    The scheme may have been given either to the method or to the node that read the cohort. A list
    of each subject's fold takes precedence over the method's scheme and the default.
    """
    if method_cv and cohort_cv and method_cv != cohort_cv:
        raise InputError(
            f"The cohort was read with {keyword('cv', cohort_cv)}, but the method was given "
            f"{keyword('cv', method_cv)}. Give one of them the design."
        )
    if cohort_cv and not cohort_cv.column and folds is not None:
        raise InputError(
            f"The cohort was read with {keyword('cv', cohort_cv)}, but folds are set too."
        )
    scheme = cohort_cv or method_cv or default
    if folds is not None:
        return scheme if scheme.column else _GIVEN_FOLDS
    if scheme.column:
        raise InputError(f"{keyword('cv', scheme)} needs each subject's fold: set folds.")
    return scheme

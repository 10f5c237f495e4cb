"""The loaded inputs of a cross-validation: the features, outcome, folds and confounds."""

from collections.abc import Mapping, Sequence
from copy import copy
from dataclasses import dataclass, fields, replace
from functools import cached_property
from hashlib import sha256
from itertools import compress
from pathlib import Path
from typing import Any, Self

import numpy as np

from svmclass.analyses import unequal_follow_up
from svmclass.analyses.inputs.cohort_file import load_cohort
from svmclass.data.cohort.change import Change
from svmclass.data.cohort.checks import crossed, within_sites
from svmclass.data.cohort.columns import check_same_subjects, read_confounds
from svmclass.data.cohort.confound_folds import checked_folds
from svmclass.data.cohort.label import Label
from svmclass.data.cohort.people import with_copies_together
from svmclass.data.cohort.record import FEATURE_SHAPING_OUTPUTS
from svmclass.data.features.kernel import Kernel, kernel_of, source_grams
from svmclass.data.features.store import FeatureStore
from svmclass.errors import Faults, InputError
from svmclass.io.names import find_name
from svmclass.io.records import load_record
from svmclass.options.catalogue import Options
from svmclass.options.commands import COMMANDS
from svmclass.options.kinds import CvScheme
from svmclass.options.spelling import advice, keyword, option
from svmclass.stats.folds import Splitting
from svmclass.stats.metrics.matching import Matching
from svmclass.stats.outcome import ClassOutcome
from svmclass.stats.permutation import Shuffler
from svmclass.svm.kernels.mixtures import check_several, mixtures_of
from svmclass.svm.preprocessing.coding import TABLE_SOURCE
from svmclass.svm.preprocessing.confounds import Confounding
from svmclass.svm.preprocessing.fold import Sample
from svmclass.svm.preprocessing.registry import steps_asked_for
from svmclass.svm.preprocessing.step import Step, recorded_settings
from svmclass.svm.preprocessing.stepped import with_preprocessing
from svmclass.targets.method import Problem
from svmclass.targets.registry import TARGETS, method_for, targets_of_method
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
        cv = _choose_scheme(self.options.cv, self.cohort.cv, sites, _GIVEN_FOLDS)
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


class Study(Subjects):
    """Everything needed to cross-validate a method: the subjects, features, folds and method.

    Creating a study loads the inputs, and refuses any that do not belong together.

    Parameters
    ----------
    method : str
        The name of the method's command, such as "rethreshold".
    inputs : StudyInputs
    options : Options

    Attributes
    ----------
    store : FeatureStore or None
        The features themselves, or None if only a kernel was given.
    kernel : Kernel
        The images' Gram matrix, and the table columns. With `steps`, its entries are NaN.
    cv : CvScheme
        The outer cross-validation scheme.
    problem : Problem
        The sample, outcome and folds that the method is given.
    method : Method
        The method, with any settings that depend on the size of the problem filled in.
    """

    def __init__(self, method: str, inputs: StudyInputs, options: Options) -> None:
        options.conflicts().raise_any()
        self.store = FeatureStore(inputs.features_file) if inputs.features_file else None
        self.kernel = _load_kernel(inputs.kernel_file, self.store, options.jobs)
        super().__init__(self.kernel.subject_ids.tolist(), inputs, options, implied_target(method))
        self.cohort.check_connected(FEATURE_SHAPING_OUTPUTS, self.kernel.made_with)
        gram = self.kernel.gram
        self._squared_norms = None if gram is None else gram.diagonal().copy()
        if self.steps and gram is not None:
            # Each fold computes its own, so a large cohort gets this one's memory back.
            self.kernel = replace(self.kernel, gram=np.broadcast_to(np.nan, gram.shape))

        method_type = method_for(method, self.target)
        requested = method_type.from_options(options, self.kernel.table, self.kernel.is_wide)
        default_scheme = COMMANDS[method].default("cv")
        self.cv = _choose_scheme(options.cv, self.cohort.cv, inputs.folds, default_scheme)
        self._pose_problem(self._outer_splitting(inputs.folds))
        self.method = requested.for_problem(self.problem)
        self._allow_for_follow_up()

    @property
    def change(self) -> Change | None:
        """How visits became rates of change, or None if the features are not rates."""
        return self.kernel.visits.change if self.kernel.visits else None

    @property
    def columns_beside_others(self) -> tuple[str, ...]:
        """The features that ``--columns`` chose, if the study has others too.

        Those that are confounds to adjust for are left out, since nothing remains of them.
        """
        chosen = self.cohort.columns_beside_others(self.kernel.gram is not None)
        adjusted = self.confounding.adjusted if self.confounding else None
        return tuple(name for name in chosen if not (adjusted and find_name(name, adjusted.names)))

    def _allow_for_follow_up(self) -> None:
        """Where the noise of rates follows the target, check the model and narrow the strata."""
        visits = self.kernel.visits
        if not (visits and unequal_follow_up.follows_target(visits, self.outcome, self.groups)):
            return
        unequal_follow_up.check_model(visits, self.method.is_linear, self.options.criterion)
        self.strata = unequal_follow_up.strata_for(visits, self.strata)
        self.permuted_within += (unequal_follow_up.BANDS,)

    def shuffler(self, problem: Problem) -> Shuffler:
        """Return the source of permuted labels, given the problem with its folds fixed for them."""
        visits = self.kernel.visits
        if visits and unequal_follow_up.BANDS in self.permuted_within:
            assert self.strata is not None
            unequal_follow_up.check_overlap(visits, problem.outcome, problem.splitting, self.strata)
        return Shuffler(problem.outcome, problem.splitting, self.strata)

    def _outer_splitting(self, folds: Sequence[object] | None) -> Splitting:
        """Return how to make the outer folds, checked against any confounds."""
        splitting = Splitting.parse(folds or self.cv, self.groups, self.options.seed)
        if self.confounding:
            return checked_folds(self.confounding, self.outcome, splitting)
        return splitting

    def _pose_problem(self, splitting: Splitting) -> None:
        """Set ``problem``: the features, outcome and folds that the method is to cross-validate.

        If some confound is reported but not regressed out, the model may learn from it. The problem
        then carries the confounds' regressors too, so that each fold can work out how much of a
        score they alone predict.
        """
        self.problem = Problem(self._sample(), self.outcome, splitting, self.options.jobs)
        if self.confounding and self.confounding.has_unadjusted_confound and self.matching:
            self.problem = replace(self.problem, confounds=self.matching.basis)

    @property
    def steps(self) -> tuple[Step, ...]:
        """The steps of preprocessing that each fold is to fit."""
        return steps_asked_for(self.options, self.confounding)

    def _sample(self) -> Sample:
        """Return the features as the folds take them, with any preprocessing and mixtures."""
        steps = self.steps
        if steps and self.kernel.gram is not None and self.store is None:
            raise InputError(
                f"{option(steps[0].option)} needs the images themselves: set features_file."
            )
        sample = Sample(self.kernel.gram, self.kernel.table)
        sample = with_preprocessing(sample, self.store, self.confounding, steps)
        return self._with_mixtures(sample) if self.options.combine == "tuned" else sample

    def _with_mixtures(self, sample: Sample) -> Sample:
        """Return the sample with the weightings of its sources that the inner loop tunes over."""
        scales = self.kernel.source_scales
        sources = list(scales)
        if self.kernel.table:
            sources.append(TABLE_SOURCE)
        tuned = advice("combine", "tuned")
        check_several(sources, tuned)
        if self.store is None:
            raise InputError(f"{tuned} needs the images themselves: set features_file.")
        grams = source_grams(self.store, self.options.jobs) if sample.is_fixed else ()
        scaled = {source: scales[source] * gram for source, gram in grams}
        return replace(sample, source_grams=scaled, mixtures=mixtures_of(sources))

    def for_final_model(self) -> Self:
        """Return the study of the subjects who train the final model: all but the censored."""
        known = self.outcome.known
        if known.all():
            return self
        training = copy(self)
        vars(training).pop("matching", None)  # The cached matching is that of the whole cohort.
        training.subject_ids = tuple(compress(self.subject_ids, known))
        training.outcome = self.outcome.for_training(np.ones(known.size, bool))
        training.groups = None if self.groups is None else self.groups[known]
        training.strata = None if self.strata is None else self.strata[known]
        training.confounding = self.confounding.among(known) if self.confounding else None
        training.store = self.store.among(known) if self.store else None
        training.kernel = self.kernel.among(known)
        sites = self.problem.splitting.sites
        balanced_over = self.problem.splitting.balanced_over
        splitting = replace(
            self.problem.splitting,
            groups=training.groups,
            sites=None if sites is None else sites[known],
            balanced_over=None if balanced_over is None else balanced_over[known],
        )
        training.problem = Problem(
            training._sample(), training.outcome, splitting, self.options.jobs
        )
        return training

    @cached_property
    def matching(self) -> Matching | None:
        """The model of which subjects are alike in their confounds, or None with no confounds."""
        if self.confounding is None:
            return None
        return self.problem.outcome.matching(self.confounding.columns, self.confounding.curved)

    @property
    def fingerprint(self) -> str:
        """A hash of the subjects, labels, folds, method and features.

        Two studies have the same fingerprint if the permutations of one can test the other.
        """
        sample = self.problem.sample
        outcome = self.problem.outcome
        splitting = self.problem.splitting
        arrays = [outcome.values, splitting.folds(outcome), splitting.group_ids(outcome)]
        arrays += outcome.columns.values()
        facts = (self.subject_ids, *(array.tolist() for array in arrays), self.method)
        digest = sha256(repr(facts).encode())
        digest.update(f"{recorded_settings(self.steps)}{len(sample.mixtures)}".encode())
        fitted_on = [
            self._squared_norms,
            sample.table.values if sample.table else None,
            sample.design,
        ]
        for values in fitted_on:
            if values is not None:
                # Another machine's rounding does not reach the digits of a float32.
                digest.update(np.asarray(values, np.float32).tobytes())
        return digest.hexdigest()[:16]


def _load_kernel(kernel_file: Path | None, store: FeatureStore | None, threads: int) -> Kernel:
    """Read the kernel, or compute it from the store. Refuse a store of other subjects."""
    if kernel_file:
        kernel = load_record(kernel_file, Kernel)
    elif store:
        kernel = kernel_of(store, threads)
    else:
        raise InputError("Set kernel_file, features_file or both.")
    if store:
        check_same_subjects(store.path, store.contents.subject_ids, kernel.subject_ids.tolist())
    return kernel


def _choose_scheme(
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


def implied_target(method: str) -> Target | None:
    """Return the target to assume for a method's labels where there is no cohort file to say.

    None stands for classification, in which the labels themselves show how many classes there are.
    """
    target = targets_of_method(method)[0]
    return None if issubclass(target.result_type.outcome_type, ClassOutcome) else target

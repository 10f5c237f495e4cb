"""A method's inputs, loaded: the sample, the target, the folds and the confounds."""

from collections.abc import Mapping, Sequence
from copy import copy
from dataclasses import dataclass, fields, replace
from functools import cached_property
from hashlib import sha256
from itertools import compress
from pathlib import Path
from typing import Any, Self

import numpy as np

from svmclass.analyses.inputs.cohort_file import load_cohort
from svmclass.data.cohort.checks import crossed, within_sites
from svmclass.data.cohort.columns import check_same_subjects, read_confounds
from svmclass.data.cohort.confound_folds import checked_folds
from svmclass.data.cohort.people import with_copies_together
from svmclass.data.cohort.record import GATHERED
from svmclass.data.features.kernel import Kernel, kernel_of, source_grams
from svmclass.data.features.store import FeatureStore
from svmclass.errors import Faults, InputError
from svmclass.io.names import find_name
from svmclass.io.records import load_record
from svmclass.options.catalogue import Options
from svmclass.options.commands import COMMANDS
from svmclass.options.kinds import CvScheme
from svmclass.options.spelling import flag, keyword, option
from svmclass.stats.folds import Splitting
from svmclass.stats.metrics.matching import Matching
from svmclass.stats.outcome import ClassOutcome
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

_GIVEN_FOLDS = CvScheme("by:fold")  # where the folds come with no name


@dataclass(frozen=True)
class StudyInputs:
    """The data of a study, as a node is given them."""

    labels: Sequence[float | None]
    kernel_file: Path | None = None
    features_file: Path | None = None
    cohort_file: Path | None = None
    confounds_file: Path | None = None
    groups: Sequence[object] | None = None
    folds: Sequence[object] | None = None
    strata: Sequence[object] | None = None

    @classmethod
    def among(cls, given: Mapping[str, Any]) -> Self:
        """Pick them from all of a node's inputs."""
        return cls(**{one.name: given[one.name] for one in fields(cls) if one.name in given})


class Subjects:
    """Who is studied: their target, groups, strata and confounds. It needs no features."""

    def __init__(
        self, ids: Sequence[str], inputs: StudyInputs, options: Options, target: Target | None
    ) -> None:
        self.subject_ids, self.options = tuple(ids), options
        self.cohort = load_cohort(inputs.cohort_file, ids, inputs.labels, target)
        self.target = TARGETS[self.cohort.label.kind]
        if not self.cohort.assessed(inputs.labels).all():
            raise InputError("labels must have a value for every subject.")
        self.outcome = self.target.cohort_outcome(self.cohort, inputs.labels)
        for name, given in (("groups", inputs.groups), ("strata", inputs.strata)):
            if given is not None and len(given) != len(ids):
                raise InputError(f"There are {len(given)} {name} for {len(ids)} subjects.")
        groups = with_copies_together(inputs.groups, ids, self.cohort.copies)
        self.groups = None if groups is None else np.asarray(groups)
        self.strata = None if inputs.strata is None else np.asarray(inputs.strata)
        self.confounding = self._confounding(inputs.confounds_file)
        # The names of the columns within whose levels the labels are permuted.
        self.permuted_within: tuple[str, ...] = ()
        if self.strata is not None:
            self.permuted_within = (self.cohort.permute_within or "the given strata",)
        if inputs.folds is not None:
            self._compare_within(inputs.folds)

    def _compare_within(self, sites: Sequence[object]) -> None:
        """Make the sites that are left out a confound, and a stratum of every comparison."""
        if len(sites) != self.outcome.size:
            raise InputError(
                f"There are {self.outcome.size} labels but {len(sites)} values of folds."
            )
        cv = _design(self.options.cv, self.cohort.cv, sites, _GIVEN_FOLDS)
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

    def _confounding(self, file: Path | None) -> Confounding | None:
        """Either the method or the cohort may have been told of the site and the splines."""
        options, cohorts = self.options, self.cohort.harmonise
        if options.harmonise and cohorts and not find_name(options.harmonise, [cohorts]):
            raise InputError(
                f"The cohort was read with {keyword('harmonise', cohorts)}, but the method was "
                f"given {keyword('harmonise', options.harmonise)}. Give it to one of them."
            )
        splines = (*self.cohort.spline, *options.spline)
        options = replace(options, harmonise=cohorts or options.harmonise, spline=splines)
        if file:
            return Confounding.asked(read_confounds(file, self.subject_ids), options)
        asked = (name for name in ("adjust", "harmonise", "spline") if getattr(options, name))
        Faults(f"{flag(name)} needs confounds_file." for name in asked).raise_any()
        return None


class Study(Subjects):
    """Checks that the inputs belong together, and poses the method's problem."""

    def __init__(self, method: str, inputs: StudyInputs, options: Options) -> None:
        options.conflicts().raise_any()
        self.store = FeatureStore(inputs.features_file) if inputs.features_file else None
        if inputs.kernel_file:
            self.kernel = load_record(inputs.kernel_file, Kernel)
        elif self.store:
            self.kernel = kernel_of(self.store, options.jobs)
        else:
            raise InputError("Set kernel_file, features_file or both.")
        ids = self.kernel.subject_ids.tolist()
        if self.store:
            check_same_subjects(self.store.path, self.store.contents.subject_ids, ids)
        super().__init__(ids, inputs, options, implied_target(method))
        self.cohort.check_connected(GATHERED, self.kernel.made_with)
        kind = method_for(method, self.target)
        asked = kind.from_options(options, self.kernel.table, self.kernel.is_wide)
        self.cv = _design(options.cv, self.cohort.cv, inputs.folds, COMMANDS[method].default("cv"))
        splitting = Splitting.parse(inputs.folds or self.cv, self.groups, options.seed)

        if self.confounding:
            splitting = checked_folds(self.confounding, self.outcome, splitting)
        self.problem = Problem(self._sample(), self.outcome, splitting, options.jobs)
        if self.confounding and self.confounding.can_be_read and self.matching:
            self.problem = replace(self.problem, confounds=self.matching.basis)
        self.method = asked.for_problem(self.problem)

    @property
    def steps(self) -> tuple[Step, ...]:
        """The steps of preprocessing that each fold is to fit."""
        return steps_asked_for(self.options, self.confounding)

    def _sample(self) -> Sample:
        steps = self.steps
        if steps and self.kernel.gram is not None and self.store is None:
            raise InputError(
                f"{option(steps[0].option)} needs the images themselves: set features_file."
            )
        sample = Sample(self.kernel.gram, self.kernel.table)
        sample = with_preprocessing(sample, self.store, self.confounding, steps)
        return self._with_mixtures(sample) if self.options.combine == "tuned" else sample

    def for_final_model(self) -> Self:
        """The study of those who train the final model: all but any who were censored."""
        known = self.outcome.known
        if known.all():
            return self
        part = copy(self)
        vars(part).pop("matching", None)
        part.subject_ids = tuple(compress(self.subject_ids, known))
        part.outcome = self.outcome.for_training(np.ones(known.size, bool))
        part.groups = None if self.groups is None else self.groups[known]
        part.strata = None if self.strata is None else self.strata[known]
        part.confounding = self.confounding and self.confounding.among(known)
        part.store = self.store and self.store.among(known)
        part.kernel = self.kernel.among(known)
        sites = self.problem.splitting.sites
        balanced_over = self.problem.splitting.balanced_over
        splitting = replace(
            self.problem.splitting,
            groups=part.groups,
            sites=None if sites is None else sites[known],
            balanced_over=None if balanced_over is None else balanced_over[known],
        )
        part.problem = Problem(part._sample(), part.outcome, splitting, self.options.jobs)
        return part

    def _with_mixtures(self, sample: Sample) -> Sample:
        scales = self.kernel.source_scales
        sources = [*scales, *[TABLE_SOURCE] * bool(self.kernel.table)]
        check_several(sources, "--combine 'tuned'")
        if self.store is None:
            raise InputError("--combine 'tuned' needs the images themselves: set features_file.")
        grams = source_grams(self.store, self.options.jobs) if sample.is_fixed else ()
        scaled = {source: scales[source] * gram for source, gram in grams}
        return replace(sample, source_grams=scaled, mixtures=mixtures_of(sources))

    @cached_property
    def matching(self) -> Matching | None:
        """Who is alike in the confounds, if there are any."""
        if (confounding := self.confounding) is None:
            return None
        return self.problem.outcome.matching(confounding.columns, confounding.curved)

    @property
    def fingerprint(self) -> str:
        """The same for two studies if one's permutations can test the other."""
        sample, outcome, splitting = (
            self.problem.sample,
            self.problem.outcome,
            self.problem.splitting,
        )
        arrays = [outcome.values, splitting.folds(outcome), splitting.group_ids(outcome)]
        arrays += outcome.columns.values()
        facts = (self.subject_ids, *(array.tolist() for array in arrays), self.method)
        digest = sha256(repr(facts).encode())
        fitted_on = [
            None if sample.gram is None else sample.gram.diagonal(),
            sample.table.values if sample.table else None,
            sample.design,
        ]
        digest.update(f"{recorded_settings(self.steps)}{len(sample.mixtures)}".encode())
        for values in fitted_on:
            if values is not None:  # in float32, which another machine's rounding does not reach
                digest.update(np.asarray(values, np.float32).tobytes())
        return digest.hexdigest()[:16]


def _design(
    asked: CvScheme | None, cohorts: CvScheme | None, folds: object, default: CvScheme
) -> CvScheme:
    """Either the method or the cohort may have been told the design. Given folds come first."""
    if asked and cohorts and asked != cohorts:
        raise InputError(
            f"The cohort was read with {keyword('cv', cohorts)}, but the method was given "
            f"{keyword('cv', asked)}. Give one of them the design."
        )
    if cohorts and not cohorts.column and folds is not None:
        raise InputError(
            f"The cohort was read with {keyword('cv', cohorts)}, but folds are set too."
        )
    design = cohorts or asked or default
    if folds is not None:
        return design if design.column else _GIVEN_FOLDS
    if design.column:
        raise InputError(f"{keyword('cv', design)} needs each subject's fold: set folds.")
    return design


def implied_target(method: str) -> Target | None:
    """Return what a method's labels are where no cohort file says. None stands for classes."""
    target = targets_of_method(method)[0]
    return None if issubclass(target.result_type.outcome_type, ClassOutcome) else target

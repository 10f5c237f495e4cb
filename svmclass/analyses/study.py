"""The loaded inputs of a cross-validation: the features, outcome, folds and confounds."""

from collections.abc import Sequence
from copy import copy
from dataclasses import replace
from functools import cached_property
from hashlib import sha256
from itertools import compress
from pathlib import Path
from typing import Self

import numpy as np

from svmclass.analyses import unequal_follow_up
from svmclass.analyses.subjects import StudyInputs, Subjects, choose_scheme
from svmclass.data.cohort.change import Change
from svmclass.data.cohort.columns import check_same_subjects
from svmclass.data.cohort.confound_folds import checked_folds
from svmclass.data.cohort.record import FEATURE_SHAPING_OUTPUTS
from svmclass.data.features.kernel import Kernel, kernel_of, source_grams
from svmclass.data.features.store import FeatureStore
from svmclass.errors import InputError
from svmclass.io.names import find_name
from svmclass.io.records import load_record
from svmclass.options.catalogue import Options
from svmclass.options.commands import COMMANDS
from svmclass.options.spelling import advice, option
from svmclass.stats.folds import Splitting
from svmclass.stats.metrics.matching import Matching
from svmclass.stats.outcome import ClassOutcome
from svmclass.stats.permutation import Shuffler
from svmclass.svm.kernels.mixtures import check_several, mixtures_of
from svmclass.svm.preprocessing.coding import TABLE_SOURCE
from svmclass.svm.preprocessing.fold import Sample
from svmclass.svm.preprocessing.registry import steps_asked_for
from svmclass.svm.preprocessing.step import Step, recorded_settings
from svmclass.svm.preprocessing.stepped import with_preprocessing
from svmclass.targets.method import Problem
from svmclass.targets.registry import method_for, targets_of_method
from svmclass.targets.target import Target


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
        self.cv = choose_scheme(options.cv, self.cohort.cv, inputs.folds, default_scheme)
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


def implied_target(method: str) -> Target | None:
    """Return the target to assume for a method's labels where there is no cohort file to say.

    None stands for classification, in which the labels themselves show how many classes there are.
    """
    target = targets_of_method(method)[0]
    return None if issubclass(target.result_type.outcome_type, ClassOutcome) else target

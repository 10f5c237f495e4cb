"""Nodes that cross-validate a method, and test it against chance."""

from dataclasses import replace
from pathlib import Path
from typing import Any, ClassVar

from nipype.interfaces.base import File, InputMultiObject, TraitedSpec, traits

from svmclass.errors import InputError
from svmclass.interfaces.base import (
    EvaluationOutput,
    InputFile,
    OptionTrait,
    PerSubject,
    Spec,
    Step,
    labels_trait,
    with_options,
)
from svmclass.methods import METHODS
from svmclass.methods.ensemble import EnsembleMethod
from svmclass.methods.regression import RegressionMethod
from svmclass.methods.rethreshold import RethresholdMethod
from svmclass.options import Option
from svmclass.options.catalogue import Options
from svmclass.options.kinds import choice, whole
from svmclass.study.fold_jobs import score_folds
from svmclass.study.parts import score_parts
from svmclass.study.permute import add_p_values, permute
from svmclass.study.run import run_study
from svmclass.study.study import Study, StudyInputs


@with_options("evidence", "harmonise", "spline")
class _StudyInput(Spec):
    kernel_file = InputFile(desc="computed from features_file if not given")
    features_file = InputFile(desc="needed for a model that can score new images")
    labels = labels_trait(mandatory=True)
    groups = PerSubject(desc="subjects with one value leave together")
    folds = PerSubject(desc="each subject's outer fold, in place of cv")
    confounds_file = InputFile(desc="from ReadCohort, or a table of IDs and confounds")
    cohort_file = InputFile(desc="from ReadCohort or AuditInputs")


class _MethodInput(_StudyInput):
    fold_files = InputMultiObject(InputFile(), desc="from ScoreFolds, if it did the outer folds")


@with_options("criterion", "svm", "rethreshold", "model")
class _RethresholdInput(_MethodInput):
    pass


@with_options("svm", "model")
class _RegressionInput(_MethodInput):
    pass


@with_options("criterion", "ensemble", "model")
class _EnsembleInput(_MethodInput):
    pass


class _MethodOutput(EvaluationOutput):
    model_file = File(exists=True)
    provenance_file = File(exists=True, desc="who trained the model; not for sharing")
    full_model_file = File(exists=True, desc="model_file, where its provenance is beside it")


def _study(method: str, given: dict[str, Any], options: Options) -> Study:
    options.conflicts().raise_any()
    return Study(method, StudyInputs(**given), options)


class _MethodStep(Step):
    method: ClassVar[str]
    honours = ("groups", "folds", "confounds_file")

    def _step(self, given: dict[str, Any], options: Options, folder: Path) -> object:
        fold_files = given.pop("fold_files", ())
        return run_study(_study(self.method, given, options), folder, fold_files)


class NestedRethreshold(_MethodStep):
    """Cross-validate the re-thresholded SVM beside the plain one, then fit it on everyone."""

    method, input_spec, output_spec = RethresholdMethod.name, _RethresholdInput, _MethodOutput


class NestedRegression(_MethodStep):
    """Cross-validate the least-squares SVM on a number, then fit it on everyone."""

    method, input_spec, output_spec = RegressionMethod.name, _RegressionInput, _MethodOutput


class _PlattEnsembleOutput(_MethodOutput):
    ranking_file = File(exists=True, desc="features.tsv, for table columns")


class PlattEnsemble(_MethodStep):
    """Cross-validate the balanced ensemble and its probabilities, then fit it on everyone."""

    method, input_spec, output_spec = EnsembleMethod.name, _EnsembleInput, _PlattEnsembleOutput


@with_options("criterion", "svm", *METHODS)
class _AnyMethodInput(_StudyInput):
    method = OptionTrait(Option(choice(*METHODS), "The method to test.", RethresholdMethod.name))
    strata = PerSubject(desc="labels are exchanged only among subjects with one value")


class _ScoreFoldsInput(_AnyMethodInput):
    job = OptionTrait(Option(whole(0), "Which share of the folds this is, from 0.", 0))
    fold_jobs = OptionTrait(Option(whole(1), "How many shares there are."), mandatory=True)


class _ScoreFoldsOutput(TraitedSpec):
    fold_file = File(exists=True)


class ScoreFolds(Step):
    """Fit and score a share of the outer folds. Give it the method node's settings."""

    input_spec = _ScoreFoldsInput
    output_spec = _ScoreFoldsOutput
    honours = ("groups", "folds", "confounds_file")

    def _step(self, given: dict[str, Any], options: Options, folder: Path) -> object:
        method, job, jobs = map(given.pop, ("method", "job", "fold_jobs"))
        return {"fold_file": score_folds(_study(method, given, options), job, jobs, folder)}


@with_options("parts", "permutations")
class _ScorePartsInput(_AnyMethodInput):
    features_file = InputFile(mandatory=True)
    atlas_files = InputMultiObject(InputFile(), desc="for by_region")
    metrics_file = InputFile(desc="to write again, with the parts' results")


class _ScorePartsOutput(TraitedSpec):
    sources_file = File(exists=True)
    region_scores_file = File(exists=True)
    region_map_files = traits.List(File(exists=True))
    metrics_file = File(exists=True)


class ScoreParts(Step):
    """Cross-validate each source, or each atlas region, alone; with p-values over them all."""

    input_spec = _ScorePartsInput
    output_spec = _ScorePartsOutput
    honours = ("groups", "folds", "strata", "confounds_file")

    def _step(self, given: dict[str, Any], options: Options, folder: Path) -> object:
        if not (options.by_source or options.by_region):
            raise InputError("Set --by-source, --by-region or both.")
        more = {name: given.pop(name) for name in ("atlas_files", "metrics_file") if name in given}
        study = _study(given.pop("method"), given, replace(options, combine="sum"))
        return score_parts(study, folder, **more)


class _PermutationTestInput(_AnyMethodInput):
    n_permutations = OptionTrait(Option(whole(1), "How many this job does."), mandatory=True)
    first = OptionTrait(Option(whole(0), "Where this job's share starts.", 0))


class _PermutationTestOutput(TraitedSpec):
    null_file = File(exists=True, desc="an .npz with each figure of each permutation")


class PermutationTest(Step):
    """Repeat the whole nested procedure on shuffled labels. Give it the method node's settings."""

    input_spec = _PermutationTestInput
    output_spec = _PermutationTestOutput
    honours = ("groups", "folds", "strata")

    def _step(self, given: dict[str, Any], options: Options, folder: Path) -> object:
        method, first, count = map(given.pop, ("method", "first", "n_permutations"))
        return {"null_file": permute(_study(method, given, options), first, count, folder)}


class _SummarisePermutationsInput(Spec):
    null_files = InputMultiObject(InputFile(), mandatory=True, desc="one a job")
    metrics_file = InputFile(mandatory=True)


class _SummarisePermutationsOutput(_PermutationTestOutput):
    metrics_file = File(exists=True, desc="with the p-values")


class SummarisePermutations(Step):
    """Join the jobs of a permutation test, and add its p-values to the metrics."""

    input_spec = _SummarisePermutationsInput
    output_spec = _SummarisePermutationsOutput

    def _step(self, given: dict[str, Any], options: Options, folder: Path) -> object:
        return add_p_values(folder=folder, **given)

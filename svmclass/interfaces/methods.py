"""Nodes that cross-validate a method, and test it against chance."""

from pathlib import Path
from typing import Any

from nipype.interfaces.base import File, InputMultiObject, TraitedSpec, traits

from svmclass.errors import InputError
from svmclass.interfaces.base import InputFile, PerSubject, Spec, Step, labels_trait
from svmclass.options import Settings
from svmclass.study.permute import add_p_values, permute
from svmclass.study.run import run_ensemble, run_rethreshold
from svmclass.study.study import Study, StudyInputs


def _study(given: dict[str, Any], method: str) -> Study:
    if given.get("gamma") and given["kernel"] != "rbf":
        raise InputError("gamma needs kernel='rbf'.")
    defaults = {"method": method, "cv": "loo" if method == "rethreshold" else "10"}
    return Study(StudyInputs.among(given), Settings.among(defaults | given))


class _StudyInput(Spec):
    kernel_file = InputFile(desc="computed from features_file if not given")
    features_file = InputFile(desc="needed for a model that can score new images")
    labels = labels_trait(mandatory=True)
    groups = PerSubject(desc="subjects with one value leave together")
    folds = PerSubject(desc="each subject's outer fold, in place of cv")
    confounds_file = InputFile(desc="from ReadCohort, or a table of IDs and confounds")
    cohort_file = InputFile(desc="from ReadCohort or AuditInputs")
    cv = traits.CStr(desc="loo, 10 or 10x5; by default loo, and 10 for the ensemble")
    adjust = traits.Bool(False, usedefault=True, desc="regress the confounds out")
    criterion = traits.Enum("balance", "youden", usedefault=True)
    seed = traits.Range(low=0, value=0, usedefault=True)


class _RethresholdInput(_StudyInput):
    kernel = traits.Enum("linear", "rbf", usedefault=True)
    C = InputMultiObject(traits.Float, desc="absolute; by default a grid to suit the kernel")
    gamma = InputMultiObject(traits.Float, desc="absolute; by default a grid to suit the distances")


class _EnsembleInput(_StudyInput):
    members = traits.Range(low=1, value=20, usedefault=True)
    features_per_subset = traits.Range(low=1, value=5, usedefault=True)
    no_selection = traits.Bool(False, usedefault=True, desc="use every column, without ranking")
    keep = InputMultiObject(traits.Str, desc="columns that ranking may not drop")


class _MethodOutput(TraitedSpec):
    predictions_file = File(exists=True)
    metrics_file = File(exists=True)
    model_file = File(exists=True)


class NestedRethreshold(Step):
    """Cross-validate the re-thresholded SVM beside the plain one, then fit it on everyone."""

    input_spec = _RethresholdInput
    output_spec = _MethodOutput

    def _step(self, given: dict[str, Any], folder: Path) -> object:
        return run_rethreshold(_study(given, "rethreshold"), folder)


class _PlattEnsembleInput(_EnsembleInput):
    size_study = traits.Range(low=0, value=0, usedefault=True, desc="foldings of the size study")


class _PlattEnsembleOutput(_MethodOutput):
    ranking_file = File(exists=True, desc="features.tsv, for table columns")


class PlattEnsemble(Step):
    """Cross-validate the balanced ensemble and its probabilities, then fit it on everyone."""

    input_spec = _PlattEnsembleInput
    output_spec = _PlattEnsembleOutput

    def _step(self, given: dict[str, Any], folder: Path) -> object:
        return run_ensemble(_study(given, "ensemble"), folder)


class _PermutationTestInput(_RethresholdInput, _EnsembleInput):
    method = traits.Enum("rethreshold", "ensemble", usedefault=True)
    n_permutations = traits.Range(low=1, mandatory=True)
    first = traits.Range(low=0, value=0, usedefault=True, desc="where this job's share starts")
    strata = PerSubject(desc="labels are exchanged only among subjects with one value")


class _PermutationTestOutput(TraitedSpec):
    null_file = File(exists=True, desc="an .npz with balanced_accuracy and auc")


class PermutationTest(Step):
    """Repeat the whole nested procedure on shuffled labels. Give it the method node's settings."""

    input_spec = _PermutationTestInput
    output_spec = _PermutationTestOutput

    def _step(self, given: dict[str, Any], folder: Path) -> object:
        study = _study(given, given["method"])
        return {"null_file": permute(study, given["first"], given["n_permutations"], folder)}


class _SummarisePermutationsInput(Spec):
    null_files = InputMultiObject(InputFile(), mandatory=True, desc="one a job")
    metrics_file = InputFile(mandatory=True)


class _SummarisePermutationsOutput(_PermutationTestOutput):
    metrics_file = File(exists=True, desc="with the p-values")


class SummarisePermutations(Step):
    """Join the jobs of a permutation test, and add its p-values to the metrics."""

    input_spec = _SummarisePermutationsInput
    output_spec = _SummarisePermutationsOutput

    def _step(self, given: dict[str, Any], folder: Path) -> object:
        return add_p_values(given["null_files"], given["metrics_file"], folder)

"""Nodes that use a fitted model: maps, new subjects and sites, comparisons, and the report."""

from pathlib import Path
from typing import Any

from nipype.interfaces.base import File, InputMultiObject, TraitedSpec, traits

from svmclass.interfaces.base import (
    EvaluationOutput,
    InputFile,
    PerSubject,
    ResultOutput,
    Spec,
    Step,
    labels_trait,
)
from svmclass.options import Options
from svmclass.study.adapt import adapt_model
from svmclass.study.compare import compare_runs
from svmclass.study.maps import export_maps
from svmclass.study.predict import apply_model


class _ExportMapsInput(Spec):
    model_file = InputFile(mandatory=True)
    features_file = InputFile(mandatory=True, desc="of the training subjects")
    null_file = InputFile(desc="for p-value maps")
    atlas_files = InputMultiObject(InputFile(), desc="for the table by region")
    confounds_file = InputFile(desc="for a harmonised model, or an adjusted one with gaps")
    cohort_file = InputFile(desc="tells whether an atlas was asked for")


class _ExportMapsOutput(TraitedSpec):
    pattern_files = traits.List(File(exists=True))
    weight_files = traits.List(File(exists=True), desc="empty unless the model is linear")
    p_value_files = traits.List(File(exists=True))
    regions_file = File(exists=True)


class ExportMaps(Step):
    """Write the pattern and weights in the input's own format and geometry."""

    input_spec = _ExportMapsInput
    output_spec = _ExportMapsOutput
    honours = ("atlas_files",)

    def _step(self, given: dict[str, Any], options: Options, folder: Path) -> object:
        given.pop("cohort_file", None)
        return export_maps(folder=folder, **given)


class _ApplyModelInput(Spec):
    model_file = InputFile(mandatory=True)
    features_file = InputFile(mandatory=True, desc="of the new subjects")
    labels = labels_trait("to validate against; None where unknown")
    groups = PerSubject(desc="for the intervals")
    confounds_file = InputFile(desc="for subgroups, and for a model that was adjusted")
    just_adapted = traits.Bool(desc="AdaptModel had these subjects' labels: cross-validate that")
    cohort_file = InputFile(desc="from ReadCohort or AuditInputs")


class ApplyModel(Step):
    """Score new subjects with a saved model."""

    input_spec = _ApplyModelInput
    output_spec = EvaluationOutput
    honours = ("groups", "confounds_file")

    def _step(self, given: dict[str, Any], options: Options, folder: Path) -> object:
        return apply_model(folder=folder, **given)


class _AdaptModelInput(Spec):
    model_file = InputFile(mandatory=True)
    features_file = InputFile(mandatory=True, desc="of subjects at the new sites")
    confounds_file = InputFile(desc="their sites, and the model's other confounds")
    labels = labels_trait("to recalibrate the risks; None where unknown")
    cohort_file = InputFile(desc="tells what the labels mean")


class _AdaptModelOutput(TraitedSpec):
    model_file = File(exists=True)


class AdaptModel(Step):
    """Write a model that knows new sites too and, given labels, has their risks recalibrated."""

    input_spec = _AdaptModelInput
    output_spec = _AdaptModelOutput

    def _step(self, given: dict[str, Any], options: Options, folder: Path) -> object:
        return {"model_file": adapt_model(folder=folder, **given)}


class _CompareRunsInput(Spec):
    a_predictions_file = InputFile(mandatory=True)
    a_metrics_file = InputFile(mandatory=True)
    b_predictions_file = InputFile(mandatory=True)
    b_metrics_file = InputFile(mandatory=True)


class CompareRuns(Step):
    """The paired difference between two runs on the same subjects and folds, A less B."""

    input_spec = _CompareRunsInput
    output_spec = ResultOutput

    def _step(self, given: dict[str, Any], options: Options, folder: Path) -> object:
        return compare_runs(folder=folder, **given)


class _WriteReportInput(Spec):
    predictions_file = InputFile(mandatory=True)
    metrics_file = InputFile(mandatory=True)
    null_file = InputFile()
    pattern_files = InputMultiObject(InputFile())
    weight_files = InputMultiObject(InputFile())
    p_value_files = InputMultiObject(InputFile())
    regions_file = InputFile()


class _WriteReportOutput(TraitedSpec):
    report_file = File(exists=True)
    figure_files = traits.List(File(exists=True))


class WriteReport(Step):
    """Write one self-contained HTML page, and its figures, from the result files."""

    input_spec = _WriteReportInput
    output_spec = _WriteReportOutput

    def _step(self, given: dict[str, Any], options: Options, folder: Path) -> object:
        from svmclass.report.page import write_report

        return write_report(folder=folder, **given)

"""Nodes that use a fitted model: maps, new subjects and sites, comparisons, and the report."""

from pathlib import Path
from typing import Any

from nipype.interfaces.base import File, InputMultiObject, TraitedSpec, traits

from svmclass.features.store import FeatureStore
from svmclass.interfaces.base import (
    EvaluationOutput,
    InputFile,
    PerSubject,
    ResultOutput,
    Spec,
    Step,
    labels_trait,
    with_options,
)
from svmclass.io.model_provenance import MODEL_PROVENANCE
from svmclass.options import Options
from svmclass.study.adapt import adapt_model
from svmclass.study.compare import compare_runs
from svmclass.study.differences import map_differences
from svmclass.study.maps import export_maps
from svmclass.study.predict import apply_model
from svmclass.study.study import StudyInputs, Subjects


class _ExportMapsInput(Spec):
    model_file = InputFile(mandatory=True)
    features_file = InputFile(mandatory=True, desc="of the training subjects")
    atlas_files = InputMultiObject(InputFile(), desc="for the table by region")
    confounds_file = InputFile(desc="for a harmonised model, or an adjusted one with gaps")
    cohort_file = InputFile(desc="tells whether an atlas was asked for")


class _ExportMapsOutput(TraitedSpec):
    pattern_files = traits.List(File(exists=True))
    weight_files = traits.List(File(exists=True), desc="empty unless the model is linear")
    regions_file = File(exists=True)


class ExportMaps(Step):
    """Write the pattern and weights in the input's own format and geometry."""

    input_spec = _ExportMapsInput
    output_spec = _ExportMapsOutput
    honours = ("atlas_files",)

    def _step(self, given: dict[str, Any], options: Options, folder: Path) -> object:
        given.pop("cohort_file", None)
        return export_maps(folder=folder, **given)


@with_options("harmonise", "spline", "seed", "permutations")
class _DifferenceMapsInput(Spec):
    features_file = InputFile(mandatory=True)
    labels = labels_trait(mandatory=True)
    continuous = traits.Bool(desc="without cohort_file, this tells that the labels are a number")
    groups = PerSubject(desc="subjects with one value are not independent")
    strata = PerSubject(desc="subjects are compared only with those of their own value")
    folds = PerSubject(desc="the sites that are left out in turn, which are strata too")
    confounds_file = InputFile(desc="each difference is given them all")
    cohort_file = InputFile(desc="from ReadCohort or AuditInputs")
    atlas_files = InputMultiObject(InputFile(), desc="to name each cluster's region")
    mesh_files = InputMultiObject(InputFile(), desc="for clusters on surfaces other than fsaverage")
    metrics_file = InputFile(desc="to write again, with what the maps show")


class _DifferenceMapsOutput(TraitedSpec):
    difference_files = traits.List(File(exists=True))
    difference_p_files = traits.List(File(exists=True), desc="empty without permutations")
    cluster_files = traits.List(File(exists=True), desc="maps of each feature's cluster")
    clusters_file = File(exists=True, desc="clusters.tsv")
    metrics_file = File(exists=True)


class DifferenceMaps(Step):
    """Write each feature's t statistic, with family-wise p-values for features and clusters."""

    input_spec = _DifferenceMapsInput
    output_spec = _DifferenceMapsOutput
    honours = ("groups", "folds", "confounds_file", "atlas_files", "mesh_files")

    def _step(self, given: dict[str, Any], options: Options, folder: Path) -> object:
        store, is_number = FeatureStore(given["features_file"]), given.pop("continuous", False)
        more = {
            n: given.pop(n) for n in ("atlas_files", "mesh_files", "metrics_file") if n in given
        }
        subjects = Subjects(store.contents.subject_ids, StudyInputs(**given), options, is_number)
        subjects.cohort.check_connected(["strata"] * bool(options.permutations), given)
        return map_differences(store, subjects, folder, **more)


@with_options("explain")
class _ApplyModelInput(Spec):
    model_file = InputFile(mandatory=True)
    features_file = InputFile(mandatory=True, desc="of the new subjects")
    labels = labels_trait("to validate against; None where unknown")
    groups = PerSubject(desc="for the intervals")
    confounds_file = InputFile(desc="for subgroups, and for a model that was adjusted")
    just_adapted = traits.Bool(desc="AdaptModel had these subjects' labels: cross-validate that")
    cohort_file = InputFile(desc="from ReadCohort or AuditInputs")
    atlas_files = InputMultiObject(InputFile(), desc="with explain, for sums by region")


class _ApplyModelOutput(EvaluationOutput):
    contributions_file = File(exists=True, desc="with explain")
    region_contributions_file = File(exists=True)
    contribution_files = traits.List(File(exists=True), desc="a map for each subject")


class ApplyModel(Step):
    """Score new subjects with a saved model."""

    input_spec = _ApplyModelInput
    output_spec = _ApplyModelOutput
    honours = ("groups", "confounds_file")

    def _step(self, given: dict[str, Any], options: Options, folder: Path) -> object:
        return apply_model(folder=folder, explains=options.explain, **given)


@with_options("reference")
class _AdaptModelInput(Spec):
    model_file = InputFile(mandatory=True)
    features_file = InputFile(mandatory=True, desc="of subjects at the new sites")
    confounds_file = InputFile(desc="their sites, and the model's other confounds")
    labels = labels_trait("to match a new site on, and to recalibrate; None where unknown")
    cohort_file = InputFile(desc="tells what the labels mean")


class _AdaptModelOutput(TraitedSpec):
    model_file = File(exists=True)
    provenance_file = File(exists=True, desc="whom the model learned from; not for sharing")


class AdaptModel(Step):
    """Write a model that knows new sites too and, given labels, has their risks recalibrated."""

    input_spec = _AdaptModelInput
    output_spec = _AdaptModelOutput

    def _step(self, given: dict[str, Any], options: Options, folder: Path) -> object:
        model_file = adapt_model(folder=folder, reference=options.reference, **given)
        return {"model_file": model_file, "provenance_file": folder / MODEL_PROVENANCE}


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
    regions_file = InputFile()
    difference_files = InputMultiObject(InputFile())
    difference_p_files = InputMultiObject(InputFile())
    cluster_files = InputMultiObject(InputFile())
    region_map_files = InputMultiObject(InputFile())
    mesh_files = InputMultiObject(InputFile())
    contributions_file = InputFile()
    region_contributions_file = InputFile()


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

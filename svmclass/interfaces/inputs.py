"""Nodes from the cohort table to the kernel."""

from contextlib import chdir
from dataclasses import replace
from pathlib import Path
from typing import Any

from nipype.interfaces.base import File, InputMultiObject, TraitedSpec, traits
from typing_extensions import override

from svmclass.analyses.inputs.audit import audit_store
from svmclass.analyses.inputs.given_labels import with_coded_labels
from svmclass.analyses.inputs.new_subjects import read_new_cohort
from svmclass.analyses.inputs.read import read_cohort
from svmclass.data.cohort.columns import check_same_subjects, columns_for
from svmclass.data.cohort.record import layout_digest
from svmclass.data.features.gather import gather_features
from svmclass.data.features.inferred import infer_layout
from svmclass.data.features.kernel import compute_kernel
from svmclass.data.features.layout import Layout, Scans
from svmclass.errors import InputError
from svmclass.interfaces.base import (
    InputFile,
    Interface,
    PerSubject,
    Spec,
    document_traits,
    labels_trait,
    with_options,
)
from svmclass.io.records import load_record
from svmclass.model.file import read_usable_model
from svmclass.options.catalogue import Options
from svmclass.targets.registry import TARGETS


@with_options("cohort", "sources", "features")
@with_options(*(name for target in TARGETS.values() for name in target.options))
@with_options("cv", "permute_within", "reference", "tangent")
class _ReadCohortInput(Spec):
    table_file = InputFile(desc="the cohort table; optional with model_file")
    model_file = InputFile(desc="read subjects for this model to score, with its own settings")
    base_dir = traits.CStr(desc="where relative paths start; by default, where the node was made")


class CohortOutput(TraitedSpec):
    """The outputs of a node that reads a cohort."""

    subject_ids = traits.List(traits.Str, desc="those who are analysed, in the table's order")
    labels = labels_trait("each subject's class, counted from 0, or value to regress")
    in_files = traits.List(traits.List(File(exists=True)), desc="each subject's images")
    stack_files = traits.List(File(exists=True), desc="files with a frame for each subject")
    mask_files = traits.List(File(exists=True), desc="which features of the images to use")
    atlas_files = traits.List(File(exists=True), desc="regions for the maps")
    mesh_files = traits.List(File(exists=True), desc="the surfaces that the images lie on")
    layout_file = File(exists=True, desc="table features, stack frames and the template's part")
    cohort_file = File(exists=True, desc="class names, subject flow and warnings")
    subjects_file = File(exists=True, desc="subjects.tsv")
    confounds_file = File(exists=True, desc="each subject's confounds")
    groups = traits.List(traits.Str, desc="subjects with one value are never split")
    folds = traits.List(traits.Str, desc="each subject's outer fold, with cv='by:COLUMN'")
    strata = traits.List(traits.Str, desc="labels are permuted within these")


@document_traits
class ReadCohort(Interface):
    """Join a cohort table to its files by ID. It always runs, so that changed files are noticed."""

    input_spec = _ReadCohortInput
    output_spec = CohortOutput
    _always_run = True

    def __init__(self, **inputs: Any) -> None:
        super().__init__(**{"base_dir": str(Path.cwd()), **inputs})

    @override
    def _work(self, given: dict[str, Any], options: Options, folder: Path) -> object:
        table_file = given.get("table_file")
        with chdir(given["base_dir"]):
            if "model_file" in given:
                inputs = read_new_cohort(given["model_file"], table_file, options)
            elif table_file is None:
                raise InputError("ReadCohort needs table_file.")
            else:
                inputs = read_cohort(table_file, options)
        return inputs.write(folder)


@with_options("preprocessing")
class _GatherFeaturesInput(Spec):
    subject_ids = PerSubject(traits.CStr, mandatory=True, desc="the order of every other list")
    in_files = PerSubject(
        traits.Either(InputFile(), PerSubject(InputFile())),
        desc="a file or list of files a subject; lh and rh are told apart by name",
    )
    stack_files = InputMultiObject(InputFile(), desc="with frames in the order of subject_ids")
    table_files = InputMultiObject(InputFile(), desc="tables of features, with IDs first")
    mask_files = InputMultiObject(InputFile(), desc="which features of the images to use")
    mesh_files = InputMultiObject(InputFile(), desc="the surfaces along which to smooth")
    layout_file = InputFile(desc="from ReadCohort", identity=layout_digest)
    model_file = InputFile(desc="gather in this model's feature space")


class _GatherFeaturesOutput(TraitedSpec):
    features_file = File(exists=True, desc="the feature store")


@document_traits
class GatherFeatures(Interface):
    """Check every subject's scans and store their features on disk."""

    activity = "Reading the features"
    input_spec = _GatherFeaturesInput
    output_spec = _GatherFeaturesOutput

    @override
    def _work(self, given: dict[str, Any], options: Options, folder: Path) -> object:
        ids = given["subject_ids"]
        path = folder / "features.store"
        in_files = [one if isinstance(one, list) else [one] for one in given.get("in_files", [])]
        scans = Scans(
            in_files,
            given.get("stack_files", ()),
            given.get("mask_files", ()),
            given.get("mesh_files", ()),
        )
        if "layout_file" in given:
            layout = load_record(given["layout_file"], Layout)
            check_same_subjects(given["layout_file"], layout.subject_ids, ids)
        else:
            scans, layout = infer_layout(scans, ids)
        if given.get("table_files"):
            if layout.table:
                raise InputError("Give tables to ReadCohort or as table_files, not to both.")
            layout = replace(layout, table=columns_for(given["table_files"], ids))
        model = given.get("model_file")
        trained = read_usable_model(model, with_scans=False).space if model else None
        gather_features(path, scans, layout, options, trained)
        return {"features_file": path}


@with_options("positive")
class _AuditInputsInput(Spec):
    features_file = InputFile(mandatory=True, desc="the feature store, from GatherFeatures")
    labels = labels_trait()
    cohort_file = InputFile(desc="from ReadCohort")
    atlas_files = InputMultiObject(InputFile(), desc="checked now, before the long work")
    mesh_files = InputMultiObject(InputFile(), desc="checked now, before the long work")
    model_file = InputFile(desc="the model that will score these subjects, if they are new")
    layout_file = InputFile(desc="without cohort_file, this tells what ReadCohort was asked for")
    continuous = traits.Bool(
        desc="without cohort_file, this tells that the labels are for regression"
    )


class _AuditInputsOutput(TraitedSpec):
    cohort_file = File(exists=True, desc="the cohort, with the warnings")


@document_traits
class AuditInputs(Interface):
    """Look for twin scans, outliers, missing-value codes and features that give the label away."""

    activity = "Auditing the inputs"
    input_spec = _AuditInputsInput
    output_spec = _AuditInputsOutput

    @override
    def _work(self, given: dict[str, Any], options: Options, folder: Path) -> object:
        given = with_coded_labels(given, options.positive)
        return {"cohort_file": audit_store(folder=folder, **given)}


class _ComputeKernelInput(Spec):
    features_file = InputFile(mandatory=True, desc="the feature store, from GatherFeatures")


class _ComputeKernelOutput(TraitedSpec):
    kernel_file = File(exists=True, desc="an .npz with gram and subject_ids")


@document_traits
class ComputeKernel(Interface):
    """Sum the linear Gram matrix over chunks of the stored features."""

    activity = "Computing the kernel"
    input_spec = _ComputeKernelInput
    output_spec = _ComputeKernelOutput

    @override
    def _work(self, given: dict[str, Any], options: Options, folder: Path) -> object:
        return {"kernel_file": compute_kernel(given["features_file"], folder, options.jobs)}

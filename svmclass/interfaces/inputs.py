"""Nodes from the cohort table to the kernel."""

from contextlib import chdir
from dataclasses import replace
from pathlib import Path
from typing import Any

from nipype.interfaces.base import File, InputMultiObject, TraitedSpec, traits

from svmclass.cohort.audit import audit_store
from svmclass.cohort.columns import check_same_subjects, columns_for
from svmclass.cohort.read import open_roster, read_cohort
from svmclass.errors import InputError
from svmclass.features.gather import Scans, gather_features, infer_layout
from svmclass.features.kernel import compute_kernel
from svmclass.features.layout import Layout
from svmclass.interfaces.base import InputFile, PerSubject, Spec, Step, labels_trait
from svmclass.io.records import load_record
from svmclass.options import CohortOptions, FeatureOptions
from svmclass.study.model import read_usable_model
from svmclass.study.predict import read_new_cohort


class _ReadCohortInput(Spec):
    table_file = InputFile(desc="the cohort table; optional with model_file")
    model_file = InputFile(desc="read subjects for this model to score, with its own settings")
    base_dir = traits.Str(desc="where relative paths start; by default, where the node was made")

    id = traits.Str(desc="the column of subject IDs")
    label = traits.Str(desc="a column, or a comparison such as AGE>=26")
    positive = traits.CStr(desc="the label's value in the positive class")
    negative = traits.CStr(desc="the label's value in the other class")
    where = InputMultiObject(traits.Str, desc="comparisons that rows must meet")
    exclude = InputMultiObject(traits.CStr, desc="subjects to leave out")
    na = InputMultiObject(traits.CStr, desc="more missing-value markers")
    categorical = InputMultiObject(traits.Str, desc="columns whose numbers are categories")
    skip_missing = traits.Bool(desc="leave out subjects who lack a file, a row or a label")
    cv = traits.CStr(desc="by:COLUMN fills the output folds")
    group = traits.Str(desc="the column that fills the output groups")
    permute_within = traits.Str(desc="the column that fills the output strata")
    confound = InputMultiObject(traits.Str, desc="the columns that fill confounds_file")

    subjects_dir = traits.CStr(desc="FreeSurfer subjects")
    measure = InputMultiObject(traits.Str, desc="thickness by default")
    fwhm = traits.Range(low=0.0, desc="smoothing in mm; 10 by default")
    template = traits.CStr(desc="a name or folder; fsaverage by default")
    images = InputMultiObject(traits.CStr, desc="patterns with {subject}, {hemi} or {Column}")
    stack = InputMultiObject(traits.CStr, desc="files with a frame for each row of the table")
    table = InputMultiObject(traits.CStr, desc="tables of features, with IDs first")
    columns = InputMultiObject(traits.Str, desc="columns of table_file that are features")
    drop_columns = InputMultiObject(traits.Str, desc="columns that are not")
    mask = InputMultiObject(traits.CStr, desc="masks; {hemi} is filled in")
    atlas = InputMultiObject(traits.CStr, desc="atlases; {hemi} is filled in")


class _ReadCohortOutput(TraitedSpec):
    subject_ids = traits.List(traits.Str)
    labels = labels_trait()
    in_files = traits.List(traits.List(File(exists=True)), desc="each subject's images")
    stack_files = traits.List(File(exists=True))
    mask_files = traits.List(File(exists=True))
    atlas_files = traits.List(File(exists=True))
    layout_file = File(exists=True, desc="table features, stack frames and the template's part")
    cohort_file = File(exists=True, desc="class names, subject flow and warnings")
    subjects_file = File(exists=True, desc="subjects.tsv")
    confounds_file = File(exists=True)
    groups = traits.List(traits.Str)
    folds = traits.List(traits.Str)
    strata = traits.List(traits.Str)


class ReadCohort(Step):
    """Join a cohort table to its files by ID. It always runs, so that changed files are noticed."""

    input_spec = _ReadCohortInput
    output_spec = _ReadCohortOutput
    _always_run = True

    def __init__(self, **inputs: Any) -> None:
        super().__init__(**{"base_dir": str(Path.cwd()), **inputs})

    def _step(self, given: dict[str, Any], folder: Path) -> object:
        options, features = CohortOptions.among(given), FeatureOptions.among(given)
        table_file = given.get("table_file")
        with chdir(given["base_dir"]):
            if "model_file" in given:
                inputs = read_new_cohort(given["model_file"], table_file, options, features)
            elif table_file is None:
                raise InputError("ReadCohort needs table_file.")
            else:
                inputs = read_cohort(open_roster(table_file, options), features)
        return inputs.write(folder)


class _GatherFeaturesInput(Spec):
    subject_ids = PerSubject(traits.CStr, mandatory=True)
    in_files = PerSubject(
        traits.Either(InputFile(), PerSubject(InputFile())),
        desc="a file or list of files a subject; lh and rh are told apart by name",
    )
    stack_files = InputMultiObject(InputFile(), desc="with frames in the order of subject_ids")
    table_files = InputMultiObject(InputFile(), desc="tables of features, with IDs first")
    mask_files = InputMultiObject(InputFile())
    layout_file = InputFile(desc="from ReadCohort")
    model_file = InputFile(desc="gather in this model's feature space")
    intensity = traits.Enum(None, "global-mean", desc="divide each image by its in-mask mean")


class _GatherFeaturesOutput(TraitedSpec):
    features_file = File(exists=True, desc="the feature store")


class GatherFeatures(Step):
    """Check every subject's scans and store their features on disk."""

    input_spec = _GatherFeaturesInput
    output_spec = _GatherFeaturesOutput

    def _step(self, given: dict[str, Any], folder: Path) -> object:
        ids, path = given["subject_ids"], folder / "features.store"
        in_files = [own if isinstance(own, list) else [own] for own in given.get("in_files", [])]
        scans = Scans(in_files, given.get("stack_files", ()), given.get("mask_files", ()))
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
        gather_features(path, scans, layout, given.get("intensity"), trained, given["num_threads"])
        return {"features_file": path}


class _AuditInputsInput(Spec):
    features_file = InputFile(mandatory=True)
    labels = labels_trait()
    cohort_file = InputFile(desc="from ReadCohort")
    atlas_files = InputMultiObject(InputFile(), desc="checked now, before the long work")
    model_file = InputFile(desc="the model that will score these subjects, if they are new")


class _AuditInputsOutput(TraitedSpec):
    cohort_file = File(exists=True, desc="the cohort, with the warnings")


class AuditInputs(Step):
    """Look for twin scans, outliers, missing-value codes and features that give the label away."""

    input_spec = _AuditInputsInput
    output_spec = _AuditInputsOutput

    def _step(self, given: dict[str, Any], folder: Path) -> object:
        names = ("labels", "cohort_file", "atlas_files", "model_file")
        optional = {name: given[name] for name in names if name in given}
        return {"cohort_file": audit_store(given["features_file"], folder, **optional)}


class _ComputeKernelInput(Spec):
    features_file = InputFile(mandatory=True)


class _ComputeKernelOutput(TraitedSpec):
    kernel_file = File(exists=True, desc="an .npz with gram and subject_ids")


class ComputeKernel(Step):
    """Sum the linear Gram matrix over blocks of the stored features."""

    input_spec = _ComputeKernelInput
    output_spec = _ComputeKernelOutput

    def _step(self, given: dict[str, Any], folder: Path) -> object:
        return {"kernel_file": compute_kernel(given["features_file"], folder, given["num_threads"])}

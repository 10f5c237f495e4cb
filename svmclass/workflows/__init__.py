"""Nipype workflows. Arguments shape the graph; data enters by ``inputnode``."""

from collections.abc import Sequence
from os import PathLike
from typing import Any

from svmclass import interfaces  # noqa: F401  (first: it keeps Nipype off the network)
from svmclass.workflows.arguments import checked
from svmclass.workflows.cohort import connect_cohort
from svmclass.workflows.wiring import applying_workflow, comparing_workflow, training_workflow

__all__ = [
    "connect_cohort",
    "init_adapt_wf",
    "init_compare_wf",
    "init_ensemble_wf",
    "init_predict_wf",
    "init_regress_wf",
    "init_rethreshold_wf",
]


@checked
def init_rethreshold_wf(
    *,
    kernel: str = "linear",
    C: float | Sequence[float] | None = None,
    gamma: float | Sequence[float] | None = None,
    inner: str | int = "auto",
    combine: str = "sum",
    class_weight: str = "auto",
    criterion: str = "balance",
    cv: str | int | None = None,
    adjust: bool = False,
    harmonise: str | None = None,
    spline: str | Sequence[str] = (),
    seed: int = 0,
    shareable: bool = False,
    intensity: str | None = None,
    reference_region: str | PathLike[str] | None = None,
    smooth: float | None = None,
    permutations: int = 0,
    permutation_jobs: int = 1,
    fold_jobs: int = 1,
    by_source: bool = False,
    by_region: bool = False,
    report: bool = True,
    num_threads: int = 1,
    mem_gb: float = 1.0,
    name: str = "rethreshold_wf",
) -> Any:
    """Nested cross-validation of the re-thresholded SVM, with maps, a model and a report.

    The arguments are the options of ``svmclass rethreshold``. ``permutation_jobs`` splits the
    permutations over that many nodes, and ``fold_jobs`` the outer folds. ``num_threads`` and
    ``mem_gb`` are what each node asks for.
    Without ``cv``, the design is the one that `ReadCohort` was given, or else the command's.
    ``harmonise`` and ``spline`` name confounds, and may be given to `ReadCohort` instead.

    Inputs
    ------
    subject_ids, labels
        Required. Labels are 1 for the positive class and 0 for the other, or count several from 0.
    in_files, stack_files, table_files
        The features: any of these.
    mask_files, atlas_files, mesh_files, groups, folds, strata
    confounds_file, layout_file, cohort_file
        Optional. `ReadCohort` has outputs of these names.

    Outputs
    -------
    predictions_file, metrics_file, model_file, difference_files, pattern_files, weight_files
    description_file, journal_files
    null_file, difference_p_files, cluster_files, clusters_file, regions_file
    sources_file, region_scores_file, region_map_files, report_file, figure_files
        Where asked for.
    """
    return training_workflow("rethreshold", locals())


@checked
def init_ensemble_wf(
    *,
    members: int = 20,
    features_per_subset: int = 5,
    no_selection: bool = False,
    keep: str | Sequence[str] = (),
    size_study: int = 0,
    criterion: str = "balance",
    cv: str | int | None = None,
    adjust: bool = False,
    harmonise: str | None = None,
    spline: str | Sequence[str] = (),
    seed: int = 0,
    shareable: bool = False,
    intensity: str | None = None,
    reference_region: str | PathLike[str] | None = None,
    smooth: float | None = None,
    permutations: int = 0,
    permutation_jobs: int = 1,
    fold_jobs: int = 1,
    by_source: bool = False,
    by_region: bool = False,
    report: bool = True,
    num_threads: int = 1,
    mem_gb: float = 1.0,
    name: str = "ensemble_wf",
) -> Any:
    """Cross-validation of the balanced ensemble, with a pattern map, a model and a report.

    The arguments are the options of ``svmclass ensemble``. Inputs and outputs are those of
    `init_rethreshold_wf`, and the output ``ranking_file`` for table columns.
    """
    return training_workflow("ensemble", locals())


@checked
def init_regress_wf(
    *,
    kernel: str = "linear",
    C: float | Sequence[float] | None = None,
    gamma: float | Sequence[float] | None = None,
    inner: str | int = "auto",
    combine: str = "sum",
    cv: str | int | None = None,
    adjust: bool = False,
    harmonise: str | None = None,
    spline: str | Sequence[str] = (),
    seed: int = 0,
    shareable: bool = False,
    intensity: str | None = None,
    reference_region: str | PathLike[str] | None = None,
    smooth: float | None = None,
    permutations: int = 0,
    permutation_jobs: int = 1,
    fold_jobs: int = 1,
    by_source: bool = False,
    by_region: bool = False,
    report: bool = True,
    num_threads: int = 1,
    mem_gb: float = 1.0,
    name: str = "regress_wf",
) -> Any:
    """Nested cross-validation of the least-squares SVM, with maps, a model and a report.

    The arguments are the options of ``svmclass regress``. Inputs and outputs are those of
    `init_rethreshold_wf`, with the numbers to predict as ``labels``.
    """
    return training_workflow("regress", locals())


@checked
def init_predict_wf(
    *,
    explain: bool = False,
    report: bool = True,
    num_threads: int = 1,
    mem_gb: float = 1.0,
    name: str = "predict_wf",
) -> Any:
    """Score new subjects in the model's own feature space, and validate it if they have labels.

    Inputs
    ------
    model_file, subject_ids
        Required.
    in_files, stack_files, table_files
        The features that the model needs.
    labels, groups, confounds_file, layout_file, cohort_file, atlas_files
        Optional. `ReadCohort` has outputs of these names.

    Outputs
    -------
    predictions_file, metrics_file, description_file, journal_files, report_file, figure_files
    contributions_file, region_contributions_file, contribution_files
        With ``explain``.
    """
    return applying_workflow("predict", locals())


@checked
def init_adapt_wf(
    *,
    reference: str | None = None,
    report: bool = True,
    num_threads: int = 1,
    mem_gb: float = 1.0,
    name: str = "adapt_wf",
) -> Any:
    """Adapt a model to new sites and, given labels, recalibrate it; then score their subjects.

    ``reference="all"`` says that the sites have the training cohort's mix. A condition needs the
    table, so `ReadCohort` must be given it.

    Inputs and outputs are those of `init_predict_wf` without ``explain``, and the output
    ``model_file``.
    """
    return applying_workflow("adapt", locals())


@checked
def init_compare_wf(
    *, report: bool = True, num_threads: int = 1, mem_gb: float = 1.0, name: str = "compare_wf"
) -> Any:
    """The paired difference between two runs on the same subjects and folds.

    Inputs
    ------
    a_predictions_file, a_metrics_file, b_predictions_file, b_metrics_file

    Outputs
    -------
    predictions_file, metrics_file, report_file, figure_files
    """
    return comparing_workflow(locals())

"""The methods' workflows, which differ in one node."""

from collections.abc import Sequence
from os import PathLike
from typing import Any

from nipype import Merge, Node, Workflow

from svmclass import interfaces
from svmclass.workflows.nodes import FEATURE_FIELDS, Nodes, checked, same, terminal

_DESIGN_FIELDS = ("labels", "groups", "folds", "confounds_file")
_MAP_FIELDS = ("pattern_files", "weight_files", "p_value_files", "regions_file")


@checked
def init_rethreshold_wf(
    *,
    kernel: str = "linear",
    C: float | Sequence[float] | None = None,
    gamma: float | Sequence[float] | None = None,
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
    report: bool = True,
    num_threads: int = 1,
    mem_gb: float = 1.0,
    name: str = "rethreshold_wf",
) -> Any:
    """Nested cross-validation of the re-thresholded SVM, with maps, a model and a report.

    The arguments are the options of ``svmclass rethreshold``. ``permutation_jobs`` splits the
    permutations over that many nodes; ``num_threads`` and ``mem_gb`` are what each node asks for.
    Without ``cv``, the design is the one that `ReadCohort` was given, or else the command's.
    ``harmonise`` and ``spline`` name confounds, and may be given to `ReadCohort` instead.

    Inputs
    ------
    subject_ids, labels
        Required. Labels are 1 for the positive class and 0 for the other, or count several from 0.
    in_files, stack_files, table_files
        The features: any of these.
    mask_files, atlas_files, groups, folds, strata, confounds_file, layout_file, cohort_file
        Optional. `ReadCohort` has outputs of these names.

    Outputs
    -------
    predictions_file, metrics_file, model_file, pattern_files, weight_files
    description_file, journal_files
    null_file, p_value_files, regions_file, report_file, figure_files
        Where asked for.
    """
    return _wire(interfaces.NestedRethreshold, Nodes(locals()))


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
    report: bool = True,
    num_threads: int = 1,
    mem_gb: float = 1.0,
    name: str = "ensemble_wf",
) -> Any:
    """Cross-validation of the balanced ensemble, with a pattern map, a model and a report.

    The arguments are the options of ``svmclass ensemble``. Inputs and outputs are those of
    `init_rethreshold_wf`, and the output ``ranking_file`` for table columns.
    """
    return _wire(interfaces.PlattEnsemble, Nodes(locals()))


@checked
def init_regress_wf(
    *,
    kernel: str = "linear",
    C: float | Sequence[float] | None = None,
    gamma: float | Sequence[float] | None = None,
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
    report: bool = True,
    num_threads: int = 1,
    mem_gb: float = 1.0,
    name: str = "regress_wf",
) -> Any:
    """Nested cross-validation of the least-squares SVM, with maps, a model and a report.

    The arguments are the options of ``svmclass regress``. Inputs and outputs are those of
    `init_rethreshold_wf`, with the numbers to predict as ``labels``.
    """
    return _wire(interfaces.NestedRegression, Nodes(locals()))


def _permutation_nodes(method: str, node: Nodes) -> list[Any]:
    total = node.arguments["permutations"]
    jobs = min(node.arguments["permutation_jobs"], total)
    shares = [(total * job // jobs, total * (job + 1) // jobs) for job in range(jobs)]
    return [
        node(
            interfaces.PermutationTest,
            f"permute_{job}",
            method=method,
            first=first,
            n_permutations=stop - first,
        )
        for job, (first, stop) in enumerate(shares, 1)
    ]


def _wire(kind: Any, node: Nodes) -> Any:
    method, tests = node(kind, kind.method), _permutation_nodes(kind.method, node)
    internal = ("metrics_file", "full_model_file")
    results = [field for field in method.outputs.copyable_trait_names() if field not in internal]
    inputnode = terminal(
        "inputnode", *FEATURE_FIELDS, *_DESIGN_FIELDS, "strata", "atlas_files", "cohort_file"
    )
    outputnode = terminal(
        "outputnode",
        *results,
        *_MAP_FIELDS,
        "metrics_file",
        "null_file",
        "report_file",
        "figure_files",
    )
    gather = node(interfaces.GatherFeatures, "gather")
    continuous = kind is interfaces.NestedRegression
    audit = node(interfaces.AuditInputs, "audit", threaded=False, continuous=continuous)
    kernel = node(interfaces.ComputeKernel, "kernel")
    maps = node(interfaces.ExportMaps, "maps", threaded=False)
    connections = [
        (inputnode, gather, same(*FEATURE_FIELDS)),
        (inputnode, audit, same("labels", "cohort_file", "layout_file", "atlas_files")),
        (inputnode, maps, same("atlas_files", "confounds_file")),
        *((gather, step, same("features_file")) for step in (audit, kernel, method, maps, *tests)),
        *((inputnode, step, same(*_DESIGN_FIELDS)) for step in (method, *tests)),
        *((audit, step, same("cohort_file")) for step in (method, maps, *tests)),
        *((kernel, step, same("kernel_file")) for step in (method, *tests)),
        (method, maps, [("full_model_file", "model_file")]),
        (method, outputnode, same(*results)),
        (maps, outputnode, same(*_MAP_FIELDS)),
    ]
    scored, evidence = method, same("metrics_file")
    if tests:
        nulls = Node(Merge(len(tests)), name="nulls", run_without_submitting=True)
        scored = node(interfaces.SummarisePermutations, "p_values", threaded=False)
        evidence += same("null_file")
        connections += [
            *((inputnode, test, same("strata")) for test in tests),
            *((test, nulls, [("null_file", f"in{k}")]) for k, test in enumerate(tests, 1)),
            (nulls, scored, [("out", "null_files")]),
            (method, scored, same("metrics_file")),
            (scored, maps, same("null_file")),
        ]
    workflow = Workflow(name=node.arguments["name"])
    workflow.connect(connections)
    workflow.connect([(scored, outputnode, evidence)])
    if node.arguments["report"]:
        page = node(interfaces.WriteReport, "report", threaded=False)
        workflow.connect([(scored, page, evidence)])
        workflow.connect(
            [
                (method, page, same("predictions_file")),
                (maps, page, same(*_MAP_FIELDS)),
                (page, outputnode, same("report_file", "figure_files")),
            ]
        )
    return workflow

"""The methods' workflows, which differ in one node."""

from collections.abc import Sequence
from itertools import pairwise
from os import PathLike
from typing import Any

from nipype import Merge, Node, Workflow

from svmclass import interfaces
from svmclass.workflows.nodes import FEATURE_FIELDS, REPORT_FIELDS, Nodes, checked, same, terminal

_DESIGN_FIELDS = ("labels", "groups", "folds", "confounds_file")
_MAP_FIELDS = ("pattern_files", "weight_files", "regions_file")
_DIFFERENCE_MAPS = ("difference_files", "difference_p_files", "cluster_files")
_PART_FIELDS = ("sources_file", "region_scores_file", "region_map_files")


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
    return _wire(interfaces.PlattEnsemble, Nodes(locals()))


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


def _fold_nodes(method: str, node: Nodes) -> list[Any]:
    jobs = node.arguments["fold_jobs"]
    return [
        node(interfaces.ScoreFolds, f"folds_{job + 1}", method=method, job=job, fold_jobs=jobs)
        for job in range(jobs if jobs > 1 else 0)
    ]


def _merged(name: str, steps: list[Any], output: str, into: Any, field: str) -> list[Any]:
    """Connections that give ``into`` the list of their outputs."""
    merge = Node(Merge(len(steps)), name=name, run_without_submitting=True)
    each = ((step, merge, [(output, f"in{k}")]) for k, step in enumerate(steps, 1))
    return [*each, (merge, into, [("out", field)])]


def _wire(kind: Any, node: Nodes) -> Any:
    method, tests = node(kind, kind.method), _permutation_nodes(kind.method, node)
    internal = ("metrics_file", "full_model_file")
    results = [field for field in method.outputs.copyable_trait_names() if field not in internal]
    places = ("atlas_files", "mesh_files")
    inputnode = terminal(
        "inputnode", *FEATURE_FIELDS, *_DESIGN_FIELDS, *places, "strata", "cohort_file"
    )
    outputnode = terminal(
        "outputnode",
        *(*results, *_MAP_FIELDS, *_DIFFERENCE_MAPS, *_PART_FIELDS, *REPORT_FIELDS),
        *("clusters_file", "metrics_file", "null_file"),
    )
    continuous = kind is interfaces.NestedRegression
    gather = node(interfaces.GatherFeatures, "gather")
    audit = node(interfaces.AuditInputs, "audit", threaded=False, continuous=continuous)
    kernel = node(interfaces.ComputeKernel, "kernel")
    maps = node(interfaces.ExportMaps, "maps", threaded=False)
    differences = node(interfaces.DifferenceMaps, "differences")
    has_parts = node.arguments["by_source"] or node.arguments["by_region"]
    parts = [node(interfaces.ScoreParts, "parts", method=kind.method)] if has_parts else []
    folds = _fold_nodes(kind.method, node)
    fitting = (*folds, method, *tests, *parts)
    # Each of these writes the metrics again, with its own findings.
    chain = [method, differences, *parts]
    connections = [
        (inputnode, gather, same(*FEATURE_FIELDS)),
        (inputnode, audit, same("labels", "cohort_file", "layout_file", *places)),
        (inputnode, maps, same("atlas_files", "confounds_file")),
        (inputnode, differences, same(*_DESIGN_FIELDS, "strata", *places)),
        *(
            (gather, step, same("features_file"))
            for step in (audit, kernel, maps, differences, *fitting)
        ),
        *((inputnode, step, same(*_DESIGN_FIELDS)) for step in fitting),
        *((audit, step, same("cohort_file")) for step in (maps, differences, *fitting)),
        *((kernel, step, same("kernel_file")) for step in fitting),
        (method, maps, [("full_model_file", "model_file")]),
        (method, outputnode, same(*results)),
        (maps, outputnode, same(*_MAP_FIELDS)),
        (differences, outputnode, same(*_DIFFERENCE_MAPS, "clusters_file")),
        *((step, outputnode, same(*_PART_FIELDS)) for step in parts),
    ]
    evidence = same("metrics_file")
    if folds:
        connections += _merged("scored", folds, "fold_file", method, "fold_files")
    if tests:
        chain.append(node(interfaces.SummarisePermutations, "p_values", threaded=False))
        evidence += same("null_file")
        connections += _merged("nulls", tests, "null_file", chain[-1], "null_files")
    workflow = Workflow(name=node.arguments["name"])
    workflow.connect(connections)
    workflow.connect([(inputnode, step, same("strata")) for step in (*tests, *parts)])
    workflow.connect([(inputnode, step, same("atlas_files")) for step in parts])
    workflow.connect([(*pair, same("metrics_file")) for pair in pairwise(chain)])
    workflow.connect([(chain[-1], outputnode, evidence)])
    if node.arguments["report"]:
        page = node(interfaces.WriteReport, "report", threaded=False)
        workflow.connect([(chain[-1], page, evidence)])
        workflow.connect(
            [
                (inputnode, page, same("mesh_files")),
                (method, page, same("predictions_file")),
                (maps, page, same(*_MAP_FIELDS)),
                (differences, page, same(*_DIFFERENCE_MAPS)),
                *((step, page, same("region_map_files")) for step in parts),
                (page, outputnode, same(*REPORT_FIELDS)),
            ]
        )
    return workflow

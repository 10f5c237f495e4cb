"""The workflows that apply a saved model."""

from typing import Any

from svmclass import interfaces
from svmclass.workflows.nodes import (
    FEATURE_FIELDS,
    REPORT_FIELDS,
    RESULT_FIELDS,
    TABLE_FIELDS,
    Nodes,
    checked,
    reporting,
    same,
    terminal,
)

_EXPLAINED = ("contributions_file", "region_contributions_file")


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
    return _wire(Nodes(locals()), adapts=False)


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
    return _wire(Nodes(locals()), adapts=True)


def _wire(node: Nodes, adapts: bool) -> Any:
    features = [field for field in FEATURE_FIELDS if field != "mask_files"]
    known = ("labels", "groups", "confounds_file", "atlas_files")
    explained = (*_EXPLAINED, "contribution_files") * (not adapts)
    inputnode = terminal("inputnode", *features, *known, "model_file", "cohort_file")
    outputnode = terminal(
        "outputnode",
        *RESULT_FIELDS,
        *TABLE_FIELDS,
        *REPORT_FIELDS,
        *explained,
        *["model_file", "provenance_file"] * adapts,
    )
    gather = node(interfaces.GatherFeatures, "gather")
    audit = node(interfaces.AuditInputs, "audit", threaded=False)
    apply = node(interfaces.ApplyModel, "apply", threaded=False, just_adapted=adapts)
    connections = [
        (inputnode, gather, same(*features, "model_file")),
        (inputnode, audit, same("model_file", "labels", "cohort_file", "layout_file")),
        (inputnode, apply, same(*known)),
        (gather, audit, same("features_file")),
        (gather, apply, same("features_file")),
        (audit, apply, same("cohort_file")),
        (apply, outputnode, same(*TABLE_FIELDS, *explained)),
    ]
    model = node(interfaces.AdaptModel, "adapt", threaded=False) if adapts else inputnode
    if adapts:
        connections += [
            (inputnode, model, same("model_file", "confounds_file", "labels")),
            (gather, model, same("features_file")),
            (audit, model, same("cohort_file")),
            (model, outputnode, same("model_file", "provenance_file")),
        ]
    workflow = reporting(node, connections, apply, outputnode)
    workflow.connect([(model, apply, same("model_file"))])
    if node.arguments["report"]:
        workflow.connect([(apply, workflow.get_node("report"), same(*_EXPLAINED))])
    return workflow

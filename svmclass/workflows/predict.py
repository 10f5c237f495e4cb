"""The workflow that applies a saved model."""

from typing import Any

from nipype import Workflow

from svmclass import interfaces
from svmclass.workflows.nodes import FEATURE_FIELDS, Nodes, checked, same, terminal


@checked
def init_predict_wf(
    *, report: bool = True, num_threads: int = 1, mem_gb: float = 1.0, name: str = "predict_wf"
) -> Any:
    """Score new subjects in the model's own feature space, and validate it if they have labels.

    Inputs
    ------
    model_file, subject_ids
        Required.
    in_files, stack_files, table_files
        The features that the model needs.
    labels, groups, confounds_file, layout_file, cohort_file
        Optional. `ReadCohort` has outputs of these names.

    Outputs
    -------
    predictions_file, metrics_file, report_file, figure_files
    """
    node, results = Nodes(locals()), ("predictions_file", "metrics_file")
    features = [field for field in FEATURE_FIELDS if field != "mask_files"]
    known = ("model_file", "labels", "groups", "confounds_file")
    inputnode = terminal("inputnode", *features, *known, "cohort_file")
    outputnode = terminal("outputnode", *results, "report_file", "figure_files")
    gather = node(interfaces.GatherFeatures, "gather")
    audit = node(interfaces.AuditInputs, "audit", threaded=False)
    apply = node(interfaces.ApplyModel, "apply", threaded=False)
    connections = [
        (inputnode, gather, same(*features, "model_file")),
        (inputnode, audit, same("model_file", "labels", "cohort_file", "layout_file")),
        (inputnode, apply, same(*known)),
        (gather, audit, same("features_file")),
        (gather, apply, same("features_file")),
        (audit, apply, same("cohort_file")),
        (apply, outputnode, same(*results)),
    ]
    if report:
        page = node(interfaces.WriteReport, "report", threaded=False)
        connections += [
            (apply, page, same(*results)),
            (page, outputnode, same("report_file", "figure_files")),
        ]
    workflow = Workflow(name=name)
    workflow.connect(connections)
    return workflow

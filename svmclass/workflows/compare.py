"""The workflow that compares two runs."""

from typing import Any

from svmclass import interfaces
from svmclass.workflows.nodes import (
    REPORT_FIELDS,
    RESULT_FIELDS,
    Nodes,
    checked,
    reporting,
    same,
    terminal,
)

COMPARED_FIELDS = tuple(f"{run}_{field}" for run in "ab" for field in RESULT_FIELDS)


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
    node = Nodes(locals())
    compare = node(interfaces.CompareRuns, "compare", threaded=False)
    given = (terminal("inputnode", *COMPARED_FIELDS), compare, same(*COMPARED_FIELDS))
    return reporting(node, [given], compare, terminal("outputnode", *RESULT_FIELDS, *REPORT_FIELDS))

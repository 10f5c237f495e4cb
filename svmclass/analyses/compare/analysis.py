"""Comparing two runs, as an analysis."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from typing_extensions import override

from svmclass.analyses.analysis import Analysis, Input, Products
from svmclass.analyses.compare.run import compare_runs
from svmclass.analyses.shared_inputs import RESULT_OUTPUTS
from svmclass.options.catalogue import Options


class RunComparison(Analysis):
    """Test the paired difference between two runs on the same subjects and folds, A minus B."""

    name = "compare"
    activity = "Comparing the runs"
    uses_threads = False
    inputs = {
        "a_predictions_file": Input("the first run's predictions.tsv", required=True),
        "a_metrics_file": Input("the first run's metrics.json", required=True),
        "b_predictions_file": Input("the second run's predictions.tsv", required=True),
        "b_metrics_file": Input("the second run's metrics.json", required=True),
    }
    outputs = RESULT_OUTPUTS

    @override
    def run(self, given: Mapping[str, Any], options: Options, folder: Path) -> Products:
        return Products(compare_runs(folder=folder, **given))

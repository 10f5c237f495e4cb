"""Adapting a saved model to new sites, as an analysis."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from typing_extensions import override

from svmclass.analyses.adapt.new_sites import new_sites
from svmclass.analyses.adapt.run import adapt_model
from svmclass.analyses.adapt.text import adaptation_findings
from svmclass.analyses.analysis import Analysis, Input, Products
from svmclass.analyses.inputs.read import Inputs
from svmclass.analyses.shared_inputs import MODEL_OUTPUTS
from svmclass.model.provenance import MODEL_PROVENANCE
from svmclass.options.catalogue import Options
from svmclass.targets.result import Result


class Adaptation(Analysis):
    """Write a model that knows new sites too and, given labels, has their risks recalibrated."""

    name = "adapt"
    activity = "Adapting the model"
    uses_threads = False
    options = ("reference",)
    inputs = {
        "model_file": Input("the model to start from", required=True),
        "features_file": Input("the feature store of subjects at the new sites", required=True),
        "confounds_file": Input("the subjects' sites, and the model's other confounds"),
        "labels": Input("labels to match a new site on, and to recalibrate; None where unknown"),
        "cohort_file": Input("the cohort's record, which tells what the labels mean"),
    }
    outputs = MODEL_OUTPUTS

    @override
    def check(self, inputs: Inputs, options: Options) -> None:
        assert inputs.model is not None
        new_sites(inputs.model, inputs.cohort, inputs.confounds, inputs.labels)

    @override
    def run(self, given: Mapping[str, Any], options: Options, folder: Path) -> Products:
        model_file = adapt_model(folder=folder, reference=options.reference, **given)
        return Products({"model_file": model_file, "provenance_file": folder / MODEL_PROVENANCE})

    @override
    def verdict(self, result: Result) -> Iterator[str]:
        return adaptation_findings(result)

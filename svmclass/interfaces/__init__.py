"""Nipype nodes. Each is usable alone, in any graph."""

import os

# Nipype checks its version over the network when it is imported at a prompt, and when the first
# interface is built. A tool for patient data makes no such call.
os.environ.setdefault("NIPYPE_NO_ET", "1")

from svmclass.interfaces.inputs import AuditInputs, ComputeKernel, GatherFeatures, ReadCohort
from svmclass.interfaces.methods import (
    NestedRegression,
    NestedRethreshold,
    PermutationTest,
    PlattEnsemble,
    ScoreFolds,
    ScoreParts,
    SummarisePermutations,
)
from svmclass.interfaces.outputs import (
    AdaptModel,
    ApplyModel,
    CompareRuns,
    DifferenceMaps,
    ExportMaps,
    WriteReport,
)

__all__ = [
    "AdaptModel",
    "ApplyModel",
    "AuditInputs",
    "CompareRuns",
    "ComputeKernel",
    "DifferenceMaps",
    "ExportMaps",
    "GatherFeatures",
    "NestedRegression",
    "NestedRethreshold",
    "PermutationTest",
    "PlattEnsemble",
    "ReadCohort",
    "ScoreFolds",
    "ScoreParts",
    "SummarisePermutations",
    "WriteReport",
]

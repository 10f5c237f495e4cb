"""The list of analyses, and which of them each command runs."""

from dataclasses import replace
from itertools import chain

from svmclass.analyses.adapt.analysis import Adaptation
from svmclass.analyses.analysis import Analysis
from svmclass.analyses.compare.analysis import RunComparison
from svmclass.analyses.cross_validation.analysis import CrossValidation
from svmclass.analyses.differences.analysis import Differences
from svmclass.analyses.learning_curve.analysis import Learning
from svmclass.analyses.maps.analysis import ModelMaps
from svmclass.analyses.parts.analysis import Parts
from svmclass.analyses.permutations.analysis import Permutations
from svmclass.analyses.predict.analysis import Prediction
from svmclass.analyses.run_maps import MapKind
from svmclass.analyses.searchlight.analysis import SearchlightMaps
from svmclass.targets.registry import METHODS
from svmclass.targets.result import Result

# The analyses that follow the cross-validation of any method, in the order of the report.
_AFTER_CROSS_VALIDATION = (
    Permutations(),
    Learning(),
    Differences(),
    SearchlightMaps(),
    Parts(),
    ModelMaps(),
)
_PREDICTION = Prediction()

# Each workflow's analyses, by the name of its command, in the order in which they run.
PIPELINES: dict[str, tuple[Analysis, ...]] = {
    **{method: (CrossValidation(method), *_AFTER_CROSS_VALIDATION) for method in METHODS},
    "adapt": (Adaptation(), _PREDICTION),
    "predict": (_PREDICTION,),
    "compare": (RunComparison(),),
}
ANALYSES = tuple(dict.fromkeys(chain.from_iterable(PIPELINES.values())))


def with_typed_findings(result: Result) -> Result:
    """Return the result with each analysis's findings turned from JSON into their own classes.

    The findings of an analysis that did not run are None.
    """
    kinds = {key: kind for analysis in ANALYSES for key, kind in analysis.findings.items()}
    typed = {key: result.finding(key, kind) for key, kind in kinds.items()}
    return replace(result, findings=result.findings | typed)


def map_kinds(result: Result) -> list[MapKind]:
    """Return every kind of map that a run may have for people to look at, the main one first."""
    return [kind for analysis in ANALYSES for kind in analysis.maps(result)]

"""Nipype nodes. Each is usable alone, in any graph."""

from svmclass.analyses.adapt.analysis import Adaptation
from svmclass.analyses.compare.analysis import RunComparison
from svmclass.analyses.cross_validation.analysis import CrossValidation, FoldShare
from svmclass.analyses.differences.analysis import Differences
from svmclass.analyses.learning_curve.analysis import Learning
from svmclass.analyses.maps.analysis import ModelMaps
from svmclass.analyses.parts.analysis import Parts
from svmclass.analyses.permutations.analysis import Permutations, PermutationShare
from svmclass.analyses.predict.analysis import Prediction
from svmclass.analyses.searchlight.analysis import SearchlightMaps, SearchShare
from svmclass.interfaces.analyses import AnalysisInterface
from svmclass.interfaces.inputs import AuditInputs, ComputeKernel, GatherFeatures, ReadCohort
from svmclass.interfaces.results import MergeFindings, WriteReport

__all__ = [
    "AdaptModel",
    "ApplyModel",
    "AuditInputs",
    "CompareRuns",
    "ComputeKernel",
    "DifferenceMaps",
    "ExportMaps",
    "GatherFeatures",
    "LearningCurve",
    "MergeFindings",
    "NestedRegression",
    "NestedRethreshold",
    "PermutationTest",
    "PlattEnsemble",
    "ReadCohort",
    "ScoreFolds",
    "ScoreParts",
    "Searchlight",
    "SearchlightShare",
    "SummarisePermutations",
    "WriteReport",
]


class NestedRethreshold(AnalysisInterface):
    """Cross-validate the re-thresholded SVM beside the plain one, then fit it on everyone."""

    analysis = CrossValidation("rethreshold")


class PlattEnsemble(AnalysisInterface):
    """Cross-validate the balanced ensemble and its probabilities, then fit it on everyone."""

    analysis = CrossValidation("ensemble")


class NestedRegression(AnalysisInterface):
    """Cross-validate the least-squares SVM on a number, then fit it on everyone."""

    analysis = CrossValidation("regress")


class ScoreFolds(AnalysisInterface):
    """Fit and score a share of the outer folds. Give it the method node's settings."""

    analysis = FoldShare()


class PermutationTest(AnalysisInterface):
    """Repeat the whole nested procedure on shuffled labels. Give it the method node's settings."""

    analysis = PermutationShare()


class SummarisePermutations(AnalysisInterface):
    """Join the jobs of a permutation test, and add its p-values to the metrics."""

    analysis = Permutations()


class LearningCurve(AnalysisInterface):
    """Cross-validate on subsamples of each training fold. Give it the method node's settings."""

    analysis = Learning()


class DifferenceMaps(AnalysisInterface):
    """Write each feature's t statistic, with family-wise p-values for features and clusters."""

    analysis = Differences()


class Searchlight(AnalysisInterface):
    """Map each neighbourhood's held-out AUC or correlation, with family-wise p-values."""

    analysis = SearchlightMaps()


class SearchlightShare(AnalysisInterface):
    """Score a share of the searchlight's centres. Give it the Searchlight node's settings."""

    analysis = SearchShare()


class ScoreParts(AnalysisInterface):
    """Cross-validate each source, or each atlas region, alone; with p-values over them all."""

    analysis = Parts()


class ExportMaps(AnalysisInterface):
    """Write the pattern and weights in the input's own format and geometry."""

    analysis = ModelMaps()


class ApplyModel(AnalysisInterface):
    """Score new subjects with a saved model."""

    analysis = Prediction()


class AdaptModel(AnalysisInterface):
    """Write a model that knows new sites too and, given labels, has their risks recalibrated."""

    analysis = Adaptation()


class CompareRuns(AnalysisInterface):
    """Test the paired difference between two runs on the same subjects and folds, A minus B."""

    analysis = RunComparison()

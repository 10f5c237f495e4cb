"""Shortcuts that run svmclass's cross-validation on arrays in memory, in place of files."""

from svmclass.stats.folds import Splitting
from svmclass.svm.fitting.grid import Grid
from svmclass.targets.binary.outcome import BinaryOutcome
from svmclass.targets.binary.rethreshold import RethresholdMethod
from svmclass.targets.method import Problem
from svmclass.targets.multiclass.outcome import MulticlassOutcome
from svmclass.targets.multiclass.pairwise import PairwiseMethod
from svmclass.targets.regression.least_squares import RegressionMethod
from svmclass.targets.regression.outcome import RegressionOutcome


def cross_validate(sample, y, method, splitting):
    """Cross-validate a method on binary labels ``y``, and return its held-out predictions."""
    return method.cross_validate(Problem(sample, BinaryOutcome(y), splitting))


def rethresholding(*grid, **named):
    """Return the re-thresholded SVM method, with a `Grid` made from these arguments."""
    return RethresholdMethod(Grid(*grid, **named))


def of_classes(sample, classes, splitting=None, **grid):
    """Return the pairwise method and a problem for integer classes; leave-one-out by default."""
    target = MulticlassOutcome(classes, tuple(map(str, range(classes.max() + 1))))
    return PairwiseMethod(Grid(**grid)), Problem(sample, target, splitting or Splitting())


def of_number(sample, y, splitting=None, **grid):
    """Return the regression method and a problem for the values ``y``; leave-one-out by default."""
    return RegressionMethod(Grid(**grid)), Problem(
        sample, RegressionOutcome(y), splitting or Splitting()
    )


def measured(method, problem):
    """Cross-validate a method on a problem, and return the metrics with their intervals."""
    return problem.outcome.metrics(method.cross_validate(problem).scores(), problem.sampling)

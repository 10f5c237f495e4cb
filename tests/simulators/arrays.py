"""The methods' own cross-validation, on arrays in place of files."""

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
    return method.cross_validate(Problem(sample, BinaryOutcome(y), splitting))


def rethresholding(*grid, **named):
    return RethresholdMethod(Grid(*grid, **named))


def of_classes(sample, classes, splitting=None, **grid):
    """The method and the problem."""
    target = MulticlassOutcome(classes, tuple(map(str, range(classes.max() + 1))))
    return PairwiseMethod(Grid(**grid)), Problem(sample, target, splitting or Splitting())


def of_number(sample, y, splitting=None, **grid):
    return RegressionMethod(Grid(**grid)), Problem(
        sample, RegressionOutcome(y), splitting or Splitting()
    )


def measured(method, problem):
    return problem.outcome.metrics(method.cross_validate(problem).scores(), problem.sampling)

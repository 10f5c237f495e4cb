"""The methods' own cross-validation, on arrays in place of files."""

from svmclass.evaluation.folds import Splitting
from svmclass.methods.base import Problem
from svmclass.methods.pairwise import PairwiseMethod
from svmclass.methods.regression import RegressionMethod
from svmclass.methods.rethreshold import RethresholdMethod
from svmclass.selection.grid import Grid
from svmclass.targets import Number, SeveralClasses, TwoClasses


def cross_validate(sample, y, method, splitting):
    return method.cross_validate(Problem(sample, TwoClasses(y), splitting))


def rethresholding(*grid, **named):
    return RethresholdMethod(Grid(*grid, **named))


def of_classes(sample, classes, splitting=None, **grid):
    """The method and the problem."""
    target = SeveralClasses(classes, tuple(map(str, range(classes.max() + 1))))
    return PairwiseMethod(Grid(**grid)), Problem(sample, target, splitting or Splitting())


def of_number(sample, y, splitting=None, **grid):
    return RegressionMethod(Grid(**grid)), Problem(sample, Number(y), splitting or Splitting())


def measured(method, problem):
    return problem.target.metrics(method.cross_validate(problem).scores(), problem.sampling)

"""The methods' own cross-validation, on arrays in place of files."""

from svmclass.methods.base import Problem
from svmclass.methods.rethreshold import RethresholdMethod
from svmclass.selection.rethreshold import Grid
from svmclass.targets import TwoClasses


def cross_validate(sample, y, method, splitting):
    return method.cross_validate(Problem(sample, TwoClasses(y), splitting))


def rethresholding(*grid, **named):
    return RethresholdMethod(Grid(*grid, **named))

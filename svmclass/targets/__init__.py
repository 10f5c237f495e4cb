"""What is to be predicted: a module a kind. Folds, permutations and the audit ask a target."""

from svmclass.targets.base import LOWER_IS_BETTER, Target
from svmclass.targets.number import Number
from svmclass.targets.several_classes import SeveralClasses
from svmclass.targets.two_classes import TwoClasses

__all__ = ["LOWER_IS_BETTER", "Number", "SeveralClasses", "Target", "TwoClasses"]

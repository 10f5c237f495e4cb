"""The registration of regression."""

from collections.abc import Sequence
from typing import ClassVar

from typing_extensions import override

from svmclass.data.cohort.label import Label
from svmclass.data.cohort.labelling import Labelling
from svmclass.data.cohort.roster import Roster
from svmclass.io.codec import Schema, file_keys
from svmclass.svm.fitting.predictions import GapLine, RegressionRule
from svmclass.targets.regression.labels import REGRESSION, read_regression_labels
from svmclass.targets.regression.least_squares import RegressionMethod
from svmclass.targets.regression.outcome import RegressionOutcome
from svmclass.targets.regression.result import RegressionResult
from svmclass.targets.regression.text import RegressionText
from svmclass.targets.target import Target


class Regression(Target):
    """The target of a continuous value, such as an age or a symptom score."""

    name = REGRESSION
    noun = "a number"
    chosen_by = "target"
    options = ("target",)
    methods = (RegressionMethod,)
    result_type = RegressionResult
    rule_type = RegressionRule
    text_type = RegressionText
    saved_keys: ClassVar[Schema] = {
        RegressionRule: file_keys(
            "functions threshold tie sigmoids training has_members offset spread line extent"
        ),
        GapLine: file_keys("intercept slope scatter subjects centre spread"),
    }

    @override
    def read_labels(self, roster: Roster, trained: Label | None) -> Labelling | None:
        return read_regression_labels(roster, trained)

    @override
    def outcome(self, label: Label, labels: Sequence[float | None]) -> RegressionOutcome:
        return RegressionOutcome(label.known_values(labels), label.label or RegressionOutcome.name)

"""The registration of binary classification."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from typing_extensions import override

from svmclass.data.cohort.label import BINARY, Label
from svmclass.data.cohort.labelling import Labelling
from svmclass.data.cohort.record import Cohort
from svmclass.data.cohort.roster import Roster
from svmclass.errors import InputError
from svmclass.options.catalogue import names_in
from svmclass.svm.fitting.rule import Rule
from svmclass.targets.binary.ensemble import EnsembleMethod
from svmclass.targets.binary.labels import read_binary_labels
from svmclass.targets.binary.outcome import BinaryOutcome
from svmclass.targets.binary.result import BinaryResult
from svmclass.targets.binary.rethreshold import RethresholdMethod
from svmclass.targets.binary.text import BinaryText
from svmclass.targets.target import Target


class Binary(Target):
    """The target of two classes, one of them positive, which may be an event by a horizon."""

    name = BINARY
    noun = "two classes"
    chosen_by = "positive"
    options = names_in("label")
    methods = (RethresholdMethod, EnsembleMethod)
    result_type = BinaryResult
    rule_type = Rule
    text_type = BinaryText

    @override
    def read_labels(self, roster: Roster, trained: Label | None) -> Labelling | None:
        return read_binary_labels(roster, trained)

    @override
    def outcome(self, label: Label, labels: Sequence[float | None]) -> BinaryOutcome:
        names = (f"The class {label.positive_name}", f"The class {label.negative_name}")
        return BinaryOutcome(label.known_values(labels) == 1, names)

    @override
    def cohort_outcome(self, cohort: Cohort, labels: Sequence[float | None]) -> BinaryOutcome:
        outcome = self.outcome(cohort.label, labels)
        histories = cohort.histories
        if histories is None:
            return outcome
        expected = np.where(histories.known, histories.positive, np.array(None)).tolist()
        if list(labels) != expected:
            raise InputError("labels disagree with the follow-up in cohort_file. Use ReadCohort's.")
        # Those who were censored have no label, but they count in the metrics.
        histories = histories.take(cohort.assessed(labels))
        return replace(outcome, values=histories.positive, histories=histories)

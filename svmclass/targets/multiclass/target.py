"""The registration of multiclass classification."""

from collections.abc import Sequence

from typing_extensions import override

from svmclass.data.cohort.label import Label
from svmclass.data.cohort.labelling import Labelling
from svmclass.data.cohort.roster import Roster
from svmclass.svm.fitting.voting import VotingRule
from svmclass.targets.multiclass.labels import MULTICLASS, read_multiclass_labels
from svmclass.targets.multiclass.outcome import MulticlassOutcome
from svmclass.targets.multiclass.pairwise import PairwiseMethod
from svmclass.targets.multiclass.result import MulticlassResult
from svmclass.targets.multiclass.text import MulticlassText
from svmclass.targets.target import Target


class Multiclass(Target):
    """The target of three or more classes, which have no order."""

    name = MULTICLASS
    noun = "several classes"
    chosen_by = "classes"
    options = ("label", "classes", "rename")
    methods = (PairwiseMethod,)
    result_type = MulticlassResult
    rule_type = VotingRule
    text_type = MulticlassText

    @override
    def read_labels(self, roster: Roster, trained: Label | None) -> Labelling | None:
        return read_multiclass_labels(roster, trained)

    @override
    def outcome(self, label: Label, labels: Sequence[float | None]) -> MulticlassOutcome:
        codes = label.known_values(labels).astype(int)
        return MulticlassOutcome(codes, label.class_names, label.classes)

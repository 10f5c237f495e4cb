"""Choosing the target that the options or a saved model ask for, and reading its labels."""

from svmclass.data.cohort.label import Label
from svmclass.data.cohort.labelling import Labelling
from svmclass.data.cohort.roster import Roster
from svmclass.errors import Faults
from svmclass.options.catalogue import OPTIONS
from svmclass.options.spelling import flag
from svmclass.targets.registry import TARGETS, target_asked_for


def read_labelling(roster: Roster, trained: Label | None) -> Labelling | None:
    """Read the labels to train on or, given what a model was ``trained`` on, to validate it on."""
    options = roster.options
    if trained:
        target = TARGETS[trained.kind]
        reason = f"a model of {target.noun}"
    else:
        target = target_asked_for(options)
        reason = flag(target.chosen_by)
    every_option = {name for other in TARGETS.values() for name in other.options}
    Faults(
        f"{flag(name)} has no meaning with {reason}. Leave it out."
        for name in OPTIONS
        if name in every_option - {*target.options} and options.is_given(name)
    ).raise_any()
    return target.read_labels(roster, trained)

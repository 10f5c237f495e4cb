"""Choosing the target that the options or a saved model ask for, and reading its labels."""

from svmclass.data.cohort.label import Label
from svmclass.data.cohort.labelling import Labelling
from svmclass.data.cohort.roster import Roster
from svmclass.errors import Faults
from svmclass.options.catalogue import OPTIONS
from svmclass.options.spelling import option
from svmclass.targets.registry import TARGETS, target_asked_for


def read_labelling(roster: Roster, trained: Label | None) -> Labelling | None:
    """Read each subject's label from the cohort's table, and refuse another target's options.

    ``trained`` is the label of a saved model that is to be validated, or None in training. The
    result is None if there is a model and the table has no labels for it.
    """
    options = roster.options
    if trained:
        target = TARGETS[trained.kind]
        reason = f"a model of {target.noun}"
    else:
        target = target_asked_for(options)
        reason = option(target.chosen_by)
    target_options = {name for other in TARGETS.values() for name in other.options}
    foreign_options = target_options - {*target.options}
    Faults(
        f"{option(name)} has no meaning with {reason}. Leave it out."
        for name in OPTIONS
        if name in foreign_options and options.is_given(name)
    ).raise_any()
    return target.read_labels(roster, trained)

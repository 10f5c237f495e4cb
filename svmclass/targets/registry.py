"""The list of targets, and how to find the one that a run, a model or a result has."""

from collections.abc import Sequence
from typing import Any

from svmclass.data.cohort.record import Cohort
from svmclass.errors import InputError
from svmclass.options.catalogue import Options
from svmclass.stats.outcome import Outcome
from svmclass.targets.binary.target import Binary
from svmclass.targets.multiclass.target import Multiclass
from svmclass.targets.regression.target import Regression
from svmclass.targets.result import CohortSummary
from svmclass.targets.settings import Settings
from svmclass.targets.target import AnyMethod, Target
from svmclass.targets.text import TargetText

# Where the options ask for several, the last is taken, and refuses the others' options.
_TARGETS: tuple[Target, ...] = (Binary(), Multiclass(), Regression())
TARGETS: dict[str, Target] = {target.name: target for target in _TARGETS}
# This has a method for each command that trains. Those that share a command share their words too.
METHODS: dict[str, type[AnyMethod]] = {}
for _target in _TARGETS:
    for _method in _target.methods:
        METHODS.setdefault(_method.name, _method)


def target_asked_for(options: Options) -> Target:
    """Return the target that the options ask for, which is binary unless they say otherwise."""
    asked = [target for target in _TARGETS if options.is_given(target.chosen_by)]
    return asked[-1] if asked else _TARGETS[0]


def targets_of_method(name: str) -> list[Target]:
    """Return the targets that the training command ``name`` can predict."""
    return [target for target in _TARGETS if any(method.name == name for method in target.methods)]


def method_for(name: str, target: Target) -> type[AnyMethod]:
    """Return the method that a command uses for a target. Refuse a target it cannot predict."""
    for method in target.methods:
        if method.name == name:
            return method
    raise InputError(
        f"The {METHODS[name].noun} cannot predict {target.noun}. Use the command, workflow or "
        f"node of `svmclass {target.methods[0].name}`."
    )


def method_of(settings: Settings) -> type[AnyMethod]:
    """Return the method that a result's settings name."""
    return METHODS[settings.method]


def outcome_of(cohort: Cohort, labels: Sequence[float | None]) -> Outcome:
    """Return the outcome of the subjects who count in a cohort's figures, from everyone's label."""
    return TARGETS[cohort.label.kind].cohort_outcome(cohort, labels)


def text_of(cohort: CohortSummary) -> TargetText[Any, Any]:
    """Return the `TargetText` that words the results of a cohort's target."""
    (target,) = (
        candidate for candidate in _TARGETS if candidate.result_type.cohort_type is type(cohort)
    )
    return target.text_type(cohort, target.methods)

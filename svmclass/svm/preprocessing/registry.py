"""The list of preprocessing steps, in the order in which they are applied.

Two more things are fitted in each fold, after these. Table columns are coded by `Fold`. Confounds
are regressed out of the kernel and not of the features, so that every inner model can do it afresh.
"""

from svmclass.options.catalogue import Options
from svmclass.svm.preprocessing.confounds import Confounding
from svmclass.svm.preprocessing.harmonisation import Harmonisation
from svmclass.svm.preprocessing.step import Step

STEPS: tuple[type[Step], ...] = (Harmonisation,)


def steps_asked_for(options: Options, confounding: Confounding | None) -> tuple[Step, ...]:
    """Return the steps that a run asks for, not yet fitted."""
    asked = (step.from_options(options, confounding) for step in STEPS)
    return tuple(step for step in asked if step is not None)

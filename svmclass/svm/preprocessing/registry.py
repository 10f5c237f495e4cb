"""The list of preprocessing steps, in the order in which they are applied.

Two more things are fitted in each fold, after these. Table columns are coded by `Fold`. Confounds
are regressed out of the kernel and not of the features, so that every inner model can do it afresh.
"""

from svmclass.svm.preprocessing.harmonisation import Harmonisation
from svmclass.svm.preprocessing.step import Step

STEPS: tuple[type[Step], ...] = (Harmonisation,)

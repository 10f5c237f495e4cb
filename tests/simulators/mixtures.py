"""Simulated cohorts with five sources of features, of which only one has any signal."""

import numpy as np

from svmclass.stats.folds import Splitting
from svmclass.svm.kernels.gram import kernel_unit
from svmclass.svm.kernels.mixtures import mixtures_of
from svmclass.svm.preprocessing.fold import Sample
from svmclass.targets.binary.outcome import BinaryOutcome
from svmclass.targets.method import Problem
from tests.simulators.arrays import measured, rethresholding
from tests.simulators.cohorts import image_gram, labels


def aucs(effect, seed, sizes=(35, 65), cv="loo"):
    """Return one cohort's AUC from the informative source, the sum of all, and a tuned mixture."""
    rng, y = np.random.default_rng([seed, 31]), labels(*sizes)
    grams = {name: image_gram(rng, y, effect * (name == "a")) for name in "abcde"}
    grams = {name: gram / kernel_unit(gram) for name, gram in grams.items()}
    total = sum(grams.values())
    tuned = Sample(total, source_grams=grams, mixtures=mixtures_of(list(grams)))
    problems = (
        Problem(sample, BinaryOutcome(y), Splitting.parse(cv))
        for sample in (Sample(grams["a"]), Sample(total), tuned)
    )
    return [measured(rethresholding(), problem).auc.value for problem in problems]

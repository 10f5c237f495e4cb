"""Tuning the sources' weights, where one of five simulated sources has any signal."""

from functools import partial

import numpy as np

from benchmarks.arrays import measured, rethresholding
from benchmarks.measure import in_processes, print_table
from benchmarks.simulated import image_gram, labels
from svmclass.stats.folds import Splitting
from svmclass.svm.kernels.gram import unit_of
from svmclass.svm.kernels.mixtures import mixtures_of
from svmclass.svm.preprocessing.fold import Sample
from svmclass.targets.binary.outcome import BinaryOutcome
from svmclass.targets.method import Problem


def aucs(effect, seed, sizes=(35, 65), cv="loo"):
    """Of the first source alone, the sum, and the tuned mixture."""
    rng, y = np.random.default_rng([seed, 31]), labels(*sizes)
    grams = {name: image_gram(rng, y, effect * (name == "a")) for name in "abcde"}
    grams = {name: gram / unit_of(gram) for name, gram in grams.items()}
    total = sum(grams.values())
    tuned = Sample(total, source_grams=grams, mixtures=mixtures_of(list(grams)))
    problems = (
        Problem(sample, BinaryOutcome(y), Splitting.parse(cv))
        for sample in (Sample(grams["a"]), Sample(total), tuned)
    )
    return [measured(rethresholding(), problem).auc.value for problem in problems]


def main():
    def row(effect):
        found = np.mean(list(in_processes(partial(aucs, effect), range(100))), axis=0)
        return effect, *(f"{auc:.3f}" for auc in found)

    header = ["Effect; mean AUC of 100 cohorts of 35 v 65", "That source alone", "Sum", "Tuned"]
    print_table(header, map(row, (0.0, 0.7, 1.0, 1.4)))

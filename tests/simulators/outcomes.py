"""Studies of ten correlated outcomes, and which of them pass the correction over all ten."""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from svmclass.analyses.permutations.null import NullDistribution
from svmclass.analyses.permutations.run import permute
from svmclass.analyses.study import Study
from svmclass.analyses.subjects import StudyInputs
from svmclass.options.catalogue import Options
from svmclass.stats.multiplicity import Tested, false_discovery, family_wise
from svmclass.stats.permutation import p_value
from tests.simulators.maps import store_of

SUBJECTS = 40
OUTCOMES = 10
CORRELATION = 0.8  # between any two outcomes' noise


def _tested(y, store, seed, permutations, folder):
    study = Study(
        "regress", StudyInputs(y.tolist(), features_file=store), Options(seed=seed, C=(0.01,))
    )
    real = study.outcome.statistics(study.method.cross_validate(study.problem).scores())[
        "correlation"
    ]
    null = NullDistribution.read(permute(study, 0, permutations, folder))
    permuted = null.figures["correlation"]
    return Tested(p_value(real, permuted), np.append(real, permuted), null.schemes["correlation"])


def passes(seed, permutations=199):
    """Test a cohort's ten outcomes of noise, and again with the first one following the features.

    Returns whether any passes on noise, family-wise and by FDR; whether any other passes beside
    the real one; and whether the real one does, family-wise and by Holm's method.
    """
    rng = np.random.default_rng([seed, 27])
    factor = rng.normal(size=SUBJECTS)
    images = rng.normal(size=(4, 4, 4, SUBJECTS)) + 0.5 * factor
    noise = (1 - CORRELATION) ** 0.5 * rng.normal(size=(OUTCOMES, SUBJECTS))
    noise += CORRELATION**0.5 * rng.normal(size=SUBJECTS)
    with TemporaryDirectory() as name:
        store = store_of(images, folder := Path(name))
        real, *nulls = (
            _tested(y, store, seed, permutations, folder) for y in (noise[0] + 0.7 * factor, *noise)
        )
    mixed = [real, *nulls[1:]]
    passed = family_wise(mixed) <= 0.05
    return (
        family_wise(nulls).min() <= 0.05,
        false_discovery(nulls).min() <= 0.05,
        passed[1:].any(),
        passed[0],
        family_wise([Tested(test.p) for test in mixed])[0] <= 0.05,
    )

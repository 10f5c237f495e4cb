"""Among subjects of one site, a model that reads the site scores at chance on noise."""

import numpy as np
import pytest

from svmclass.stats.folds import Splitting
from svmclass.svm.fitting.grid import Grid
from svmclass.svm.preprocessing.coding import Columns
from svmclass.svm.preprocessing.fold import Sample
from svmclass.targets.binary.outcome import BinaryOutcome
from svmclass.targets.binary.rethreshold import RethresholdMethod
from svmclass.targets.method import Problem
from svmclass.targets.multiclass.outcome import MulticlassOutcome
from svmclass.targets.multiclass.pairwise import PairwiseMethod
from svmclass.targets.regression.least_squares import RegressionMethod
from svmclass.targets.regression.outcome import RegressionOutcome

SITE = np.arange(48) % 3
METHODS = {
    "number": (RegressionMethod, 0.0),
    "two classes": (RethresholdMethod, 0.5),
    "three classes": (PairwiseMethod, 0.5),
}


def posed(kind, cv, seed):
    """The features follow the site and nothing else, and the target follows the site."""
    rng = np.random.default_rng(seed)
    features = rng.normal(size=(48, 200)) + 2 * rng.normal(size=(3, 200))[SITE]
    features -= features.mean(axis=0)
    value = 0.6 * SITE + rng.normal(size=48)
    rank = value.argsort().argsort()
    target = {
        "number": lambda: RegressionOutcome(value, "value"),
        "two classes": lambda: BinaryOutcome(rank >= 28),
        "three classes": lambda: MulticlassOutcome(rank // 16, (*"abc",), (*"abc",)),
    }[kind]()
    matching = target.matching(Columns(("site",), SITE[:, None] * 1.0, ((*"ABC",),)))
    sample, splitting = Sample(features @ features.T), Splitting.parse(cv, seed=seed)
    problem = Problem(sample, target, splitting, confounds=matching.basis)
    return METHODS[kind][0](Grid()), problem, matching


@pytest.mark.parametrize("cv", ["loo", "3"])
@pytest.mark.parametrize("kind", METHODS)
def test_the_figure_beyond_the_site_is_at_chance(kind, cv):
    found = []
    for seed in range(40):
        method, problem, matching = posed(kind, cv, seed)
        scores = method.scores_for(problem, problem.outcome)
        found.append(problem.outcome.confound_adjusted_value(matching, scores))
    bound = 0.18 if kind == "number" else 0.1  # without the correction, leave-one-out is beyond it
    assert np.nanmean(found) == pytest.approx(METHODS[kind][1], abs=bound)


@pytest.mark.parametrize("kind", METHODS)
def test_shared_folds_expect_what_separate_fits_do(kind):
    method, problem, _ = posed(kind, "loo", 0)
    shared, separate = method.shared_folds(problem), method.fold_by_fold(problem)
    np.testing.assert_allclose(shared.expected_score, separate.expected_score, atol=1e-6)

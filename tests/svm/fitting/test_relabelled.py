import numpy as np
import pytest

from svmclass import nested_cv
from svmclass.stats.folds import Splitting
from svmclass.svm.fitting.grid import Grid
from svmclass.svm.fitting.relabelled import relabelled_scores
from svmclass.svm.preprocessing.fold import Sample
from svmclass.svm.solvers import leave_out
from svmclass.targets.binary.outcome import BinaryOutcome
from svmclass.targets.binary.rethreshold import RethresholdMethod
from svmclass.targets.method import Problem
from tests.simulators.cohorts import image_gram, labels


@pytest.fixture(scope="module")
def shuffled():
    rng = np.random.default_rng(0)
    y = labels(8, 17)
    return image_gram(rng, y), np.array([rng.permutation(y) for _ in range(6)], bool)


@pytest.mark.parametrize("group_size", [1, 2])
@pytest.mark.parametrize("options", [{}, {"kernel": "rbf"}, {"criterion": "youden"}])
def test_labellings_together_get_the_scores_of_each_alone(shuffled, options, group_size):
    gram, positives = shuffled
    groups = np.arange(len(gram)) // group_size
    together = relabelled_scores(gram, positives, Grid(**options), groups)
    for positive, scores in zip(positives, together, strict=True):
        assert np.array_equal(scores, nested_cv(gram, positive, groups=groups, **options).score)


def test_a_labelling_that_pivoting_fails_on_is_solved_alone(shuffled, monkeypatch):
    gram, positives = shuffled
    monkeypatch.setattr(leave_out, "climb_each", lambda *given: given[-1].is_solved.fill(False))
    outcomes = list(map(BinaryOutcome, positives))
    problem = Problem(Sample(gram), outcomes[0], Splitting())
    found = RethresholdMethod().scores_for_each(problem, outcomes)
    for positive, scores in zip(positives, found, strict=True):
        assert np.array_equal(scores.score[0], nested_cv(gram, positive).score)

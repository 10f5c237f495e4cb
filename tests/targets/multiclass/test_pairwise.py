"""Each pair of classes against libsvm, refitted for every fold."""

import numpy as np
import pytest
from sklearn.metrics import confusion_matrix, recall_score, roc_auc_score

from svmclass import RethresholdedSVC
from svmclass.stats.folds import Splitting
from svmclass.svm.fitting.voting import class_scores
from svmclass.svm.preprocessing.fold import Sample
from tests.oracles import reference
from tests.simulators.arrays import of_classes
from tests.simulators.cohorts import image_gram
from tests.simulators.targets import UNEQUAL, Setting, coverage, on_noise

RNG = np.random.default_rng(0)
Y = RNG.permutation(np.repeat([0, 1, 2], (9, 7, 6)))
GRAM, AGE = image_gram(RNG, Y / 2), RNG.normal(size=Y.size) + Y
DESIGN = np.column_stack([np.ones(Y.size), AGE])
PAIRED = np.arange(Y.size) // 2  # most of these groups hold two classes


@pytest.mark.parametrize(
    ("cv", "groups", "adjusted", "gamma", "balanced"),
    [
        ("loo", None, False, None, False),
        ("loo", None, True, None, True),
        ("loo", PAIRED, False, None, False),
        ("loo", PAIRED, True, 0.1, False),
        ("3", None, True, None, False),
        ("3", PAIRED, False, 0.1, True),
    ],
)
def test_each_pairs_scores_equal_libsvms(cv, groups, adjusted, gamma, balanced):
    Cs, kernel = [0.05, 2.0], {"kernel": "rbf", "gammas": [gamma]} if gamma else {}
    method, problem = of_classes(
        Sample(GRAM, design=DESIGN if adjusted else None),
        Y,
        Splitting.parse(cv, groups),
        Cs=Cs,
        class_weight="balanced" if balanced else None,
        **kernel,
    )
    found = method.cross_validate(problem)
    options = {"groups": groups, "gamma": gamma, "balanced": balanced}
    for fold in np.unique(found.fold)[:6]:
        out = found.fold == fold
        score, plain = reference.pair_scores(
            GRAM, Y, out, Cs, confounds=AGE if adjusted else None, **options
        )
        np.testing.assert_allclose(found.score[out], score, atol=1e-6)
        np.testing.assert_allclose(found.plain_score[out], plain, atol=1e-6)


def test_sharing_inner_models_changes_no_score():
    method, problem = of_classes(Sample(GRAM, design=DESIGN), Y, Cs=[0.05, 2.0])
    separately = method.fold_by_fold(problem)
    np.testing.assert_allclose(method.cross_validate(problem).score, separately.score, atol=1e-8)


@pytest.mark.parametrize("weight", [None, "balanced"])
def test_a_subjects_own_class_does_not_reach_its_scores(weight):
    def scores(own):
        classes = np.append(own, Y[1:])
        method, problem = of_classes(Sample(GRAM), classes, Cs=[0.05, 2.0], class_weight=weight)
        return method.cross_validate(problem).score[0]

    np.testing.assert_allclose([scores(1), scores(2)], [scores(0)] * 2, atol=1e-8)


def test_a_site_that_a_pair_lacks_is_still_regressed_out_of_its_scores():
    site = (Y == 2) & (np.cumsum(Y == 2) > 3)
    design, features = np.column_stack([np.ones(Y.size), site]), RNG.normal(size=(Y.size, 50))

    def scores(shift):
        X = features + np.outer(site, shift)
        method, problem = of_classes(Sample(X @ X.T, design=design), Y, Cs=[1.0])
        return method.cross_validate(problem).score

    np.testing.assert_allclose(scores(20 * RNG.normal(size=50)), scores(np.zeros(50)), atol=1e-7)


@pytest.mark.parametrize("classes", [3, 4, 7])
def test_most_votes_wins_and_ties_go_to_the_summed_scores(classes):
    scores = 50 * RNG.normal(size=(300, classes * (classes - 1) // 2))
    assert class_scores(scores).argmax(axis=1).tolist() == list(map(reference.voted, scores))


def test_the_figures_equal_scikit_learns():
    method, problem = of_classes(Sample(GRAM), Y)
    scores = method.cross_validate(problem).scores()
    found, called = problem.outcome.metrics(scores, problem.sampling), class_scores(scores.score[0])
    recalls = recall_score(Y, called.argmax(axis=1), average=None)
    aucs = [
        roc_auc_score(Y[absent != Y] == max({0, 1, 2} - {absent}), row[absent != Y])
        for absent, row in zip((2, 1, 0), scores.score[0].T, strict=True)
    ]
    assert [one.value for one in found.recall.values()] == pytest.approx(recalls)
    assert [one.value for one in found.pair_auc.values()] == pytest.approx(aucs)
    assert problem.outcome.statistics(scores) == pytest.approx(
        {"balanced_accuracy": recalls.mean(), "auc": np.mean(aucs)}
    )
    assert (found.balanced_accuracy.value, found.auc.value) == pytest.approx(
        (recalls.mean(), np.mean(aucs))
    )
    expected = confusion_matrix(Y, called.argmax(axis=1))
    np.testing.assert_array_equal(problem.outcome.measured.confusion(scores.score), expected)


@pytest.mark.parametrize("kernel", ["linear", "rbf", "precomputed"])
def test_the_estimator_votes_as_two_class_ones_do(kernel):
    X = RNG.normal(size=(Y.size + 30, 40)) + np.append(Y, RNG.integers(3, size=30))[:, None] / 3
    given = X @ X[: Y.size].T if kernel == "precomputed" else X
    known, new, names = given[: Y.size], given[Y.size :], np.array(["a", "b", "c"])
    scores = []
    for absent in (2, 1, 0):
        rows = absent != Y
        columns = rows if kernel == "precomputed" else slice(None)
        pair = RethresholdedSVC(kernel).fit(known[rows][:, columns], Y[rows])
        scores.append(pair.decision_function(new[:, columns]))
    model = RethresholdedSVC(kernel).fit(known, names[Y])
    assert model.predict(new).tolist() == [names[reference.voted(s)] for s in np.transpose(scores)]
    if kernel == "linear":
        np.testing.assert_allclose(model.coef_ @ new.T + model.intercept_[:, None], scores)


@pytest.mark.slow
@pytest.mark.parametrize("features", [4, 400])
def test_on_noise_every_class_is_recalled_at_chance(features):
    *recalls, auc = on_noise(Setting((40, 12, 7), features), 100)
    assert recalls == pytest.approx([1 / 3] * 3, abs=0.08)
    assert auc == pytest.approx(0.5, abs=0.05)


def test_the_intervals_cover():
    assert coverage(Setting(UNEQUAL, 400, 0.7), 80).min() >= 0.9

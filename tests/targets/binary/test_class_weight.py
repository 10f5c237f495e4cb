import numpy as np
import pandas as pd
import pytest
from sklearn.svm import SVC

import svmclass
from svmclass import RethresholdedSVC, nested_cv
from tests.cohorts import simulate_scans, simulate_table, write_scans
from tests.oracles import reference
from tests.simulators import chance
from tests.simulators.cohorts import labels

Y = labels(7, 15)
X = np.random.default_rng(0).normal(size=(Y.size, 4)) + 0.6 * Y[:, None]
GRAM = reference.centre(X @ X.T)
CS = [0.05, 0.4]


@pytest.mark.parametrize("gamma", [None, 0.2])
@pytest.mark.parametrize("groups", [None, np.repeat(range(10), [1, 2, 3, 1] + [2, 3] * 3)])
def test_each_fold_equals_libsvm_with_its_own_training_sets_costs(groups, gamma):
    kernel = {"kernel": "rbf", "gammas": [gamma]} if gamma else {}
    found = nested_cv(GRAM, Y, Cs=CS, groups=groups, class_weight="balanced", **kernel)
    for fold in np.unique(found.fold):
        held_out = found.fold == fold
        expected = reference.outer_fold(
            GRAM, Y, held_out, CS, groups=groups, gamma=gamma, balanced=True
        )
        np.testing.assert_allclose(found.score[held_out], expected.score, atol=1e-5)


@pytest.mark.parametrize("weight", ["balanced", {True: 3.0}])
def test_the_estimators_weights_equal_libsvms(weight):
    expected = SVC(kernel="linear", C=0.3, class_weight=weight, tol=1e-10).fit(X, Y)
    found = RethresholdedSVC(Cs=[0.3], class_weight=weight).fit(X, Y)
    np.testing.assert_allclose(found.coef_, expected.coef_, atol=1e-5)


def test_a_dictionary_prices_the_errors_in_the_threshold_too():
    def calls(weight):
        return RethresholdedSVC(class_weight=weight).fit(X, Y).predict(X)

    np.testing.assert_array_equal(calls({False: 22 / 30, True: 22 / 14}), calls("balanced"))
    assert calls({True: 50}).sum() > calls("balanced").sum() > calls({False: 50}).sum()


@pytest.mark.parametrize("weight", ["auto", {2: 1.0}, {True: -1.0}, 3])
def test_other_weights_are_refused(weight):
    with pytest.raises(ValueError, match="class_weight"):
        RethresholdedSVC(class_weight=weight).fit(X, Y)


@pytest.mark.parametrize("subject", [0, 6, 7, 21])
def test_a_subjects_label_does_not_reach_its_own_score(subject):
    flipped = Y ^ (np.arange(Y.size) == subject)
    before, after = (nested_cv(GRAM, y, class_weight="balanced").score for y in (Y, flipped))
    assert after[subject] == pytest.approx(before[subject], abs=1e-7)


def test_few_features_of_noise_stay_at_chance():
    np.testing.assert_allclose(chance.weighted_on_noise((11, 23), cohorts=150), 0.5, atol=0.06)


def test_auto_weights_tables_and_leaves_wide_images_alone(tmp_path):
    table = simulate_table(20)
    images = write_scans(tmp_path, table, simulate_scans(table))
    for features, expected in (({"columns": ["a", "b"]}, "balanced"), ({"images": images}, "none")):
        auto, named = (
            svmclass.rethreshold(table, label="dx", positive="AD", class_weight=weight, **features)
            for weight in ("auto", expected)
        )
        assert auto.metrics.analysis.class_weight == expected
        np.testing.assert_array_equal(auto.predictions.score, named.predictions.score)


@pytest.mark.filterwarnings("ignore")
def test_weights_cure_the_collapse_on_hypothyroidism(data):
    columns = ["Sex", "Age", "Thyroid_volume", "Thyroid_mean"]
    unweighted, weighted = (
        svmclass.rethreshold(
            data / "hypothyroidism/data_training.csv",
            label="g2_event",
            positive=1,
            columns=columns,
            cv=10,
            class_weight=weight,
        )
        for weight in ("none", "auto")
    )
    assert "The model collapsed" in unweighted._repr_html_()
    assert "class_weight='balanced'" in " ".join(unweighted.warnings)
    model = weighted.metrics.model
    assert weighted.metrics.collapsed is None
    assert model.auc.value > 0.55
    assert abs(model.sensitivity.value - model.specificity.value) < 0.12


def test_a_subject_at_the_mean_is_no_collapse():
    X = np.arange(9.0)[:, None]
    assert not nested_cv(X @ X.T, [0] * 5 + [1] * 4).all_tied.any()


@pytest.mark.parametrize("dtype", ["category", object])
def test_labels_may_be_a_series_of_any_type(dtype):
    X, y = np.arange(9.0)[:, None] ** 2, [0] * 5 + [1] * 4
    expected = nested_cv(X @ X.T, y).score
    np.testing.assert_array_equal(nested_cv(X @ X.T, pd.Series(y, dtype=dtype)).score, expected)

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.metrics import roc_auc_score
from sklearn.preprocessing import MinMaxScaler

from svmclass import BalancedEnsembleSVC, ForwardRanker, SpanSVC
from tests.oracles import reference
from tests.simulators.cohorts import clinical_table

X, Y = clinical_table(np.random.default_rng(0))
NEW_X, NEW_Y = clinical_table(np.random.default_rng(1), 2090, 480)


def libsvm_scores(features, y, C, widths, new):
    """f(x) of the squared-hinge SVM at the new subjects."""
    points = np.vstack([features, new]) / widths
    training = np.arange(len(points)) < y.size
    kernel = np.exp(-cdist(points, points, "sqeuclidean") / 2)
    ridged = reference.centre(kernel + np.eye(len(points)) / C)
    y = np.append(y, np.zeros(len(new), bool))
    return reference.fit_scores(ridged, y, training, 1e9)[1][~training]


def test_ranking_recovers_the_signal_features():
    ranker = ForwardRanker().fit(X, Y)
    assert set(np.argsort(ranker.frequencies_)[-4:]) == {0, 1, 2, 3}
    assert np.array_equal(ranker.get_support(), ranker.frequencies_ >= 0.2)


def test_tuning_gives_noise_features_the_wider_widths():
    widths = np.median(BalancedEnsembleSVC(members=5).fit(X, Y).widths_, axis=0)
    assert widths[:4].max() < np.median(widths[4:])


def test_probabilities_follow_the_real_prevalence_and_votes_do_not():
    model = BalancedEnsembleSVC(members=5).fit(X[:, [0, 4, 5]], Y)
    risk, votes = (
        model.predict_proba(NEW_X[:, [0, 4, 5]])[:, 1],
        model.vote_share(NEW_X[:, [0, 4, 5]]),
    )
    assert risk.mean() == pytest.approx(Y.mean(), abs=0.03)
    assert ((risk - NEW_Y) ** 2).mean() < NEW_Y.var() < ((votes - NEW_Y) ** 2).mean()


def test_the_score_is_a_mean_of_the_members_centred_libsvm_scores_each_on_its_own_scale():
    model = BalancedEnsembleSVC(members=3).fit(X[:, :4], Y)
    scaler, expected = MinMaxScaler().fit(X[:, :4]), []
    features, new = scaler.transform(X[:, :4]), scaler.transform(NEW_X[:20, :4])
    for rows, C, widths in zip(model.subsets_, model.Cs_, model.widths_, strict=True):
        scores = libsvm_scores(features[rows], Y[rows], C, widths, np.vstack([new, features[rows]]))
        expected.append(scores[:20] - scores[20:].mean())
    found = model.decision_function(NEW_X[:20, :4]) + model.threshold_
    scales = np.linalg.lstsq(np.transpose(expected), found)[0]
    assert found == pytest.approx(scales @ expected, abs=1e-4)
    assert (scales > 0).all()


def test_a_members_score_is_in_standard_deviations():
    model = BalancedEnsembleSVC(members=1).fit(X[:, :4], Y)
    assert model.decision_function(NEW_X[:, :4]).std() == pytest.approx(1, abs=0.15)


def test_tuning_on_noise_images_never_ends_at_a_kernel_that_sees_nobody():
    for rng in map(np.random.default_rng, range(10)):
        noise = rng.normal(size=(44, 5000))
        model = BalancedEnsembleSVC(members=1, scale=False).fit(noise[:34], np.arange(34) < 17)
        assert model.decision_function(noise[34:]).std() > 0.1


def test_constant_duplicated_and_partly_missing_columns_work():
    def awkward(table):
        table = np.column_stack([table[:, :4], table[:, 0], np.ones(len(table))])
        table[::7, 1] = np.nan
        return table

    assert ForwardRanker(n_subsets=5).fit(awkward(X), Y).frequencies_[-1] == 0
    model = BalancedEnsembleSVC(members=3).fit(awkward(X), Y)
    assert roc_auc_score(NEW_Y, model.decision_function(awkward(NEW_X))) > 0.9


def test_one_seed_gives_the_same_numbers_on_any_number_of_threads():
    one, two = (BalancedEnsembleSVC(members=4, n_jobs=jobs).fit(X[:, :6], Y) for jobs in (1, 2))
    assert np.array_equal(one.predict_proba(X[:, :6]), two.predict_proba(X[:, :6]))
    one, two = (ForwardRanker(n_subsets=4, n_jobs=jobs).fit(X, Y) for jobs in (1, 2))
    assert np.array_equal(one.frequencies_, two.frequencies_)


def test_span_svc_is_libsvm_at_the_tuned_settings():
    model, scaler = SpanSVC().fit(X[:, :5], Y), MinMaxScaler().fit(X[:, :5])
    features, new = scaler.transform(X[:, :5]), scaler.transform(NEW_X[:20, :5])
    expected = libsvm_scores(features, Y, model.C_, model.widths_, new)
    assert model.decision_function(NEW_X[:20, :5]) == pytest.approx(expected, abs=1e-3)


def test_precomputed_distances_give_the_one_width_model():
    wide = MinMaxScaler().fit_transform(np.hstack([X, X[:, ::-1] ** 2]))
    direct, distances = SpanSVC().fit(wide, Y), cdist(wide, wide)
    precomputed = SpanSVC("precomputed").fit(distances, Y)
    assert direct.widths_.shape == (1,)
    assert precomputed.decision_function(distances) == pytest.approx(
        direct.decision_function(wide), abs=1e-6
    )

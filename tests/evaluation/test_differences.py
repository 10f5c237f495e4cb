"""Each feature's t statistic, its nulls and its clusters, against other programs."""

import numpy as np
import pytest
from nilearn.mass_univariate import permuted_ols
from scipy import ndimage, sparse, stats

from svmclass.evaluation.clusters import NO_FAMILY, Topology
from svmclass.evaluation.effects import BETWEEN, WITHIN, Effect
from svmclass.evaluation.map_test import Features, cluster_threshold, map_effects
from svmclass.evaluation.nulls import NULLS, Flipped

N, SIZE = 36, 300


@pytest.fixture
def cohort():
    rng, y = np.random.default_rng(0), np.arange(N) < 12
    age = rng.normal(size=N) + y
    X = rng.normal(size=(N, SIZE)) + np.outer(age, rng.normal(0, 0.3, SIZE))
    return X + np.outer(y, np.linspace(0, 1.8, SIZE)), y * 1.0, age


def effect_of(values, covariates=None, layers=None, groups=None, robust=True):
    covariates = np.empty((N, 0)) if covariates is None else covariates.reshape(N, -1)
    layers = np.zeros(N, int) if layers is None else layers
    return Effect.of(np.ones(N, bool), values, covariates, layers, groups, robust)


def mapped(effect, X, permutations=0, is_line=False, width=SIZE, threads=1):
    links = sparse.csr_array(sparse.eye(SIZE, SIZE + 1) + sparse.eye(SIZE, SIZE + 1, 1))
    topology = Topology(links, np.ones(SIZE), np.full(SIZE, 0 if is_line else NO_FAMILY))
    blocks = [slice(first, first + width) for first in range(0, SIZE, width)]
    features = Features(blocks, lambda block: X[:, block])
    return map_effects([(effect, features)], topology, permutations, 0, threads)[0]


def regression_t(X, *terms, robust):
    """Of the first term, from the textbook's formulas."""
    design = np.column_stack([*terms, np.ones(len(X))])
    inverse = np.linalg.inv(design.T @ design) @ design.T
    errors, leverage = X - design @ inverse @ X, np.diag(design @ inverse)
    if robust:
        return inverse[0] @ X / np.sqrt(inverse[0] ** 2 / (1 - leverage) @ errors**2)
    variance = (errors**2).sum(axis=0) / (len(X) - design.shape[1])
    return inverse[0] @ X / np.sqrt(inverse[0] @ inverse[0] * variance)


def test_without_confounds_it_is_welchs_t(cohort):
    X, y, _ = cohort
    expected = stats.ttest_ind(X[y == 1], X[y == 0], equal_var=False).statistic
    assert mapped(effect_of(y), X).statistics == pytest.approx(expected)


@pytest.mark.parametrize("robust", [False, True])
def test_with_confounds_and_sites_it_is_a_regressions(cohort, robust):
    X, y, age = cohort
    site = np.arange(N) % 3
    expected = regression_t(X, y, age, site == 1, site == 2, robust=robust)
    assert mapped(effect_of(y, age, site, robust=robust), X).statistics == pytest.approx(expected)


def test_groups_of_one_class_are_averaged(cohort):
    X, y, _ = cohort
    effect, means = effect_of(y, groups=np.arange(N) // 2), (X[::2] + X[1::2]) / 2
    expected = stats.ttest_ind(means[:6], means[6:], equal_var=False).statistic
    assert effect.level == BETWEEN
    assert mapped(effect, X).statistics == pytest.approx(expected)


def test_pairs_of_both_classes_give_the_paired_t(cohort):
    X, effect = cohort[0], effect_of(np.arange(N) % 2.0, groups=np.arange(N) // 2)
    assert effect.level == WITHIN
    assert mapped(effect, X).statistics == pytest.approx(stats.ttest_rel(X[1::2], X[::2]).statistic)


@pytest.mark.parametrize("robust", [False, True])
@pytest.mark.parametrize("kind", NULLS)
def test_the_one_product_gives_each_resamples_own_regression(cohort, kind, robust):
    X, y, age = cohort
    effect = effect_of(y, age, np.arange(N) % 2, robust=robust)
    null, residuals = kind(effect, (0,)), effect.residuals(X)
    squares = np.hstack([own for _, own in null.squares(null.draw(range(3)), residuals)])
    values, scales = null.prepared(residuals)
    for index, found in enumerate(squares):
        if kind is Flipped:
            resampled = values * null.flips(range(3))[index, :, None]
        else:
            resampled = values[null.orders(range(3))[index].argsort()]
        resampled = resampled * scales[y.astype(int) % len(scales)]
        expected = regression_t(resampled, y, age, np.arange(N) % 2, robust=robust)
        assert found == pytest.approx(expected * abs(expected), rel=1e-3, abs=1e-4)


def test_corrected_p_values_agree_with_nilearns_for_equal_classes():
    """Only then is Welch's t the one that nilearn uses. Effects are few: they shorten its tails."""
    y, X = np.arange(N) % 2.0, np.random.default_rng(0).normal(size=(N, SIZE))
    X[:, :20] += np.outer(y, np.linspace(0.8, 2.4, 20))
    theirs = permuted_ols(y[:, None], X, n_perm=4000, random_state=0, output_type="dict")
    ours, expected = mapped(effect_of(y), X, 4000), 10 ** -theirs["logp_max_t"][0]
    assert (expected < 0.05).sum() > 5
    # Four standard errors of the difference between two such estimates.
    assert (np.abs(ours.p - expected) <= 4 * np.sqrt(expected * (1 - expected) / 2000) + 2e-3).all()


def test_a_spread_that_grows_with_a_skewed_target_is_no_difference():
    def is_flagged(rng):
        y = rng.exponential(size=N)
        X = rng.normal(size=(N, SIZE)) * np.exp(0.3 * y / y.std())[:, None]
        return mapped(effect_of(y, robust=False), X, 39).p.min() <= 0.05

    flagged = sum(map(is_flagged, np.random.default_rng(0).spawn(100)))
    assert flagged <= stats.binom.ppf(0.999, 100, 0.05)


def test_a_skewed_class_with_twice_the_spread_is_seldom_a_difference():
    def is_flagged(rng):
        y = np.arange(N) < 12
        X = (rng.gamma(4, size=(N, SIZE)) - 4) * (1 + y[:, None])
        return mapped(effect_of(y * 1.0), X, 39).p.min() <= 0.05

    flagged = sum(map(is_flagged, np.random.default_rng(0).spawn(100)))
    assert flagged <= stats.binom.ppf(0.999, 100, 0.1)  # the manual gives this rate as about 10%


def test_sparse_features_do_not_hide_an_effect():
    rng, y = np.random.default_rng(0), np.arange(N) < 12
    X = rng.lognormal(size=(N, SIZE)) * (rng.random((N, SIZE)) < 0.3)
    X[:, 0] = rng.normal(size=N) + 5 * y
    assert mapped(effect_of(y * 1.0), X, 99).p[0] == 0.01


def test_clusters_are_runs_of_one_sign_and_weigh_their_excess(cohort):
    X, y, _ = cohort
    X[:, 250:270] *= -1
    found, threshold = mapped(effect_of(y), X, 19, is_line=True), cluster_threshold(effect_of(y))
    assert threshold == pytest.approx(stats.t.isf(0.0005, N - 2))
    expected = []
    for excess in (found.statistics - threshold, -found.statistics - threshold):
        runs, count = ndimage.label(excess > 0)
        expected += list(ndimage.sum_labels(excess, runs, 1 + np.arange(count)))
    assert sorted(found.masses) == pytest.approx(sorted(expected))


def test_blocks_and_threads_change_nothing_and_a_constant_feature_spoils_nothing(cohort):
    X, y, age = cohort
    X[:, 7] = 0.1
    whole, split = (mapped(effect_of(y, age), X, 99, True, *how) for how in ((SIZE, 1), (50, 2)))
    assert (whole.statistics[7], whole.p[7], whole.p.min()) == (0, 1, 0.01)
    assert split.p == pytest.approx(whole.p)
    assert split.cluster_p == pytest.approx(whole.cluster_p)


def test_a_class_that_is_a_site_has_no_map(cohort):
    X, y, _ = cohort
    found = mapped(effect_of(y, layers=y.astype(int)), X, 19)
    assert not found.statistics.any()
    assert (found.p == 1).all()

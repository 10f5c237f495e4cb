"""Each feature's t statistic, its nulls and its clusters, against other programs."""

import numpy as np
import pytest
from nilearn.mass_univariate import permuted_ols
from scipy import ndimage, sparse, stats

from svmclass.stats.maps.clusters import NO_FAMILY, Topology
from svmclass.stats.maps.effects import BETWEEN, WITHIN, Effect
from svmclass.stats.maps.family_wise import MappedFeatures, cluster_threshold, map_effects
from svmclass.stats.maps.nulls import NULLS, Flipped
from svmclass.stats.maps.skew import SkewEstimator, SourceSkew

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
    features = MappedFeatures(blocks, lambda block: X[:, block], ["one"] * len(blocks))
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
    squares = null.squares(null.draw(range(3)), residuals)
    values, scales = null.prepared(residuals)
    for index, found in enumerate(squares):
        if kind is Flipped:
            resampled = values * null.flips(range(3))[index, :, None]
        else:
            resampled = values[null.orders(range(3))[index].argsort()]
        resampled = resampled * scales[y.astype(int) % len(scales)]
        expected = regression_t(resampled, y, age, np.arange(N) % 2, robust=robust)
        assert found == pytest.approx(expected * abs(expected), rel=1e-3, abs=1e-4)


def test_corrected_p_values_agree_with_nilearns_for_equal_classes(monkeypatch):
    """Only then is Welch's t the one that nilearn uses. Effects are few: they shorten its tails."""
    monkeypatch.setattr("svmclass.stats.maps.skew.SHRINKAGE", 0.0)  # nilearn tests plain t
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


def skewed_cohort(rng, both_signs, size=SIZE):
    """Only the smaller class is skewed, and it has twice the spread. The means are equal."""
    y = np.arange(N) < 12
    X = rng.normal(size=(N, size))
    X[y] = 2 * (rng.exponential(size=(12, size)) - 1)
    if both_signs:
        X[:, ::2] *= -1
    return X, y * 1.0


@pytest.mark.parametrize("both_signs", [False, True])
def test_a_skewed_class_with_twice_the_spread_is_no_difference(both_signs):
    """A test of plain t flags about a third of these cohorts."""

    def is_flagged(rng):
        X, y = skewed_cohort(rng, both_signs)
        found = mapped(effect_of(y), X, 39, is_line=True)
        return found.p.min() <= 0.05, (found.cluster_p <= 0.05).any()

    flagged = np.sum([is_flagged(rng) for rng in np.random.default_rng(0).spawn(100)], axis=0)
    assert flagged.max() <= stats.binom.ppf(0.999, 100, 0.07)


@pytest.mark.slow
def test_a_spread_that_grows_with_a_skewed_target_is_no_difference_in_a_lone_column():
    """Flipping the errors of the whole model, as for images, flags about 14% of these."""

    def is_flagged(rng):
        y = rng.exponential(size=N)
        X = rng.normal(size=(N, 1)) * np.exp(0.4 * y / y.std())[:, None]
        alone = Topology(sparse.csr_array((1, 1)), np.ones(1), np.full(1, NO_FAMILY))
        features = MappedFeatures([slice(0, 1)], lambda block: X, ["table"])
        return map_effects([(effect_of(y, robust=False), features)], alone, 39, 0)[0].p[0] <= 0.05

    flagged = sum(map(is_flagged, np.random.default_rng(0).spawn(400)))
    assert flagged <= stats.binom.ppf(0.999, 400, 0.05)


def skew_of(effect, X):
    estimator = SkewEstimator(effect, seed=0)
    return SourceSkew.pooled([estimator.measure(effect.residuals(X), 0, X.shape[1])])


@pytest.mark.parametrize("both_signs", [False, True])
def test_the_skew_is_that_of_the_difference_of_means(both_signs):
    """In a large cohort, the estimates approach what the gamma distribution's moments give."""
    rng, y = np.random.default_rng(0), np.arange(1200) < 400
    X = rng.gamma(4, size=(1200, 600)) * (1 + y[:, None])
    if both_signs:
        X[:, ::2] *= -1
    effect = Effect.of(y | True, y * 1.0, np.empty((1200, 0)), np.zeros(1200, int), None, True)
    true = (2**3 / 400**2 - 1 / 800**2) / (2**2 / 400 + 1 / 800) ** 1.5
    found = skew_of(effect, X)
    expected = (0, true) if both_signs else (true, 0)
    assert (found.mean, found.spread) == pytest.approx(expected, abs=true / 4)


def test_only_the_tail_that_skew_lengthens_is_shrunk():
    t = np.array([-3.0, 0, 3])
    assert SourceSkew(mean=0.2, spread=0.0).shrink(t) == pytest.approx([-3 / 1.3, 0, 3])
    assert SourceSkew(mean=0.0, spread=0.2).shrink(t) == pytest.approx(t / 1.3)


def test_constant_features_do_not_dilute_the_skew():
    X, y = skewed_cohort(np.random.default_rng(0), both_signs=False)
    padded = np.hstack([X, np.ones((N, 3 * SIZE))])
    assert vars(skew_of(effect_of(y), padded)) == pytest.approx(vars(skew_of(effect_of(y), X)))


def test_the_map_stays_t_when_it_is_tested():
    X, y = skewed_cohort(np.random.default_rng(0), both_signs=True)
    expected = stats.ttest_ind(X[y == 1], X[y == 0], equal_var=False).statistic
    assert mapped(effect_of(y), X, 19).statistics == pytest.approx(expected)


def test_a_source_shares_its_skew_between_tests_and_with_no_other_source():
    """The last feature is a moderate effect in the tail that the others' skew lengthens."""
    X, y = skewed_cohort(np.random.default_rng(0), both_signs=False)
    X[:, -20:] = np.random.default_rng(1).normal(size=(N, 20))
    X[:, -20:] -= np.outer(y, np.linspace(1, 3, 20))
    unlinked = Topology(sparse.csr_array((SIZE, 1)), np.ones(SIZE), np.full(SIZE, NO_FAMILY))

    def p_values(source):
        parts = ((slice(0, SIZE - 20), "skewed"), (slice(SIZE - 20, SIZE), source))
        tests = [
            (effect_of(y), MappedFeatures([b], lambda b: X[:, b], [name])) for b, name in parts
        ]
        return map_effects(tests, unlinked, 199, 0)[1].p

    together, apart = p_values("skewed"), p_values("normal")
    assert (together >= apart).all()
    assert together.mean() > 1.2 * apart.mean()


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
    expected, shrunk = [], skew_of(effect_of(y), X).shrink(found.statistics)
    for excess in (shrunk - threshold, -shrunk - threshold):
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


def test_one_patient_at_the_only_mixed_site_gives_no_map(cohort):
    X, y, _ = cohort
    site = (np.arange(N) > 10) * 1
    assert not mapped(effect_of(y, layers=site), X).statistics.any()

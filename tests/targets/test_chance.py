import numpy as np
import pytest
from scipy.stats import binom

from tests.simulators import chance, maps, mixtures
from tests.simulators.cohorts import CLASS_SIZES

pytestmark = pytest.mark.slow
AT_CHANCE = pytest.approx([0.5] * 3, abs=0.07)


@pytest.mark.parametrize("sizes", CLASS_SIZES)
@pytest.mark.parametrize("C_per_unit", [None, 0.25, 2**-10])
def test_rethresholding_finds_nothing_in_noise(sizes, C_per_unit):
    assert chance.rethreshold_on_noise(sizes, C_per_unit) == AT_CHANCE


def test_without_centring_it_would_find_a_lot():
    assert chance.uncentred_on_noise((16, 18), cohorts=1)[:2].mean() > 0.7


@pytest.mark.parametrize(
    ("sizes", "cv", "columns"), [((11, 23), "loo", None), ((17, 17), 10, 4), ((11, 23), 10, 20)]
)
def test_the_ensemble_finds_nothing_in_noise(sizes, cv, columns):
    assert chance.ensemble_on_noise(sizes, cv, columns, cohorts=50, members=2) == AT_CHANCE


def test_ranking_finds_nothing_in_shuffled_labels():
    assert chance.ranking_on_shuffled_labels(10, 90, 30, 12, cv=3) == AT_CHANCE


@pytest.mark.parametrize(("columns", "cohorts"), [(1, 40), (4, 15)])
def test_the_baselines_find_nothing_in_noise(columns, cohorts):
    assert chance.baseline_on_noise(columns, cohorts) == AT_CHANCE


def test_repeated_scans_leak_unless_they_are_grouped():
    assert chance.repeated_scans(grouped=True) == AT_CHANCE
    assert chance.repeated_scans(grouped=False, cohorts=10).min() > 0.9


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_the_number_of_scans_does_not_give_the_class_away(kernel):
    assert chance.patients_scanned_twice(kernel, cohorts=60) == AT_CHANCE


def test_filling_gaps_does_not_bring_a_confound_back():
    assert chance.gaps_in_columns_that_follow_age("ensemble", cohorts=20) == AT_CHANCE


def test_adjusting_removes_age_and_keeps_a_real_effect():
    assert chance.label_from_age(adjust=False, cohorts=10).min() > 0.8
    assert chance.label_from_age(adjust=True) == AT_CHANCE
    assert chance.label_from_age(adjust=True, effect=0.3, cohorts=10).min() > 0.7


@pytest.mark.parametrize("grouped", [False, True])
def test_permutation_p_values_are_valid(grouped):
    rates = chance.false_positive_rates(grouped, cohorts=40, permutations=19)
    assert rates.max() <= binom.ppf(0.99, 40, 0.05) / 40


def most_of(cohorts):
    """The share of cohorts that a valid test flags on all but one seed in a thousand."""
    return binom.ppf(0.999, cohorts, 0.05) / cohorts


def test_beside_a_strong_effect_few_maps_have_a_false_voxel_or_cluster():
    # At the edge of significance, a voxel's t is 4 SDs below the mean of this effect's.
    setting = maps.Setting(effect=6, spread=2)
    voxel, power, cluster, found = maps.rates(maps.differences, setting, 60, permutations=39)
    assert max(voxel, cluster) <= most_of(60)
    assert min(power, found) > 0.9


def test_beside_a_strong_effect_few_cohorts_have_a_false_region():
    false, power = maps.rates(maps.regions, maps.Setting(effect=6), 20, permutations=19)
    assert false <= most_of(20)
    assert power > 0.8


def test_tuned_mixtures_find_nothing_in_noise():
    tuned = [mixtures.aucs(0.0, seed, (11, 23))[2] for seed in range(80)]
    assert sum(tuned) / 80 == pytest.approx(0.5, abs=0.07)


def test_tuned_mixtures_find_the_one_source_with_signal():
    alone, summed, tuned = np.mean([mixtures.aucs(1.4, seed) for seed in range(5)], axis=0)
    assert summed < tuned > alone - 0.03

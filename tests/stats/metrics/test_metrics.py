import numpy as np
import pytest
from scipy import stats
from scipy.special import expit, logit
from scipy.stats import brunnermunzel, norm
from sklearn.metrics import brier_score_loss, roc_auc_score

from svmclass import binary_metrics
from svmclass.stats.metrics.binary import auc_difference
from svmclass.stats.metrics.calibration import calibration, risk_bins
from svmclass.stats.metrics.intervals import Sampling
from svmclass.stats.metrics.rates import Rate, balanced
from svmclass.svm.fitting.rule import Scores
from svmclass.targets.binary.outcome import BinaryOutcome
from tests.oracles.reference import unpenalised_logistic
from tests.simulators.cohorts import labels

Y = labels(11, 23)
SCORES, RIVAL = np.round(np.random.default_rng(0).normal(size=(2, Y.size)) + Y, 1)


@pytest.mark.parametrize(
    ("found", "cleared", "printed"),
    [
        (6, 21, ["79.4 (62.1-91.3)", "54.5 (23.4-83.3)", "91.3 (72.0-98.9)"]),
        (9, 19, ["82.4 (65.5-93.2)", "81.8 (48.2-97.7)", "82.6 (61.2-95.0)"]),
    ],
)
def test_table_1_of_ridgway_et_al(found, cleared, printed):
    result = binary_metrics(Y, np.append(np.arange(11) < found, np.arange(23) >= cleared))
    shares = (result.accuracy, result.sensitivity, result.specificity)
    assert [
        f"{100 * e.value:.1f} ({100 * e.low:.1f}-{100 * e.high:.1f})" for e in shares
    ] == printed


@pytest.mark.parametrize("found", [0, 1, 10, 11])
def test_intervals_are_exact_at_the_ends_too(found):
    estimate = binary_metrics(Y, np.arange(Y.size) < found).sensitivity
    expected = stats.binomtest(found, 11).proportion_ci()
    assert (estimate.low, estimate.high) == pytest.approx(expected)


def placements(scores):
    wins = (scores[Y, None] > scores[~Y]) + 0.5 * (scores[Y, None] == scores[~Y])
    return wins.mean(axis=1), wins.mean(axis=0)


def delong_error(of_positives, of_negatives):
    return np.hypot(stats.sem(of_positives), stats.sem(of_negatives))


def test_auc_has_delongs_interval_on_the_logit_scale():
    found, auc = binary_metrics(Y, SCORES > 0, SCORES).auc, roc_auc_score(Y, SCORES)
    half = stats.norm.ppf(0.975) * delong_error(*placements(SCORES)) / (auc * (1 - auc))
    assert (found.low, found.value, found.high) == pytest.approx(
        expit(logit(auc) + np.array([-half, 0, half]))
    )


def test_the_auc_difference_is_paired():
    found = auc_difference(Y, SCORES, RIVAL, Sampling())
    error = delong_error(
        *(a - b for a, b in zip(placements(SCORES), placements(RIVAL), strict=True))
    )
    assert found.value == pytest.approx(roc_auc_score(Y, SCORES) - roc_auc_score(Y, RIVAL))
    assert found.high - found.value == pytest.approx(stats.norm.ppf(0.975) * error)


def test_repeats_add_no_confidence():
    repeated = np.tile(SCORES, (5, 1))
    assert binary_metrics(Y, repeated > 0, repeated) == binary_metrics(Y, SCORES > 0, SCORES)


def test_copies_in_a_group_add_little_confidence():
    def width(*arguments, **options):
        estimate = binary_metrics(*arguments, **options).accuracy
        return estimate.high - estimate.low

    copies = np.repeat(np.arange(Y.size), 9)
    share = ((SCORES > 0) == Y).mean()
    expected = 2 * 1.96 * np.sqrt(share * (1 - share) / Y.size)
    assert width(Y[copies], SCORES[copies] > 0, groups=copies) == pytest.approx(expected, rel=0.15)
    assert width(Y[copies], SCORES[copies] > 0) < expected / 2


def test_calibration_agrees_with_scikit_learn():
    rng = np.random.default_rng(0)
    risk = rng.beta(2, 5, 300)
    y = rng.random(300) < risk**0.8
    found = calibration(y, risk[None], risk[None], Sampling())
    fitted = unpenalised_logistic(tol=1e-12).fit(logit(risk)[:, None], y)
    assert found.brier.value == pytest.approx(brier_score_loss(y, risk))
    assert found.constant_brier.value == pytest.approx(y.var())
    assert found.calibration_slope.value == pytest.approx(fitted.coef_[0, 0], abs=1e-5)
    assert expit(logit(risk) + found.calibration_intercept.value).mean() == pytest.approx(y.mean())


def test_risk_bins_hold_equal_numbers():
    risk = np.arange(12)[None, ::-1] / 12
    bins = risk_bins(labels(3, 9), risk, risk, Sampling())
    assert [own.subjects for own in bins] == [2] * 6
    assert [own.observed.value for own in bins] == [0, 0, 0, 0, 0.5, 1]
    assert bins[0].predicted == pytest.approx(1 / 24)


def test_a_difference_without_spread_has_no_interval():
    lead = auc_difference(Y, Y * 1.0, Y * 2.0, Sampling())
    assert lead.value == 0
    assert np.isnan([lead.low, lead.high]).all()


def test_the_aucs_deviate_is_that_of_scipys_brunner_munzel_test():
    truth = np.arange(34) < 11
    score = np.random.default_rng(0).normal(truth, 1 + truth)
    p = brunnermunzel(score[truth], score[~truth], alternative="greater").pvalue
    assert BinaryOutcome(truth).z_score(Scores(score[None])) == pytest.approx(norm.isf(p))


def test_classes_that_no_resample_of_groups_holds_together_still_get_intervals():
    classes = np.repeat(np.arange(12), 2)
    sides, sampling = [classes == k for k in range(12)], Sampling(classes)
    recalls = [Rate(1.0 * side, side, sampling) for side in sides]
    found = balanced(recalls, sampling)
    assert 0 < found.low < found.value == 1

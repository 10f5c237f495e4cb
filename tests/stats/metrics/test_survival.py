"""The figures under censoring, against SciPy, scikit-learn and their definitions."""

import numpy as np
import pytest
from scipy import stats
from scipy.special import expit, logit
from sklearn.metrics import brier_score_loss, precision_score, recall_score, roc_auc_score

from svmclass.stats.metrics.calibration import calibration, net_benefit
from svmclass.stats.metrics.intervals import Sampling
from svmclass.stats.metrics.survival import CENSORED, COMPETING, EVENT, Histories
from svmclass.svm.fitting.rule import Scores
from svmclass.svm.fitting.sigmoid import fit_sigmoid
from svmclass.targets.binary.outcome import BinaryOutcome
from tests.oracles.reference import unpenalised_logistic

HORIZON = 3.0


def simulate(seed, kinds=2, decimals=1, size=150):
    """Rounded times, so that events, censoring and the horizon tie."""
    rng = np.random.default_rng(seed)
    x = rng.normal(size=size)
    times = rng.exponential(size=(kinds, size)) * 5
    times[EVENT] *= np.exp(-x)
    return x, Histories(times.min(axis=0).round(decimals), times.argmin(axis=0), HORIZON)


def incidence(histories, counts):
    """Aalen and Johansen's estimate, a time at a time."""
    risk, surviving = 0.0, 1.0
    for time in np.unique(histories.times[histories.times <= HORIZON]):
        now, followed = histories.times == time, counts[histories.times >= time].sum()
        risk += surviving * counts[now & (histories.endings == EVENT)].sum() / followed
        surviving *= 1 - counts[now & (histories.endings != CENSORED)].sum() / followed
    return risk


@pytest.mark.filterwarnings("ignore:The confidence interval is undefined")
@pytest.mark.parametrize("seed", range(3))
def test_the_risk_and_its_interval_are_scipys_kaplan_meier(seed):
    _, histories = simulate(seed)
    data = stats.CensoredData.right_censored(histories.times, histories.endings == CENSORED)
    curve = stats.ecdf(data).cdf
    ends = curve.confidence_interval(method="log-log")
    found = histories.risk(Sampling())
    expected = [float(one.evaluate(HORIZON)) for one in (curve, ends.low, ends.high)]
    assert [found.value, found.low, found.high] == pytest.approx(expected)


def test_with_a_competing_event_the_risk_is_the_cumulative_incidence_with_its_delta_variance():
    _, histories = simulate(0, kinds=3)
    ones = np.ones(histories.times.size)
    found, value = histories.risk(Sampling()), incidence(histories, ones)
    assert histories.weights.sum() == pytest.approx(ones.size)
    assert found.value == pytest.approx(value)
    slopes = [(incidence(histories, ones + step) - value) / 1e-6 for step in 1e-6 * np.diag(ones)]
    stretch = np.exp(1.96 * np.linalg.norm(slopes) / ((1 - value) * -np.log(1 - value)))
    assert found.high == pytest.approx(1 - (1 - value) ** stretch, abs=1e-4)


def test_the_weighted_figures_are_scikit_learns_with_scipys_censoring_curve():
    x, histories = simulate(1, decimals=9)
    lost = stats.CensoredData.right_censored(histories.times, histories.endings != CENSORED)
    until_known = histories.times.clip(max=HORIZON)
    weights = histories.known / stats.ecdf(lost).sf.evaluate(until_known - 1e-11)
    assert histories.weights == pytest.approx(weights)

    y, risk, given = histories.positive, expit(x - 0.3), {"sample_weight": weights}
    found = BinaryOutcome(y, histories=histories).metrics(Scores(x[None]), Sampling())
    assert found.auc.value == pytest.approx(roc_auc_score(y, x, **given))
    assert found.sensitivity.value == pytest.approx(recall_score(y, x > 0, **given))
    assert found.specificity.value == pytest.approx(recall_score(~y, x <= 0, **given))
    assert found.ppv.value == pytest.approx(precision_score(y, x > 0, **given))

    calibrated = calibration(y, risk[None], None, Sampling(), histories)
    line = unpenalised_logistic(tol=1e-10).fit(logit(risk)[:, None], y, **given)
    assert calibrated.brier.value == pytest.approx(brier_score_loss(y, risk, **given))
    assert calibrated.calibration_slope.value == pytest.approx(line.coef_.item(), abs=1e-4)
    assert calibrated.mean_risk.value == pytest.approx(risk.mean())
    acting = weights * (risk > 0.2)
    assert net_benefit(y, risk[None], weights)[19].model == pytest.approx(
        (acting[y].sum() - acting[~y].sum() / 4) / y.size
    )


def test_a_whole_weight_in_a_sigmoid_is_so_many_copies():
    x, histories = simulate(2)
    counts = np.random.default_rng(0).integers(0, 4, x.size)
    weighted = fit_sigmoid(x, histories.positive, counts * 1.0)
    copied = fit_sigmoid(x.repeat(counts), histories.positive.repeat(counts))
    assert weighted(x) == pytest.approx(copied(x), abs=1e-8)


@pytest.mark.parametrize("sites", [None, np.arange(150) % 3])
def test_the_concordance_is_the_share_of_comparable_pairs_in_order(sites):
    x, histories = simulate(3, kinds=3)
    times, endings = histories.times, histories.endings
    in_order = [
        x[i] > x[j]
        for i in np.flatnonzero(endings == EVENT)
        for j in range(x.size)
        if sites is None or sites[i] == sites[j]
        if times[j] > times[i]
        or endings[j] == COMPETING
        or (times[j] == times[i] and endings[j] == CENSORED)
    ]
    found = histories.concordance(x[None], Sampling(), sites)
    assert found.value == pytest.approx(np.mean(in_order))
    assert 0.5 < found.low < found.value < found.high


def test_the_concordances_interval_covers_one_half_on_noise():
    def covers(seed):
        x, histories = simulate(seed, size=80)
        found = histories.concordance(np.roll(x, 1)[None], Sampling(), None)
        return found.low <= 0.5 <= found.high

    assert 0.90 <= np.mean([covers(seed) for seed in range(300)]) <= 0.99

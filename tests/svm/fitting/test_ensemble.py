"""The risks of an ensemble whose subjects are weighted for censoring."""

import numpy as np

from svmclass.svm.fitting.ensemble import fit_ensemble
from svmclass.svm.kernels.expansion import Points

POSITIVE = np.arange(40) < 20
WEIGHTS = np.where(POSITIVE, 1.0, 3.0)  # each negative stands for two more, who were censored


def mean_risk_on_noise(seed):
    rng = np.random.default_rng(seed)
    training, new = (Points(rng.random((n, 12))) for n in (POSITIVE.size, 300))
    ensemble = fit_ensemble(
        training, POSITIVE, members=1, per_feature=True, risk_weights=WEIGHTS, seed=seed
    )
    return ensemble.rule.apply(new).probability.mean()


def test_on_noise_the_mean_risk_of_new_subjects_is_the_weighted_prevalence():
    """Scores that tuning has flattered would make it 0.33. The standard error here is 0.003."""
    found = np.mean([mean_risk_on_noise(seed) for seed in range(40)])
    assert abs(found - 0.25) < 0.02

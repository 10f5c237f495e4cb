"""Censored subjects count: in training, in validation and in recalibration."""

import numpy as np
import pandas as pd
import pytest

import svmclass
from svmclass import InputError
from tests.cohorts import read_image, write_scans
from tests.simulators.censoring import ASKED, errors, follow_up, true_risk

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
TABLE = follow_up(np.random.default_rng(0), 90).assign(
    site=np.array(["A", "B", "C"])[np.arange(90) % 3],
    age=np.random.default_rng(1).uniform(50, 80, 90),
    person=np.arange(90) // 6 * 3 + np.arange(90) % 3,
)
KNOWN = TABLE[(TABLE.status == "event") | (TABLE.years >= 3)]


@pytest.mark.slow
@pytest.mark.parametrize(("method", "competing"), [("rethreshold", 0.1), ("ensemble", 0.0)])
def test_with_half_censored_the_mean_risk_is_the_true_one(method, competing):
    """Leaving the censored out makes it 0.13 too high. The standard error here is 0.014."""
    found = np.mean([errors(method, competing, seed, size=600) for seed in range(3)], axis=0)
    assert np.abs(found).max() < 0.05


@pytest.mark.slow
def test_a_right_model_is_not_called_miscalibrated_in_a_censored_validation():
    rng = np.random.default_rng(2)
    trained = svmclass.rethreshold(follow_up(rng, 3000, censored=False), **ASKED, cv=3)
    new = follow_up(rng, 3000, prefix="n")
    validated = svmclass.predict(trained, new)
    found = validated.metrics
    # Those of known outcome are a riskier sample, so the mean risk must be everyone's.
    assert found.model.mean_risk.value == pytest.approx(validated.predictions.probability.mean())
    assert found.cohort.follow_up.censored == pytest.approx(1500, abs=120)
    assert found.model.prevalence == found.cohort.follow_up.kaplan_meier
    assert found.model.prevalence.value == pytest.approx(true_risk(new.x).mean(), abs=0.04)
    assert found.model.observed_over_expected.value == pytest.approx(1, abs=0.12)
    adapted = svmclass.adapt(trained, new).metrics.model
    assert adapted.mean_risk.value == pytest.approx(found.model.prevalence.value, abs=0.03)


@pytest.mark.parametrize(
    "more", [{}, {"kernel": "rbf"}, {"harmonise": "site", "confound": "age", "adjust": True}]
)
def test_the_censored_are_scored_and_change_the_risks_but_not_the_svm(more, tmp_path):
    scans = np.random.default_rng(3).normal(TABLE.x.to_numpy()[:, None], 3, (90, 120))
    asked = ASKED | more | {"columns": (), "images": write_scans(tmp_path, TABLE, scans)}
    asked |= {"cv": 3, "no_report": True}
    everyone = svmclass.rethreshold(TABLE, **asked, out=tmp_path / "everyone")
    known = svmclass.rethreshold(KNOWN, **asked, out=tmp_path / "known")
    table = everyone.predictions
    assert table.truth.isna().sum() == everyone.metrics.cohort.follow_up.censored == 90 - len(KNOWN)
    assert table.probability.notna().all()
    assert table.weight.sum() == pytest.approx(90)
    ours, theirs = (
        svmclass.predict(one, TABLE, images=asked["images"]).predictions
        for one in (everyone, known)
    )
    assert ours.score.to_numpy() == pytest.approx(theirs.score.to_numpy(), abs=1e-5)
    assert ours.probability.mean() < theirs.probability.mean() - 0.03
    ours, theirs = (
        read_image(next(one.folder.glob("maps/*pattern*"))) for one in (everyone, known)
    )
    assert ours == pytest.approx(theirs, abs=1e-5)


def test_a_folds_weights_know_nothing_of_the_subjects_that_it_scores():
    asked = ASKED | {"cv": "by:site"}
    shortened = TABLE.assign(years=TABLE.years.mask(TABLE.site == "A", TABLE.years * 0.8))
    before, after = (svmclass.rethreshold(one, **asked).predictions for one in (TABLE, shortened))
    at_a = (TABLE.site == "A").to_numpy()
    assert after.probability[at_a].tolist() == before.probability[at_a].tolist()
    assert after.probability[~at_a].tolist() != before.probability[~at_a].tolist()


@pytest.mark.slow
def test_the_report_and_a_comparison_are_weighted_and_give_the_concordance(tmp_path):
    asked = ASKED | {"cv": "3x2", "group": "person", "confound": "age", "permutations": 19}
    a = svmclass.rethreshold(TABLE, **asked, out=tmp_path / "a")
    b = svmclass.ensemble(TABLE, **asked | {"permutations": 0}, members=2, size_study=2)
    page = (a.folder / "report.html").read_text()
    assert f"the concordance is {a.metrics.model.concordance.value:.2f}" in page
    assert f"weighted for the {90 - len(KNOWN)} observations censored" in page
    assert "Blanche P" in page
    trained_on = f"trained on {len(KNOWN)} observations in {KNOWN.person.nunique()} groups"
    assert trained_on in repr(svmclass.predict(a, TABLE))
    assert "Scored without a label" not in page
    compared = svmclass.compare(a, b, out=tmp_path / "both").metrics
    assert compared.a.model.auc == a.metrics.model.auc
    assert compared.difference.auc.value == pytest.approx(
        a.metrics.model.auc.value - b.metrics.model.auc.value
    )


def two_sites(rng, size, prefix="s"):
    """Site X has the higher risk, and half its subjects are censored. Nobody at Y is."""
    x = follow_up(rng, size, prefix=f"{prefix}x").assign(site="X")
    y = follow_up(rng, size, censored=False, prefix=f"{prefix}y").assign(site="Y")
    y = y.assign(status=y.status.where(y.index % 4 == 0, "well"))
    y = y.assign(years=y.years.where(y.status == "event", 6))
    return pd.concat([x, y], ignore_index=True), (1 + 1 / 4) / 2 * true_risk(x.x).mean()


@pytest.mark.slow
def test_censoring_is_estimated_within_sites_that_differ_in_risk_and_follow_up(tmp_path):
    """Estimated over both sites, the risk is 0.04 too low. The standard error is 0.008."""
    rng = np.random.default_rng(4)
    table, truth = two_sites(rng, 3000)
    outcome = {name: value for name, value in ASKED.items() if name != "quiet"}
    checked = svmclass.check(table, **outcome, harmonise="site")
    assert checked.cohort.follow_up.kaplan_meier.value == pytest.approx(truth, abs=0.025)
    trained = svmclass.rethreshold(two_sites(rng, 150)[0], **ASKED, harmonise="site", cv=3)
    rows, model = trained.predictions, trained.metrics.model
    assert rows.weight[150:].tolist() == [1] * 150
    assert rows.weight[:150].sum() == pytest.approx(150)
    assert model.mean_risk.value == pytest.approx(model.prevalence.value, abs=0.02)
    assert svmclass.compare(trained, trained).metrics.a.model.auc == model.auc
    validated = svmclass.predict(trained, table).metrics.model
    assert validated.prevalence == checked.cohort.follow_up.kaplan_meier


def test_a_site_whose_follow_up_ends_before_the_horizon_is_refused():
    table, _ = two_sites(np.random.default_rng(5), 60)
    late = (table.site == "X") & (table.years > 2)
    table = table.assign(status=table.status.mask(late, "well"), years=table.years.mask(late, 2))
    with pytest.raises(InputError, match="Nobody at X was followed to horizon=3"):
        svmclass.rethreshold(table, **ASKED, harmonise="site", cv=3)

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logit

import svmclass
from svmclass import InputError
from tests.oracles.reference import unpenalised_logistic

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
ASKED = {"label": "ill", "positive": 1, "columns": "x?", "cv": 2}


def centre(name, n, intercept, slope=1.0):
    rng = np.random.default_rng(list(name.encode()))
    x1, x2 = rng.normal(size=(2, n))
    ill = 1 * (rng.random(n) < expit(intercept + slope * (x1 + x2)))
    ids = [f"{name}{k}" for k in range(n)]
    return pd.DataFrame({"subject": ids, "ill": ill, "site": name, "x1": x1, "x2": x2})


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    out = tmp_path_factory.mktemp("out")
    return svmclass.rethreshold(centre("old", 100, -1.5), **ASKED, out=out, no_report=True)


def test_few_events_move_the_intercept_alone_and_the_old_file_stays(trained, tmp_path):
    new, before = centre("new", 60, 0.8), (trained.folder / "model.npz").read_bytes()
    applied, adapted = svmclass.predict(trained, new), svmclass.adapt(trained, new, out=tmp_path)
    assert "The risks are too low here" in repr(applied)
    assert "`svmclass adapt`" in repr(applied)
    old, risk = (one.model.predict_proba(new)[:, 1] for one in (trained, adapted))
    assert risk.mean() == pytest.approx(new.ill.mean())
    assert np.ptp(logit(risk) - logit(old)) < 1e-8
    assert adapted.predictions.score.equals(applied.predictions.score)
    assert (trained.folder / "model.npz").read_bytes() == before
    assert "10-fold cross-validation of that step" in (tmp_path / "report.html").read_text()

    # Its own figures are cross-validated, and a later look at the same subjects is warned of.
    assert not np.allclose(adapted.predictions.probability, risk)
    assert not adapted.metrics.analysis.also_in_training
    again = svmclass.predict(adapted, new)
    assert again.predictions.probability.to_numpy() == pytest.approx(risk)
    assert len(again.metrics.analysis.also_in_training) == 60


def test_many_events_refit_the_slope_as_logistic_regression_does(trained):
    new = centre("new", 300, 0.0, 0.5)
    log_odds = logit(trained.model.predict_proba(new)[:, 1:])
    expected = unpenalised_logistic(tol=1e-10).fit(log_odds, new.ill).predict_proba(log_odds)
    assert svmclass.adapt(trained, new).model.predict_proba(new) == pytest.approx(
        expected, abs=1e-5
    )


def test_where_the_model_knows_nothing_recalibration_finds_nothing(trained):
    model = svmclass.adapt(trained, centre("new", 400, -1.0, 0.0)).metrics.model
    assert model.brier.value > model.constant_brier.value - 0.008  # four standard errors of luck
    assert model.mean_risk.value == pytest.approx(model.prevalence.value, abs=0.01)


def test_too_few_labels_are_refused(trained):
    for table in (centre("new", 8, 0.0), centre("new", 60, 0.0).drop(columns="ill")):
        with pytest.raises(InputError, match="needs labels, at least 5 in each class"):
            svmclass.adapt(trained, table)


def test_a_harmonised_model_is_recalibrated_at_that_site_alone():
    old, new = pd.concat([centre("a", 40, -1), centre("b", 40, -1)]), centre("c", 60, 1)
    trained = svmclass.rethreshold(old, **ASKED, harmonise="site")
    labelled, unlabelled = (
        svmclass.adapt(trained, t, reference="all").model for t in (new, new.drop(columns="ill"))
    )
    assert labelled.predict_proba(old) == pytest.approx(trained.model.predict_proba(old))
    assert labelled.decision_function(new) == pytest.approx(unlabelled.decision_function(new))
    assert labelled.predict_proba(new)[:, 1].mean() == pytest.approx(new.ill.mean())


def test_the_hypothyroidism_model_at_the_external_centre(data):
    folder, columns = data / "hypothyroidism", ["Sex", "Age", "Thyroid_volume", "Thyroid_mean"]
    asked = {"label": "g2_event", "positive": 1, "columns": columns, "cv": 2, "members": 5}
    trained = svmclass.ensemble(folder / "data_training.csv", **asked, no_selection=True)
    new = pd.read_csv(folder / "data_validation.csv")
    before, after = (
        step(trained, new).metrics.model for step in (svmclass.predict, svmclass.adapt)
    )
    assert before.mean_risk.value == pytest.approx(0.257, abs=0.02)
    assert after.mean_risk.value == pytest.approx(21 / 49, abs=0.02)
    assert after.auc == before.auc
    blank = svmclass.predict(trained, new.assign(Sex=np.nan)).predictions
    sexes = np.sort([trained.model.predict_proba(new.assign(Sex=sex))[:, 1] for sex in (1, 2)], 0)
    assert ((sexes[0] - 1e-9 <= blank.probability) & (blank.probability <= sexes[1] + 1e-9)).all()
    assert set(blank.missing) == {"Sex"}


def test_groups_that_hold_a_whole_class_are_refused(trained):
    with pytest.raises(InputError, match="one group holds all of a class"):
        svmclass.adapt(trained, centre("new", 60, 0.0), group="site")


def test_adapt_is_offered_only_for_what_it_would_mend(trained):
    said = repr(svmclass.predict(trained, centre("new", 60, 0.0, -2.0)))
    assert "which no recalibration mends" in said
    said = repr(svmclass.predict(trained, centre("new", 4000, 0.0, 0.3)))
    assert "are too extreme. `svmclass adapt` recalibrates them" in said

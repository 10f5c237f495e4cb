"""With ``--cv by:site``, subjects are compared only within a site."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

import svmclass
from svmclass import InputError
from svmclass.stats.metrics.intervals import Sampling
from svmclass.stats.metrics.weighting import Weighting
from svmclass.svm.fitting.rule import Scores
from svmclass.targets.binary import curves
from svmclass.targets.binary.outcome import BinaryOutcome
from svmclass.targets.multiclass.outcome import MulticlassOutcome

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
SITE = np.repeat(np.arange(4), 20)
ILL = np.arange(80) % 20 < np.array([4, 8, 12, 16])[SITE]
ASKED = {"columns": "f*", "cv": "by:site", "quiet": True}
LABEL = {"label": "dx", "positive": "AD"}


def cohort(seed, effect=0.0):
    """The sites' features rise with their prevalence, and with their mean age."""
    rng = np.random.default_rng(seed)
    age = rng.normal(50 + 10 * SITE, 5)
    features = rng.normal(SITE[:, None], 1, (80, 6))
    features[:, 0] += effect * ILL
    features[:, 1] += effect * (age - 10 * SITE) / 10
    table = pd.DataFrame(features).add_prefix("f")
    facts = {"dx": np.where(ILL, "AD", "CN"), "site": 10 + SITE, "age": age}
    return table.assign(subject=[f"s{k}" for k in range(80)], **facts)


def test_the_auc_is_the_mean_of_the_sites_own_and_the_drawn_curve_has_that_area():
    results = svmclass.rethreshold(cohort(0, 1.0), **ASKED, **LABEL)
    score, model = results.predictions.score.to_numpy(), results.metrics.model
    own = [roc_auc_score(ILL[k == SITE], score[k == SITE]) for k in range(4)]
    assert model.auc.value == pytest.approx(np.average(own, weights=[64, 96, 96, 64]))
    assert model.pooled_auc.value == pytest.approx(roc_auc_score(ILL, score))
    false, true = curves.roc(ILL, score, Weighting(sites=SITE))
    assert np.diff(false) @ (true[1:] + true[:-1]) / 2 == pytest.approx(model.auc.value)


def test_scores_that_are_only_the_site_get_exactly_chance():
    scores = np.array([-2.0, -1, 1, 2])[SITE][None]
    two = BinaryOutcome(ILL, sites=SITE).metrics(Scores(scores), Sampling())
    assert (two.auc.value, two.balanced_accuracy.value) == pytest.approx((0.5, 0.5))
    classes = np.where(ILL, 1 + np.arange(80) % 2, 0)
    target = MulticlassOutcome(classes, ("a", "b", "c"), sites=SITE)
    three = target.statistics(Scores(scores[..., None] * [1, 1, -1]))
    assert three == pytest.approx({"auc": 0.5, "balanced_accuracy": 1 / 3})


@pytest.mark.slow
def test_sites_that_follow_the_target_are_no_finding_and_a_real_effect_is():
    def runs(effect, seeds):
        for seed in seeds:
            table, asked = cohort(seed, effect), ASKED | {"permutations": 19, "C": 1}
            two = svmclass.rethreshold(table, **asked, **LABEL).metrics
            number = svmclass.regress(table, **asked, target="age").metrics
            yield (
                two.model.auc.value,
                number.model.correlation.value,
                two.model.pooled_auc.value,
                (two.permutation.auc + number.permutation.correlation) / 2,
            )

    auc, correlation, pooled, p = np.mean(list(runs(0.0, range(8))), axis=0)
    assert abs(auc - 0.5) < 0.1 < pooled - 0.5
    assert abs(correlation) < 0.15
    assert p > 0.25
    auc, correlation, _, p = np.mean(list(runs(3.0, range(2))), axis=0)
    assert auc > 0.75
    assert correlation > 0.4
    assert p <= 0.1


def test_the_correlation_is_of_what_is_left_after_each_sites_mean():
    table = cohort(1, 2.0)
    results = svmclass.regress(table, **ASKED, target="age")
    both = pd.DataFrame({"age": table.age, "score": results.predictions.score})
    left = both - both.groupby(SITE).transform("mean")
    assert results.metrics.model.correlation.value == pytest.approx(left.corr().iloc[0, 1])
    assert results.metrics.model.pooled_correlation.value == pytest.approx(both.corr().iloc[0, 1])


@pytest.mark.slow
def test_the_site_is_a_confound_and_a_stratum_that_the_saved_model_does_not_need(tmp_path):
    table = cohort(2, 1.0).assign(sex=np.arange(80) % 2)
    more = {"confound": "age", "adjust": True, "permutations": 19, "permute_within": "sex"}
    results = svmclass.rethreshold(table, **ASKED, **LABEL, **more, out=tmp_path / "a")
    analysis = results.metrics.analysis
    assert (analysis.matched_for, analysis.adjusted_for) == (("age", "site"), ("age",))
    assert analysis.permute_within == "site and sex"
    assert "compare subjects only within a level of site" in repr(results)
    assert "same level of site" in (results.folder / "report.html").read_text()
    assert svmclass.predict(results, table.drop(columns="site")).predictions.score.notna().all()
    other = svmclass.rethreshold(table, **ASKED, **LABEL)
    compared = svmclass.compare(results, other, out=tmp_path / "both").metrics
    assert compared.a.model.auc == results.metrics.model.auc


def test_a_site_of_one_class_is_listed_but_counts_in_no_rate():
    table = cohort(3, 1.0)
    table.loc[SITE == 3, "dx"] = "AD"
    results = svmclass.rethreshold(table, **ASKED, **LABEL)
    called = results.predictions.predicted.to_numpy()
    own = [called[ILL & (k == SITE)].mean() for k in range(3)]
    assert results.metrics.model.sensitivity.value == pytest.approx(
        np.average(own, weights=[64, 96, 96])
    )
    assert results.metrics.folds[3].metrics.sensitivity.value == called[SITE == 3].mean()


def test_levels_that_each_hold_one_class_are_refused_with_the_way_out():
    table = cohort(4).assign(dx=np.where(SITE % 2, "AD", "CN"))
    with pytest.raises(InputError, match=r"no level has subjects of both classes.*group="):
        svmclass.rethreshold(table, **ASKED, **LABEL)

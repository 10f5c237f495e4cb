"""What other sources add to the columns of --columns."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import svmclass
from svmclass.analyses.performance.added_value import shows_gain
from svmclass.analyses.performance.gain import p_of_gain
from svmclass.stats.metrics.intervals import Difference, Estimate
from tests import cohorts
from tests.simulators.added_value import Clinic
from tests.support import metrics, run

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("command", "more", "simple"),
    [
        ("rethreshold", {}, "logistic_regression"),
        ("ensemble", {"members": 2}, "logistic_regression"),
        ("regress", {"kernel": "rbf"}, "linear_regression"),
    ],
)
def test_the_baselines_equal_a_run_of_the_columns_alone(command, more, simple):
    clinic = Clinic(60, "3", command, effect=0.5)
    both = clinic.analysed(0, **more)
    cohort, _ = clinic.tables(0)
    alone = getattr(svmclass, command)(cohort, columns=["score", "age"], **clinic.options | more)
    lead = "mae" if command == "regress" else "auc"
    baselines = both.metrics.baselines
    assert getattr(baselines["columns_alone"], lead) == getattr(alone.metrics.model, lead)
    assert getattr(baselines[simple], lead) == getattr(alone.metrics.baselines[simple], lead)
    assert "columns_alone" not in alone.metrics.baselines
    compared = svmclass.compare(both, alone).metrics.difference[lead]
    assert vars(both.metrics.gain) == pytest.approx(vars(compared))


def test_the_verdict_leads_with_a_gain_that_is_there():
    results = Clinic(150, "5", effect=0.6).analysed(0)
    assert repr(results).startswith("The other features add to score and age: the AUC was")


@pytest.mark.slow
@pytest.mark.parametrize("echo", [0, 0.5])
def test_imaging_that_adds_nothing_is_seldom_said_to(echo):
    clinic = Clinic(45, "5", echo=echo)
    assert sum(shows_gain(clinic.analysed(seed).metrics) for seed in range(20)) <= 3


def test_each_table_and_the_columns_are_sources_beside_images(tmp_path):
    table = cohorts.simulate_table(30)
    for subject, scan in zip(table.subject, cohorts.simulate_scans(table), strict=True):
        cohorts.write_image(tmp_path / f"{subject}.mgh", scan)
    blood = cohorts.save(table[["subject", "a", "b"]], tmp_path / "blood.csv")
    other = cohorts.save(table[["subject", "c"]], tmp_path / "other.csv")
    cohort = cohorts.save(table[["subject", "dx", "age", "site"]], tmp_path / "cohort.csv")
    common = ("rethreshold", cohort, *cohorts.LABEL, "--cv", 3, "--harmonise", "site")
    out = tmp_path / "out"
    run(
        *common,
        *("--images", tmp_path / "{subject}.mgh", "--table", blood, "--table", f"csf={other}"),
        *("--columns", "age", "--by-source", "--combine", "tuned", "--out", out),
    )
    sources = pd.read_csv(out / "sources.tsv", sep="\t", index_col="source")
    assert sources.features.to_dict() == {"images": 120, "blood": 2, "csf": 1, "columns": 1}
    alone = metrics(out)["baselines"]["columns_alone"]["auc"]["value"]
    assert sources.auc["columns"] == pytest.approx(alone)
    assert "repeated on age alone" in (out / "report.html").read_text()

    run(*common, "--table", blood, "--no-report", "--out", tmp_path / "blood")
    assert np.isclose(sources.auc["blood"], metrics(tmp_path / "blood")["model"]["auc"]["value"])


def test_beating_columns_that_fell_below_chance_is_no_gain():
    result = Clinic(60, "3").analysed(0).metrics
    model = replace(result.model, auc=Estimate(0.45, 0.25, 0.65))
    alone = replace(
        result.baselines["columns_alone"], auc_difference=Difference(0.44, 0.2, 0.68, p=0.001)
    )
    assert p_of_gain(replace(result, model=model, baselines={"columns_alone": alone})) == 1
    model = replace(model, auc=Estimate(0.7, 0.5, 0.9))
    assert p_of_gain(
        replace(result, model=model, baselines={"columns_alone": alone})
    ) == pytest.approx(0.05)


def test_a_gain_is_qualified_by_its_confounds():
    clinic = Clinic(150, "5", effect=0.6)
    cohort, imaging = clinic.tables(0)
    options = clinic.options | {"table": imaging, "confound": "age"}
    unadjusted = repr(svmclass.rethreshold(cohort, columns="score", **options))
    assert unadjusted.startswith("The other features seem to add to score:")
    assert "That could be the effect of age" in unadjusted
    adjusted = repr(svmclass.rethreshold(cohort, columns=["score", "age"], adjust=True, **options))
    assert adjusted.startswith("The other features add to score, after adjusting for age:")
    assert svmclass.rethreshold(cohort, columns="age", adjust=True, **options).metrics.gain is None

"""What the report says stays true in runs that are out of the ordinary."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import svmclass
from svmclass.analyses.page import methods_text
from svmclass.analyses.summary import verdict
from svmclass.references import Bibliography
from tests.cohorts import read_maps_table, simulate_table

TABLE = simulate_table(n=30)
ASKED = {"label": "dx", "positive": "AD", "no_report": True}


def said(results):
    found = results.metrics
    return " ".join(
        [*verdict(found), *methods_text(found, {"pattern_files": ["pattern.mgh"]}, Bibliography())]
    )


def test_a_paired_map_is_not_called_welchs(tmp_path):
    pairs = TABLE.assign(pair=np.arange(30) // 2, dx=["AD", "CN"] * 15)
    results = svmclass.rethreshold(pairs, **ASKED, columns=["a", "b"], group="pair", out=tmp_path)
    paired = stats.ttest_rel(pairs.a[::2], pairs.a[1::2]).statistic
    assert read_maps_table(tmp_path / "maps/difference.tsv")["a"] == pytest.approx(paired, 1e-4)
    assert "Welch" not in said(results)


def test_tests_that_could_not_run_are_not_described():
    same = TABLE.assign(ward=TABLE.dx + "1")
    text = said(svmclass.rethreshold(same, **ASKED, columns="a", confound="ward", permutations=2))
    assert "Berrett" not in text
    assert "Freedman" not in text


def test_too_few_permutations_are_no_null_result():
    text = said(svmclass.rethreshold(TABLE, **ASKED, columns=["a", "b"], permutations=3))
    assert "With only 3 permutations, none could." in text


def test_labels_reversed_at_one_site_are_not_explained_away():
    site = np.arange(30) % 2
    reversed_ = TABLE.assign(site=site, a=TABLE.c + 5 * (TABLE.dx == "AD") * (2 * site - 1))
    text = said(svmclass.rethreshold(reversed_, **ASKED, columns="a", cv="by:site"))
    assert "the coding of the labels, differs between levels of site" in text
    assert "no finding" not in text


def test_each_run_is_said_to_be_adjusted_for_its_own_confound():
    first, second = (
        svmclass.rethreshold(TABLE, **ASKED, columns="a", confound=name, adjust=True)
        for name in ("age", "c")
    )
    text = " ".join(repr(svmclass.compare(first, second, no_report=True)).split())
    assert "Only A had the effect of age removed" in text
    assert "Only B had the effect of c removed" in text


@pytest.mark.parametrize("name", ["training", "all"])
def test_a_class_named_like_a_heading_of_table_1_keeps_its_name(tmp_path, name):
    table, classes = TABLE.replace("York", name), ["Leeds", "UCL", name]
    asked = {"label": "site", "classes": classes, "no_report": True}
    svmclass.rethreshold(table, **asked, columns="a", out=tmp_path)
    headings = list(pd.read_csv(tmp_path / "cohort.tsv", sep="\t"))
    assert headings[2:5] == ["all", "Leeds", "UCL"]
    assert headings[5].startswith(name)


def test_a_size_study_suits_a_cohort_too_small_for_ten_folds():
    options = {"cv": "loo", "size_study": 2, "members": 2, "no_selection": True}
    assert svmclass.ensemble(TABLE[:15], **ASKED, columns="a", **options).metrics.size_study


def test_true_values_that_are_all_alike_are_not_called_few():
    model = svmclass.regress(TABLE, target="age", columns="a", no_report=True)
    new = simulate_table(n=10, prefix="new").assign(age=60)
    assert "true values that do not vary" in said(svmclass.predict(model, new, no_report=True))


def test_a_recalibration_is_said_to_hold_at_its_own_site():
    everyone = simulate_table(n=60)
    old, new = everyone[everyone.site != "York"], everyone[everyone.site == "York"]
    model = svmclass.rethreshold(old, **ASKED, columns=["a", "b"], harmonise="site", cv=2)
    adapted = svmclass.adapt(model, new, no_report=True)
    text = said(svmclass.predict(adapted, old, no_report=True))
    assert "The risks of subjects at York were recalibrated" in text
    assert "The risks were recalibrated" not in text

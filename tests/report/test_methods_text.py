import re

import pytest

from svmclass.analyses.page import methods_text
from svmclass.analyses.results import from_metrics
from svmclass.references import Bibliography
from tests.support import metrics, run


def text_of(out, cite=None, **settings):
    own = metrics(out)
    own["analysis"] |= settings
    return " ".join(
        methods_text(from_metrics(own), {"pattern_files": ["pattern.mgh"]}, cite or Bibliography())
    )


def test_a_rethresholded_run_is_described_by_its_own_settings(rethresholded):
    text = text_of(rethresholded)
    for words in (
        "classify 28 subjects",
        "from 642 image values and 2 table columns",
        "with a linear kernel",
        "The cost C was fixed at 1.",
        "minimised the difference between sensitivity and specificity",
        "left out one level of site at a time",
        "19 random permutations of the labels within levels of site;",
        "AUCs counted only pairs of subjects from the same level of site",
    ):
        assert words in text
    assert not re.search("gamma|regressed|leave-pair-out|bootstrap|member|stratified", text)


def test_an_ensemble_is_described_by_its_own_settings(ensemble):
    text = text_of(ensemble)
    for words in (
        "It had 3 members",
        "picked up to 1 column on each of 25 balanced subsets",
        "5-fold cross-validation of the ranking and tuning",
        "stratified 3-fold cross-validation repeated 2 times",
        "intervals count each subject once",
        "the same family were left out together",
        "bootstrap of whole groups",
        "classify 30 observations in 18 groups",
    ):
        assert words in text
    assert not re.search("permutation|Ridgway|image|weights", text)


@pytest.mark.parametrize(
    ("criterion", "is_cross_fitted"), [("balance", False), ("sensitivity=0.8", True)]
)
def test_an_unranked_ensemble_claims_cross_fitting_only_if_it_had_it(
    cohort, tmp_path, criterion, is_cross_fitted
):
    run(
        *("ensemble", cohort / "cohort.csv", "--label", "marker>1", "--columns", "*noise*"),
        *("--members", 1, "--no-selection", "--cv", 3, "--criterion", criterion),
        *("--no-report", "--out", tmp_path),
    )
    assert ("cross-validation of the tuning" in text_of(tmp_path)) == is_cross_fitted


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"C": None}, "from 0.25, 1, 4, 16 and 64, each divided by the mean diagonal"),
        ({"C": [10, 0.1]}, "from 0.1 and 10."),
        ({"kernel": "rbf"}, "gamma was chosen by inner balanced accuracy from 0.25, 1 and 4, each"),
        ({"kernel": "rbf", "gamma": [0.5]}, "gamma was fixed at 0.5."),
        ({"criterion": "youden"}, "maximised the sum of sensitivity and specificity"),
        ({"inner_cv": "10"}, "an inner 10-fold cross-validation gave"),
        ({"inner_cv": "10", "inner_loo_up_to": 100}, "10-fold cross-validation (leave-one-out"),
        ({"adjusted_for": ["age", "sex"]}, "effects of age and sex were regressed out"),
        ({"permute_within": "sex"}, "of the labels within levels of sex"),
        ({"masked": ["images"]}, "The features of images were restricted to a mask"),
        ({"intensity": "global-mean"}, "divided by its mean within the mask"),
        (
            {"freesurfer": {"measures": ["images"], "fwhm": 15.0, "template": "fsaverage"}},
            "surface maps were smoothed at 15 mm FWHM.",
        ),
    ],
)
def test_each_setting_changes_the_text(rethresholded, settings, words):
    assert words in text_of(rethresholded, **settings)
    assert words not in text_of(rethresholded)


@pytest.mark.parametrize("fixture", ["rethresholded", "ensemble"])
def test_citations_and_references_match(fixture, request):
    cite = Bibliography()
    text = text_of(request.getfixturevalue(fixture), cite)
    cited = re.findall(r"([A-Z]\w+)(?: et al\.|(?: and \w+)?, (?:19|20)\d\d)", text)
    assert len(cited) > 4
    assert set(cited) == {reference.split()[0] for reference in cite.references}

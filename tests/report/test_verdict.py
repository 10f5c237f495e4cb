import math
from copy import deepcopy
from dataclasses import fields

import pytest

from svmclass.analyses import summary
from svmclass.analyses.results import from_metrics
from svmclass.report.wording import format_p, with_interval
from svmclass.stats.metrics.binary import BinaryMetrics
from svmclass.stats.metrics.intervals import Estimate


def estimate(value=None, low=None, high=None):
    return {"value": value, "low": low, "high": high}


def verdict(metrics):
    """Of the parts of ``metrics.json`` that it reads, with the rest filled in."""
    rates = {entry.name: estimate() for entry in fields(BinaryMetrics)}
    whole = deepcopy(metrics) | {"warnings": [], "notes": []}
    whole["cohort"] |= {"rows": 34, "left_out": []}
    whole["analysis"] |= {"features": {}, "freesurfer": None, "intensity": None}
    if whole["analysis"]["cv"]:
        whole["analysis"] |= {"seed": 0, "criterion": "balance", "routes": [], "fingerprint": ""}
    else:
        whole["analysis"] |= {"kernel": "linear", "members": 0}
    for confound in whole.get("confounds", {}).values():
        confound |= dict.fromkeys(("shuffled_auc", "statistic", "strata"))
        confound |= {"within_positives": 0, "within_negatives": 0}
    rows = [*whole.get("baselines", {}).values(), *filter(None, [whole.get("model")])]
    for row in rows + [confound["alone"] for confound in whole.get("confounds", {}).values()]:
        row |= rates | row
    return summary.verdict(from_metrics(whole))


@pytest.fixture
def metrics():
    """The poster's result, whose intervals all but exclude chance."""
    return {
        "cohort": {"positive": "AD", "negative": "FTLD", "positives": 11, "negatives": 23}
        | {"subjects": 34, "groups": None, "simulated": False},
        "analysis": {"method": "rethreshold", "cv": "loo", "group": None, "adjusted_for": []},
        "model": {
            "accuracy": estimate(28 / 34, 0.6, 0.94) | {"exact_low": 0.6547, "exact_high": 0.9324},
            "sensitivity": estimate(9 / 11, 0.4822, 0.9772),
            "specificity": estimate(19 / 23, 0.6122, 0.9505),
            "auc": estimate(0.87, 0.7, 0.95),
        },
        "baselines": {
            "mean": {"auc": estimate(0.77), "auc_difference": estimate(0.1, -0.05, 0.25)}
        },
    }


@pytest.fixture
def validation(metrics):
    del metrics["baselines"]
    metrics["analysis"] |= {"cv": None, "trained_on": 1200, "predicted_positive": 13}
    metrics["analysis"] |= {"trained_classes": ["FTLD", "AD"], "also_in_training": []}
    return metrics


def test_an_untested_result_claims_nothing(metrics):
    assert verdict(metrics) == [
        "The positive class is “AD” (11 subjects) and the negative class is “FTLD” (23 subjects).",
        "In nested leave-one-out cross-validation, the re-thresholded SVM had a sensitivity of "
        "81.8% (95% CI 48.2\u201397.7%), a specificity of 82.6% (61.2\u201395.0%) and an AUC of "
        "0.87 (0.70\u20130.95).",
        "It was not tested against chance, but the AUC's interval lies above 0.5; there is no "
        "evidence that it beats the image mean alone "
        "(AUC difference +0.10, 95% CI -0.05 to +0.25).",
    ]


def test_the_narrow_intervals_of_the_first_release_are_not_leaned_on(metrics):
    del metrics["model"]["accuracy"]
    assert "and the intervals can be too narrow" in verdict(metrics)[2]


@pytest.mark.parametrize(("count", "is_said"), [(30, True), (1, False)])
def test_a_model_that_mostly_collapsed_is_called_so(metrics, count, is_said):
    metrics["collapsed"] = {"count": count, "of": 34}
    assert verdict(metrics)[2].startswith("The model collapsed: for 30 of the 34") == is_said


def test_an_auc_far_below_chance_is_an_artefact_only_of_folds(metrics, request):
    metrics["model"]["auc"] = estimate(0.2, 0.1, 0.4)
    assert "is an artefact of the folds" in verdict(metrics)[2]
    assert "artefact" not in " ".join(verdict(request.getfixturevalue("validation")))


@pytest.mark.parametrize(
    ("matched", "p", "words"),
    [
        ((0.8, 0.6, 0.9), None, "the result is more than the effect of age."),
        ((0.6, 0.4, 0.8), None, "the result may be no more than the effect of age."),
        ((0.8, 0.6, 0.9), 0.2, "p = 0.200 in the conditional permutation test, so the result may"),
        ((0.7, 0.45, 0.9), 0.01, "test, so the result is more"),
        ((), None, "Too few subjects of the two classes are alike in age"),
    ],
)
def test_a_result_is_more_than_its_confounds_only_on_evidence(metrics, matched, p, words):
    metrics["model"]["matched_auc"] = estimate(*matched)
    metrics["analysis"]["matched_for"] = ["age"]
    if p:
        metrics["analysis"]["permutations"] = 99
        metrics["permutation"] = {"balanced_accuracy": 0.01, "auc": 0.01, "beyond_confounds": p}
    assert words in verdict(metrics)[-1]


def test_a_conditional_test_too_small_to_pass_is_not_overruled_by_the_interval(metrics):
    metrics["model"]["matched_auc"] = estimate(0.8, 0.6, 0.9)
    metrics["analysis"] |= {"matched_for": ["site"], "permutations": 3}
    metrics["permutation"] = {"balanced_accuracy": 0.25, "auc": 0.25, "beyond_confounds": 0.25}
    assert "too few permutations" in verdict(metrics)[-1]
    assert verdict(metrics)[-1].endswith("may be no more than the effect of site.")


def test_people_scanned_twice_are_not_twice_as_many_subjects(metrics):
    metrics["cohort"] |= {"subjects": 80, "positives": 30, "negatives": 50, "groups": 40}
    metrics["cohort"] |= {"groups_by_class": [25, 15], "groups_are_people": True}
    opening = verdict(metrics)[0]
    assert "“AD” (30 observations of 15 people)" in opening
    assert opening.endswith("in all, 80 observations of 40 people.")
    assert "subjects" not in opening


@pytest.mark.parametrize(
    ("count", "accuracy_p", "auc_p", "opening"),
    [
        (999, 0.001, 0.004, "It beat chance (p = 0.001 for balanced accuracy and p = 0.004 for"),
        (19, 1 / 20, 1 / 20, "It beat chance"),
        (999, 0.051, 0.3, "There is no evidence that it beats chance"),
        (999, 0.2, 0.01, "The evidence that it beats chance is mixed"),
        (999, 0.01, 0.2, "The evidence that it beats chance is mixed"),
        (18, 1 / 19, 1 / 19, "With only 18 permutations, too few to reach p ≤ 0.05, it is not"),
    ],
)
def test_only_permutations_decide_on_chance(metrics, count, accuracy_p, auc_p, opening):
    metrics["analysis"] |= {"permutations": count, "permute_within": None}
    metrics["permutation"] = {"balanced_accuracy": accuracy_p, "auc": auc_p}
    assert verdict(metrics)[2].startswith(opening)


@pytest.mark.parametrize(
    ("lead", "words"),
    [
        ((0.2, 0.01, 0.4), "its AUC was higher than that of logistic regression"),
        ((-0.2, -0.4, -0.01), "its AUC was lower than that of logistic regression"),
        ((0.2, -0.01, 0.4), "no evidence that it beats logistic regression"),
        ((0.0,), "no evidence that it beats logistic regression (AUC difference +0.00)"),
    ],
)
def test_each_baseline_is_judged_by_its_interval(metrics, lead, words):
    metrics["baselines"]["logistic_regression"] = {
        "auc": estimate(0.7),
        "auc_difference": estimate(*lead),
    }
    assert words in verdict(metrics)[2]
    assert "no evidence that it beats the image mean" in verdict(metrics)[2]


def test_a_lead_over_a_baseline_below_chance_is_not_claimed(metrics):
    metrics["baselines"]["mean"] = {
        "auc": estimate(0.16),
        "auc_difference": estimate(0.4, 0.2, 0.6),
    }
    assert verdict(metrics)[2].endswith(
        "the image mean alone did no better than chance (AUC 0.16)."
    )


def test_a_validation_owns_up_to_another_label_and_to_shared_subjects(validation):
    validation["analysis"] |= {"trained_classes": ["CN", "MCI"], "also_in_training": ["a", "b"]}
    assert "trained on 1,200 subjects to find “MCI”" in verdict(validation)[1]
    assert verdict(validation)[2].endswith("the training set shares 2 IDs with these subjects.")


def test_a_confound_that_does_as_well_is_named_unless_adjusted_for(metrics):
    aucs = {"age": 0.9, "sex": 0.6, "scanner": 0.9}
    metrics["confounds"] = {name: {"alone": {"auc": estimate(auc)}} for name, auc in aucs.items()}
    for name, p in {"age": 0.01, "sex": 0.01, "scanner": 0.4}.items():
        metrics["confounds"][name]["p"] = p
    assert verdict(metrics)[2].endswith("AUC of age alone, not adjusted for, was at least as high.")
    metrics["analysis"]["adjusted_for"] = ["age", "sex"]
    assert "age alone" not in verdict(metrics)[2]
    assert "SVM, adjusted for age and sex, had" in verdict(metrics)[1]


def test_a_simulated_cohort_is_called_so_first(metrics):
    metrics["cohort"]["simulated"] = True
    assert verdict(metrics)[0].startswith("In this simulated cohort")


@pytest.mark.parametrize(
    ("cv", "group", "words"),
    [
        ("loo", "family", "leave-one-group-out cross-validation,"),
        ("10", None, "10-fold cross-validation,"),
        ("10x1", None, "10-fold cross-validation,"),
        ("10x5", None, "10-fold cross-validation repeated 5 times,"),
        ("by:Site", None, "left out one level of Site at a time,"),
    ],
)
def test_the_design_is_named(metrics, cv, group, words):
    metrics["analysis"] |= {"cv": cv, "group": group}
    assert words in verdict(metrics)[1]


def test_a_validation_is_not_called_cross_validation(validation):
    _, result, evidence = verdict(validation)
    assert result.startswith("Applied unchanged, the re-thresholded SVM trained on 1,200 subjects")
    assert evidence.startswith("It was not tested against chance")
    assert evidence.endswith("no baseline was compared.")


def test_one_class_gives_only_its_own_rate(validation):
    validation["cohort"]["positives"] = 0
    validation["model"] |= {"sensitivity": estimate(), "auc": estimate()}
    _, result, evidence = verdict(validation)
    assert result.endswith("had a specificity of 82.6% (95% CI 61.2\u201395.0%).")
    assert evidence.startswith("With no positive subjects, sensitivity and AUC cannot be estimated")


def test_without_labels_there_are_only_calls(validation):
    del validation["model"]
    classes, result, evidence = verdict(validation)
    assert classes == "The positive class is “AD” and the negative class is “FTLD”."
    assert result.endswith("called 13 of 34 subjects positive.")
    assert "no labels" in evidence


def test_there_is_no_negative_zero():
    assert with_interval(Estimate(-0.001, -0.2, 0.2), ".2f") == "0.00 (-0.20 to 0.20)"
    assert with_interval(Estimate(-0.001, -0.002, 0.2), "+.2f") == "+0.00 (+0.00 to +0.20)"
    assert with_interval(Estimate(-0.001, math.nan, math.nan), ".2f") == "0.00"


def test_a_p_value_is_not_rounded_into_significance():
    assert [format_p(p) for p in (0.05, 0.0504, 0.051)] == ["0.050", "0.0504", "0.051"]

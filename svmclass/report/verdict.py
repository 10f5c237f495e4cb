"""Three sentences: who was compared, the result, and how far it can be trusted."""

from svmclass.report.numbers import ALPHA, SIGNIFICANT, number, p_value, with_interval
from svmclass.report.results import Metrics, design_name, model_name
from svmclass.words import counted, joined, quoted


def verdict(metrics: Metrics) -> tuple[str, str, str]:
    return _classes(metrics), _result(metrics), _evidence(metrics)


def _classes(metrics: Metrics) -> str:
    cohort = metrics["cohort"]
    opening = (
        "In this simulated cohort, which holds no real people, the"
        if cohort["simulated"]
        else "The"
    )
    positive, negative = quoted(cohort["positive"]), quoted(cohort["negative"])
    if "model" in metrics:
        positive += f" ({counted(cohort['positives'], 'subject')})"
        negative += f" ({counted(cohort['negatives'], 'subject')})"
    groups = f", in {counted(cohort['groups'], 'group')}" if cohort["groups"] else ""
    return f"{opening} positive class is {positive} and the negative class is {negative}{groups}."


def _result(metrics: Metrics) -> str:
    analysis = metrics["analysis"]
    if analysis["cv"] is None:
        trained = counted(analysis["trained_on"], "subject")
        subject = f"Applied unchanged, the {model_name(analysis)} trained on {trained}"
        if (target := analysis["trained_classes"][1]) != metrics["cohort"]["positive"]:
            subject += f" to find {quoted(target)}"
    else:
        subject = f"In nested {design_name(analysis)}, the {model_name(analysis)}"
    if analysis["adjusted_for"]:
        subject += f", adjusted for {joined(analysis['adjusted_for'])},"
    if "model" not in metrics:
        scored = counted(metrics["cohort"]["subjects"], "subject")
        return f"{subject} called {analysis['predicted_positive']:,} of {scored} positive."
    model = metrics["model"]
    known = [name for name in ("sensitivity", "specificity") if model[name]["value"] is not None]
    figures = [
        f"a {name} of {model[name]['value']:.1%} ({'95% CI ' if name == known[0] else ''}"
        f"{100 * model[name]['low']:.1f}\N{EN DASH}{model[name]['high']:.1%})"
        for name in known
    ]
    if model["auc"]["value"] is not None:
        figures.append(f"an AUC of {with_interval(model['auc'], '.2f')}")
    return f"{subject} had {joined(figures)}."


def _evidence(metrics: Metrics) -> str:
    cohort = metrics["cohort"]
    if "model" not in metrics:
        return "These subjects have no labels, so nothing here shows whether those calls are right."
    if not (cohort["positives"] and cohort["negatives"]):
        absent, lost = (
            ("negative", "specificity") if cohort["positives"] else ("positive", "sensitivity")
        )
        return (
            f"With no {absent} subjects, {lost} and AUC cannot be estimated, and nothing here "
            "shows that it beats chance or a baseline."
        )
    rivals = [_against_baseline(*item) for item in metrics.get("baselines", {}).items()]
    clauses = [_against_chance(metrics), *(rivals or ["no baseline was compared"])]
    if confounds := _rival_confounds(metrics):
        clauses.append(f"the AUC of {joined(confounds)}, not adjusted for, was at least as high")
    if seen := len(metrics["analysis"].get("also_in_training", ())):
        clauses.append(f"the training set shares {counted(seen, 'ID')} with these subjects")
    return "; ".join(clauses) + "."


def _rival_confounds(metrics: Metrics) -> list[str]:
    return [
        f"{name} alone"
        for name, own in metrics.get("confounds", {}).items()
        if name not in metrics["analysis"]["adjusted_for"]
        and own["p"] <= ALPHA
        and own["alone"]["auc"]["value"] >= metrics["model"]["auc"]["value"]
    ]


def _against_chance(metrics: Metrics) -> str:
    if not (test := metrics.get("permutation")):
        return "It was not tested against chance, and the intervals are no such test"
    count, within = (metrics["analysis"][key] for key in ("permutations", "permute_within"))
    shuffles = counted(count, "permutation") + (f" within {within}" if within else "")
    found = (
        f"p = {p_value(test['balanced_accuracy'])} for balanced accuracy and "
        f"p = {p_value(test['auc'])} for AUC"
    )
    if 1 / (1 + count) > ALPHA:
        return (
            f"With only {shuffles}, too few to reach {SIGNIFICANT}, it is not known whether it "
            f"beats chance ({found})"
        )
    # Accepting the better of two p-values would be wrong more often than ALPHA.
    claim = (
        "There is no evidence that it beats chance",
        "The evidence that it beats chance is mixed",
        "It beat chance",
    )[sum(p <= ALPHA for p in test.values())]
    return f"{claim} ({found}, {shuffles})"


def _against_baseline(key: str, baseline: Metrics) -> str:
    rival = {"logistic_regression": "logistic regression", "mean": "the image mean alone"}.get(
        key, f"the mean of {key.removeprefix('mean_')} alone"
    )
    if (auc := baseline["auc"]["value"]) < 0.5:  # a lead over that is no merit
        return f"{rival} did no better than chance (AUC {auc:.2f})"
    lead = baseline["auc_difference"]
    value, low, high = (number(lead[name], "+.2f") for name in ("value", "low", "high"))
    found = value if lead["low"] is None else f"{value}, 95% CI {low} to {high}"
    if lead["low"] is None or lead["low"] <= 0 <= lead["high"]:
        return f"there is no evidence that it beats {rival} (AUC difference {found})"
    side = "higher" if lead["value"] > 0 else "lower"
    return f"its AUC was {side} than that of {rival} (difference {found}, which can be too narrow)"

"""Results as text for the terminal."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from svmclass.cohort.record import Cohort
from svmclass.features.store import Contents
from svmclass.report.numbers import baseline_name, p_value, percent, with_interval
from svmclass.report.results import general_reason, rival_notes
from svmclass.study.summary import describe_features
from svmclass.words import counted, listed

Metrics = dict[str, Any]


def _table(rows: Sequence[Sequence[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)


def _features(counts: dict[str, int]) -> str:
    return ", ".join(f"{count:,} ({source})" for source, count in counts.items())


def of_check(cohort: Cohort, contents: Contents, labels: Sequence[int | None]) -> str:
    reasons = defaultdict(list)
    for entry in cohort.entries:
        if entry.reason and entry.in_table:
            reasons[general_reason(entry.reason)].append(entry)
    rows = sum(entry.in_table for entry in cohort.entries)
    lines = [
        f"Matched: {len(labels)} of {counted(rows, 'row')}",
        f"Positive: {labels.count(1)} with {cohort.label.positive_name}",
        f"Negative: {labels.count(0)} with {cohort.label.negative_name}",
        f"Features: {_features(describe_features(contents.space, contents.table)['features'])}",
        *(
            f"Left out: {listed(entry.subject for entry in alike)} "
            f"({'' if alike[0].reason == reason else f'{alike[0].subject} '}{alike[0].reason})"
            for reason, alike in reasons.items()
        ),
        *(f"Note: {note}" for note in cohort.notes),
        *(f"Warning: {warning}" for warning in cohort.warnings),
    ]
    return "\n".join(lines if cohort.warnings else [*lines, "No warnings."])


def of_results(metrics: Metrics) -> str:
    return "\n" + "\n\n".join(_sections(metrics))


def _sections(metrics: Metrics) -> Iterator[str]:
    cohort, analysis = metrics["cohort"], metrics["analysis"]
    if cohort["simulated"]:
        yield "This cohort is simulated: the figures show the method, not any real patients."
    if analysis["cv"] is None:
        yield (
            f"Scored {counted(cohort['subjects'], 'subject')}: {analysis['predicted_positive']} "
            f"predicted positive ({analysis['trained_classes'][1]})."
        )
    if "model" not in metrics:
        return
    yield "\n".join(_setting(cohort, analysis))
    name = "Re-thresholded" if analysis["method"] == "rethreshold" else "Ensemble"
    models = {"Plain SVM": metrics["plain"]} if "plain" in metrics else {}
    models[name] = metrics["model"]
    models |= {baseline_name(key): own for key, own in metrics.get("baselines", {}).items()}
    models |= {f"{key} alone*": own["alone"] for key, own in metrics.get("confounds", {}).items()}
    shares = ("accuracy", "sensitivity", "specificity")
    yield (
        _table(
            [["Method", *(f"{share.capitalize()} % (CI)" for share in shares), "AUC (CI)"]]
            + [
                [
                    label,
                    *(percent(own[share]) for share in shares),
                    with_interval(own["auc"], ".2f"),
                ]
                for label, own in models.items()
            ]
        )
        + "\n".join(["", "CI: 95% confidence interval.", *rival_notes(metrics)])
    )
    if analysis["cv"] is not None:
        yield "\n".join(_evidence(metrics))
    if analysis["cv"] and analysis["cv"].startswith("by:"):
        yield _strata(analysis["cv"][3:], metrics["folds"])
    for confound, own in metrics.get("confounds", {}).items():
        yield _strata(confound, own["strata"])
    if "risk_bins" in metrics:
        yield from _risks(metrics)
    if analysis.get("selection"):
        kept = [
            own["feature"]
            + (" (--keep)" if own["feature"] in analysis["keep"] else f" ({own['frequency']:.0%})")
            for own in metrics["features"]
            if own["selected"]
        ]
        yield f"Selected, with the share of subsets that picked each: {listed(kept, 20)}."
    if "size_study" in metrics:
        yield from _size_study(metrics["size_study"])


def _setting(cohort: Metrics, analysis: Metrics) -> Iterator[str]:
    yield (
        f"Positive: {cohort['positive']} ({cohort['positives']}). "
        f"Negative: {cohort['negative']} ({cohort['negatives']})."
    )
    if left_out := cohort["left_out"]:
        yield f"Left out: {len(left_out)} of {counted(cohort['rows'], 'row')}; see subjects.tsv."
    adjusted = f", adjusted for {listed(names)}" if (names := analysis["adjusted_for"]) else ""
    yield f"Features: {_features(analysis['features'])}{adjusted}."
    if analysis["cv"] is None:
        yield f"Validation of a saved model, trained on {analysis['trained_on']:,} subjects."
    else:
        yield f"Nested cross-validation: {_design(analysis['cv'], analysis['group'])}."


def _design(cv: str, group: str | None) -> str:
    if cv == "loo":
        return f"leaving out one {group} at a time" if group else "leave-one-out"
    if cv.startswith("by:"):
        design = f"leaving out one {cv[3:]} at a time"
    else:
        folds, _, repeats = cv.partition("x")
        design = f"{int(folds)} stratified folds"
        if int(repeats or 1) > 1:
            design += f", repeated {repeats} times"
    return f"{design}, with each {group} kept together" if group else design


def _evidence(metrics: Metrics) -> Iterator[str]:
    if pairs := metrics["model"].get("leave_pair_out_auc"):
        yield f"Leave-pair-out AUC: {with_interval(pairs, '.2f')}."
    for key, own in metrics["baselines"].items():
        lead = with_interval(own["auc_difference"], "+.2f")
        name = baseline_name(key)
        yield f"AUC minus the baseline's ({name[0].lower()}{name[1:]}): {lead}."
    if test := metrics.get("permutation"):
        count, within = (metrics["analysis"][key] for key in ("permutations", "permute_within"))
        yield (
            f"{counted(count, 'permutation')}{f' within {within}' if within else ''}: "
            f"p = {p_value(test['balanced_accuracy'])} for balanced accuracy, "
            f"p = {p_value(test['auc'])} for AUC."
        )
    else:
        yield "Not tested against chance: an interval is no such test. Add --permutations 999."


def _strata(name: str, strata: list[Metrics]) -> str:
    return _table(
        [[name, "Positive", "Negative", "Sensitivity % (CI)", "Specificity % (CI)"]]
        + [
            [
                *(str(own[key]) for key in ("name", "positives", "negatives")),
                *(percent(own["metrics"][key]) for key in ("sensitivity", "specificity")),
            ]
            for own in strata
        ]
    )


def _risks(metrics: Metrics) -> Iterator[str]:
    model, bins = metrics["model"], metrics["risk_bins"]
    yield (
        f"Brier score: {with_interval(model['brier'])}; {model['constant_brier']['value']:.3f} for "
        f"a constant risk, {model['vote_brier']['value']:.3f} for the share of votes.\n"
        f"Mean risk {model['mean_risk']['value']:.1%}, prevalence "
        f"{model['prevalence']['value']:.1%}. Calibration slope "
        f"{with_interval(model['calibration_slope'], '.2f')}, intercept "
        f"{with_interval(model['calibration_intercept'], '.2f')}.\n"
        "Positive means above the balanced threshold, usually a risk near the training "
        "prevalence and not 50%."
    )
    yield _table(
        [["Bin", "Subjects", "Platt %", "Observed % (CI)", "Votes %", "Observed % (CI)"]]
        + [
            [str(number), str(pair[0]["subjects"])]
            + [
                text
                for own in pair
                for text in (f"{100 * own['predicted']:.1f}", percent(own["observed"]))
            ]
            for number, pair in enumerate(zip(bins["platt"], bins["votes"], strict=True), 1)
        ]
    )


def _size_study(study: Metrics) -> Iterator[str]:
    yield f"AUC by ensemble size, over {study['trials']} foldings:\n" + _table(
        [["Members", "Minimum", "Mean", "Maximum"]]
        + [
            [str(size["members"]), *(f"{size[key]:.4f}" for key in ("minimum", "mean", "maximum"))]
            for size in study["sizes"]
        ]
    )
    yield (
        _table(
            [["Members", "Jarque-Bera p", "One-tailed paired t-test p"]]
            + [
                [
                    " v ".join(dict.fromkeys((str(own["larger"]), str(own["smaller"])))),
                    p_value(own["jarque_bera_p"]),
                    p_value(own["t_test_p"]),
                ]
                for own in study["comparisons"]
            ]
        )
        + f"\n{study['note']}"
    )

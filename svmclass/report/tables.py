"""The report's tables."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence

from svmclass.evaluation.confounds import Stratum
from svmclass.evaluation.size_study import SizeStudy
from svmclass.metrics.binary import BinaryMetrics
from svmclass.metrics.calibration import Calibration
from svmclass.metrics.intervals import UNDEFINED
from svmclass.report.blocks import Table
from svmclass.report.outputs import Outputs
from svmclass.report.wording import (
    baseline_noun,
    interval_note,
    method_of,
    model_title,
    number,
    p_value,
    percent,
    rival_notes,
    with_interval,
)
from svmclass.results import CohortSummary, RankedFeature, Result
from svmclass.words import listed

MOST_ROWS = 20
_MOST_REASONS = 6
_SHARES = {
    "accuracy": "Accuracy",
    "sensitivity": "Sensitivity",
    "specificity": "Specificity",
    "balanced_accuracy": "Balanced accuracy",
}


def flow_table(cohort: CohortSummary) -> Table:
    """From the subjects listed to those analysed."""
    reasons = Counter(entry.cause or entry.reason for entry in cohort.left_out).most_common()
    if others := sum(count for _, count in reasons[_MOST_REASONS:]):
        reasons[_MOST_REASONS:] = [("other reasons", others)]
    counts = [("Listed", cohort.rows)]
    counts += [(f"Left out: {reason}", count) for reason, count in reasons]
    analysed = len(counts)
    counts.append(("Analysed", cohort.subjects))
    unlabelled = cohort.subjects - cohort.positives - cohort.negatives
    if unlabelled < cohort.subjects:
        counts.append((f"Positive: {cohort.positive}", cohort.positives))
        counts.append((f"Negative: {cohort.negative}", cohort.negatives))
    if unlabelled:
        counts.append(("Scored without a label", unlabelled))
    note = "subjects.tsv gives each subject's reason." if reasons else ""
    rows = [(name, f"{count:,}") for name, count in counts]
    return Table("Subject flow.", ("", "Subjects"), rows, note, stressed=analysed)


def compared_models(
    result: Result, name: str, baseline: Callable[[str], str]
) -> dict[str, BinaryMetrics]:
    """The rows of a table of results: the model under ``name``, among its rivals."""
    assert result.model is not None
    return {
        **({"Plain SVM": result.plain} if result.plain else {}),
        name: result.model,
        **{baseline(key): found for key, found in (result.baselines or {}).items()},
        **{f"{key} alone*": found.alone for key, found in (result.confounds or {}).items()},
    }


def results_table(result: Result) -> Table:
    """The model beside its rivals."""
    title = model_title(result.analysis)
    models = compared_models(result, title, lambda key: f"Baseline: {baseline_noun(key)}")
    rows = [
        [name, *(percent(getattr(found, key)) for key in _SHARES), with_interval(found.auc, ".2f")]
        for name, found in models.items()
    ]
    where = "held-out subjects" if result.design else "the labelled subjects"
    return Table(
        f"Performance on {where}, with 95% confidence intervals.",
        ["Method", *(f"{name}\N{NO-BREAK SPACE}%" for name in _SHARES.values()), "AUC"],
        rows,
        " ".join(_result_notes(result)),
        stressed=list(models).index(title),
    )


def _result_notes(result: Result) -> Iterator[str]:
    model, cohort = result.model, result.cohort
    assert model is not None
    if pairs := model.leave_pair_out_auc:
        yield f"Leave-pair-out AUC: {with_interval(pairs, '.2f')}."
    if model.matched_auc and model.matched_auc.is_defined:
        yield f"Matched AUC: {with_interval(model.matched_auc, '.2f')}."
    if result.design and result.design.class_weight == "balanced":
        yield "Both SVMs had balanced class weights."
    if result.has_both_classes:
        prevalence = cohort.positives / (cohort.positives + cohort.negatives)
        yield (
            f"The {method_of(result.analysis).noun}'s positive predictive value, in %, is "
            f"{percent(model.ppv)}, and its negative one {percent(model.npv)}; both hold only at "
            f"this cohort's prevalence, {prevalence:.1%}."
        )
    if result.plain and result.plain.auc.value < 0.5:
        yield (
            "The plain SVM can fall below chance because its bias term leans away from the class "
            "that was left out; that is an artefact, not a finding."
        )
    yield from rival_notes(result)
    if result.design and result.design.cv.repeats > 1:
        yield (
            f"Figures are means over {result.design.cv.repeats} repeats, and the intervals count "
            f"each of the {cohort.subjects:,} subjects once."
        )
    if note := interval_note(result):
        yield note


def strata_table(caption: str, name: str, strata: Sequence[Stratum], folded: bool = False) -> Table:
    """A row for each fold, site or level."""
    rows = [
        [
            row.name,
            f"{row.positives:,}",
            f"{row.negatives:,}",
            percent(row.metrics.sensitivity),
            percent(row.metrics.specificity),
            with_interval(row.metrics.auc, ".2f"),
        ]
        for row in strata
    ]
    header = [name, "Positive", "Negative", "Sensitivity %", "Specificity %", "AUC"]
    if any(row.observed_over_expected for row in strata):
        header.append("Observed / expected")
        for cells, row in zip(rows, strata, strict=True):
            cells.append(with_interval(row.observed_over_expected or UNDEFINED, ".2f"))
    return Table(f"{caption}, with 95% confidence intervals.", header, rows, folded=folded)


def calibration_table(model: Calibration) -> Table:
    """The quality of the risks."""
    names = {
        "brier": ("Brier score (lower is better)", ".3f"),
        "constant_brier": ("Brier score of giving everyone this cohort's prevalence", ".3f"),
        "vote_brier": ("Brier score of the share of votes", ".3f"),
        "mean_risk": ("Mean predicted risk", ".3f"),
        "prevalence": ("Prevalence", ".3f"),
        "observed_over_expected": ("Observed over expected (ideally 1)", ".2f"),
        "calibration_slope": ("Calibration slope (ideally 1)", ".2f"),
        "calibration_intercept": ("Calibration intercept (ideally 0)", ".2f"),
    }
    rows = [
        (name, with_interval(estimate, form))
        for key, (name, form) in names.items()
        if (estimate := getattr(model, key))
    ]
    return Table("Quality of the predicted risks.", ("", "Estimate (95% CI)"), rows)


def selection_table(features: Sequence[RankedFeature], keep: Sequence[str]) -> Table:
    """The columns picked most often, and all that were kept."""
    shown = [row for rank, row in enumerate(features) if rank < MOST_ROWS or row.selected]
    rows = [
        [
            row.feature,
            "always kept" if row.feature in keep else f"{100 * row.frequency:.0f}",
            "yes" if row.selected else "no",
            f"{100 * row.fold_share:.0f}",
        ]
        for row in shown
    ]
    return Table(
        "How often each column was selected.",
        ("Column", "Subsets that picked it %", "In the final model", "Outer folds that used it %"),
        rows,
        f"features.tsv has all {len(features):,} columns." if len(shown) < len(features) else "",
    )


def size_tables(study: SizeStudy) -> list[Table]:
    """Each size's AUC, and the differences between sizes."""
    sizes = [
        [str(row.members), *(number(auc, ".3f") for auc in (row.minimum, row.mean, row.maximum))]
        for row in study.sizes
    ]
    comparisons = [
        [
            f"{row.larger} against {row.smaller}",
            p_value(row.t_test_p),
            p_value(row.jarque_bera_p),
        ]
        for row in study.comparisons
        if row.larger != row.smaller
    ]
    return [
        Table("AUC by ensemble size.", ("Members", "Minimum", "Mean", "Maximum"), sizes),
        Table(
            "Paired differences in AUC between sizes.",
            ("Members", "Larger is better: one-tailed t-test p", "Normality: Jarque-Bera p"),
            comparisons,
            study.note,
        ),
    ]


def predictions_table(outputs: Outputs) -> Table:
    """A row a subject."""
    calls, scores = outputs.calls, outputs.column("score")[0]
    columns = {
        "Subject": outputs.predictions["subject"],
        "Called": [calls[int(score > 0)] for score in scores],
        "Score": [number(score, "+.3f") for score in scores],
    }
    if "probability" in outputs.predictions:
        columns["Risk %"] = [f"{100 * risk:.1f}" for risk in outputs.column("probability")[0]]
    if "missing" in outputs.predictions:
        columns["Missing"] = [
            listed(cell.split("; "), 3) for cell in outputs.predictions["missing"]
        ]
    rows = list(zip(*columns.values(), strict=True))
    folded = len(rows) > MOST_ROWS
    return Table("Each subject's result.", list(columns), rows, text_columns=2, folded=folded)

"""Results as text for the terminal."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from svmclass.evaluation.confounds import Stratum
from svmclass.evaluation.size_study import SizeStudy
from svmclass.metrics.calibration import Calibration, RiskBin
from svmclass.options.kinds import Design
from svmclass.report.comparison import comparison_table, comparison_verdict
from svmclass.report.risk_verdict import clinical_findings, what_positive_means
from svmclass.report.tables import compared_models
from svmclass.report.verdict import beyond_confounds
from svmclass.report.wording import (
    baseline_name,
    baseline_noun,
    interval_note,
    method_of,
    p_value,
    percent,
    percent_in_prose,
    preparation,
    rival_notes,
    with_interval,
)
from svmclass.results import (
    Checked,
    CohortSummary,
    Comparison,
    CrossValidation,
    Result,
    RiskBins,
    Validation,
)
from svmclass.words import counted, listed


def _table(rows: Iterable[Sequence[object]]) -> str:
    cells = [list(map(str, row)) for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in cells)


def _features(counts: dict[str, int]) -> str:
    return ", ".join(f"{count:,} ({source})" for source, count in counts.items())


def of_check(checked: Checked) -> str:
    """Who matched, and what the audit found."""
    cohort, causes = checked.cohort, defaultdict(list)
    for entry in cohort.left_out:
        causes[entry.cause].append(entry)
    lines = [
        f"Matched: {cohort.subjects} of {counted(cohort.rows, 'row')}",
        f"Positive: {cohort.positives} with {cohort.positive}",
        f"Negative: {cohort.negatives} with {cohort.negative}",
        f"Features: {_features(checked.features)}",
        *(
            f"Left out: {listed(entry.subject for entry in alike)} "
            f"({'' if alike[0].reason == cause else f'{alike[0].subject} '}{alike[0].reason})"
            for cause, alike in causes.items()
        ),
        *(
            [f"Kaplan-Meier risk by the horizon: {percent_in_prose(cohort.follow_up.kaplan_meier)}"]
            if cohort.follow_up
            else []
        ),
        *(f"Note: {note}" for note in checked.notes),
        *(f"Warning: {warning}" for warning in checked.warnings),
    ]
    return "\n".join(lines if checked.warnings else [*lines, "No warnings."])


def of_result(result: Result | Comparison) -> str:
    """The figures of a run."""
    if isinstance(result, Comparison):
        table, (*setting, finding) = comparison_table(result), comparison_verdict(result)
        return "\n\n".join(["\n".join(setting), _table([table.header, *table.rows]), finding])
    return "\n\n".join(_sections(result))


def _sections(result: Result) -> Iterator[str]:
    cohort, analysis, design = result.cohort, result.analysis, result.design
    if cohort.simulated:
        yield "This cohort is simulated: the figures show the method, not any real patients."
    if isinstance(analysis, Validation):
        yield (
            f"Scored {counted(cohort.subjects, 'subject')}: {analysis.predicted_positive} "
            f"predicted positive ({analysis.trained_classes[1]})."
            + (
                f" The model is adapted to {listed(analysis.adapted_to)}."
                if analysis.adapted_to
                else ""
            )
        )
    if result.model is None:
        return
    yield "\n".join(_setting(cohort, analysis))
    shares = ("accuracy", "sensitivity", "specificity")
    header = ["Method", *(f"{share.capitalize()} % (CI)" for share in shares), "AUC (CI)"]
    rows = (
        [
            name,
            *(percent(getattr(found, share)) for share in shares),
            with_interval(found.auc, ".2f"),
        ]
        for name, found in compared_models(
            result, method_of(analysis).heading, baseline_name
        ).items()
    )
    yield "\n".join(
        [
            _table([header, *rows]),
            f"CI: 95% confidence interval. {interval_note(result)}".strip(),
            *rival_notes(result),
        ]
    )
    evidence = [*(_evidence(result, design) if design else ()), *beyond_confounds(result)]
    if evidence := [*evidence, *clinical_findings(result)]:
        yield "\n".join(evidence)
    if design and design.cv.column and result.folds:
        yield _strata(design.cv.column, result.folds)
    for name, confound in (result.confounds or {}).items():
        yield _strata(name, confound.strata)
    if result.risk_bins and isinstance(result.model, Calibration):
        yield from _risks(result, result.model, result.risk_bins)
    if design and design.selection and result.features:
        kept = [
            row.feature
            + (" (--keep)" if row.feature in (design.keep or ()) else f" ({row.frequency:.0%})")
            for row in result.features
            if row.selected
        ]
        yield f"Selected, with the share of subsets that picked each: {listed(kept, 20)}."
    if result.size_study:
        yield from _size_study(result.size_study)


def _setting(cohort: CohortSummary, analysis: CrossValidation | Validation) -> Iterator[str]:
    yield (
        f"Positive: {cohort.positive} ({cohort.positives}). "
        f"Negative: {cohort.negative} ({cohort.negatives})."
    )
    if cohort.left_out:
        rows = counted(cohort.rows, "row")
        yield f"Left out: {len(cohort.left_out)} of {rows}; see subjects.tsv."
    yield f"Features: {_features(analysis.features)}{preparation(analysis)}."
    if isinstance(analysis, Validation):
        yield f"Validation of a saved model, trained on {analysis.trained_on:,} subjects."
    else:
        yield f"Nested cross-validation: {_design(analysis.cv, analysis.group)}."
        if analysis.class_weight == "balanced":
            yield "Class weights: balanced, for both SVMs."


def _design(cv: Design, group: str | None) -> str:
    if cv.column:
        design = f"leaving out one {cv.column} at a time"
    elif cv.folds:
        design = f"{cv.folds} stratified folds" + f", repeated {cv.repeats} times" * (
            cv.repeats > 1
        )
    else:
        return f"leaving out one {group} at a time" if group else "leave-one-out"
    return f"{design}, with each {group} kept together" if group else design


def _evidence(result: Result, design: CrossValidation) -> Iterator[str]:
    if result.model and (pairs := result.model.leave_pair_out_auc):
        yield f"Leave-pair-out AUC: {with_interval(pairs, '.2f')}."
    for key, baseline in (result.baselines or {}).items():
        lead = with_interval(baseline.auc_difference, "+.2f")
        yield f"AUC minus the baseline's ({baseline_noun(key)}): {lead}."
    if (test := result.permutation) and design.permutations:
        within = f" within {design.permute_within}" if design.permute_within else ""
        yield (
            f"{counted(design.permutations, 'permutation')}{within}: "
            f"p = {p_value(test.balanced_accuracy)} for balanced accuracy, "
            f"p = {p_value(test.auc)} for AUC."
        )
    else:
        yield "Not tested against chance. For a p-value, add --permutations 999."


def _strata(name: str, strata: Sequence[Stratum]) -> str:
    rows = (
        [
            s.name,
            s.positives,
            s.negatives,
            percent(s.metrics.sensitivity),
            percent(s.metrics.specificity),
        ]
        for s in strata
    )
    return _table(
        [[name, "Positive", "Negative", "Sensitivity % (CI)", "Specificity % (CI)"], *rows]
    )


def _risks(result: Result, model: Calibration, bins: RiskBins) -> Iterator[str]:
    votes = f", {model.vote_brier.value:.3f} for the share of votes" if model.vote_brier else ""
    yield (
        f"Brier score: {with_interval(model.brier)}; {model.constant_brier.value:.3f} for a "
        f"constant risk{votes}.\n"
        f"Mean risk {model.mean_risk.value:.1%}, prevalence {model.prevalence.value:.1%}. "
        f"Calibration slope {with_interval(model.calibration_slope, '.2f')}, intercept "
        f"{with_interval(model.calibration_intercept, '.2f')}.\n{what_positive_means(result)}"
    )
    if bins.votes is None:
        return

    def cells(risk_bin: RiskBin) -> tuple[str, str]:
        return f"{100 * risk_bin.predicted:.1f}", percent(risk_bin.observed)

    rows = (
        [position, platt.subjects, *cells(platt), *cells(votes)]
        for position, (platt, votes) in enumerate(zip(bins.platt, bins.votes, strict=True), 1)
    )
    yield _table(
        [["Bin", "Subjects", "Platt %", "Observed % (CI)", "Votes %", "Observed % (CI)"], *rows]
    )


def _size_study(study: SizeStudy) -> Iterator[str]:
    sizes = (
        [s.members, *(f"{auc:.4f}" for auc in (s.minimum, s.mean, s.maximum))] for s in study.sizes
    )
    table = _table([["Members", "Minimum", "Mean", "Maximum"], *sizes])
    yield f"AUC by ensemble size, over {study.trials} foldings:\n{table}"
    pairs = (
        [
            " v ".join(map(str, dict.fromkeys((c.larger, c.smaller)))),
            p_value(c.jarque_bera_p),
            p_value(c.t_test_p),
        ]
        for c in study.comparisons
    )
    table = _table([["Members", "Jarque-Bera p", "One-tailed paired t-test p"], *pairs])
    yield f"{table}\n{study.note}"

"""Results as text for the terminal."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from svmclass.evaluation.confounds import Stratum
from svmclass.options.kinds import Design
from svmclass.report.adaptation_text import adaptation_findings
from svmclass.report.comparison import comparison_table, comparison_verdict
from svmclass.report.explanations import NOT_THE_DISEASE
from svmclass.report.signal_text import signal_findings, signal_tables
from svmclass.report.site_text import is_left_out, site_findings
from svmclass.report.tables import compared_models, strata_rows
from svmclass.report.verdict import beyond_confounds, p_values_in_words
from svmclass.report.views import View, view_of
from svmclass.report.wording import (
    aligned,
    baseline_name,
    baseline_noun,
    cohort_size,
    interval_note,
    method_of,
    preparation,
    training_size,
    unit_of,
)
from svmclass.results.base import CohortSummary, CrossValidation, Result, Validation
from svmclass.results.files import Checked, Comparison
from svmclass.words import counted, listed

_MOST_ROWS = 5


def _features(counts: dict[str, int]) -> str:
    return ", ".join(f"{count:,} ({source})" for source, count in counts.items())


def of_check(checked: Checked) -> str:
    """Who matched, and what the audit found."""
    cohort, causes = checked.cohort, defaultdict(list)
    for entry in cohort.left_out:
        causes[entry.cause].append(entry)
    lines = [
        f"Matched: {cohort.subjects} of {counted(cohort.rows, 'row')}",
        *view_of(cohort).checked(),
        f"Features: {_features(checked.features)}",
        *(
            f"Left out: {listed(entry.subject for entry in alike)} "
            f"({'' if alike[0].reason == cause else f'{alike[0].subject} '}{alike[0].reason})"
            for cause, alike in causes.items()
        ),
        *(f"Note: {note}" for note in checked.notes),
        *(f"Warning: {warning}" for warning in checked.warnings),
    ]
    return "\n".join(lines if checked.warnings else [*lines, "No warnings."])


def of_result(result: Result | Comparison) -> str:
    """The figures of a run."""
    if isinstance(result, Comparison):
        table, (*setting, finding) = comparison_table(result), comparison_verdict(result)
        return "\n\n".join(["\n".join(setting), aligned([table.header, *table.rows]), finding])
    return "\n\n".join(_sections(result))


def _sections(result: Result) -> Iterator[str]:
    cohort, analysis, design = result.cohort, result.analysis, result.design
    view = view_of(cohort)
    if cohort.simulated:
        yield "This cohort is simulated: the figures show the method, not any real patients."
    if isinstance(analysis, Validation):
        adapted = f" The model is adapted to {listed(analysis.adapted_to or ())}."
        yield (
            f"Scored {cohort_size(cohort)}: {view.calls(analysis)}."
            + adapted * bool(analysis.adapted_to)
        )
    if isinstance(analysis, Validation) and analysis.explained:
        yield f"Each subject's terms are in explanations/. {NOT_THE_DISEASE}"
    if result.model is None:
        return
    yield "\n".join([view.setting(), *_setting(cohort, analysis)])
    header = ["Method", *(f"{one.heading} (CI)" for one in view.brief)]
    models = compared_models(result, method_of(analysis).heading, baseline_name)
    rows = ([name, *(one.cell(found) for one in view.brief)] for name, found in models.items())
    yield "\n".join(
        [
            aligned([header, *rows]),
            f"CI: 95% confidence interval. {interval_note(result)}".strip(),
            *view.rival_notes(result),
        ]
    )
    yield from (aligned([table.header, *table.rows]) for table in view.tables(result))
    evidence = [*(_evidence(result, view, design) if design else ()), *beyond_confounds(result)]
    evidence = [*site_findings(result), *evidence, *view.findings(result)]
    if evidence := [*evidence, *adaptation_findings(result)]:
        yield "\n".join(evidence)
    if design and design.cv.column and result.folds:
        yield _strata(view, design.cv.column, result.folds)
    for name, confound in (result.confounds or {}).items():
        if not is_left_out(result, name):
            yield _strata(view, name, confound.strata)
    yield from view.details(result)
    if findings := list(signal_findings(result)):
        yield "\n".join(findings)
    yield from (aligned([table.header, *table.rows]) for table in signal_tables(result, _MOST_ROWS))


def _setting(cohort: CohortSummary, analysis: CrossValidation | Validation) -> Iterator[str]:
    if unit_of(cohort) != "subject":
        yield f"These are {cohort_size(cohort)}."
    if cohort.left_out:
        rows = counted(cohort.rows, "row")
        yield f"Left out: {len(cohort.left_out)} of {rows}; see subjects.tsv."
    yield f"Features: {_features(analysis.features)}{preparation(analysis)}."
    if isinstance(analysis, Validation):
        yield f"Validation of a saved model, trained on {training_size(analysis)}."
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


def _evidence(result: Result, view: View[Any, Any], design: CrossValidation) -> Iterator[str]:
    yield from view.evidence(result)
    for key, baseline in (result.baselines or {}).items():
        lead = view.lead.signed(view.lead_over(baseline))
        yield f"{view.lead.name} minus the baseline's ({baseline_noun(key)}): {lead}."
    if result.permutation and design.permutations:
        within = f" within {design.permute_within}" if design.permute_within else ""
        found = ", ".join(p_values_in_words(result))
        yield f"{counted(design.permutations, 'permutation')}{within}: {found}."
    else:
        yield "Not tested against chance. For a p-value, add --permutations 999."


def _strata(view: View[Any, Any], name: str, strata: Sequence[Stratum]) -> str:
    header, *rows = strata_rows(view, name, strata, view.drawn)
    header[-2:] = (f"{heading} (CI)" for heading in header[-2:])
    return aligned([header, *rows])

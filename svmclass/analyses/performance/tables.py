"""The report's tables."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from svmclass.analyses.performance.site_text import is_left_out
from svmclass.report.blocks import MAX_ROWS, ReportTable
from svmclass.report.measure import Measure
from svmclass.report.wording import with_interval
from svmclass.stats.confounds import Stratum
from svmclass.stats.metrics.intervals import UNDEFINED
from svmclass.targets.outputs import Outputs
from svmclass.targets.registry import method_of, text_of
from svmclass.targets.result import CohortSummary, Result
from svmclass.targets.text import TargetText
from svmclass.targets.wording import baseline_noun, interval_note, unit_of
from svmclass.words import listed

_MAX_REASONS = 6


def flow_table(cohort: CohortSummary) -> ReportTable:
    """From the subjects listed to those analysed."""
    reasons = Counter(entry.cause or entry.reason for entry in cohort.left_out).most_common()
    if others := sum(count for _, count in reasons[_MAX_REASONS:]):
        reasons[_MAX_REASONS:] = [("other reasons", others)]
    counts = [("Listed", cohort.rows)]
    counts += [(f"Left out: {reason}", count) for reason, count in reasons]
    analysed = len(counts)
    counts.append(("Analysed", cohort.subjects))
    if unit_of(cohort) != "subject" and cohort.groups:
        counts.append(("People" if cohort.groups_are_people else "Groups", cohort.groups))
    unlabelled = cohort.subjects - sum(cohort.sizes) - cohort.censored
    if unlabelled < cohort.subjects:
        counts += text_of(cohort).counts()
    if unlabelled:
        counts.append(("Scored without a label", unlabelled))
    note = "subjects.tsv gives each subject's reason." if reasons else ""
    rows = [(name, f"{count:,}") for name, count in counts]
    return ReportTable(
        "Subject flow.",
        ("", "Count" if cohort.groups else "Subjects"),
        rows,
        note,
        stressed=analysed,
    )


def compared_models(result: Result, name: str, baseline: Callable[[str], str]) -> dict[str, Any]:
    """The rows of a table of results: the model under ``name``, among its rivals."""
    assert result.model is not None
    return {
        **({"Plain SVM": result.plain} if result.plain else {}),
        name: result.model,
        **{baseline(key): found for key, found in (result.baselines or {}).items()},
        **text_of(result.cohort).other_rows(result),
    }


def results_table(result: Result) -> ReportTable:
    """The model beside its rivals."""
    title = method_of(result.analysis).title()
    models = compared_models(result, title, lambda key: f"Baseline: {baseline_noun(key)}")
    measures = text_of(result.cohort).measures
    rows = [[name, *(one.cell(found) for one in measures)] for name, found in models.items()]
    where = "held-out subjects" if result.cross_validation else "the labelled subjects"
    return ReportTable(
        f"Performance on {where}, with 95% confidence intervals.",
        ["Method", *(one.heading.replace(" %", "\N{NO-BREAK SPACE}%") for one in measures)],
        rows,
        " ".join(_result_notes(result)),
        stressed=list(models).index(title),
    )


def results_tables(result: Result) -> Iterator[ReportTable]:
    """Yield the table of results and the target's own, unless nobody has a label."""
    if result.model:
        yield results_table(result)
        yield from text_of(result.cohort).tables(result)


def _result_notes(result: Result) -> Iterator[str]:
    cohort, view = result.cohort, text_of(result.cohort)
    if column := result.compared_within:
        yield f"{view.within_sites} are within the levels of {column}."
    if cohort.censored:
        yield "The figures are weighted for censoring."
    yield from view.notes(result)
    yield from view.rival_notes(result)
    if result.cross_validation and result.cross_validation.cv.repeats > 1:
        yield (
            f"Figures are means over {result.cross_validation.cv.repeats} repeats, and the intervals count "
            f"each of the {cohort.subjects:,} {unit_of(cohort)}s once."
        )
    if note := interval_note(result):
        yield note


def strata_rows(
    view: TargetText[Any, Any], name: str, strata: Sequence[Stratum], measures: Sequence[Measure]
) -> list[list[str]]:
    """The header, then a row for each fold, site or level."""
    return [
        [name, *view.stratum_counts(strata[0]), *(one.heading for one in measures)],
        *(
            [
                row.name,
                *(f"{count:,}" for count in view.stratum_counts(row).values()),
                *(one.cell(row.metrics) for one in measures),
            ]
            for row in strata
        ),
    ]


def strata_table(
    view: TargetText[Any, Any],
    caption: str,
    name: str,
    strata: Sequence[Stratum],
    folded: bool = False,
) -> ReportTable:
    """For the page."""
    header, *rows = strata_rows(view, name, strata, view.in_strata)
    if any(row.observed_over_expected for row in strata):
        header.append("Observed / expected")
        for cells, row in zip(rows, strata, strict=True):
            cells.append(with_interval(row.observed_over_expected or UNDEFINED, ".2f"))
    return ReportTable(f"{caption}, with 95% confidence intervals.", header, rows, folded=folded)


def predictions_table(outputs: Outputs[Any]) -> ReportTable:
    """A row a subject."""
    own = text_of(outputs.result.cohort).each_subject(outputs)
    columns = {"Subject": outputs.predictions["subject"], **own}
    if "missing" in outputs.predictions:
        columns["Missing"] = [
            listed(cell.split("; "), 3) for cell in outputs.predictions["missing"]
        ]
    rows = list(zip(*columns.values(), strict=True))
    folded = len(rows) > MAX_ROWS
    texts = 1 + ("Called" in columns)
    return ReportTable(
        "Each subject's result.", list(columns), rows, text_columns=texts, folded=folded
    )


def level_tables(result: Result) -> Iterator[ReportTable]:
    """Yield the results in each site that was left out, and at each level of each confound."""
    strata: dict[str, Sequence[Stratum]] = {}
    if result.cross_validation and result.cross_validation.cv.column and result.folds:
        strata[result.cross_validation.cv.column] = result.folds
    for name, confound in (result.confounds or {}).items():
        if not is_left_out(result, name):
            strata[name] = confound.strata
    for name, levels in strata.items():
        yield strata_table(text_of(result.cohort), f"Performance by {name}", name, levels)

"""The tables of performance that every target builds in the same way."""

from collections.abc import Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, Any

from svmclass.report.blocks import ReportTable
from svmclass.stats.confounds import Stratum
from svmclass.stats.metrics.intervals import Estimate
from svmclass.targets.result import Result
from svmclass.targets.wording import baseline_noun, row_noun

if TYPE_CHECKING:
    from svmclass.targets.text import TargetText

JournalRow = dict[str, Any]  # a row of a TSV file in ``tables/``: each cell under its heading


def results_table(
    text: "TargetText[Any, Any]",
    result: Result,
    notes: Iterable[str],
    extra_rows: Mapping[str, Any] | None = None,
) -> ReportTable:
    """Return the main table of results, which sets the model beside its baselines.

    Parameters
    ----------
    text : TargetText
        The target's measures and words.
    result : Result
        A result that has a ``model``.
    notes : iterable of str
        The target's own sentences for the note under the table.
    extra_rows : mapping of str to Metrics, optional
        Rows to put below the baselines, under their names.

    Returns
    -------
    ReportTable
        A row for each model, and a column for each of ``text.measures.in_results``.
    """
    title = text.method(result.analysis).title()
    models = {}
    if result.plain:
        models["Plain SVM"] = result.plain
    models[title] = result.model
    for key, baseline in (result.baselines or {}).items():
        models[f"Baseline: {baseline_noun(key)}"] = baseline
    models.update(extra_rows or {})

    measures = text.measures.in_results
    rows = [
        [name, *(measure.cell(metrics) for measure in measures)] for name, metrics in models.items()
    ]
    subjects = "held-out subjects" if result.cross_validation else "the labelled subjects"
    return ReportTable(
        f"Performance on {subjects}, with 95% confidence intervals.",
        ["Method", *(measure.heading("\N{NO-BREAK SPACE}") for measure in measures)],
        rows,
        " ".join([*_weighting_notes(text, result), *notes, *_interval_notes(result)]),
        stressed=list(models).index(title),
    )


def _weighting_notes(text: "TargetText[Any, Any]", result: Result) -> Iterator[str]:
    """Yield a sentence if the measures are within sites, and one if they allow for censoring."""
    if column := result.compared_within:
        yield f"{text.words.within_site_measures} are within the levels of {column}."
    if result.cohort.censored:
        yield "The figures are weighted for censoring."


def _interval_notes(result: Result) -> Iterator[str]:
    """Yield sentences on how the confidence intervals treat any repeats and folds."""
    settings = result.cross_validation
    if settings and settings.cv.repeats > 1:
        yield (
            f"Figures are means over {settings.cv.repeats} repeats, and the intervals count "
            f"each of the {result.cohort.subjects:,} {row_noun(result.cohort)}s once."
        )
    if result.has_narrow_intervals:
        yield (
            "The version that made these results did not allow for cross-validation, so the "
            "intervals can be too narrow. `svmclass rerun` corrects them."
        )
    elif settings:
        yield "The intervals allow for cross-validation."


def subgroup_row(text: "TargetText[Any, Any]", confound: str, stratum: Stratum) -> JournalRow:
    """Return the row of ``tables/subgroups.tsv`` for one level of a confound."""
    row: JournalRow = {"confound": confound, "level": stratum.name}
    for attribute in text.words.stratum_counts.values():
        row[attribute] = getattr(stratum, attribute)
    for measure in text.measures.in_strata:
        row |= estimate_cells(measure.key, measure.of(stratum.metrics))
    return row


def estimate_cells(name: str, estimate: Estimate | None) -> JournalRow:
    """Return an estimate as three cells of a TSV row: ``name``, ``name_low`` and ``name_high``."""
    attributes = {name: "value", f"{name}_low": "low", f"{name}_high": "high"}
    return {heading: getattr(estimate, end, None) for heading, end in attributes.items()}

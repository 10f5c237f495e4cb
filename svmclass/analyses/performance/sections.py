"""The page's sections on the subjects, the results, the confounds and the folds."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from svmclass.analyses.adapt.text import adaptation_notes
from svmclass.analyses.analysis import ReportInputs
from svmclass.analyses.inputs.tables import flow_table
from svmclass.analyses.performance.description import description_table
from svmclass.analyses.performance.tables import (
    defines_folds,
    predictions_table,
    results_tables,
    strata_table,
)
from svmclass.analyses.permutations.sections import conditional_null_pictures
from svmclass.io.file_names import file_name
from svmclass.io.result_files import plain
from svmclass.report.blocks import Block, Picture, Section
from svmclass.report.canvas import (
    BLUE,
    GREY,
    ORANGE,
    drawable,
    frame_measure,
    new_figure,
    style_axes,
)
from svmclass.report.measure import Measure
from svmclass.report.wording import with_interval
from svmclass.stats.confounds import Stratum
from svmclass.svm.preprocessing.registry import STEPS
from svmclass.targets.outputs import Outputs
from svmclass.targets.result import Result
from svmclass.targets.settings import ValidationSettings

_MAX_STRATA_DRAWN = 30


def performance_sections(run: ReportInputs) -> Iterator[Section]:
    """Yield the sections on performance that every target has, and then the target's own."""
    outputs = run.outputs
    result = run.result
    yield Section("Subjects", list(_subject_blocks(result)))
    yield Section("Results", list(results_tables(result)))
    for step in STEPS:
        paragraphs = step.report_text(plain(result.analysis), outputs.text.words.site_difference)
        yield Section(step.section, list(paragraphs))
    yield Section("Confounds", list(_confound_blocks(run)))
    leaves_sites_out = result.cross_validation and result.cross_validation.cv.column
    yield Section("Sites" if leaves_sites_out else "Folds", list(_fold_blocks(outputs)))
    for title, blocks in outputs.text.sections(outputs).items():
        yield Section(title, list(blocks))
    if not result.cross_validation:
        yield Section("Results", [predictions_table(outputs)])


def _subject_blocks(result: Result) -> Iterator[Block]:
    """Yield the table of subject flow, any Table 1, and the run's notes."""
    yield flow_table(result.cohort)
    if result.description:
        yield description_table(result)
    if result.cross_validation and result.cross_validation.shareable:
        yield (
            "model.npz is shareable: it holds the weights, any threshold and sigmoid, the class "
            "sizes and scores' means and SDs or the target's, each feature's mean, each column's "
            "SD and categories, and any site's mean and spread. "
            "The other files of this folder do name "
            "subjects."
        )
    for note in result.notes:
        yield f"Note: {note}"


def _confound_blocks(run: ReportInputs) -> Iterator[Block]:
    """Yield the blocks on new sites, on the confound-adjusted measure, and on each confound."""
    result = run.result
    text = run.outputs.text
    if isinstance(result.analysis, ValidationSettings):
        yield from adaptation_notes(result.analysis, text.words.site_difference)
    estimate = result.confound_adjusted
    if estimate and estimate.is_defined:
        yield text.words.confound_adjusted_meaning.format(estimate=with_interval(estimate, ".2f"))
        yield from conditional_null_pictures(run, estimate.value)
    for number, (name, confound) in enumerate((result.confounds or {}).items(), 1):
        yield text.confound_paragraph(name, confound, name in result.analysis.adjusted_for)
        if not defines_folds(result, name):
            stem = file_name("confound", number, name)
            yield from _strata_blocks(run.outputs, name, confound.strata, stem)


def _fold_blocks(outputs: Outputs[Any]) -> Iterator[Block]:
    """Yield the blocks on performance in each outer fold, or in each site that was left out."""
    folds = outputs.result.folds
    settings = outputs.result.cross_validation
    if not (folds and settings):
        return
    if column := settings.cv.column:
        yield (
            f"Each level of {column} was scored by a model trained on the other levels. The "
            "intervals over all of them are for subjects at these levels. For what to expect at a "
            "new one, see how much the rows below differ."
        )
        yield from _strata_blocks(outputs, column, folds, "sites")
        return
    heading = "Fold"
    if settings.cv.repeats > 1:
        heading = "Repeat, fold"
        folds = [replace(fold, name=f"{fold.repeat}, {fold.fold}") for fold in folds]
    yield strata_table(outputs.text, "Performance in each outer fold", heading, folds, folded=True)


def _strata_blocks(
    outputs: Outputs[Any], column: str, strata: Sequence[Stratum], stem: str
) -> Iterator[Block]:
    """Yield a table of performance at each level of a column and, if they are few, a picture.

    ``stem`` is the name of the picture's files.
    """
    are_many = len(strata) > _MAX_STRATA_DRAWN
    yield strata_table(outputs.text, f"Performance by {column}", column, strata, folded=are_many)
    if are_many or not outputs.result.model:
        return
    first, second = outputs.text.measures.plotted
    yield Picture(
        stem,
        _strata_figure(column, strata, outputs.result.model, (first, second)),
        f"{first.name} and {second.noun} by {column}.",
        "Bars are 95% confidence intervals, and dashed lines the values over all subjects.",
    )


def _strata_figure(
    column: str, strata: Sequence[Stratum], overall: Any, measures: tuple[Measure, Measure]
) -> Figure:
    """Draw forest plots of two measures at each level of a column, beside their overall values."""
    figure = new_figure(0.9 + 0.3 * len(strata))
    panels = figure.subplots(1, 2, sharey=True)
    y_labels = (drawable(column, 10 + 3 * len(strata)), "")
    for axes, measure, colour, y_label in zip(
        panels, measures, (ORANGE, BLUE), y_labels, strict=True
    ):
        axes.axvline(measure.of(overall).value, color=GREY, linestyle="--", linewidth=0.8)
        _draw_strata(axes, strata, measure, colour)
        style_axes(axes, measure.name, y_label)
    panels[0].set_yticks(range(len(strata)), [drawable(stratum.name) for stratum in strata])
    return figure


def _draw_strata(axes: Axes, strata: Sequence[Stratum], measure: Measure, colour: str) -> None:
    """Draw a measure's estimate and interval in each stratum, with the first at the top."""
    for height, stratum in enumerate(strata):
        estimate = measure.of(stratum.metrics)
        if estimate.is_defined:
            axes.plot([estimate.low, estimate.high], [height, height], color=colour)
            axes.plot(estimate.value, height, "o", color=colour)
        else:
            margin = axes.get_yaxis_transform()
            axes.text(0.05, height, "no such subjects", color=GREY, va="center", transform=margin)
    frame_measure(axes, measure)
    axes.set_ylim(len(strata) - 0.5, -0.5)

"""The sections on subjects and performance, each figure with its caption."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from svmclass.analyses.adapt.text import adaptation_notes
from svmclass.analyses.analysis import ReportInputs
from svmclass.analyses.performance import tables
from svmclass.analyses.performance.description import description_table
from svmclass.analyses.performance.plots import strata_figure
from svmclass.analyses.performance.site_text import is_left_out
from svmclass.analyses.performance.tables import results_tables
from svmclass.analyses.permutations.sections import conditional_null_pictures
from svmclass.report.blocks import Block, Picture, Section, file_name
from svmclass.stats.confounds import Stratum
from svmclass.targets.outputs import Outputs
from svmclass.targets.registry import text_of
from svmclass.targets.settings import ValidationSettings

_MAX_STRATA_DRAWN = 30


def performance_sections(run: ReportInputs) -> Iterator[Section]:
    """Yield the sections that every target has, and then the target's own."""
    outputs = run.outputs
    result = run.result
    yield Section("Subjects", list(_subjects(outputs)))
    yield Section("Results", list(results_tables(result)))
    yield Section("Confounds", list(_confounds(run)))
    leaves_sites_out = result.cross_validation and result.cross_validation.cv.column
    yield Section("Sites" if leaves_sites_out else "Folds", list(_folds(outputs)))
    for title, blocks in outputs.text.sections(outputs).items():
        yield Section(title, list(blocks))
    if not result.cross_validation:
        yield Section("Results", [tables.predictions_table(outputs)])


def _subjects(outputs: Outputs[Any]) -> Iterator[Block]:
    result = outputs.result
    yield tables.flow_table(result.cohort)
    if result.description:
        yield description_table(result)
    if result.cross_validation and result.cross_validation.shareable:
        yield (
            "model.npz is shareable: it holds the weights, any threshold and sigmoid, the class "
            "sizes or the target's mean and SD, each feature's mean, each column's SD and "
            "categories, and any site's mean and spread. The other files of this folder do name "
            "subjects."
        )
    yield from (f"Note: {note}" for note in outputs.result.notes)


def _strata(
    outputs: Outputs[Any], name: str, strata: Sequence[Stratum], file: str
) -> Iterator[Block]:
    many, view = len(strata) > _MAX_STRATA_DRAWN, text_of(outputs.result.cohort)
    yield tables.strata_table(view, f"Performance by {name}", name, strata, folded=many)
    if not many and outputs.result.model:
        yield Picture(
            file,
            strata_figure(name, strata, outputs.result.model, view.drawn),
            f"{view.drawn[0].name} and {view.drawn[1].noun} by {name}.",
            "Bars are 95% confidence intervals, and dashed lines the values over all subjects.",
        )


def _matching(run: ReportInputs) -> Iterator[Block]:
    estimate = run.result.confound_adjusted
    if estimate and estimate.is_defined:
        yield run.outputs.text.confound_adjusted_meaning(estimate)
        yield from conditional_null_pictures(run, estimate.value)


def _harmonisation(outputs: Outputs[Any]) -> Iterator[Block]:
    settings, lost = outputs.result.analysis, text_of(outputs.result.cohort).site_loss
    if settings.harmonise and outputs.result.cross_validation:
        yield (
            f"The features were harmonised over {settings.harmonise} afresh in each training fold, "
            f"without the labels. A difference in {lost} between sites is removed "
            "with their other effects, so the model learns from differences within them."
        )
    if isinstance(settings, ValidationSettings):
        yield from adaptation_notes(settings, lost)


def _confounds(run: ReportInputs) -> Iterator[Block]:
    outputs = run.outputs
    yield from _harmonisation(outputs)
    yield from _matching(run)
    for position, (name, confound) in enumerate((outputs.result.confounds or {}).items(), 1):
        adjusted = name in outputs.result.analysis.adjusted_for
        yield text_of(outputs.result.cohort).confound(name, confound, adjusted)
        if not is_left_out(outputs.result, name):
            file = file_name("confound", position, name)
            yield from _strata(outputs, name, confound.strata, file)


def _folds(outputs: Outputs[Any]) -> Iterator[Block]:
    folds, design = outputs.result.folds, outputs.result.cross_validation
    if not (folds and design):
        return
    if column := design.cv.column:
        yield (
            f"Each level of {column} was scored by a model trained on the other levels. The "
            "intervals over all of them are for subjects at these levels. For what to expect at a "
            "new one, see how much the rows below differ."
        )
        yield from _strata(outputs, column, folds, "sites")
        return
    name = "Fold"
    if design.cv.repeats > 1:
        name, folds = "Repeat, fold", tuple(replace(f, name=f"{f.repeat}, {f.fold}") for f in folds)
    view = text_of(outputs.result.cohort)
    yield tables.strata_table(view, "Performance in each outer fold", name, folds, folded=True)

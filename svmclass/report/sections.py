"""The sections on subjects and performance, each figure with its caption."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from svmclass.evaluation.confounds import Stratum
from svmclass.report import (
    binary_sections,
    class_sections,
    number_sections,
    score_plots,
    tables,
)
from svmclass.report.adaptation_text import adaptation_notes
from svmclass.report.blocks import Block, Picture, Section, file_name
from svmclass.report.description import description_table
from svmclass.report.outputs import Outputs
from svmclass.report.site_text import is_left_out
from svmclass.report.views import view_of
from svmclass.results.base import Validation
from svmclass.results.number import NumberResult
from svmclass.results.several_classes import ClassesResult
from svmclass.results.two_classes import BinaryResult
from svmclass.words import counted

_MOST_STRATA_DRAWN = 30


_SECTIONS: dict[type, Callable[[Outputs[Any]], Mapping[str, Iterable[Block]]]] = {
    BinaryResult: binary_sections.blocks_of,
    ClassesResult: class_sections.blocks_of,
    NumberResult: number_sections.blocks_of,
}
_ORDER = ("Subjects", "Results", "Against chance", "Predicted risk", "Confounds", "Sites", "Folds")


def performance_sections(outputs: Outputs[Any]) -> list[Section]:
    """In the order of the page. A target adds blocks to these, and sections after them."""
    result, own = outputs.result, _SECTIONS[type(outputs.result)](outputs)
    parts: dict[str, list[Block]] = {title: [] for title in (*_ORDER, *own)}
    parts["Subjects"] += _subjects(outputs)
    if result.model:
        parts["Results"] += [tables.results_table(result), *view_of(result.cohort).tables(result)]
    parts["Against chance"] += _chance(outputs)
    parts["Confounds"] += _confounds(outputs)
    parts["Sites" if result.design and result.design.cv.column else "Folds"] += _folds(outputs)
    for title, blocks in own.items():
        parts[title] += blocks
    if not result.design:
        parts["Results"].append(tables.predictions_table(outputs))
    return [Section(*part) for part in parts.items()]


def _subjects(outputs: Outputs[Any]) -> Iterator[Block]:
    result = outputs.result
    yield tables.flow_table(result.cohort)
    if result.description:
        yield description_table(result)
    if result.design and result.design.shareable:
        yield (
            "model.npz is shareable: it holds the weights, any threshold and sigmoid, the class "
            "sizes or the target's mean and SD, each feature's mean, each column's SD and "
            "categories, and any site's mean and spread. The other files of this folder do name "
            "subjects."
        )
    yield from (f"Note: {note}" for note in outputs.result.notes)


def _chance(outputs: Outputs[Any]) -> Iterator[Block]:
    if outputs.null is not None and outputs.result.permutation:
        count = outputs.null.index.size
        yield Picture(
            "permutations",
            score_plots.null_figure(outputs),
            "Permutation test.",
            f"Grey bars are the results of the whole nested procedure on "
            f"{counted(count, 'permutation')} of the labels, and the line is its result on the "
            f"real ones. The smallest possible p is 1/{count + 1:,}.",
        )
    elif outputs.result.design and outputs.result.permutation is None:
        yield "No permutation test was run. To get p-values, run again with --permutations 999."


def _strata(
    outputs: Outputs[Any], name: str, strata: Sequence[Stratum], file: str
) -> Iterator[Block]:
    many, view = len(strata) > _MOST_STRATA_DRAWN, view_of(outputs.result.cohort)
    yield tables.strata_table(view, f"Performance by {name}", name, strata, folded=many)
    if not many and outputs.result.model:
        yield Picture(
            file,
            score_plots.strata_figure(name, strata, outputs.result.model, view.drawn),
            f"{view.drawn[0].name} and {view.drawn[1].noun} by {name}.",
            "Bars are 95% confidence intervals, and dashed lines the values over all subjects.",
        )


def _matching(outputs: Outputs[Any]) -> Iterator[Block]:
    result, view = outputs.result, view_of(outputs.result.cohort)
    if not ((found := result.beyond) and found.is_defined):
        return
    yield view.beyond_meaning(found)
    p = result.permutation.beyond_confounds if result.permutation else None
    if p is not None and outputs.null and (null := view.beyond.of(outputs.null)) is not None:
        yield Picture(
            "beyond-confounds",
            score_plots.conditional_null_figure(view.beyond, null, found.value, p),
            "Conditional permutation test.",
            "Grey bars are the results of the whole nested procedure on labels that follow the "
            "confounds as the real ones do, and are otherwise random. The line is the real result.",
        )


def _harmonisation(outputs: Outputs[Any]) -> Iterator[Block]:
    analysis, lost = outputs.result.analysis, view_of(outputs.result.cohort).site_loss
    if analysis.harmonise and outputs.result.design:
        yield (
            f"The features were harmonised over {analysis.harmonise} afresh in each training fold, "
            f"without the labels. A difference in {lost} between sites is removed "
            "with their other effects, so the model learns from differences within them."
        )
    if isinstance(analysis, Validation):
        yield from adaptation_notes(analysis, lost)


def _confounds(outputs: Outputs[Any]) -> Iterator[Block]:
    yield from _harmonisation(outputs)
    yield from _matching(outputs)
    for position, (name, confound) in enumerate((outputs.result.confounds or {}).items(), 1):
        adjusted = name in outputs.result.analysis.adjusted_for
        yield view_of(outputs.result.cohort).confound(name, confound, adjusted)
        if not is_left_out(outputs.result, name):
            file = file_name("confound", position, name)
            yield from _strata(outputs, name, confound.strata, file)


def _folds(outputs: Outputs[Any]) -> Iterator[Block]:
    folds, design = outputs.result.folds, outputs.result.design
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
    view = view_of(outputs.result.cohort)
    yield tables.strata_table(view, "Performance in each outer fold", name, folds, folded=True)

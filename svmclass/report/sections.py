"""The sections on subjects and performance, each figure with its caption."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from svmclass.evaluation.confounds import Stratum
from svmclass.report import risk_plots, score_plots, tables
from svmclass.report.blocks import Block, Picture, Section, file_name
from svmclass.report.description import description_table
from svmclass.report.outputs import Outputs
from svmclass.report.risk_sections import risk_blocks
from svmclass.report.wording import number, p_value, with_interval
from svmclass.results import Validation
from svmclass.words import counted, joined, quoted

_MOST_STRATA_DRAWN = 30


def performance_sections(outputs: Outputs) -> list[Section]:
    """In the order of the page."""
    design = outputs.result.design
    parts = {
        "Subjects": _subjects,
        "Results": _results,
        "Against chance": _chance,
        "Predicted risk": risk_blocks,
        "Confounds": _confounds,
        "Sites" if design and design.cv.column else "Folds": _folds,
        "Selected columns": _selection,
        "Ensemble size": _sizes,
    }
    return [Section(title, list(blocks(outputs))) for title, blocks in parts.items()]


def _subjects(outputs: Outputs) -> Iterator[Block]:
    result = outputs.result
    yield tables.flow_table(result.cohort)
    if result.description:
        yield description_table(result)
    if found := result.events_per_predictor:
        yield (
            f"The smaller class has {counted(found.events, 'subject')} for "
            f"{counted(found.predictors, 'candidate predictor')}, counting each indicator of a "
            f"category: {found.value:.3g} events per predictor."
        )
    if result.design and result.design.shareable:
        yield (
            "model.npz is shareable: it holds the weights, the threshold and sigmoid, the class "
            "sizes, each feature's mean, each column's SD and categories, and any site's mean and "
            "spread. The other files of this folder do name subjects."
        )
    yield from (f"Note: {note}" for note in outputs.result.notes)


def _results(outputs: Outputs) -> Iterator[Block]:
    if outputs.result.model:
        yield tables.results_table(outputs.result)
    if outputs.result.has_both_classes:
        figure = score_plots.roc_figure(outputs)
        yield Picture("roc", figure, "ROC curves.", " ".join(_roc_caption(outputs)))
    held_out = "held-out " if outputs.result.design else ""
    caption = f"Each point is a subject's {held_out}score"
    caption += f", averaged over {outputs.repeats} repeats" if outputs.repeats > 1 else ""
    caption += f"; those right of the line are called {quoted(outputs.calls[1])}."
    if outputs.result.has_both_classes:
        caption += (
            " Below is what moving the cut-point would give. Any cut-point but 0 is chosen in "
            "hindsight, and its accuracy is optimistic."
        )
    yield Picture("scores", score_plots.scores_figure(outputs), "Scores.", caption)
    if not outputs.result.design:
        yield tables.predictions_table(outputs)


def _roc_caption(outputs: Outputs) -> Iterator[str]:
    yield f"Sensitivity is to {outputs.positive_name}."
    yield "The circle is the result to report: its threshold was set without the subjects scored."
    if outputs.repeats > 1:
        yield f"Each line is one of {outputs.repeats} repeats; the circle and AUC are their means."
    else:
        yield "The square is the most accurate point in hindsight, which is biased upwards."
    yield "AUCs have 95% confidence intervals."
    if outputs.result.design and outputs.result.plain:
        yield (
            "The plain SVM's scores include a bias term that differs between folds, which can "
            "distort its pooled curve."
        )
    if outputs.result.design and "votes" in outputs.predictions:
        yield (
            "Risks carry each fold's training prevalence, which can pull their pooled curve down, "
            "so the score's AUC is the one to report."
        )


def _chance(outputs: Outputs) -> Iterator[Block]:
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


def _strata(outputs: Outputs, name: str, strata: Sequence[Stratum], file: str) -> Iterator[Block]:
    many = len(strata) > _MOST_STRATA_DRAWN
    yield tables.strata_table(f"Performance by {name}", name, strata, folded=many)
    if not many and outputs.result.model:
        yield Picture(
            file,
            score_plots.strata_figure(name, strata, outputs.result.model),
            f"Sensitivity and specificity by {name}.",
            "Bars are 95% confidence intervals, and dashed lines the values over all subjects.",
        )


def _matching(outputs: Outputs) -> Iterator[Block]:
    result, null = outputs.result, outputs.null
    if not (result.model and (matched := result.model.matched_auc) and matched.is_defined):
        return
    yield (
        f"The matched AUC, {with_interval(matched, '.2f')}, counts only the pairs of a positive "
        "and a negative subject who are alike in the confounds. A score that held nothing but the "
        "confounds would get 0.5, however well they separate the classes."
    )
    p = result.permutation.beyond_confounds if result.permutation else None
    if p is not None and null is not None and null.matched_auc is not None:
        yield Picture(
            "beyond-confounds",
            score_plots.conditional_null_figure(null.matched_auc, matched.value, p),
            "Conditional permutation test.",
            "Grey bars are the results of the whole nested procedure on labels that follow the "
            "confounds as the real ones do, and are otherwise random. The line is the real result.",
        )


def _harmonisation(outputs: Outputs) -> Iterator[Block]:
    analysis = outputs.result.analysis
    if analysis.harmonise and outputs.result.design:
        yield (
            f"The features were harmonised over {analysis.harmonise} afresh in each training fold, "
            "without the labels. A difference in prevalence between sites is removed "
            "with their other effects, so the model learns from differences within them."
        )
    if isinstance(analysis, Validation) and analysis.adapted_to:
        yield (
            f"The model was adapted to {joined(analysis.adapted_to)} from subjects there, without "
            "their labels. That centres their scores, so the calls and, unless recalibrated, "
            "the risks suit a mix of classes like that of training. The order of a site's subjects "
            "does not depend on that."
        )


def _confounds(outputs: Outputs) -> Iterator[Block]:
    yield from _harmonisation(outputs)
    yield from _matching(outputs)
    for position, (name, confound) in enumerate((outputs.result.confounds or {}).items(), 1):
        adjusted = name in outputs.result.analysis.adjusted_for
        auc = with_interval(confound.alone.auc, ".2f")
        yield (
            f"On its own, {name} separates this cohort's classes with an AUC of {auc}, "
            f"against {confound.shuffled_auc:.2f} for shuffled labels (p = {p_value(confound.p)}). "
            f"It was {'' if adjusted else 'not '}regressed out of the features. Its "
            f"{confound.statistic} with the score is {number(confound.within_positives, '.2f')} "
            f"among positive subjects and {number(confound.within_negatives, '.2f')} among "
            "negative ones."
        )
        yield from _strata(outputs, name, confound.strata, file_name("confound", position, name))


def _folds(outputs: Outputs) -> Iterator[Block]:
    folds, design = outputs.result.folds, outputs.result.design
    if not (folds and design):
        return
    if column := design.cv.column:
        yield f"Each level of {column} was scored by a model trained on the other levels."
        yield from _strata(outputs, column, folds, "sites")
        return
    name = "Fold"
    if design.cv.repeats > 1:
        name, folds = "Repeat, fold", tuple(replace(f, name=f"{f.repeat}, {f.fold}") for f in folds)
    yield tables.strata_table("Performance in each outer fold", name, folds, folded=True)


def _selection(outputs: Outputs) -> Iterator[Block]:
    features, design = outputs.result.features, outputs.result.design
    if features and design and design.selection:
        yield tables.selection_table(features, design.keep or ())


def _sizes(outputs: Outputs) -> Iterator[Block]:
    if study := outputs.result.size_study:
        yield Picture(
            "ensemble-size",
            risk_plots.size_figure(study),
            "AUC by ensemble size.",
            f"Over {counted(study.trials, 'random folding')} of the same subjects.",
        )
        yield from tables.size_tables(study)

"""The sections on subjects and performance, each figure with its caption."""

from collections.abc import Iterator

from svmclass.report import risk_plots, score_plots, tables
from svmclass.report.blocks import Block, Picture, Section, file_name
from svmclass.report.numbers import number, p_value, with_interval
from svmclass.report.results import Metrics, Results
from svmclass.words import counted, quoted

_MOST_STRATA_DRAWN = 30


def performance_sections(results: Results) -> list[Section]:
    parts = {
        "Subjects": _subjects,
        "Results": _results,
        "Against chance": _chance,
        "Predicted risk": _risk,
        "Confounds": _confounds,
        "Sites" if str(results.analysis["cv"]).startswith("by:") else "Folds": _folds,
        "Selected columns": _selection,
        "Ensemble size": _sizes,
    }
    return [Section(title, list(blocks(results))) for title, blocks in parts.items()]


def _subjects(results: Results) -> Iterator[Block]:
    yield tables.flow_table(results.cohort)
    yield from (f"Note: {note}" for note in results.metrics["notes"])


def _results(results: Results) -> Iterator[Block]:
    if "model" in results.metrics:
        yield tables.results_table(results)
    if results.has_both_classes:
        figure = score_plots.roc_figure(results)
        yield Picture("roc", figure, "ROC curves.", " ".join(_roc_caption(results)))
    held_out = "held-out " if results.cross_validated else ""
    caption = f"Each point is a subject's {held_out}score"
    caption += f", averaged over {results.repeats} repeats" if results.repeats > 1 else ""
    caption += f"; those right of the line are called {quoted(results.calls[1])}."
    if results.has_both_classes:
        caption += (
            " Below is what moving the cut-point would give. Any cut-point but 0 is chosen in "
            "hindsight, and its accuracy is optimistic."
        )
    yield Picture("scores", score_plots.scores_figure(results), "Scores.", caption)
    if not results.cross_validated:
        yield tables.predictions_table(results)


def _roc_caption(results: Results) -> Iterator[str]:
    yield f"Sensitivity is to {results.positive_name}."
    yield "The circle is the result to report: its threshold was set without the subjects scored."
    if results.repeats > 1:
        yield f"Each line is one of {results.repeats} repeats; the circle and AUC are their means."
    else:
        yield "The square is the most accurate point in hindsight, which is biased upwards."
    yield "AUCs have 95% confidence intervals."
    if results.cross_validated and "plain" in results.metrics:
        yield (
            "The plain SVM's scores include a bias term that differs between folds, which can "
            "distort its pooled curve."
        )
    if results.cross_validated and "probability" in results.predictions:
        yield (
            "Risks carry each fold's training prevalence, which can pull their pooled curve down, "
            "so the score's AUC is the one to report."
        )


def _chance(results: Results) -> Iterator[Block]:
    if results.null is not None and "permutation" in results.metrics:
        count = results.null.index.size
        yield Picture(
            "permutations",
            score_plots.null_figure(results),
            "Permutation test.",
            f"Grey bars are the results of the whole nested procedure on "
            f"{counted(count, 'permutation')} of the labels, and the line is its result on the "
            f"real ones. The smallest possible p is 1/{count + 1:,}.",
        )
    elif results.cross_validated and "permutation" not in results.metrics:
        yield "No permutation test was run. To get p-values, run again with --permutations 999."


def _risk(results: Results) -> Iterator[Block]:
    metrics = results.metrics
    if "risk_bins" not in metrics or not results.has_both_classes:
        return
    risk = metrics.get("final_model", {}).get("risk_at_threshold")
    level = (
        "usually a risk near the training prevalence"
        if risk is None
        else f"a risk of about {risk:.0%} in the final model"
    )
    yield f"A positive call means a score above the threshold, which is {level}, not a fixed 50%."
    yield tables.calibration_table(metrics["model"])
    bins = metrics["risk_bins"]["platt"]
    sizes = " or ".join(map(str, sorted({own["subjects"] for own in bins})))
    yield Picture(
        "calibration",
        risk_plots.calibration_figure(metrics["risk_bins"]),
        "Calibration.",
        f"Observed against predicted risk in {len(bins)} bins of {sizes} subjects, with 95% "
        "confidence intervals. Points on the diagonal are well calibrated. The share of members "
        "voting positive is shown for comparison, and is not a risk.",
    )
    yield Picture(
        "decision-curve",
        risk_plots.decision_figure(results),
        "Decision curve.",
        "Net benefit, in true positives per subject, of acting on those whose predicted risk is "
        "above each threshold. The model helps only where its curve is above both others. The "
        "curve has no confidence band, and small gaps may be noise.",
    )


def _strata(results: Results, name: str, strata: list[Metrics], file: str) -> Iterator[Block]:
    many = len(strata) > _MOST_STRATA_DRAWN
    yield tables.strata_table(f"Performance by {name}", name, strata, folded=many)
    if not many:
        yield Picture(
            file,
            score_plots.strata_figure(name, strata, results.metrics["model"]),
            f"Sensitivity and specificity by {name}.",
            "Bars are 95% confidence intervals, and dashed lines the values over all subjects.",
        )


def _confounds(results: Results) -> Iterator[Block]:
    for position, (name, own) in enumerate(results.metrics.get("confounds", {}).items(), 1):
        adjusted = name in results.analysis["adjusted_for"]
        auc = with_interval(own["alone"]["auc"], ".2f")
        yield (
            f"On its own, {name} separates this cohort's classes with an AUC of {auc}, against "
            f"{own['shuffled_auc']:.2f} for shuffled labels (p = {p_value(own['p'])}). It was "
            f"{'' if adjusted else 'not '}regressed out of the features. Its {own['statistic']} "
            f"with the score is {number(own['within_positives'], '.2f')} among positive subjects "
            f"and {number(own['within_negatives'], '.2f')} among negative ones."
        )
        yield from _strata(results, name, own["strata"], file_name("confound", position, name))


def _folds(results: Results) -> Iterator[Block]:
    if not (folds := results.metrics.get("folds")):
        return
    if (cv := results.analysis["cv"]).startswith("by:"):
        yield f"Each level of {cv[3:]} was scored by a model trained on the other levels."
        yield from _strata(results, cv[3:], folds, "sites")
        return
    repeated = results.repeats > 1
    named = [
        own | {"name": f"{own['repeat']}, {own['fold']}"} if repeated else own for own in folds
    ]
    name = "Repeat, fold" if repeated else "Fold"
    yield tables.strata_table("Performance in each outer fold", name, named, folded=True)


def _selection(results: Results) -> Iterator[Block]:
    if results.analysis.get("selection"):
        yield tables.selection_table(results.metrics["features"], results.analysis["keep"])


def _sizes(results: Results) -> Iterator[Block]:
    if study := results.metrics.get("size_study"):
        yield Picture(
            "ensemble-size",
            risk_plots.size_figure(study),
            "AUC by ensemble size.",
            f"Over {counted(study['trials'], 'random folding')} of the same subjects.",
        )
        yield from tables.size_tables(study)

"""The verdict, table and methods text for the learning curve."""

from collections.abc import Iterator

from svmclass.analyses.learning_curve.findings import Curve
from svmclass.report.blocks import ReportTable
from svmclass.report.measure import Measure
from svmclass.targets.binary.rethreshold import RethresholdMethod
from svmclass.targets.registry import text_of
from svmclass.targets.result import Result
from svmclass.words import joined


def curve_measure(result: Result) -> Measure:
    """Return what the learning curve shows: the AUC, or the mean absolute error."""
    return text_of(result.cohort).measures.against_baselines


def _is_before_thresholds(result: Result) -> bool:
    """Return whether the curve ranks other scores than the run's own AUC does."""
    return result.analysis.method == RethresholdMethod.name and len(result.cohort.names) == 2


def curve_findings(result: Result, curve: Curve) -> Iterator[str]:
    """Yield the sentences of the verdict on whether more subjects would help."""
    measure = curve_measure(result)
    change = (
        f"from {curve.gain_from:,} to {curve.points[-1].subjects:,} training subjects, the "
        f"{measure.noun} changed by {measure.signed(curve.gain)}"
    )
    improving = "rising" if result.cohort.names else "improving"
    if curve.is_rising:
        yield f"The learning curve is still {improving}: {change}."
    elif curve.beats_chance:
        yield f"The learning curve does not show whether it is still {improving}: {change}."
    else:
        yield (
            f"The learning curve is not shown to be {improving}, since even at its end the "
            f"interval includes chance: {change}."
        )
    if curve.sizes_for_widths:
        figure = curve.points[-1].figure
        sizes = [
            f"about {size.subjects:,} subjects for {size.width:{measure.spec}}"
            for size in curve.sizes_for_widths
        ]
        yield (
            f"The {measure.noun}'s interval is {figure.high - figure.low:{measure.spec}} wide. If "
            f"the {measure.noun} stayed as it is, it would take {joined(sizes)}."
        )


def curve_table(result: Result, curve: Curve) -> ReportTable:
    """Return the table of the curve's points."""
    measure = curve_measure(result)
    notes = ["Every row is scored on the same held-out subjects, so the rows err together."]
    if result.confound_adjusted:
        notes.append(f"This is the plain {measure.noun}, as in the main table of results.")
    if _is_before_thresholds(result):
        notes.append(
            "The scores are ranked before each fold's threshold is subtracted, so the last row can "
            "differ a little from the main result."
        )
    return ReportTable(
        "The learning curve, with 95% confidence intervals.",
        ("Training subjects", measure.name),
        [(f"{point.subjects:,}", measure.in_prose(point.figure)) for point in curve.points],
        " ".join(notes),
    )


def curve_methods(result: Result, curve: Curve) -> Iterator[str]:
    """Yield the sentences of the methods text on how the learning curve was made."""
    sizes = joined([f"{point.subjects:,}" for point in curve.points[:-1]])
    draws = f", drawn {curve.draws} times" if curve.draws > 1 else ""
    yield (
        "For a learning curve, the whole nested procedure was repeated on nested subsamples "
        f"of each training fold (on average {sizes} subjects{draws}), and scored on "
        "the fold's own held-out subjects."
    )
    if result.cohort.names:
        yield "The subsamples were stratified by class."
    if _is_before_thresholds(result):
        yield "The curve's AUCs were of the centred decision values, before thresholding."
    if curve.sizes_for_widths:
        yield "An interval was forecast to narrow with the square root of the cohort's size."

"""The section on predicted risks."""

from collections.abc import Iterator

from svmclass.report.blocks import Block, Picture
from svmclass.stats.metrics.calibration import Calibration
from svmclass.targets.binary import risk_plots
from svmclass.targets.binary.result import BinaryResult
from svmclass.targets.binary.risk_verdict import what_positive_means
from svmclass.targets.binary.tables import calibration_table
from svmclass.targets.outputs import Outputs
from svmclass.targets.wording import unit_of


def risk_blocks(outputs: Outputs[BinaryResult]) -> Iterator[Block]:
    """Calibration, net benefit, and how the risk follows each predictor."""
    result = outputs.result
    if not (
        result.risk_bins and isinstance(result.model, Calibration) and result.cohort.is_testable
    ):
        return
    yield what_positive_means(result)
    yield calibration_table(result.model)
    figure = risk_plots.calibration_figure(outputs)
    yield Picture("calibration", figure, "Calibration.", " ".join(_calibration_caption(result)))
    yield Picture(
        "decision-curve",
        risk_plots.decision_figure(outputs),
        "Decision curve.",
        "Net benefit, in true positives per subject, of acting on those whose predicted risk is "
        "above each threshold. The model helps only where its curve is above both others. The "
        "curve has no confidence band, and small gaps may be noise.",
    )
    if result.risk_by_predictor:
        yield Picture(
            "risk-by-predictor",
            risk_plots.predictor_figure(result.risk_by_predictor),
            "How the risk follows each predictor.",
            "The final model's mean risk over up to 100 subjects, were each given that value and "
            "otherwise left as they are, for up to twelve predictors that the score follows most. "
            "This describes the model, not a cause, and misleads where predictors cannot vary "
            "apart.",
        )


def _calibration_caption(result: BinaryResult) -> Iterator[str]:
    assert result.risk_bins is not None
    bins = result.risk_bins.platt
    sizes = " or ".join(map(str, sorted({risk_bin.subjects for risk_bin in bins})))
    unit = unit_of(result.cohort)
    curve = ", and as a smooth curve" if result.calibration_curve else ""
    yield (
        f"Observed against predicted risk in {len(bins)} bins of {sizes} {unit}s{curve}, with 95% "
        f"confidence intervals. The diagonal is perfect calibration. Ticks mark the {unit}s' "
        "risks: the positive above, and the negative below."
    )
    if result.cohort.censored:
        yield "The observed proportions are weighted for censoring."
    if result.risk_bins.votes:
        yield "The share of members voting positive is shown for comparison, and is not a risk."
    if result.flat_sigmoids and 4 * result.flat_sigmoids.count > result.flat_sigmoids.of:
        yield (
            "A flat sigmoid gives its fold's training prevalence, which is lower where a positive "
            "subject was left out, so a falling curve or a negative slope is an artefact."
        )

"""The methods text on follow-up and on risks."""

from collections.abc import Iterator

from svmclass.references import Bibliography
from svmclass.stats.metrics.calibration import SPAN
from svmclass.targets.binary.result import BinaryResult


def follow_up_methods(result: BinaryResult, cite: Bibliography) -> Iterator[str]:
    """Sentences for a paper, on any horizon and on those who were censored before it."""
    if not (follow_up := result.cohort.follow_up):
        return
    yield (
        f"The outcome was the event by a {follow_up.time} of {follow_up.horizon:g}, and subjects "
        "followed that long without it were negative."
    )
    if follow_up.competing:
        yield (
            f"So were the {follow_up.competing:,} who had a competing event by then, and the "
            f"observed risk is the cumulative incidence ({cite('aalen1978')})."
        )
    if follow_up.is_weighted:
        within = " within each site, where it was estimated" if follow_up.by_site else ""
        fitted = "the sigmoids, from each training set's own censoring, and in "
        yield (
            f"Those censored earlier (n = {follow_up.censored:,}) were scored, but trained no SVM. "
            f"The rest were weighted by the inverse of their chance of remaining uncensored ({cite('kaplan1958', 'blanche2013')}"
            f") in {fitted if result.cross_validation else ''}the "
            "rates, the AUC, calibration, net benefit and any recalibration. This assumes that "
            f"censoring is unrelated to risk{within}."
        )
    elif follow_up.censored:
        yield (
            f"Those censored earlier (n = {follow_up.censored:,}) counted only in the estimate of "
            f"the overall risk ({cite('kaplan1958')})."
        )
    if result.model and result.model.concordance:
        yield (
            f"The concordance ({cite('harrell1982')}) is of the score, over the whole follow-up of "
            "everyone."
        )


def risk_methods(result: BinaryResult, cite: Bibliography) -> Iterator[str]:
    """Sentences for a paper."""
    if result.risk_bins and result.cohort.is_testable:
        yield (
            "Predicted risks were assessed by the Brier score, the calibration slope and "
            f"intercept, observed rates in {len(result.risk_bins.platt)} bins of "
            f"near-equal size, and a decision curve ({cite('vickers2006')})."
        )
        if result.calibration_curve:
            yield (
                "We also give observed over expected events, and a loess calibration curve (local "
                f"linear, with a span of {SPAN})."
            )
        if result.risk_by_predictor:
            yield f"The final model's risk is shown by partial dependence ({cite('friedman2001')})."

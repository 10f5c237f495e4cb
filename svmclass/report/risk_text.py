"""Risks and the ensemble's choices, for the terminal and for a paper's methods."""

from collections.abc import Iterator

from svmclass.evaluation.size_study import SizeStudy
from svmclass.metrics.calibration import SPAN, Calibration, RiskBin
from svmclass.report.risk_verdict import what_positive_means
from svmclass.report.wording import aligned, p_value, percent, with_interval
from svmclass.results.two_classes import BinaryResult, RiskBins
from svmclass.words import listed


def risk_details(result: BinaryResult) -> Iterator[str]:
    """Paragraphs for the terminal."""
    design = result.design
    if result.risk_bins and isinstance(result.model, Calibration):
        yield from _risks(result, result.model, result.risk_bins)
    if design and design.selection and result.features:
        kept = [
            row.feature
            + (" (--keep)" if row.feature in (design.keep or ()) else f" ({row.frequency:.0%})")
            for row in result.features
            if row.selected
        ]
        yield f"Selected, with the share of subsets that picked each: {listed(kept, 20)}."
    if result.size_study:
        yield from _size_study(result.size_study)


def _risks(result: BinaryResult, model: Calibration, bins: RiskBins) -> Iterator[str]:
    votes = f", {model.vote_brier.value:.3f} for the share of votes" if model.vote_brier else ""
    yield (
        f"Brier score: {with_interval(model.brier)}; {model.constant_brier.value:.3f} for a "
        f"constant risk{votes}.\n"
        f"Mean risk {model.mean_risk.value:.1%}, prevalence {model.prevalence.value:.1%}. "
        f"Calibration slope {with_interval(model.calibration_slope, '.2f')}, intercept "
        f"{with_interval(model.calibration_intercept, '.2f')}.\n{what_positive_means(result)}"
    )
    if bins.votes is None:
        return

    def cells(risk_bin: RiskBin) -> tuple[str, str]:
        return f"{100 * risk_bin.predicted:.1f}", percent(risk_bin.observed)

    rows = (
        [position, platt.subjects, *cells(platt), *cells(votes)]
        for position, (platt, votes) in enumerate(zip(bins.platt, bins.votes, strict=True), 1)
    )
    yield aligned(
        [["Bin", "Subjects", "Platt %", "Observed % (CI)", "Votes %", "Observed % (CI)"], *rows]
    )


def _size_study(study: SizeStudy) -> Iterator[str]:
    sizes = (
        [s.members, *(f"{auc:.4f}" for auc in (s.minimum, s.mean, s.maximum))] for s in study.sizes
    )
    table = aligned([["Members", "Minimum", "Mean", "Maximum"], *sizes])
    yield f"AUC by ensemble size, over {study.trials} foldings:\n{table}"
    pairs = (
        [
            " v ".join(map(str, dict.fromkeys((c.larger, c.smaller)))),
            p_value(c.jarque_bera_p),
            p_value(c.t_test_p),
        ]
        for c in study.comparisons
    )
    table = aligned([["Members", "Jarque-Bera p", "One-tailed paired t-test p"], *pairs])
    yield f"{table}\n{study.note}"


def follow_up_methods(result: BinaryResult) -> Iterator[str]:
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
            "observed risk is the cumulative incidence (Aalen and Johansen, 1978)."
        )
    if follow_up.is_weighted:
        within = " within each site, where it was estimated" if follow_up.by_site else ""
        fitted = "the sigmoids, from each training set's own censoring, and in "
        yield (
            f"Those censored earlier (n = {follow_up.censored:,}) were scored, but trained no SVM. "
            "The rest were weighted by the inverse of their chance of remaining uncensored (Kaplan "
            f"and Meier, 1958; Blanche et al., 2013) in {fitted if result.design else ''}the "
            "rates, the AUC, calibration, net benefit and any recalibration. This assumes that "
            f"censoring is unrelated to risk{within}."
        )
    elif follow_up.censored:
        yield (
            f"Those censored earlier (n = {follow_up.censored:,}) counted only in the estimate of "
            "the overall risk (Kaplan and Meier, 1958)."
        )
    if result.model and result.model.concordance:
        yield (
            "The concordance (Harrell et al., 1982) is of the score, over the whole follow-up of "
            "everyone."
        )


def risk_methods(result: BinaryResult) -> Iterator[str]:
    """Sentences for a paper."""
    if result.risk_bins and result.cohort.is_testable:
        yield (
            "Predicted risks were assessed by the Brier score, the calibration slope and "
            f"intercept, observed rates in {len(result.risk_bins.platt)} bins of "
            "near-equal size, and a decision curve (Vickers and Elkin, 2006)."
        )
        if result.calibration_curve:
            yield (
                "We also give observed over expected events, and a loess calibration curve (local "
                f"linear, with a span of {SPAN})."
            )
        if result.risk_by_predictor:
            yield "The final model's risk is shown by partial dependence (Friedman, 2001)."

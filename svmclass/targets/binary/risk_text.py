"""The verdict and methods text on a binary model's risks, operating point and follow-up."""

from collections.abc import Iterator

from svmclass.options.kinds import Criterion
from svmclass.references import Bibliography
from svmclass.report.wording import percent_in_prose, with_interval
from svmclass.stats.metrics.calibration import MIN_FOR_INTERCEPT, MIN_FOR_SLOPE, SPAN, Calibration
from svmclass.targets.binary.result import BinaryResult
from svmclass.targets.settings import Recalibrated, ValidationSettings
from svmclass.targets.wording import row_noun
from svmclass.words import counted


def clinical_findings(result: BinaryResult) -> Iterator[str]:
    """Yield the verdict's paragraphs on any chosen operating point, censoring and calibration."""
    yield from _operating_point(result)
    yield from _censoring(result)
    if isinstance(result.analysis, ValidationSettings):
        yield from map(_recalibration, result.analysis.recalibrations or ())
        yield from _miscalibration(result, result.analysis)


def _operating_point(result: BinaryResult) -> Iterator[str]:
    """Yield a paragraph on the sensitivity or specificity reached, if one was asked for."""
    if not (result.cross_validation and result.model):
        return
    aim = Criterion(result.cross_validation.criterion)
    if aim.rate:
        yield (
            f"The threshold was set for a {aim.rate} of {100 * aim.level:g}%, and the held-out "
            f"subjects reached {percent_in_prose(getattr(result.model, aim.rate))}."
        )


def _censoring(result: BinaryResult) -> Iterator[str]:
    """Yield a paragraph on who was censored and on the overall risk, if there is follow-up."""
    cohort = result.cohort
    follow_up = cohort.follow_up
    labelled = cohort.positives + cohort.negatives
    if not (follow_up and labelled):
        return
    if follow_up.kaplan_meier.is_defined:
        risk = f"the {follow_up.estimator} risk is {percent_in_prose(follow_up.kaplan_meier)}"
    else:
        risk = "the risk is unknown, since nobody was followed to the horizon"
    censored = counted(follow_up.censored, row_noun(cohort))
    if follow_up.is_weighted:
        paragraph = (
            f"The figures are weighted for the {censored} censored before the horizon, and {risk}."
        )
    elif follow_up.censored:
        refer = ", and the predicted risks refer to that" if result.cross_validation else ""
        paragraph = (
            f"{censored} censored before the horizon could be put in neither class. Without them "
            f"{cohort.positives / labelled:.1%} had the event{refer}; with them, {risk}."
        )
    else:
        paragraph = (
            "Nobody was censored before the horizon, so the prevalence is the "
            f"{follow_up.estimator} risk."
        )
    if result.model and result.model.concordance and result.model.concordance.is_defined:
        concordance = with_interval(result.model.concordance, ".2f")
        paragraph += f" Over everyone's whole follow-up, the concordance is {concordance}."
    yield paragraph


def whose_risks(recalibration: Recalibrated) -> str:
    """Return "The risks", with the site if a recalibration holds at only one.

    A harmonised model is recalibrated for one site, where none of the present subjects need be.
    """
    if recalibration.site:
        return f"The risks of subjects at {recalibration.site}"
    return "The risks"


def recalibration_in_words(recalibration: Recalibrated) -> str:
    """Return a recalibration's size and coefficients, as in "on 49 subjects (intercept +0.78)"."""
    subjects = counted(recalibration.subjects, "subject")
    if recalibration.site:
        subjects += " there"
    slope = f", slope {recalibration.slope:.2f}" if recalibration.slope != 1 else ""
    return f"on {subjects} (intercept {recalibration.intercept:+.2f}{slope})"


def _recalibration(recalibration: Recalibrated) -> str:
    """Return the verdict's paragraph on one recalibration of a saved model."""
    paragraph = (
        f"{whose_risks(recalibration)} were recalibrated {recalibration_in_words(recalibration)}, "
        "which changes no score, call or order of subjects."
    )
    if recalibration.cross_validated:
        paragraph += " The risks here are cross-validated."
    return paragraph


def _miscalibration(result: BinaryResult, settings: ValidationSettings) -> Iterator[str]:
    """Yield a paragraph if a saved model's mean risk is wrong here, and one if its slope is."""
    model = result.model
    cohort = result.cohort
    if not (isinstance(model, Calibration) and cohort.is_testable):
        return

    def remedy(min_per_class: int) -> str:
        """Return any sentence on recalibrating, which takes so many subjects in each class."""
        if min(cohort.positives, cohort.negatives) < min_per_class:
            return f" `svmclass adapt` needs {min_per_class} subjects in each class to mend that."
        if settings.was_just_recalibrated:
            return ""
        return " `svmclass adapt` recalibrates them for this centre."

    ratio = model.observed_over_expected
    if ratio and (ratio.low > 1 or ratio.high < 1):
        observed = f"{model.prevalence.value:.1%} were positive"
        if cohort.censored and cohort.follow_up:
            observed = f"the {cohort.follow_up.estimator} risk is {model.prevalence.value:.1%}"
        yield (
            f"The risks are too {'low' if ratio.value > 1 else 'high'} here: "
            f"{model.mean_risk.value:.1%} on average, where {observed}, so observed over expected "
            f"is {with_interval(ratio, '.2f')}.{remedy(MIN_FOR_INTERCEPT)}"
        )
    slope = model.calibration_slope
    if slope.low > 1 or slope.high < 1:
        start = f"The calibration slope is {with_interval(slope, '.2f')}, so the risks"
        if slope.value <= 0:
            yield f"{start} do not rise with the outcome here, which no recalibration mends."
        else:
            fault = "cautious" if slope.value > 1 else "extreme"
            yield f"{start} are too {fault}.{remedy(MIN_FOR_SLOPE)}"


def what_positive_means(result: BinaryResult) -> str:
    """Return a paragraph explaining that a positive call does not mean a risk above one half.

    For a cross-validation it adds that the risks hold only at this cohort's prevalence.
    """
    risk = result.final_model.risk_at_threshold if result.final_model else None
    if risk is None:
        level = "set in training"
    else:
        level = f"at a risk of about {risk:.0%} in the final model"
    paragraph = f"Positive means above the threshold, which is {level}, not at a fixed 50%."
    if result.cross_validation:
        paragraph += " The risks hold only at this cohort's prevalence."
    return paragraph


def follow_up_methods(result: BinaryResult, cite: Bibliography) -> Iterator[str]:
    """Yield the methods text on any time horizon, and on the subjects censored before it."""
    follow_up = result.cohort.follow_up
    if not follow_up:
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
        sigmoids = ""
        if result.cross_validation:
            sigmoids = "the sigmoids, from each training set's own censoring, and in "
        yield (
            f"Those censored earlier (n = {follow_up.censored:,}) were scored, but trained no SVM. "
            "The rest were weighted by the inverse of their chance of remaining uncensored "
            f"({cite('kaplan1958', 'blanche2013')}) in {sigmoids}the rates, the AUC, calibration, "
            "net benefit and any recalibration. This assumes that censoring is unrelated to "
            f"risk{within}."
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
    """Yield the methods text on how predicted risks were assessed, if the model gave any."""
    if not (result.risk_bins and result.cohort.is_testable):
        return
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

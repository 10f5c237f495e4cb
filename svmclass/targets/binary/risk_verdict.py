"""What the verdict says of risks, follow-up and a chosen operating point."""

from collections.abc import Iterator

from svmclass.options.kinds import Criterion
from svmclass.report.wording import percent_in_prose, with_interval
from svmclass.stats.metrics.calibration import MIN_FOR_INTERCEPT, MIN_FOR_SLOPE, Calibration
from svmclass.targets.binary.result import BinaryResult
from svmclass.targets.settings import Recalibrated, ValidationSettings
from svmclass.targets.wording import unit_of
from svmclass.words import counted


def clinical_findings(result: BinaryResult) -> Iterator[str]:
    """A paragraph for each that there is."""
    yield from _operating_point(result)
    yield from _censoring(result)
    if isinstance(result.analysis, ValidationSettings):
        for one in result.analysis.recalibrations or ():
            yield from _recalibration(one)
        yield from _miscalibration(result, result.analysis)


def _operating_point(result: BinaryResult) -> Iterator[str]:
    if (
        result.cross_validation
        and result.model
        and (aim := Criterion(result.cross_validation.criterion)).rate
    ):
        yield (
            f"The threshold was set for a {aim.rate} of {100 * aim.level:g}%, and the held-out "
            f"subjects reached {percent_in_prose(getattr(result.model, aim.rate))}."
        )


def _censoring(result: BinaryResult) -> Iterator[str]:
    cohort, follow_up = result.cohort, result.cohort.follow_up
    if not (follow_up and (labelled := cohort.positives + cohort.negatives)):
        return
    risk = f"the {follow_up.estimator} risk is {percent_in_prose(follow_up.kaplan_meier)}"
    if not follow_up.kaplan_meier.is_defined:
        risk = "the risk is unknown, since nobody was followed to the horizon"
    censored = counted(follow_up.censored, unit_of(cohort))
    if follow_up.is_weighted:
        sentences = [
            f"The figures are weighted for the {censored} censored before the horizon, and {risk}."
        ]
    elif follow_up.censored:
        sentences = [
            f"{censored} censored before the horizon could be put in neither class. Without them "
            f"{cohort.positives / labelled:.1%} had the event"
            f"{', and the predicted risks refer to that' * bool(result.cross_validation)}; with them, {risk}."
        ]
    else:
        sentences = [
            f"Nobody was censored before the horizon, so the prevalence is the "
            f"{follow_up.estimator} risk."
        ]
    if result.model and (concordance := result.model.concordance) and concordance.is_defined:
        found = with_interval(concordance, ".2f")
        sentences.append(f"Over everyone's whole follow-up, the concordance is {found}.")
    yield " ".join(sentences)


def whose_risks(one: Recalibrated) -> str:
    """A harmonised model's recalibration holds at one site, where nobody here need be."""
    return f"The risks of subjects at {one.site}" if one.site else "The risks"


def recalibration_in_words(one: Recalibrated) -> str:
    """As in "on 49 subjects (intercept +0.78)"."""
    slope = f", slope {one.slope:.2f}" if one.slope != 1 else ""
    site = " there" * bool(one.site)
    return f"on {counted(one.subjects, 'subject')}{site} (intercept {one.intercept:+.2f}{slope})"


def _recalibration(one: Recalibrated) -> Iterator[str]:
    honest = " The risks here are cross-validated." * one.cross_validated
    yield (
        f"{whose_risks(one)} were recalibrated {recalibration_in_words(one)}, which changes no "
        f"score, call or order of subjects.{honest}"
    )


def _miscalibration(result: BinaryResult, settings: ValidationSettings) -> Iterator[str]:
    model = result.model
    if not (isinstance(model, Calibration) and result.cohort.is_testable):
        return
    ratio, slope, cohort = model.observed_over_expected, model.calibration_slope, result.cohort
    is_done, events = settings.was_just_recalibrated, min(cohort.positives, cohort.negatives)

    def remedy(least: int) -> str:
        if events < least:
            return f" `svmclass adapt` needs {least} subjects in each class to mend that."
        return "" if is_done else " `svmclass adapt` recalibrates them for this centre."

    observed = f"{model.prevalence.value:.1%} were positive"
    if cohort.censored and cohort.follow_up:
        observed = f"the {cohort.follow_up.estimator} risk is {model.prevalence.value:.1%}"
    if ratio and (ratio.low > 1 or ratio.high < 1):
        yield (
            f"The risks are too {'low' if ratio.value > 1 else 'high'} here: "
            f"{model.mean_risk.value:.1%} on average, where {observed}, so observed over expected "
            f"is {with_interval(ratio, '.2f')}." + remedy(MIN_FOR_INTERCEPT)
        )
    if slope.low > 1 or slope.high < 1:
        found = f"The calibration slope is {with_interval(slope, '.2f')}, so the risks"
        if slope.value <= 0:
            yield f"{found} do not rise with the outcome here, which no recalibration mends."
        else:
            fault = "cautious" if slope.value > 1 else "extreme"
            yield f"{found} are too {fault}.{remedy(MIN_FOR_SLOPE)}"


def what_positive_means(result: BinaryResult) -> str:
    """The call is not a risk of one half, and the risks need a cohort like the training one."""
    risk = result.final_model.risk_at_threshold if result.final_model else None
    level = (
        "set in training" if risk is None else f"at a risk of about {risk:.0%} in the final model"
    )
    prevalence = " The risks hold only at this cohort's prevalence." * bool(result.cross_validation)
    return f"Positive means above the threshold, which is {level}, not at a fixed 50%.{prevalence}"

"""Sentences that several methods' descriptions share."""

from collections.abc import Iterable, Iterator, Sequence

from svmclass.options.kinds import Criterion
from svmclass.svm.fitting.grid import DEFAULT_GAMMAS
from svmclass.svm.fitting.subsets import INNER_FOLDS
from svmclass.targets.settings import CrossValidationSettings, Settings
from svmclass.words import joined


def criterion_in_words(criterion: str | None) -> str:
    """Completes "the threshold that"."""
    if (aim := Criterion(criterion)).rate:
        return f"gave an expected {aim.rate} of {100 * aim.level:g}%"
    return {
        "balance": "minimised the difference between sensitivity and specificity",
        "youden": "maximised the sum of sensitivity and specificity (Youden's index)",
    }[aim]


def adjustment_in_words(settings: CrossValidationSettings, refitted_for: str) -> Iterator[str]:
    """The sentence on confound regression, if there was any."""
    if settings.adjusted_for:
        straight = "" if set(settings.spline or ()) & {*settings.adjusted_for} else "linear "
        yield (
            f"The {straight}effects of {joined(settings.adjusted_for)} were regressed out of the "
            f"features, with the regression refitted on the training subjects of {refitted_for}."
        )
    if settings.noise_equalised:
        yield (
            "Where a training set's subjects differed so much in their own noise, or in their "
            "repeated scans, that a linear model would read that regression's error, their kernel "
            "was raised to one level of independent noise, without the labels."
        )
    if settings.kernel_adjusted:
        yield (
            "For the Gaussian kernel, each model's training subjects also served to regress any "
            "categorical confounds, and their combinations, out of the kernel itself. With a "
            "numeric confound or groups of unequal size, the regression of the features was "
            "weighted by each subject's precision, and the distances from training subjects were "
            "corrected for their leverage on the numeric terms."
        )


def _candidates(
    name: str, given: Sequence[float] | None, usual: Iterable[float], scale: str, by: str
) -> str:
    if given and len(set(given)) == 1:
        return f"{name} was fixed at {given[0]:g}."
    among = joined(f"{value:g}" for value in (sorted(set(given)) if given else usual))
    among += "" if given else f", each divided by {scale} (rounded to a power of two)"
    return f"{name} was chosen by inner {by} from {among}."


def grid_in_words(settings: CrossValidationSettings, Cs: Iterable[float], by: str) -> Iterator[str]:
    """How C, whose default candidates are ``Cs``, and any gamma were chosen."""
    unit = "the mean diagonal of the centred kernel"
    yield _candidates("The cost C", settings.C, Cs, unit, by)
    if settings.kernel == "rbf":
        unit = "the median squared distance between subjects"
        yield _candidates("The kernel's gamma", settings.gamma, DEFAULT_GAMMAS, unit, by)


def inner_folds_in_words(settings: Settings) -> str:
    """Whole groups are dealt, and there may be too few to fill the folds."""
    if settings.group:
        return f"cross-validation in up to {INNER_FOLDS} folds of whole groups"
    return f"{INNER_FOLDS}-fold cross-validation"


def inner_loop_in_words(settings: CrossValidationSettings) -> str:
    """Completes "an inner"."""
    loo = f"leave-one-{'group-' if settings.group else ''}out cross-validation"
    if settings.inner_cv == "loo":
        return loo
    folds = inner_folds_in_words(settings)
    if settings.inner_loo_up_to is None:
        return folds
    return f"{folds} ({loo} in training sets of up to {settings.inner_loo_up_to} subjects)"

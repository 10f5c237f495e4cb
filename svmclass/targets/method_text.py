"""Phrases and sentences that several methods of prediction use to describe themselves."""

from collections.abc import Iterable, Iterator, Sequence

from svmclass.options.kinds import Criterion
from svmclass.svm.fitting.grid import DEFAULT_GAMMAS
from svmclass.svm.fitting.subsets import INNER_FOLDS
from svmclass.targets.settings import CrossValidationSettings, Settings
from svmclass.targets.wording import leave_one_out_name
from svmclass.words import joined


def criterion_in_words(criterion: str | None) -> str:
    """Return what a criterion for the threshold aims at, to complete "the threshold that"."""
    aim = Criterion(criterion)
    if aim.rate:
        return f"gave an expected {aim.rate} of {100 * aim.level:g}%"
    return {
        "balance": "minimised the difference between sensitivity and specificity",
        "youden": "maximised the sum of sensitivity and specificity (Youden's index)",
    }[aim]


def adjustment_in_words(settings: CrossValidationSettings, refitted_for: str) -> Iterator[str]:
    """Yield the sentences of the methods text on any regression of confounds out of the features.

    ``refitted_for`` names the models that each had their own regression, as in "every outer and
    inner model".
    """
    if settings.adjusted_for:
        has_splines = not set(settings.adjusted_for).isdisjoint(settings.spline or ())
        effects = "effects" if has_splines else "linear effects"
        yield (
            f"The {effects} of {joined(settings.adjusted_for)} were regressed out of the "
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


def grid_in_words(
    settings: CrossValidationSettings, default_Cs: Iterable[float], measure: str
) -> Iterator[str]:
    """Yield a sentence on how C was tuned and, for the RBF kernel, one on gamma.

    Parameters
    ----------
    settings : CrossValidationSettings
        The run's settings, with any candidates that the user gave.
    default_Cs : iterable of float
        The method's candidates for C if the user gave none.
    measure : str
        What the inner loop chose by, such as "balanced accuracy".
    """
    scale = "the mean diagonal of the centred kernel"
    yield _tuning_sentence("The cost C", settings.C, default_Cs, scale, measure)
    if settings.kernel == "rbf":
        scale = "the median squared distance between subjects"
        yield _tuning_sentence("The kernel's gamma", settings.gamma, DEFAULT_GAMMAS, scale, measure)


def _tuning_sentence(
    name: str,
    requested: Sequence[float] | None,
    defaults: Iterable[float],
    scale: str,
    measure: str,
) -> str:
    """Return a sentence on a hyperparameter's fixed value, or on the candidates it was tuned over.

    The ``defaults`` apply if the user ``requested`` no values, and are divided by ``scale``.
    """
    if not requested:
        candidates = joined(f"{value:g}" for value in defaults)
        candidates += f", each divided by {scale} (rounded to a power of two)"
    elif len(set(requested)) == 1:
        return f"{name} was fixed at {requested[0]:g}."
    else:
        candidates = joined(f"{value:g}" for value in sorted(set(requested)))
    return f"{name} was chosen by inner {measure} from {candidates}."


def inner_folds_in_words(settings: Settings) -> str:
    """Name the inner k-fold cross-validation, as in "10-fold cross-validation"."""
    if settings.group:
        # Groups are never split, and there may be too few of them to fill the folds.
        return f"cross-validation in up to {INNER_FOLDS} folds of whole groups"
    return f"{INNER_FOLDS}-fold cross-validation"


def inner_loop_in_words(settings: CrossValidationSettings) -> str:
    """Name the cross-validation that tuned a model, to follow the words "an inner"."""
    leave_one_out = leave_one_out_name(settings)
    if settings.inner_cv == "loo":
        return leave_one_out
    folds = inner_folds_in_words(settings)
    if settings.inner_loo_up_to is None:
        return folds
    return (
        f"{folds} ({leave_one_out} in training sets of up to {settings.inner_loo_up_to} subjects)"
    )

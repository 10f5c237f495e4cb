"""The name of a run's cross-validation scheme, which both errors and the report use."""

from svmclass.targets.settings import CrossValidationSettings


def scheme_name(settings: CrossValidationSettings) -> str:
    """Return the outer scheme in words, as in "10-fold cross-validation repeated 5 times"."""
    cv = settings.cv
    if cv.column:
        return f"cross-validation that left out one level of {cv.column} at a time"
    if cv.folds is None:
        return f"leave-one-{'group-' if settings.group else ''}out cross-validation"
    repeated = f" repeated {cv.repeats} times" if cv.repeats > 1 else ""
    return f"{cv.folds}-fold cross-validation{repeated}"

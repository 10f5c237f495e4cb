"""How a cohort, a design and a baseline are named in any target's text."""

from svmclass.targets.result import CohortSummary, Result
from svmclass.targets.settings import CrossValidationSettings, Settings, ValidationSettings
from svmclass.words import counted, joined


def unit_of(cohort: CohortSummary) -> str:
    """What one row of the cohort is. Where rows share a group, they may be one person's."""
    return "observation" if cohort.groups and cohort.groups < cohort.subjects else "subject"


def sized(cohort: CohortSummary, rows: int, groups: int | None, kind: str = "") -> str:
    """As in "34 subjects" or "80 observations of 40 people", with ``kind`` before the noun."""
    if unit_of(cohort) == "subject" or not groups:
        return counted(rows, kind + unit_of(cohort))
    if cohort.groups_are_people:
        people = f"{groups:,} {kind}{'person' if groups == 1 else 'people'}"
        return f"{counted(rows, 'observation')} of {people}"
    return f"{counted(rows, kind + 'observation')} in {counted(groups, 'group')}"


def cohort_size(cohort: CohortSummary, kind: str = "") -> str:
    """`sized` for the whole cohort."""
    return sized(cohort, cohort.subjects, cohort.groups, kind)


def class_size(cohort: CohortSummary, code: int) -> str:
    """`sized` for one class."""
    groups = cohort.groups_by_class[code] if cohort.groups_by_class else None
    return sized(cohort, cohort.sizes[code], groups)


def training_size(settings: ValidationSettings) -> str:
    """What a saved model was trained on, as in "80 observations in 40 groups"."""
    rows, groups = settings.trained_on, settings.trained_groups
    if groups and groups < rows:
        return f"{counted(rows, 'observation')} in {counted(groups, 'group')}"
    return counted(rows, "subject")


def baseline_name(key: str) -> str:
    """For a row of a table."""
    if key.startswith("mean"):
        return "Image mean" if key == "mean" else f"Mean of {key.removeprefix('mean_')}"
    return key.replace("_", " ").capitalize()


def baseline_noun(key: str) -> str:
    """For the middle of a sentence."""
    name = baseline_name(key)
    return name[0].lower() + name[1:]


def scheme_name(settings: CrossValidationSettings) -> str:
    """The outer cross-validation, as in "10-fold cross-validation repeated 5 times"."""
    cv = settings.cv
    if cv.column:
        return f"cross-validation that left out one level of {cv.column} at a time"
    if cv.folds is None:
        return f"leave-one-{'group-' if settings.group else ''}out cross-validation"
    again = f" repeated {cv.repeats} times" if cv.repeats > 1 else ""
    return f"{cv.folds}-fold cross-validation{again}"


def preparation(settings: Settings) -> str:
    """As in ", harmonised over site and adjusted for age"; empty for neither."""
    steps = [f"harmonised over {settings.harmonise}"] if settings.harmonise else []
    if others := [name for name in settings.adjusted_for if name != settings.harmonise]:
        steps.append(f"adjusted for {joined(others)}")
    return f", {joined(steps)}" if steps else ""


def interval_note(result: Result) -> str:
    """Whether the intervals allow for any folds."""
    if result.has_narrow_intervals:
        return (
            "The version that made these results did not allow for cross-validation, so the "
            "intervals can be too narrow. `svmclass rerun` corrects them."
        )
    return "The intervals allow for cross-validation." if result.cross_validation else ""


def cause_below_chance(settings: Settings) -> str:
    """Completes "A figure so far below chance"."""
    leaning = "a model with little to learn leans away from whoever was left out"
    if isinstance(settings, CrossValidationSettings) and (column := settings.cv.column):
        return (
            f"may be an artefact of the folds: {leaning}. Or else the effect, or the coding of the "
            f"labels, differs between levels of {column}"
        )
    return f"is an artefact of the folds, and no finding: {leaning}"

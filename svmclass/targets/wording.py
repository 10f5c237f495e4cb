"""Phrases that every target's text shares, on the cohort, the model, the folds and baselines."""

import math
from typing import Any

from svmclass.report.measure import Measure
from svmclass.report.wording import format_number
from svmclass.svm.preprocessing.coding import TABLE_SOURCE
from svmclass.targets.result import CohortSummary, Result
from svmclass.targets.schemes import scheme_name
from svmclass.targets.settings import CrossValidationSettings, Settings, ValidationSettings
from svmclass.words import counted, joined, quoted

GROUPED_VARIANCE = "The variance over a bootstrap of whole groups was used where it was larger."
CROSS_VALIDATED_VARIANCE = (
    "Because the folds' models were trained on each other's held-out subjects, variances were "
    "doubled."
)
_FEATURE_NOUNS = {None: "image value", "parcels": "parcel value", "edges": "connectivity edge"}


def row_noun(cohort: CohortSummary) -> str:
    """Return what to call one row of a cohort: "subject", or "observation" if rows share groups.

    Rows in one group may be scans of one person, so they are not called subjects.
    """
    return "observation" if cohort.groups and cohort.groups < cohort.subjects else "subject"


def size_in_words(cohort: CohortSummary, rows: int, groups: int | None, prefix: str = "") -> str:
    """Return the size of part of a cohort, as in "34 subjects" or "80 observations of 40 people".

    Parameters
    ----------
    cohort : CohortSummary
        The whole cohort, which decides what rows and groups are called.
    rows : int
        The number of rows in the part.
    groups : int or None
        The number of groups that those rows are in, if it is known.
    prefix : str
        An adjective and a space, such as "simulated ".

    Returns
    -------
    str
    """
    noun = row_noun(cohort)
    if noun == "subject" or not groups:
        return counted(rows, prefix + noun)
    if cohort.groups_are_people:
        people = "person" if groups == 1 else "people"
        return f"{counted(rows, noun)} of {groups:,} {prefix}{people}"
    return f"{counted(rows, prefix + noun)} in {counted(groups, 'group')}"


def cohort_size(cohort: CohortSummary) -> str:
    """Return a whole cohort's size, as in "34 subjects" or "80 observations of 40 people"."""
    return size_in_words(cohort, cohort.subjects, cohort.groups)


def studied_subjects(cohort: CohortSummary) -> str:
    """Return a cohort's size for the methods text, as in "34 simulated subjects" if they are."""
    prefix = "simulated " if cohort.simulated else ""
    return size_in_words(cohort, cohort.subjects, cohort.groups, prefix)


def class_with_size(cohort: CohortSummary, code: int) -> str:
    """Return the name and size of the class that has this code, as in "“AD” (11 subjects)"."""
    groups = cohort.groups_by_class[code] if cohort.groups_by_class else None
    return f"{quoted(cohort.names[code])} ({size_in_words(cohort, cohort.sizes[code], groups)})"


def training_size(settings: ValidationSettings) -> str:
    """Return the size of a saved model's training set, as in "80 observations in 40 groups"."""
    rows = settings.trained_on
    groups = settings.trained_groups
    if groups and groups < rows:
        return f"{counted(rows, 'observation')} in {counted(groups, 'group')}"
    return counted(rows, "subject")


def opening_sentence(cohort: CohortSummary, statement: str) -> str:
    """Return the verdict's first sentence, from a statement such as "target is “age”".

    The sentence also says if the cohort is simulated, and gives its size if rows share groups.
    """
    start = "The"
    if cohort.simulated:
        start = "In this simulated cohort, which holds no real people, the"
    if row_noun(cohort) == "subject":
        return f"{start} {statement}."
    return f"{start} {statement}: in all, {cohort_size(cohort)}."


def features_in_words(settings: Settings) -> str:
    """Return what features a run had, as in "2,000 image values and 3 table columns"."""
    images = {name: count for name, count in settings.features.items() if name != TABLE_SOURCE}
    freesurfer = settings.freesurfer
    parts = []
    for name, count in images.items():
        if freesurfer and name in freesurfer.sources:
            parts.append(f"{name} at {count:,} vertices of {freesurfer.template}")
        else:
            values = counted(count, _FEATURE_NOUNS[(settings.units or {}).get(name)])
            if matrix := (settings.matrices or {}).get(name):
                values += f" of the matrix {matrix}"
            if name in (settings.tangent or ()):
                values += " in tangent space"
            parts.append(
                f"{values} ({name})"
                if len(images) > 1 or name not in ("images", "stack")
                else values
            )
    if columns := settings.features.get(TABLE_SOURCE):
        shares = f" ({table_shares(settings.tables)})" if settings.tables else ""
        parts.append(counted(columns, "table column") + shares)
    if settings.change:
        return f"the rates of change of {joined(parts)}"
    return joined(parts)


def table_shares(tables: dict[str, int]) -> str:
    """Return the columns that each named table gave, as in "3 from blood and 40 from volumes"."""
    return joined(f"{count:,} from {name}" for name, count in tables.items())


def leave_one_out_name(settings: Settings) -> str:
    """Return "leave-one-out cross-validation", with "one-group" if the run had groups."""
    return f"leave-one-{'group-' if settings.group else ''}out cross-validation"


def preparation_in_words(settings: Settings) -> str:
    """Return how the features were corrected, as in ", harmonised over site and adjusted for age".

    The phrase is empty if they were neither harmonised nor adjusted.
    """
    steps = []
    if settings.harmonise:
        steps.append(f"harmonised over {settings.harmonise}")
    if confounds := [name for name in settings.adjusted_for if name != settings.harmonise]:
        steps.append(f"adjusted for {joined(confounds)}")
    return f", {joined(steps)}" if steps else ""


def adjustment_sentence(is_adjusted: bool) -> str:
    """Return a sentence that says whether or not a confound was regressed out of the features."""
    return f"It was {'' if is_adjusted else 'not '}regressed out of the features."


def model_in_words(
    settings: CrossValidationSettings | ValidationSettings, noun: str, trained_to: str = ""
) -> str:
    """Return the start of the verdict's sentence on a model's performance, up to the verb.

    Parameters
    ----------
    settings : CrossValidationSettings or ValidationSettings
        How the model was evaluated.
    noun : str
        The method's name, such as "re-thresholded SVM".
    trained_to : str
        What a saved model was trained to do, if that is not this cohort's target: "find “MCI”".

    Returns
    -------
    str
        For example, "In nested 10-fold cross-validation, the re-thresholded SVM".
    """
    if isinstance(settings, ValidationSettings):
        if settings.adapted_to:
            change = f"Adapted to {joined(settings.adapted_to)}"
        elif settings.recalibrations:
            change = "Recalibrated"
        else:
            change = "Applied unchanged"
        words = f"{change}, the {noun} trained on {training_size(settings)}"
        if trained_to:
            words += f" to {trained_to}"
    else:
        words = f"In nested {scheme_name(settings)}, the {noun}"
    if settings.adjusted_for:
        words += f"{preparation_in_words(settings)},"
    return words


def cause_below_chance(settings: Settings) -> str:
    """Return the likely cause of a very poor result, to complete "An AUC so far below chance"."""
    leaning = "a model with little to learn leans away from whoever was left out"
    if isinstance(settings, CrossValidationSettings) and (column := settings.cv.column):
        return (
            f"may be an artefact of the folds: {leaning}. Or else the effect, or the coding of the "
            f"labels, differs between levels of {column}"
        )
    return f"is an artefact of the folds, and no finding: {leaning}"


def baseline_columns(result: Result) -> tuple[int, str]:
    """Return how many columns the logistic or linear baseline had, and what to call one."""
    settings = result.cross_validation
    if settings and settings.columns_alone:
        return len(settings.columns_alone), "chosen column"
    return result.analysis.features[TABLE_SOURCE], "table column"


def baseline_noun(key: str) -> str:
    """Return the name, such as "image mean", of the baseline with this key in a result."""
    if key == "mean":
        return "image mean"
    if key.startswith("mean"):
        return f"mean of {key.removeprefix('mean_')}"
    return key.replace("_", " ")


def baseline_in_sentence(key: str) -> str:
    """Return a baseline's name with any article that it needs, as in "the image mean alone"."""
    noun = baseline_noun(key)
    if key.startswith("mean"):
        return f"the {noun} alone"
    return noun if key.endswith("_regression") else f"the {noun}"


def baseline_clause(key: str, baseline: Any, measure: Measure) -> str:
    """Return a clause on whether the model differs from one baseline, by a confidence interval.

    Parameters
    ----------
    key : str
        The baseline's key in ``result.baselines``.
    baseline : Metrics
        The baseline's entry there, which holds the model's ``measure`` minus its own.
    measure : Measure
        What the two are compared by.

    Returns
    -------
    str
        For example, "there is no evidence that it beats the image mean alone (AUC difference ...)".
    """
    name = baseline_in_sentence(key)
    noun = measure.noun
    difference = getattr(baseline, f"{measure.key}_difference")
    spec = f"+{measure.spec}"
    size = format_number(difference.value, spec)
    if not math.isnan(difference.low):
        low = format_number(difference.low, spec)
        high = format_number(difference.high, spec)
        size += f", 95% CI {low} to {high}"
    elif abs(difference.value) > 0:
        return f"its {noun} difference from {name}, {size}, has no variance and was not tested"
    if not (difference.low > 0 or difference.high < 0):
        return f"there is no evidence that it beats {name} ({noun} difference {size})"
    side = "higher" if difference.value > 0 else "lower"
    return f"its {noun} was {side} than that of {name} (difference {size})"

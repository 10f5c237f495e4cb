"""The settings that a validation's result records, most of which come from the saved model."""

from collections.abc import Collection, Sequence

from svmclass.analyses.adapt.fair_figures import adaptation_summaries, matched_earlier
from svmclass.data.cohort.label import Label
from svmclass.data.cohort.visits import people_in
from svmclass.data.spaces.space import FeatureSpace
from svmclass.io.identifiers import bare_id
from svmclass.model.saved import SavedModel
from svmclass.svm.preprocessing.step import recorded_settings
from svmclass.targets.settings import Recalibrated, ValidationSettings


def validation_settings(
    model: SavedModel,
    label: Label,
    ids: Sequence[str],
    *,
    just_recalibrated: Collection[str | None],
    just_adapted: bool,
    group_column: str | None,
    has_missing_values: bool,
) -> ValidationSettings:
    """Return the record of which model was applied to some new subjects, and how.

    Parameters
    ----------
    model : SavedModel
    label : Label
        What the new cohort's labels mean. It names the classes if the model does not.
    ids : sequence of str
        The new subjects' IDs.
    just_recalibrated : collection of str or None
        The sites whose risks this run recalibrated on these subjects. None stands for everyone.
    just_adapted : bool
        Whether this run adapted the model to these subjects.
    group_column : str or None
        The name of the column that groups the new subjects, if they have groups.
    has_missing_values : bool
        Whether any new subject lacks a value of the model's table columns.

    Returns
    -------
    ValidationSettings
    """
    trained_label = label if model.label.label is None else model.label
    space = model.space or FeatureSpace()
    recalibrations = tuple(
        Recalibrated(
            recalibration.site,
            recalibration.subjects,
            recalibration.sigmoid.intercept,
            recalibration.sigmoid.slope,
            recalibration.site in just_recalibrated,
        )
        for recalibration in model.recalibrations
    )
    return ValidationSettings(
        method=model.method,
        kernel="linear" if model.is_linear else "rbf",
        members=len(model.rule.sigmoids) if model.rule.has_members else 0,
        trained_on=model.trained_on,
        trained_groups=model.groups,
        trained_positives=model.class_sizes[1] if len(model.class_sizes) == 2 else None,
        trained_classes=trained_label.names,
        trained_scores=model.class_scores,
        also_in_training=_also_in_training(model, ids, just_recalibrated, just_adapted),
        group=group_column,
        adjusted_for=model.confounds.summary.names if model.confounds else (),
        averaged_gaps=True if has_missing_values and not model.is_linear else None,
        change=model.change,
        shareable=model.is_shareable or None,
        recalibrations=recalibrations or None,
        adaptations=adaptation_summaries(model, just_adapted),
        steps=recorded_settings(model.steps),
        adapted_to=model.adapted_sites or None,
        **space.summary.described(model.table.summary if model.table else None),
    )


def _also_in_training(
    model: SavedModel,
    ids: Sequence[str],
    just_recalibrated: Collection[str | None],
    just_adapted: bool,
) -> tuple[str, ...]:
    """Return the new subjects who trained the model, or adapted it in an earlier run."""
    learned_from = list(model.subject_ids)
    for recalibration in model.recalibrations:
        if recalibration.site not in just_recalibrated:
            learned_from += recalibration.subject_ids
    for matched_ids in matched_earlier(model, just_adapted):
        learned_from += matched_ids

    # Another visit of a person, or another spelling of their ID, counts as that person.
    people = list(map(bare_id, people_in([*learned_from, *ids])))
    known_people = set(people[: len(learned_from)])
    new_people = people[len(learned_from) :]
    return tuple(
        str(subject)
        for subject, person in zip(ids, new_people, strict=True)
        if person in known_people
    )

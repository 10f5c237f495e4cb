"""From a table and the user's options to subjects, labels and files, or to every fault at once."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from svmclass.analyses.inputs.added_columns import add_columns
from svmclass.analyses.inputs.checks import (
    Grouping,
    check_evaluation,
    check_features,
    warn_of_odd_values,
)
from svmclass.analyses.inputs.confounds import find_confounds, read_model_confounds
from svmclass.analyses.inputs.labelling import read_labelling
from svmclass.analyses.inputs.rates import SourcesOverVisits
from svmclass.analyses.inputs.record import cohort_of
from svmclass.data.cohort.checks import check_follow_up
from svmclass.data.cohort.columns import (
    Confounds,
    SourceColumn,
    cohort_columns,
    counts_by_table,
    described_columns,
    origins_of,
    read_as_trained,
    read_columns,
    split_by_origin,
)
from svmclass.data.cohort.conditions import apply_where
from svmclass.data.cohort.id_checks import check_ids
from svmclass.data.cohort.labelling import Labelling
from svmclass.data.cohort.left_out import warn_of_unequal_losses
from svmclass.data.cohort.losses import check_losses
from svmclass.data.cohort.people import Repeats, find_repeats, with_people_together
from svmclass.data.cohort.record import Cohort, save_layout
from svmclass.data.cohort.redcap.opening import check_event_filters, open_cohort, take_event_filters
from svmclass.data.cohort.roles import feature_columns
from svmclass.data.cohort.roster import Roster
from svmclass.data.cohort.timelines import Timelines
from svmclass.data.features.gather import gather_features
from svmclass.data.features.layout import Layout, Scans
from svmclass.data.sources.locate import LocatedSources
from svmclass.data.spaces.space import FeatureSpace
from svmclass.errors import InputError
from svmclass.io.names import find_name
from svmclass.io.records import save_record
from svmclass.io.result_files import write_tsv
from svmclass.io.tables.table import Table, as_levels
from svmclass.limits import check_subjects
from svmclass.model.saved import SavedModel
from svmclass.options.catalogue import Options
from svmclass.options.spelling import option
from svmclass.svm.preprocessing.coding import Columns
from svmclass.targets.registry import outcome_of


@dataclass(frozen=True)
class Inputs:
    """A cohort that has been read and checked: all that a workflow's ``inputnode`` takes.

    ``labels``, ``confounds``, ``groups``, ``folds`` and ``strata`` have an entry for each subject
    who is analysed, in the order of ``layout.subject_ids``.
    """

    cohort: Cohort
    labels: list[float | None]  # a class's code or a regression's value; None if unknown
    scans: Scans
    layout: Layout
    atlas_files: list[Path]
    mesh_files: list[Path]
    confounds: Columns | None
    groups: list[str] | None  # subjects with one value are never split between folds
    folds: list[str] | None  # the column of --cv by:COLUMN
    strata: list[str] | None  # the column of --permute-within
    read_files: list[Path]  # tables and stats files, already read
    model: SavedModel | None = None  # the model that is to be applied to these subjects

    def write(self, folder: Path) -> dict[str, object]:
        """Save the records in a folder, and return the outputs of `ReadCohort` that are set."""
        entries = self.cohort.entries
        listing: dict[str, list[object]] = {
            "subject": [entry.subject for entry in entries],
            "label": [entry.label for entry in entries],
            "used": [entry.reason == "" for entry in entries],
            "reason": [entry.reason for entry in entries],
            "route": [entry.route for entry in entries],
        }
        confounds_file = None
        if self.confounds:
            confounds = Confounds(self.layout.subject_ids, self.confounds)
            confounds_file = str(save_record(folder / "confounds.npz", confounds))
        outputs = {
            "subject_ids": list(self.layout.subject_ids),
            "labels": self.labels if any(label is not None for label in self.labels) else None,
            "in_files": [list(map(str, files)) for files in self.scans.in_files],
            "stack_files": list(map(str, self.scans.stack_files)),
            "mask_files": list(map(str, self.scans.mask_files)),
            "atlas_files": list(map(str, self.atlas_files)),
            "mesh_files": list(map(str, self.mesh_files)),
            "groups": self.groups,
            "folds": self.folds,
            "strata": self.strata,
            "layout_file": str(save_layout(folder / "layout.npz", self.layout, self.cohort)),
            "cohort_file": str(save_record(folder / "cohort.npz", self.cohort)),
            "confounds_file": confounds_file,
            "subjects_file": str(write_tsv(folder / "subjects.tsv", listing)),
        }
        return {name: value for name, value in outputs.items() if value}


def read_cohort(table_file: Path, options: Options, frames: Sequence[Table] = ()) -> Inputs:
    """Read and check the subjects to train on.

    Parameters
    ----------
    table_file : Path
        The cohort's table, with a row for each subject.
    options : Options
        The run's options, which name the label and the sources of features.
    frames : sequence of Table
        Data frames from a Python caller. Each stands for the file at its path.

    Returns
    -------
    Inputs
        The subjects' labels, files and columns.

    Raises
    ------
    InputError
        With every fault that was found.
    """
    return read_roster(open_cohort(table_file, options, frames))


def read_roster(roster: Roster, model: SavedModel | None = None) -> Inputs:
    """Read and check a roster's subjects, for training or, given a ``model``, for applying it.

    Each step adds its faults to the roster and goes on, so that they are all raised together.
    """
    if model:
        roster.trained = model.space or FeatureSpace()
        roster.fact_entities = dict(model.fact_entities or {})
    roster.apply_exclusions()
    add_columns(roster, model)

    # Choose the rows, and find what each subject needs. Whoever lacks something is noted.
    _filter_rows(roster)
    timelines = None
    if roster.options.change_over:
        timelines = Timelines(roster, model.label if model else None)
        roster = timelines.people
    labelling = _label_rows(roster, model)
    grouping_columns = _require_grouping_columns(roster)
    sources = SourcesOverVisits(timelines) if timelines else LocatedSources(roster)
    check_event_filters(sources.roster)
    confound_columns = find_confounds(roster, sources, model)
    repeats = find_repeats(roster, sources.repeats(), labelling)
    candidates = _candidate_features(roster, sources, labelling, repeats, model)
    rows = _leave_out_incomplete(roster, sources, labelling)

    # Read the values of the subjects who remain.
    confounds = read_columns(roster, confound_columns.asked_for, rows, roster.options.harmonise)
    described = described_columns(roster, sources.columns, rows)
    layout = _read_layout(roster, sources, candidates, rows, model)
    confounds = Columns.joined(read_model_confounds(roster, confound_columns, rows), confounds)
    grouping = _read_grouping(roster, grouping_columns, repeats, rows)
    warn_of_odd_values(roster, labelling, [confounds, described], grouping_columns, rows)
    labels = _labels_of(labelling, rows)
    scans = sources.scans(rows)
    sites = None if roster.faults else _sites_of(roster, confounds, grouping, model)

    # Check that the analysis can be run, and raise every fault.
    if model is None:
        check_features(roster, layout, confounds, described)
        if labelling:
            _check_training(roster, labelling, labels, sites, layout, confounds, grouping)
    _raise_faults(roster, scans, layout, model)
    if labelling:
        warn_of_unequal_losses(roster, labelling)
    cohort = cohort_of(roster, labelling, model).with_sites(sites).with_groups(grouping.groups)
    if labelling and labelling.follow_up:
        check_follow_up(cohort, labels)

    origins = origins_of(candidates, layout.table)
    cohort = replace(cohort, tables=counts_by_table(origins) or None, described=described)
    if model is None:
        chosen, by_table = split_by_origin(roster, origins)
        cohort = replace(cohort, chosen_columns=chosen, columns_by_table=by_table)
    return Inputs(
        cohort=cohort,
        labels=labels,
        scans=scans,
        layout=layout,
        atlas_files=sources.atlases,
        mesh_files=sources.meshes,
        confounds=confounds,
        groups=grouping.groups,
        folds=grouping.folds,
        strata=grouping.strata,
        read_files=[roster.table.path, *roster.added_files, *sources.files_read(rows)],
        model=model,
    )


def _filter_rows(roster: Roster) -> None:
    """Apply each condition of ``--where``."""
    take_event_filters(roster)
    for condition in roster.options.where:
        with roster.faults.collect():
            apply_where(roster, condition)


def _label_rows(roster: Roster, model: SavedModel | None) -> Labelling | None:
    """Read the labels, and check the IDs.

    Return the labels, or None if the subjects have none or a fault kept them from being read.
    """
    labelling = None
    with roster.faults.collect():
        labelling = read_labelling(roster, model.label if model else None)
    if model is None:
        check_subjects(len(roster.rows))
    roster.take_sessions_as_subjects()
    check_ids(roster)
    return labelling


def _require_grouping_columns(roster: Roster) -> list[int | None]:
    """Return the positions of the columns of groups, folds and strata, with None for any absent."""
    options = roster.options
    column_names = {
        "group": options.group,
        "cv": options.cv.column if options.cv else None,
        "permute_within": options.permute_within,
    }
    return [
        roster.require_column(name, option(option_name)) if name else None
        for option_name, name in column_names.items()
    ]


def _candidate_features(
    roster: Roster,
    sources: LocatedSources,
    labelling: Labelling | None,
    repeats: Sequence[Repeats],
    model: SavedModel | None,
) -> list[SourceColumn]:
    """Return the table columns to train on or, for a model, all that it may choose among."""
    if model is not None:
        return cohort_columns(roster, range(len(roster.table.header))) + sources.columns
    return feature_columns(
        roster,
        sources.columns,
        label_roles=labelling.roles if labelling else {},
        person_columns=[repeat.column for repeat in repeats if repeat.column is not None],
        path_columns=sources.path_columns,
        has_images=sources.has_images,
    )


def _leave_out_incomplete(
    roster: Roster, sources: LocatedSources, labelling: Labelling | None
) -> list[int]:
    """Leave out the subjects who lack something, and return the rows that are analysed."""
    if labelling and not roster.faults:
        check_losses(roster, labelling.class_of)
    roster.leave_out_lacking()
    sources.report()
    rows = sources.rows_with_every_file()
    if not rows:
        roster.faults.raise_any()
        raise InputError(f"No subjects are left. Check {option('exclude')} and {option('where')}.")
    return rows


def _read_layout(
    roster: Roster,
    sources: LocatedSources,
    candidates: list[SourceColumn],
    rows: list[int],
    model: SavedModel | None,
) -> Layout:
    """Return the layout, with the table features: every candidate, or just those a model needs."""
    if isinstance(sources, SourcesOverVisits):
        return sources.layout_with_rates(candidates, rows, model)
    table = None
    if model is None:
        table = read_columns(roster, candidates, rows)
    elif model.table:
        table = read_as_trained(roster, candidates, model.table.summary, rows)
    return replace(sources.layout(rows), table=table)


def _read_grouping(
    roster: Roster, columns: Sequence[int | None], repeats: Sequence[Repeats], rows: list[int]
) -> Grouping:
    """Read the columns of groups, folds and strata, and merge groups that share a person."""
    groups, folds, strata = (_levels_in(roster, column, rows) for column in columns)
    return Grouping(with_people_together(roster, repeats, rows, groups), folds, strata)


def _levels_in(roster: Roster, column: int | None, rows: list[int]) -> list[str] | None:
    """Return a column's cells in one spelling a level, so that "Leeds" and "leeds" are one site."""
    if column is None:
        return None
    codes, levels = as_levels([roster.table.rows[row][column] for row in rows])
    return [levels[int(code)] for code in codes]


def _labels_of(labelling: Labelling | None, rows: list[int]) -> list[float | None]:
    """Return the label of each row, or None for a row that has none."""
    truth = labelling.truth if labelling else {}
    # Adding 0 turns a binary label's bool into an int, and leaves any other number as it is.
    return [truth[row] + 0 if row in truth else None for row in rows]


def _sites_of(
    roster: Roster, confounds: Columns | None, grouping: Grouping, model: SavedModel | None
) -> list[str] | None:
    """Return each subject's site, from the harmonised column or else that of ``--cv by:COLUMN``."""
    harmonised = roster.options.harmonise
    if model and model.harmonisation:
        harmonised = model.harmonisation.column
    if not (harmonised and confounds):
        return grouping.folds
    positions = find_name(harmonised, confounds.names)
    if not positions:
        return grouping.folds
    levels = confounds.levels[positions[0]]
    codes = confounds.values[:, positions[0]]
    return [levels[int(code)] if levels else f"{code:g}" for code in codes]


def _check_training(
    roster: Roster,
    labelling: Labelling,
    labels: list[float | None],
    sites: list[str] | None,
    layout: Layout,
    confounds: Columns | None,
    grouping: Grouping,
) -> None:
    """Add a fault to the roster if these subjects cannot be cross-validated as was asked."""
    cv = roster.options.cv
    if cv and cv.column is not None and not grouping.folds:
        return  # the column of folds is absent, which is a fault already
    with roster.faults.collect():
        outcome = outcome_of(cohort_of(roster, labelling, None).with_sites(sites), labels)
        check_evaluation(roster, labelling, outcome, layout, confounds, grouping)
    if roster.faults:
        # Too few groups would be a riddle to someone who asked for none.
        roster.faults += roster.regrouping_notes


def _raise_faults(roster: Roster, scans: Scans, layout: Layout, model: SavedModel | None) -> None:
    """Raise the roster's faults, if it has any, along with any that are inside the image files."""
    if roster.faults and layout.slots and not layout.unsmoothed:
        with roster.faults.collect():
            gather_features(None, scans, layout, roster.options, model.space if model else None)
    roster.faults.raise_any()

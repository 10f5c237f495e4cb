"""The record of a cohort that has been read: who takes part, and what was asked for."""

from dataclasses import replace

from svmclass.analyses.inputs.reference import read_reference, selection_of
from svmclass.data.cohort.label import Label
from svmclass.data.cohort.labelling import Labelling
from svmclass.data.cohort.left_out import classes_left_out
from svmclass.data.cohort.record import Cohort, Entry
from svmclass.data.cohort.roster import Roster
from svmclass.data.sources.registry import SOURCES
from svmclass.io.result_files import plain
from svmclass.model.saved import SavedModel
from svmclass.options.catalogue import Options
from svmclass.options.spelling import keyword
from svmclass.words import listed


def cohort_of(roster: Roster, labelling: Labelling | None, model: SavedModel | None) -> Cohort:
    """Return the record of who takes part, what was asked for, and the notes and warnings."""
    options = roster.options
    if labelling:
        label = labelling.label
    elif model:
        label = model.label
    else:
        label = Label()
    selection = selection_of(roster)
    reference = read_reference(roster, model)
    # Reading a column can add to its table's warnings, so they are gathered last.
    notes = [*roster.notes, *roster.regrouping_notes, *_censoring_notes(roster)]
    warnings = [warning for table in roster.tables for warning in table.warnings] + roster.warnings
    return Cohort(
        entries=_entries_of(roster, labelling),
        label=label,
        cv=options.cv,
        needs=needed_outputs(options),
        group=options.group,
        permute_within=options.permute_within,
        na=tuple(options.na),
        harmonise=options.harmonise,
        spline=options.spline,
        selection=selection,
        filters=tuple(options.where),
        facts=roster.facts,
        fact_entities=roster.fact_entities,
        reference=reference,
        notes=tuple(dict.fromkeys(notes)),
        warnings=tuple(dict.fromkeys(warnings)),
    )


def _entries_of(roster: Roster, labelling: Labelling | None) -> tuple[Entry, ...]:
    """Return an entry for each row of the table, and for each subject with data but no row."""
    follow_up = labelling.follow_up if labelling else None
    class_of = classes_left_out(roster, labelling) if labelling else {}
    entries = []
    for row, subject in enumerate(roster.ids):
        reason = roster.left_out.get(row, "")
        entry = Entry(
            subject,
            label=roster.table.rows[row][labelling.column] if labelling else "",
            reason=reason,
            cause=roster.causes.get(row, reason),
            route=roster.routes.get(row, ""),
            class_name=class_of.get(row),
        )
        if follow_up and row in follow_up.times:
            entry = replace(entry, time=follow_up.times[row], ending=follow_up.endings[row])
        entries.append(entry)
    for subject, reason in roster.unlisted.items():
        entries.append(Entry(subject, "", reason, in_table=False))
    return tuple(entries)


def _censoring_notes(roster: Roster) -> list[str]:
    """Return a note of the columns in which a cell such as "<5" was read as its limit, if any."""
    censored = [
        f"{name} ({cells})" for table in roster.tables for name, cells in table.censored.items()
    ]
    if not censored:
        return []
    return [f"Censored values were read as their limits: {listed(censored, 6)}."]


def needed_outputs(options: Options) -> dict[str, str]:
    """Return the outputs of `ReadCohort` that a workflow must connect, or an option is dropped.

    Each output's name maps to the option that needs it, as a Python keyword with its value.
    """
    # Of several options that need one output, the last is named.
    output_of = {
        "group": "groups",
        "permute_within": "strata",
        "confound": "confounds_file",
        "harmonise": "confounds_file",
        "mask": "mask_files",
        "atlas": "atlas_files",
        "mesh": "mesh_files",
        "horizon": "cohort_file",
        "describe": "cohort_file",
        "reference": "cohort_file",
        "columns": "layout_file",
        "tangent": "layout_file",
        "change_over": "layout_file",
    }
    for source in reversed(SOURCES):
        if source.needs_layout:
            output_of[source.option] = "layout_file"
    if options.cv and options.cv.column:
        output_of["cv"] = "folds"
    return {
        output: keyword(name, plain(getattr(options, name)))
        for name, output in output_of.items()
        if getattr(options, name)
    }

"""From a table and the user's options to subjects, labels and files, or to every fault at once."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from svmclass.analyses.inputs.labelling import read_labelling
from svmclass.analyses.inputs.reference import read_reference, selection_of
from svmclass.data.cohort import checks
from svmclass.data.cohort import columns as tabular
from svmclass.data.cohort.conditions import Condition, apply_where
from svmclass.data.cohort.confound_folds import checked_folds
from svmclass.data.cohort.label import Label
from svmclass.data.cohort.labelling import Labelling
from svmclass.data.cohort.losses import check_losses
from svmclass.data.cohort.odd_values import category_warnings, value_warnings
from svmclass.data.cohort.people import find_repeats, grouped
from svmclass.data.cohort.record import Cohort, Entry, save_layout
from svmclass.data.cohort.roles import feature_columns
from svmclass.data.cohort.roster import Roster, open_table
from svmclass.data.features.gather import gather_features
from svmclass.data.features.layout import Layout, Scans
from svmclass.data.sources.locate import SubjectFiles
from svmclass.errors import InputError
from svmclass.io.names import find_name, matching
from svmclass.io.records import save_record
from svmclass.io.result_files import plain, write_tsv
from svmclass.io.tables.table import Table, as_levels, split_marker
from svmclass.limits import check_subjects
from svmclass.model.saved import SavedModel
from svmclass.options.catalogue import Options, names_in
from svmclass.options.spelling import advice, flag, keyword
from svmclass.stats.folds import Splitting
from svmclass.svm.preprocessing.coding import Columns
from svmclass.svm.preprocessing.confounds import Confounding, lone_spline
from svmclass.targets.registry import outcome_of
from svmclass.words import joined, listed


@dataclass(frozen=True)
class Inputs:
    """All that a workflow's ``inputnode`` takes."""

    cohort: Cohort
    labels: list[float | None]
    scans: Scans
    layout: Layout
    atlas_files: list[Path]
    mesh_files: list[Path]
    confounds: Columns | None
    groups: list[str] | None
    folds: list[str] | None
    strata: list[str] | None
    read_files: list[Path]  # tables and stats files, already read
    model: SavedModel | None = None  # that is to be applied to these subjects

    def write(self, folder: Path) -> dict[str, object]:
        """Save what travels as files, and return every field that is set, by its trait's name."""
        entries, scans = self.cohort.entries, self.scans
        listing: dict[str, list[object]] = {
            "subject": [entry.subject for entry in entries],
            "label": [entry.label for entry in entries],
            "used": [entry.reason == "" for entry in entries],
            "reason": [entry.reason for entry in entries],
            "route": [entry.route for entry in entries],
        }
        confounds = self.confounds and tabular.Confounds(self.layout.subject_ids, self.confounds)
        fields = {
            "subject_ids": list(self.layout.subject_ids),
            "labels": self.labels if any(label is not None for label in self.labels) else None,
            "in_files": [list(map(str, files)) for files in scans.in_files],
            "stack_files": list(map(str, scans.stack_files)),
            "mask_files": list(map(str, scans.mask_files)),
            "atlas_files": list(map(str, self.atlas_files)),
            "mesh_files": list(map(str, self.mesh_files)),
            "groups": self.groups,
            "folds": self.folds,
            "strata": self.strata,
            "layout_file": str(save_layout(folder / "layout.npz", self.layout, self.cohort)),
            "cohort_file": str(save_record(folder / "cohort.npz", self.cohort)),
            "confounds_file": confounds and str(save_record(folder / "confounds.npz", confounds)),
            "subjects_file": str(write_tsv(folder / "subjects.tsv", listing)),
        }
        return {name: value for name, value in fields.items() if value}


def read_cohort(table_file: Path, options: Options, frames: Sequence[Table] = ()) -> Inputs:
    """The subjects to train on. Each of ``frames`` stands for the file at its path."""
    return read_roster(Roster.read(table_file, options, frames))


def read_roster(roster: Roster, model: SavedModel | None = None) -> Inputs:
    """For training or, given a ``model``, for applying it."""
    options, faults = roster.options, roster.faults
    roster.exclude()
    for condition in options.where:
        with faults.collect():
            apply_where(roster, condition)
    labelling = None
    with faults.collect():
        labelling = read_labelling(roster, model.label if model else None)
    if model is None:
        check_subjects(len(roster.rows))
    roster.take_sessions()
    roster.check_ids()
    options = roster.options

    by = options.cv.column if options.cv else None
    named = {"--group": options.group, "--cv": by, "--permute-within": options.permute_within}
    design_columns = [roster.require(name, key) if name else None for key, name in named.items()]
    needed = model.needed_confounds if model else None
    trained = needed.names if needed else ()
    confound_names = (*trained, *(n for n in _confound_names(options) if not find_name(n, trained)))
    files, others, confound_columns = SubjectFiles(roster), [], []
    for table_file in options.table:
        with faults.collect():
            other = open_table(table_file, options.na, roster.frames)
            others += tabular.joined_columns(roster, other)
    others[:0] = [
        column for stats in files.stats for column in tabular.joined_columns(roster, stats)
    ]
    for name in confound_names:
        with faults.collect():
            known = [*roster.table.header, *(column.name for column in others)]
            more = [] if find_name(name, known) else files.head_size(name)
            more_columns = [
                column for stats in more for column in tabular.joined_columns(roster, stats)
            ]
            option = "--confound" if name in options.confound else "--harmonise"
            option = "The model's confound" if name in trained else option
            confound_columns.append(
                tabular.confound_column(roster, name, option, others + more_columns)
            )
    roles = labelling.roles if labelling else {}
    templates = files.freesurfer.templates if files.freesurfer else {}
    repeats = find_repeats(roster, templates, labelling)
    if model is None:
        people = [one.column for one in repeats if one.column is not None]
        offered = feature_columns(roster, others, roles, people)
    else:
        offered = tabular.cohort_columns(roster, range(len(roster.table.header))) + others
    if labelling and not faults:
        check_losses(roster, labelling.class_of)
    roster.settle()
    if files.freesurfer:
        files.freesurfer.report_routes()
        files.freesurfer.report_versions()

    rows = files.complete(roster.rows)
    if not rows:
        faults.raise_any()
        raise InputError("No subjects are left. Check --exclude and --where.")
    table, theirs, asked = None, confound_columns[: len(trained)], confound_columns[len(trained) :]
    confounds = tabular.read_columns(roster, asked, rows, options.harmonise)
    described = tabular.described_columns(roster, others, rows)
    if model is None:
        table = tabular.read_columns(roster, offered, rows)
    if model and model.table:
        table = tabular.read_as_trained(roster, offered, model.table.summary, rows)
    if needed and len(confound_columns) == len(confound_names):
        confounds = Columns.joined(tabular.read_as_trained(roster, theirs, needed, rows), confounds)
    groups, folds, strata = (
        None if k is None else _as_typed(roster, k, rows) for k in design_columns
    )
    groups = grouped(roster, repeats, rows, groups)
    ids = [roster.ids[row] for row in rows]
    design_table = _design_table(roster, labelling, design_columns, rows)
    if audited := Columns.joined(confounds, described, design_table):
        roster.warnings += [*value_warnings(audited, ids), *category_warnings(audited, ids)]
    truth = labelling.truth if labelling else {}
    inputs = Inputs(
        cohort=Cohort((), Label(), described=described),  # the rest, once the design is checked
        labels=[truth[row] + 0 if row in truth else None for row in rows],
        scans=Scans(files.in_files(rows), [path for _, path in files.stacks], files.masks),
        layout=replace(files.layout(rows), table=table),
        atlas_files=files.atlases,
        mesh_files=files.meshes,
        confounds=confounds,
        groups=groups,
        folds=folds,
        strata=strata,
        read_files=[
            roster.table.path,
            *options.table,
            *filter(None, [options.reference_region]),
            *files.stats_files(rows),
        ],
        model=model,
    )
    harmonised = model.harmonisation.column if model and model.harmonisation else options.harmonise
    sites = None if faults else _sites_of(inputs, harmonised)
    if model is None:
        _check_features(roster, inputs)
        if labelling and (by is None or folds):
            with faults.collect():
                _check_design(roster, labelling, inputs, sites)
            if faults:  # too few groups would be a riddle to someone who asked for none
                faults += roster.regroupings
    if faults and inputs.layout.slots and not inputs.layout.unsmoothed:
        with faults.collect():  # the run has failed already: look inside the files too
            space = model.space if model else None
            gather_features(None, inputs.scans, inputs.layout, options, space)
    faults.raise_any()
    cohort = _cohort(roster, labelling, model).with_sites(sites).with_groups(groups)
    if labelling and labelling.follow_up:
        checks.check_follow_up(cohort, inputs.labels)
    return replace(inputs, cohort=replace(cohort, described=described))


def _sites_of(inputs: Inputs, harmonised: str | None) -> list[str] | None:
    """Each subject's level of the column that is harmonised or, failing that, left out."""
    confounds = inputs.confounds
    if not (harmonised and confounds and (found := find_name(harmonised, confounds.names))):
        return inputs.folds
    levels = confounds.levels[found[0]]
    return [levels[int(code)] if levels else f"{code:g}" for code in confounds.values[:, found[0]]]


def _confound_names(options: Options) -> tuple[str, ...]:
    """The harmonised column is a confound too."""
    site = options.harmonise
    return (*options.confound, *([site] if site and not find_name(site, options.confound) else []))


def _as_typed(roster: Roster, column: int, rows: list[int]) -> list[str]:
    """One spelling for each value, so that "Leeds" and "leeds" are one site."""
    codes, levels = as_levels([roster.table.rows[row][column] for row in rows])
    return [levels[int(code)] for code in codes]


def _design_table(
    roster: Roster, labelling: Labelling | None, categories: Sequence[int | None], rows: list[int]
) -> Columns | None:
    """Return the columns that shape the analysis without being features or confounds.

    They need the audit too: -9999 would be young to AGE<26, and one family to ``--group``.
    """
    table = roster.table
    conditions = [*roster.options.where, roster.options.reference or ""]
    comparisons = filter(None, (Condition.parse(text, table) for text in conditions))
    quantities = [k for one in comparisons if one.orders for k in table.names.find(one.column)]
    if labelling and labelling.follow_up:
        quantities.append(labelling.follow_up.column)
    if labelling and not (labelling.label.positive or labelling.label.classes):
        quantities.append(labelling.column)
    typed = {
        table.header[column]: as_levels(table.cells(column, rows))
        for column in categories
        if column is not None
    }
    for column in quantities:
        with suppress(InputError):  # a comparison of text
            typed[table.header[column]] = (table.numbers(column, rows), ())
    return Columns.of(typed)


def _check_features(roster: Roster, inputs: Inputs) -> None:
    if not inputs.layout.slots and not roster.faults:
        if inputs.layout.table is None:
            roster.faults.append(
                "There are no features. Give --subjects-dir, --images, --stack, --table or "
                "--columns."
            )
        elif given := [
            name
            for name in names_in("mask", "atlas", "mesh", "preprocessing")
            if getattr(roster.options, name)
        ]:
            roster.faults.append(f"There are no images for {joined(map(flag, given))} to apply to.")
    if not _confound_names(options := roster.options):
        roster.faults += ["--adjust needs a --confound to regress out."] * options.adjust
        roster.faults += map(lone_spline, options.spline)
    tables = inputs.layout.table, inputs.confounds, inputs.cohort.described
    known = [name for c in tables if c for name in c.names]
    is_repeated = any(table.is_copy for table in roster.tables)  # and so lacks unused columns
    headers = [name for table in roster.tables for name in table.header]
    roster.warnings += [
        f"{advice('na', marker)} matches no column, so nothing was taken as missing by it."
        for marker in options.na
        if (glob := split_marker(marker)[0]) and not matching(glob, headers) and not is_repeated
    ]
    for glob in roster.options.categorical:
        if not matching(glob, known) and not roster.faults:
            roster.faults.append(f"--categorical {glob} matches no feature or confound.")


def _check_design(
    roster: Roster, labelling: Labelling, inputs: Inputs, sites: list[str] | None
) -> None:
    options, layout = roster.options, inputs.layout
    outcome = outcome_of(_cohort(roster, labelling, None).with_sites(sites), inputs.labels)
    # With no design given, leave-one-out's demands are only those that every design makes.
    splitting = Splitting.parse(inputs.folds or options.cv or "loo", inputs.groups, options.seed)
    roster.notes += checks.sparse_folds(outcome, splitting)
    if inputs.folds and options.cv:
        outcome = checks.within_sites(outcome, inputs.folds, options.cv)
    if confounds := inputs.confounds:
        only_features = layout.table.names if layout.table and not layout.slots else ()
        label_columns = [roster.table.header[column] for column in labelling.roles]
        confounding = Confounding.asked(confounds, options)
        if inputs.folds and options.cv and options.cv.column:
            confounding = confounding.with_left_out(options.cv.column, inputs.folds)
        checks.check_confounds(confounding, label_columns, only_features)
        roster.warnings += checks.confound_warnings(confounding)
        if options.cv:
            checked_folds(confounding, outcome, splitting)
    if inputs.strata:
        strata = checks.crossed(outcome.sites, np.array(inputs.strata))
        roster.warnings += checks.strata_warnings(outcome, splitting, strata)


def _cohort(roster: Roster, labelling: Labelling | None, model: SavedModel | None) -> Cohort:
    follow_up = labelling.follow_up if labelling else None
    entries = [
        Entry(
            subject,
            roster.table.rows[row][labelling.column] if labelling else "",
            roster.left_out.get(row, ""),
            roster.causes.get(row, roster.left_out.get(row, "")),
            roster.routes.get(row, ""),
            time=follow_up.times.get(row) if follow_up else None,
            ending=follow_up.endings[row] if follow_up and row in follow_up.times else None,
        )
        for row, subject in enumerate(roster.ids)
    ]
    entries += [Entry(subject, "", why, in_table=False) for subject, why in roster.unlisted.items()]
    return Cohort(
        entries=tuple(entries),
        label=labelling.label if labelling else model.label if model else Label(),
        cv=roster.options.cv,
        needs=needed_outputs(roster.options),
        group=roster.options.group,
        permute_within=roster.options.permute_within,
        na=tuple(roster.options.na),
        harmonise=roster.options.harmonise,
        spline=roster.options.spline,
        selection=selection_of(roster),
        reference=read_reference(roster, model),
        notes=tuple(dict.fromkeys([*roster.notes, *roster.regroupings, *_censoring_notes(roster)])),
        warnings=tuple(
            dict.fromkeys(
                [*(w for table in roster.tables for w in table.warnings), *roster.warnings]
            )
        ),
    )


def needed_outputs(options: Options) -> dict[str, str]:
    """The outputs without which an option would be dropped, each with the option as given."""
    carriers = {
        "group": "groups",
        "permute_within": "strata",
        **dict.fromkeys(("confound", "harmonise"), "confounds_file"),
        "mask": "mask_files",
        "atlas": "atlas_files",
        "mesh": "mesh_files",
        **dict.fromkeys(("horizon", "describe", "reference"), "cohort_file"),
        **dict.fromkeys(("columns", "table", "stack", "subjects_dir"), "layout_file"),
        **({"cv": "folds"} if options.cv and options.cv.column else {}),
    }
    given = {name: plain(value) for name, value in vars(options).items() if value}
    return {
        output: keyword(name, given[name]) for name, output in carriers.items() if name in given
    }


def _censoring_notes(roster: Roster) -> list[str]:
    found = [
        f"{name} ({cells})" for table in roster.tables for name, cells in table.censored.items()
    ]
    return [f"Censored values were read as their limits: {listed(found, 6)}."] * bool(found)

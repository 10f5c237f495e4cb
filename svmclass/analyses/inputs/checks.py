"""Checking that a cohort, once it is read, can be analysed as the options ask."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from svmclass.analyses.inputs.confounds import confound_names
from svmclass.data.cohort.checks import (
    check_confounds,
    confound_warnings,
    crossed,
    sparse_fold_notes,
    strata_warnings,
    within_sites,
)
from svmclass.data.cohort.conditions import Condition
from svmclass.data.cohort.confound_folds import checked_folds
from svmclass.data.cohort.labelling import Labelling
from svmclass.data.cohort.odd_values import category_warnings, value_warnings
from svmclass.data.cohort.roster import Roster
from svmclass.data.features.layout import Layout
from svmclass.data.sources.registry import SOURCES
from svmclass.errors import InputError
from svmclass.io.names import matching
from svmclass.io.tables.table import as_levels, split_marker
from svmclass.options.catalogue import names_in
from svmclass.options.spelling import advice, echoed, option
from svmclass.stats.folds import Splitting
from svmclass.stats.outcome import Outcome
from svmclass.svm.preprocessing.coding import Columns
from svmclass.svm.preprocessing.confounds import Confounding, spline_without_confound
from svmclass.words import joined


@dataclass(frozen=True)
class Grouping:
    """Each analysed subject's group, fold and permutation stratum, or None where not asked for."""

    groups: list[str] | None
    folds: list[str] | None
    strata: list[str] | None


def warn_of_odd_values(
    roster: Roster,
    labelling: Labelling | None,
    tables: Sequence[Columns | None],
    grouping_columns: Sequence[int | None],
    rows: list[int],
) -> None:
    """Warn of missing-value codes and outliers in the columns that are not features.

    Parameters
    ----------
    roster : Roster
        The cohort, to which the warnings are added.
    labelling : Labelling or None
        The labels. A regression's target and any follow-up times are checked too.
    tables : sequence of Columns or None
        Columns that are read already, such as the confounds, with a row for each of ``rows``.
    grouping_columns : sequence of int or None
        The positions in the cohort's table of the columns of groups, folds and strata.
    rows : list of int
        The rows of the roster that are analysed.
    """
    columns = Columns.joined(*tables, _shaping_columns(roster, labelling, grouping_columns, rows))
    if columns:
        ids = [roster.ids[row] for row in rows]
        roster.warnings += [*value_warnings(columns, ids), *category_warnings(columns, ids)]


def _shaping_columns(
    roster: Roster,
    labelling: Labelling | None,
    grouping_columns: Sequence[int | None],
    rows: list[int],
) -> Columns | None:
    """Return the columns that shape the analysis without being features or confounds.

    They need the audit too: -9999 would be young to AGE<26, and one family to ``--group``.
    """
    table = roster.table
    numeric_columns = []
    for text in [*roster.options.where, roster.options.reference or ""]:
        condition = Condition.parse(text, table)
        if condition and condition.orders:
            numeric_columns += table.names.find(condition.column)
    if labelling and labelling.follow_up:
        numeric_columns.append(labelling.follow_up.column)
    if labelling and not (labelling.label.positive or labelling.label.classes):
        numeric_columns.append(labelling.column)
    typed = {
        table.header[column]: as_levels(table.cells(column, rows))
        for column in grouping_columns
        if column is not None
    }
    for column in numeric_columns:
        with suppress(InputError):  # the label may be a comparison of text
            typed[table.header[column]] = (table.numbers(column, rows), ())
    return Columns.of(typed)


def check_features(
    roster: Roster, layout: Layout, confounds: Columns | None, described: Columns | None
) -> None:
    """Add faults and warnings for a run with no features, or with options that apply to nothing."""
    options = roster.options
    if not layout.slots and not roster.faults:
        _check_without_images(roster, layout)
    if not confound_names(options):
        if options.adjust:
            roster.faults.append(
                f"{option('adjust', True)} needs a {option('confound')} to regress out."
            )
        roster.faults += map(spline_without_confound, options.spline)
    _warn_of_unused_markers(roster)
    names = [
        name for table in (layout.table, confounds, described) if table for name in table.names
    ]
    for glob in options.categorical:
        if not matching(glob, names) and not roster.faults:
            roster.faults.append(f"{echoed('categorical', glob)} matches no feature or confound.")


def _check_without_images(roster: Roster, layout: Layout) -> None:
    """Add a fault if a run with no images has no columns either, or has options for images."""
    if layout.table is None:
        source_options = ", ".join(option(source.option) for source in SOURCES)
        roster.faults.append(
            f"There are no features. Give {source_options} or {option('columns')}."
        )
        return
    image_options = names_in("mask", "atlas", "mesh", "preprocessing")
    if unused := [name for name in image_options if getattr(roster.options, name)]:
        roster.faults.append(f"There are no images for {joined(map(option, unused))} to apply to.")


def _warn_of_unused_markers(roster: Roster) -> None:
    """Warn of each ``--na GLOB=TEXT`` whose glob matches no column of any table."""
    if any(table.is_copy for table in roster.tables):
        return  # the saved copy of a data frame lacks the columns that were not used
    headers = [name for table in roster.tables for name in table.header]
    for marker in roster.options.na:
        glob = split_marker(marker)[0]
        if glob and not matching(glob, headers):
            roster.warnings.append(
                f"{advice('na', marker)} matches no column, so nothing was taken as missing by it."
            )


def check_evaluation(
    roster: Roster,
    labelling: Labelling,
    outcome: Outcome,
    layout: Layout,
    confounds: Columns | None,
    grouping: Grouping,
) -> None:
    """Refuse folds or confounds with which the subjects cannot be cross-validated.

    Lesser problems, such as strata in which few labels can be shuffled, are added to the roster's
    notes and warnings.
    """
    options = roster.options
    # With no scheme given, leave-one-out's demands are only those that every scheme makes.
    splitting = Splitting.parse(
        grouping.folds or options.cv or "loo", grouping.groups, options.seed
    )
    roster.notes += sparse_fold_notes(outcome, splitting)
    if grouping.folds and options.cv:
        outcome = within_sites(outcome, grouping.folds, options.cv)
    if confounds:
        only_features = layout.table.names if layout.table and not layout.slots else ()
        label_columns = [roster.table.header[column] for column in labelling.roles]
        confounding = Confounding.asked(confounds, options)
        if grouping.folds and options.cv and options.cv.column:
            confounding = confounding.with_left_out(options.cv.column, grouping.folds)
        check_confounds(confounding, label_columns, only_features)
        roster.warnings += confound_warnings(confounding)
        if options.cv:
            checked_folds(confounding, outcome, splitting)
    if grouping.strata:
        strata = crossed(outcome.sites, np.array(grouping.strata))
        roster.warnings += strata_warnings(outcome, splitting, strata)

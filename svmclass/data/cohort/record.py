"""The cohort file: who takes part, in the words of the user's table, and what was noticed."""

import hashlib
import json
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from svmclass.arrays import Bools
from svmclass.data.cohort.label import Label
from svmclass.data.cohort.reference import Reference
from svmclass.data.features.layout import Layout
from svmclass.errors import Faults
from svmclass.io.codec import to_tree
from svmclass.io.records import open_archive, read_array, save_tree
from svmclass.options.kinds import CvScheme
from svmclass.stats.metrics.survival import CENSORED, Histories
from svmclass.svm.preprocessing.coding import TABLE_SOURCE, Columns

# The outputs of ReadCohort that shape the features, and so must be connected to GatherFeatures.
FEATURE_SHAPING_OUTPUTS = ("layout_file", "mask_files")


@dataclass(frozen=True)
class Entry:
    """One subject in a cohort's record: a row of the table, or someone with data but no row."""

    subject: str
    label: str  # the cell's text
    reason: str = ""  # why the subject was left out; empty for one who is analysed
    cause: str = ""  # that reason without this subject's particulars, such as a path
    route: str = ""  # how its FreeSurfer maps reach the template
    in_table: bool = True
    time: float | None = None  # when any follow-up ended
    ending: int | None = None  # how it ended: EVENT, CENSORED or COMPETING
    site: str | None = None  # the site within which its censoring is estimated
    group: str | None = None
    class_name: str | None = None  # the class that one who is left out would have been in


@dataclass(frozen=True)
class Cohort:
    """The content of ``cohort.npz``: every subject found, the options on them, and any warnings.

    ``cv``, ``group``, ``permute_within``, ``na``, ``harmonise`` and ``spline`` are the options that
    the cohort was read with, which later nodes take from here.
    """

    entries: tuple[Entry, ...]
    label: Label
    cv: CvScheme | None = None
    group: str | None = None
    permute_within: str | None = None
    notes: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()
    simulated: bool = False
    na: tuple[str, ...] = ()
    harmonise: str | None = None
    spline: tuple[str, ...] = ()
    selection: tuple[str, ...] = ()  # conditions that all its subjects meet
    filters: tuple[str, ...] = ()  # every condition of --where, in order
    facts: dict[str, str] = field(default_factory=dict)  # what measures such as holes mean
    fact_entities: dict[str, dict[str, str]] = field(default_factory=dict)  # as in `Roster`
    reference: Reference | None = None  # whom `adapt` is to match a new site on
    copies: tuple[tuple[str, ...], ...] = ()  # subjects whose features are identical
    described: Columns | None = None  # the --describe columns of the analysed subjects
    tables: dict[str, int] | None = None  # the number of features from each named table
    chosen_columns: tuple[str, ...] = ()  # the features that --columns chose
    columns_by_table: dict[str, tuple[str, ...]] = field(default_factory=dict)  # all the others
    # The outputs of ReadCohort that carry something it was asked for, each with that option.
    needs: dict[str, str] = field(default_factory=dict)

    @property
    def used(self) -> list[Entry]:
        """The entries of the subjects who are analysed, in the table's order."""
        return [entry for entry in self.entries if not entry.reason]

    @property
    def histories(self) -> Histories | None:
        """The follow-up times and endings of the analysed subjects, or None if there are none.

        A subject with no follow-up counts as censored from the start.
        """
        used = self.used
        if self.label.horizon is None or all(entry.time is None for entry in used):
            return None
        times = np.array([entry.time or 0.0 for entry in used])
        endings = np.array([entry.ending or CENSORED for entry in used])
        sites = None
        if any(entry.site for entry in used):
            sites = np.unique([entry.site or "" for entry in used], return_inverse=True)[1]
        return Histories(times, endings, self.label.horizon, sites)

    def columns_beside_others(self, has_images: bool) -> tuple[str, ...]:
        """Return the features that ``--columns`` chose, if the run has others too."""
        return self.chosen_columns if has_images or self.columns_by_table else ()

    def table_parts(self, table: Columns | None) -> dict[str, tuple[str, ...]]:
        """Return the names of the features of each table, with those of ``--columns`` as one more.

        A lone table is called by the name of the source, as it is everywhere else.
        """
        parts = dict(self.columns_by_table)
        if self.chosen_columns:
            parts["chosen columns" if "columns" in parts else "columns"] = self.chosen_columns
        if len(parts) > 1:
            return parts
        return {TABLE_SOURCE: table.names} if table else {}

    def with_sites(self, sites: Sequence[str] | None) -> "Cohort":
        """Return a copy that records each analysed subject's site, if there is follow-up."""
        if sites is None or self.label.horizon is None:
            return self
        return self._with_each("site", sites)

    def with_groups(self, groups: Sequence[str] | None) -> "Cohort":
        """Return a copy that records each analysed subject's group, if there are groups."""
        return self if groups is None else self._with_each("group", groups)

    def _with_each(self, name: str, values: Sequence[Any]) -> "Cohort":
        """Return a copy with one field of every analysed subject's entry set from ``values``."""
        remaining = iter(values)
        entries = (
            entry if entry.reason else replace(entry, **{name: next(remaining)})
            for entry in self.entries
        )
        return replace(self, entries=tuple(entries))

    def assessed(self, labels: Sequence[float | None]) -> Bools:
        """Return which analysed subjects count in the metrics, as a mask of shape (n_subjects,).

        They are those with a label, and those who were censored before the horizon.
        """
        subjects = zip(labels, self.used, strict=True)
        return np.array([label is not None or entry.time is not None for label, entry in subjects])

    def check_connected(self, outputs: Iterable[str], connected: Collection[str]) -> None:
        """Refuse a workflow that would drop an option by not connecting an output of `ReadCohort`.

        Of ``outputs``, each that carries one of the cohort's options must be among ``connected``.
        """
        Faults(
            f"The cohort was read with {self.needs[output]}: connect {output}. connect_cohort "
            "wires every output of ReadCohort."
            for output in outputs
            if output in self.needs and output not in connected
        ).raise_any()


def save_layout(path: Path, layout: Layout, cohort: Cohort) -> Path:
    """Write ``layout.npz``, with the cohort's options beside the layout itself.

    `layout_digest` ignores those options, so changing one does not make cached features stale.
    """
    asked = np.array(json.dumps([cohort.cv, cohort.needs, cohort.harmonise, cohort.spline]))
    return save_tree(path, Layout.__name__, to_tree(layout), asked=asked)


def with_options_of_layout(cohort: Cohort, layout_file: Path) -> Cohort:
    """Return a bare cohort with the options of the `ReadCohort` that wrote a layout file."""
    with open_archive(layout_file, "a layout from this svmclass's ReadCohort") as archive:
        cv, needs, harmonise, spline = json.loads(read_array(archive, "asked").item())
    scheme = CvScheme(cv) if cv else None
    return replace(cohort, cv=scheme, needs=needs, harmonise=harmonise, spline=tuple(spline))


def layout_digest(path: Path) -> str:
    """Return a SHA-256 hash of a layout file that ignores the cohort's options saved in it."""
    with open_archive(path, "a layout from ReadCohort") as archive:
        members = (archive.read(name) for name in archive.namelist() if name != "asked.npy")
        return hashlib.sha256(b"".join(members)).hexdigest()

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
from svmclass.svm.preprocessing.coding import Columns

GATHERED = ("layout_file", "mask_files")  # the outputs of ReadCohort that shape the features


@dataclass(frozen=True)
class Entry:
    """A row of the table, or a subject who has data but no row."""

    subject: str
    label: str  # as typed
    reason: str = ""  # why the subject was left out
    cause: str = ""  # the same, without this subject's particulars
    route: str = ""
    in_table: bool = True
    time: float | None = None  # of any follow-up
    ending: int | None = None  # of that follow-up, as in `Histories`
    site: str | None = None  # within which its censoring is estimated
    group: str | None = None


@dataclass(frozen=True)
class Cohort:
    """Everyone who was found, and what was asked of them."""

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
    reference: Reference | None = None  # whom `adapt` is to match a new site on
    copies: tuple[tuple[str, ...], ...] = ()  # subjects whose features are identical
    described: Columns | None = None  # of those who are analysed
    # The outputs of ReadCohort that carry something it was asked for, each with that option.
    needs: dict[str, str] = field(default_factory=dict)

    @property
    def used(self) -> list[Entry]:
        """Those who are analysed, in the table's order."""
        return [entry for entry in self.entries if not entry.reason]

    @property
    def histories(self) -> Histories | None:
        """Any follow-up of those who are analysed. One who has none is censored from the start."""
        used = self.used
        if self.label.horizon is None or all(entry.time is None for entry in used):
            return None
        times = np.array([entry.time or 0.0 for entry in used])
        endings = np.array([entry.ending or CENSORED for entry in used])
        sites = None
        if any(entry.site for entry in used):
            sites = np.unique([entry.site or "" for entry in used], return_inverse=True)[1]
        return Histories(times, endings, self.label.horizon, sites)

    def with_sites(self, sites: Sequence[str] | None) -> "Cohort":
        """With the site of each subject who is analysed, if there is follow-up and a site."""
        if sites is None or self.label.horizon is None:
            return self
        return self._with_each("site", sites)

    def with_groups(self, groups: Sequence[str] | None) -> "Cohort":
        """With the group of each subject who is analysed."""
        return self if groups is None else self._with_each("group", groups)

    def _with_each(self, name: str, values: Sequence[Any]) -> "Cohort":
        """Set one field of the entries who are analysed, from a value for each of them."""
        remaining = iter(values)
        entries = (
            entry if entry.reason else replace(entry, **{name: next(remaining)})
            for entry in self.entries
        )
        return replace(self, entries=tuple(entries))

    def assessed(self, labels: Sequence[float | None]) -> Bools:
        """Who counts in the figures: those with a label, and those who were censored."""
        subjects = zip(labels, self.used, strict=True)
        return np.array([label is not None or entry.time is not None for label, entry in subjects])

    def check_connected(self, outputs: Iterable[str], connected: Collection[str]) -> None:
        """Refuse to drop an option that the cohort was read with."""
        Faults(
            f"The cohort was read with {self.needs[output]}: connect {output}. connect_cohort "
            "wires every output of ReadCohort."
            for output in outputs
            if output in self.needs and output not in connected
        ).raise_any()


def save_layout(path: Path, layout: Layout, cohort: Cohort) -> Path:
    """What was asked for goes beside the record, where it does not make the features stale."""
    asked = np.array(json.dumps([cohort.cv, cohort.needs, cohort.harmonise, cohort.spline]))
    return save_tree(path, Layout.__name__, to_tree(layout), asked=asked)


def as_asked_in(layout_file: Path, cohort: Cohort) -> Cohort:
    """A bare cohort, with what the ReadCohort that wrote this layout was asked for."""
    with open_archive(layout_file, "a layout from this svmclass's ReadCohort") as archive:
        cv, needs, harmonise, spline = json.loads(read_array(archive, "asked").item())
    return replace(
        cohort, cv=cv and CvScheme(cv), needs=needs, harmonise=harmonise, spline=(*spline,)
    )


def layout_digest(path: Path) -> str:
    """A hash of a layout file, but for what was asked."""
    with open_archive(path, "a layout from ReadCohort") as archive:
        members = (archive.read(name) for name in archive.namelist() if name != "asked.npy")
        return hashlib.sha256(b"".join(members)).hexdigest()

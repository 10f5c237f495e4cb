"""Finding each subject's files in a FreeSurfer subjects folder."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping
from pathlib import Path

from svmclass.data.cohort.roster import Roster
from svmclass.data.features.layout import Route
from svmclass.data.sources.freesurfer_stats import StatsFile, freesurfer_version, read_stats
from svmclass.data.sources.patterns import is_plain_name
from svmclass.data.spaces.space import FreeSurferSettings
from svmclass.data.spaces.templates import Template
from svmclass.errors import InputError
from svmclass.io.identifiers import bare_id, match_ids
from svmclass.io.names import structure_key
from svmclass.io.paths import near_names
from svmclass.io.tables.table import Table
from svmclass.words import counted, listed

QCACHE, SMOOTHED, RESAMPLED = "qcache", "smoothed from fwhm0", "resampled from sphere.reg"
_MIXED_VERSIONS = "Versions measure differently: if they follow the class, add them as a confound."
_ROUTE_NOTES = {
    QCACHE: "read from the files of recon-all -qcache",
    SMOOTHED: "smoothed by svmclass from the fwhm0 files",
    RESAMPLED: "resampled by svmclass from sphere.reg",
}


# Where subjects are in a subjects folder, in fMRIPrep's output, and in Clinica's.
_PLACES = (
    "*",
    "sourcedata/freesurfer/*",
    "freesurfer/*",
    *(f"{start}sub-*/ses-*/t1/freesurfer_cross_sectional/*" for start in ("subjects/", "")),
)


def subject_folders(subjects_dir: Path, template: str) -> dict[str, Path]:
    """Each subject's folder by its name, without the templates."""
    if not subjects_dir.is_dir():
        near = near_names(subjects_dir) or " Check the path."
        raise InputError(f"--subjects-dir {subjects_dir} is not a folder.{near}")
    for place in _PLACES:
        if folders := {
            folder.name: folder
            for folder in sorted(subjects_dir.glob(place))
            if ((folder / "surf").is_dir() or (folder / "stats").is_dir())
            and not folder.name.startswith("fsaverage")
            and folder.name not in (template, "lh.EC_average", "rh.EC_average")
        }:
            return folders
    return {}


class SubjectsDir:
    """The cohort's folders, and the route by which each gets to the template."""

    def __init__(
        self, roster: Roster, path: Path, settings: FreeSurferSettings, template: str
    ) -> None:
        self.roster, self.settings, found = (
            roster,
            settings,
            subject_folders(path, settings.template),
        )
        home = next((folder.parent for folder in found.values()), path)
        self.template = Template.find(template, [home, path])
        self.unsmoothed: dict[str, Route] = {}
        self._routes: dict[int, set[str]] = defaultdict(set)
        names, ids = self._with_sessions(self._folder_names(list(found)))
        self.folders = {
            row: found[names[key]] for row, key in roster.join(names, str(path), ids).items()
        }
        self.versions = {row: freesurfer_version(folder) for row, folder in self.folders.items()}
        roster.taken.update(self.folders.values())
        for row in roster.rows:
            if not is_plain_name(subject := roster.ids[row]):
                roster.faults.append(f"The ID {subject!r} would lead to another folder. Rename it.")
            if row not in self.folders:
                missing = home / self._longitudinal_names().get(subject, subject)
                roster.lacks_file(row, missing, f"the folder {missing}")

    def _with_sessions(self, names: dict[str, str]) -> tuple[dict[str, str], list[str]]:
        """A BIDS folder may name a session. Returns the folders by key, and each row's ID."""
        roster, sessions = self.roster, defaultdict(list)
        for name in names:
            if visit := re.fullmatch(r"(sub-[^_]+)_ses-[^_.]+", name):
                sessions[visit[1]].append(name)
        whole = match_ids(roster.full_ids, names)
        ids = [
            full if whole[full] else plain
            for full, plain in zip(roster.full_ids, roster.ids, strict=True)
        ]
        if roster.is_bids:  # the table says which session, so no other may stand in
            return names, ids
        unmatched = [subject for subject, found in match_ids(ids, names).items() if not found]
        used = {ids[row] for row in roster.rows}
        for subject, people in match_ids(unmatched, sessions).items():
            visits = sessions[people[0]] if len(people) == 1 else []
            if len(visits) == 1:
                names[people[0]] = names.pop(visits[0])
            elif visits and subject in used:
                roster.faults.append(
                    f"Subject {subject} has several sessions: {listed(visits)}. Give the table the "
                    "columns participant_id and session_id, with a row for each session to use."
                )
        return names, ids

    def _longitudinal_names(self) -> dict[str, str]:
        """Each visit's folder, if this is a longitudinal qdec table."""
        table = self.roster.table
        if not table.has("fsid-base"):
            return {}
        column = table.column("fsid-base", "--subjects-dir")
        return {
            visit: visit if ".long." in visit else f"{visit}.long.{row[column]}"
            for visit, row in zip(self.roster.ids, table.rows, strict=True)
        }

    def _folder_names(self, folders: list[str]) -> dict[str, str]:
        """The folder for each ID. A visit stands for ``<visit>.long.<base>`` if that is clear."""
        ids = self.roster.ids
        if built := self._longitudinal_names():
            return {visit: name for visit, name in built.items() if name in folders}
        names, listed_ids = {name: name for name in folders}, set(map(bare_id, ids))
        visits = {name: name.partition(".long.")[0] for name in folders if ".long." in name}
        runs, plain = Counter(visits.values()), set(map(bare_id, folders))
        taken, passed_over = [], []
        for name, visit in visits.items():
            if bare_id(visit) in listed_ids and bare_id(name) not in listed_ids:
                if bare_id(visit) in plain:
                    passed_over.append(name)
                elif runs[visit] == 1:
                    names[visit] = names.pop(name)
                    taken.append(name)
        if taken:
            self.roster.notes.append(f"Took longitudinal folders for visits: {listed(taken, 4)}.")
        if passed_over:
            self.roster.warnings.append(
                f"Took cross-sectional folders, although {listed(passed_over, 4)} exist. To use "
                "those, give their full names in the --id column, or add a column fsid-base."
            )
        return names

    def surface_files(self, measure: str, fwhm: float, hemi: str) -> dict[int, Path]:
        """The qcache file where there is one, and otherwise the nearest step before it."""
        files, template = {}, self.settings.template
        unlabelled: dict[int, Path] = {}
        for row, folder in self.folders.items():
            surf = folder / "surf"
            ready = surf / f"{hemi}.{measure}.fwhm{fwhm:g}.{template}.mgh"
            unsmoothed = surf / f"{hemi}.{measure}.fwhm0.{template}.mgh"
            native, sphere = surf / f"{hemi}.{measure}", surf / self.template.registration(hemi)
            # Where the version is unknown, it is more likely a newer one.
            prunes, cortex = (
                (self.versions[row][0] or 6) >= 6,
                folder / f"label/{hemi}.cortex.label",
            )
            if ready.is_file():
                files[row], route = ready, QCACHE
            elif unsmoothed.is_file() and self.template.sphere(hemi):
                files[row], route, self.unsmoothed[str(unsmoothed)] = (
                    unsmoothed,
                    SMOOTHED,
                    Route(prunes=prunes),
                )
            elif native.is_file() and sphere.is_file():
                label = str(cortex) if prunes and cortex.is_file() else ""
                if prunes and not label:
                    unlabelled[row] = cortex
                self.unsmoothed[str(native)] = Route(str(sphere), label, prunes)
                files[row], route = native, RESAMPLED
            else:
                self.roster.lacks_file(row, ready, f"{ready} (or {native.name} with {sphere.name})")
                continue
            self._routes[row].add(route)
        self._check_cortex_labels(unlabelled, files, hemi)
        if not files and self.folders:
            surf = next(iter(self.folders.values())) / "surf"
            if others := sorted(path.name for path in surf.glob("lh.*.fwhm*.mgh")):
                self.roster.faults.append(
                    f"{surf} has {listed(others, 6)}. Check --measure, --fwhm and --template."
                )
        needs = {"sphere.reg": self.template.sphere(hemi)}
        if fwhm:
            needs["cortex.label"] = self.template.cortex(hemi)
        if any(str(file) in self.unsmoothed for file in files.values()) and None in needs.values():
            self.roster.faults.append(
                "Some subjects have no qcache file, and making it needs the template's "
                f"{listed(f'{hemi}.{name}' for name in needs)} under {self.template.folder}. "
                "Give its folder to --template."
            )
        return files

    def _check_cortex_labels(
        self, unlabelled: Mapping[int, Path], files: Mapping[int, Path], hemi: str
    ) -> None:
        """Without its label a subject keeps values that the others lose, unless none has one."""
        rows = [row for row in self.roster.rows if row in files]
        if not unlabelled.keys() & {*rows}:
            return
        any_has_one = any((self.folders[r] / f"label/{hemi}.cortex.label").is_file() for r in rows)
        any_was_masked = any((self.versions[r][0] or 0) >= 6 for r in rows if r not in unlabelled)
        if not (any_has_one or any_was_masked):
            self.roster.notes.append(
                f"No subject has label/{hemi}.cortex.label, so svmclass masked none by its own "
                "cortex, as FreeSurfer 6 and later would."
            )
        else:
            for row, path in unlabelled.items():
                self.roster.lacks_file(row, path)

    def stats_table(self, wanted: StatsFile) -> Table:
        """One stats file of every subject, as a table with the IDs in its first column."""
        regions = {}
        for row, folder in self.folders.items():
            if not (path := folder / "stats" / wanted.name).is_file():
                self.roster.lacks_file(row, path)
                continue
            with self.roster.faults.collect(f"Subject {self.roster.ids[row]}: "):
                regions[self.roster.ids[row]] = read_stats(path, wanted)
        spelled: dict[str, set[str]] = defaultdict(set)
        for name in (name for values in regions.values() for name in values):
            spelled[structure_key(name)].add(name)
        if mixed := [" and ".join(sorted(alike)) for alike in spelled.values() if len(alike) > 1]:
            self.roster.warnings.append(
                f"{wanted.name} comes from mixed FreeSurfer versions, whose names were taken as "
                f"one: {listed(mixed, 2)}. {_MIXED_VERSIONS}"
            )
        regions = {
            i: {min(spelled[structure_key(n)], key=len): v for n, v in found.items()}
            for i, found in regions.items()
        }
        names = [min(alike, key=len) for alike in spelled.values()]
        lacks = {subject: len(names) - len(found) for subject, found in regions.items()}
        if short := [f"{subject} ({count})" for subject, count in lacks.items() if count]:
            self.roster.warnings.append(
                f"Regions are absent from {wanted.name} of {listed(short, 6)}, and taken as "
                "missing. Check that those files are whole, or --exclude the subjects."
            )
        ids = dict.fromkeys(self.roster.ids[row] for row in self.roster.rows)
        rows = [[i, *(str(regions.get(i, {}).get(name, "")) for name in names)] for i in ids]
        return Table(Path(wanted.name), ["subject", *names], rows, [0] * len(rows), "")

    def report_routes(self) -> None:
        """Record each subject's route, and warn where they differ."""
        roster, subjects = self.roster, defaultdict(list)
        for row in roster.rows:
            if row in self._routes:
                roster.routes[row] = " and ".join(sorted(self._routes[row]))
                subjects[roster.routes[row]].append(roster.ids[row])
        if len(subjects) > 1 and any(RESAMPLED in route for route in subjects):
            routes = "; ".join(f"{route}: {listed(ids, 6)}" for route, ids in subjects.items())
            roster.warnings.append(
                f"Subjects took different routes to the template ({routes}). If the route follows "
                "the class, the SVM may learn it. Run recon-all -qcache on all, or --exclude some."
            )
        else:
            roster.notes += [
                f"Surface maps of {counted(len(ids), 'subject')} were "
                f"{', or '.join(_ROUTE_NOTES[step] for step in route.split(' and '))}."
                for route, ids in subjects.items()
            ]

    def report_versions(self) -> None:
        """Warn where the subjects say that different versions made them."""
        subjects = defaultdict(list)
        for row in self.roster.rows:
            if row in self.versions and self.versions[row][0]:
                subjects[self.versions[row][0]].append(self.roster.ids[row])
        if len(subjects) > 1:
            found = "; ".join(f"{version}: {listed(ids, 3)}" for version, ids in subjects.items())
            self.roster.warnings.append(
                f"The cohort has mixed FreeSurfer versions ({found}). {_MIXED_VERSIONS}"
            )

    @property
    def templates(self) -> dict[int, str]:
        """The within-subject template of each row that has a longitudinal folder."""
        bases = {row: folder.name.partition(".long.")[2] for row, folder in self.folders.items()}
        return {row: base for row, base in bases.items() if base}

"""From the feature options to each subject's image files."""

from dataclasses import replace
from pathlib import Path

from svmclass.data.cohort.roster import Roster
from svmclass.data.features.layout import Layout, Slot, arrange
from svmclass.data.sources.freesurfer_stats import HEAD_SIZE, is_head_size, stats_files
from svmclass.data.sources.patterns import Pattern, locate_images, shared_files
from svmclass.data.sources.subjects_dir import SubjectsDir
from svmclass.data.spaces.space import FreeSurferSettings
from svmclass.io.imaging.geometry import HEMISPHERES
from svmclass.io.stamps import sha256_of
from svmclass.io.tables.table import Table
from svmclass.options.catalogue import Options
from svmclass.words import listed


class SubjectFiles:
    """Looks for every file at once, noting in the roster who lacks one."""

    def __init__(self, roster: Roster) -> None:
        self.roster, options = roster, roster.options
        self.by_subject: list[tuple[Slot, dict[int, Path]]] = []
        self.stacks: list[tuple[Slot, Path]] = []
        self.stats: list[Table] = []
        self._head_size: list[Table] = []
        self.masks: list[Path] = []
        self.atlases: list[Path] = []
        self.meshes: list[Path] = []
        self.freesurfer: SubjectsDir | None = None
        collect = roster.faults.collect
        if options.subjects_dir is not None:
            with collect():
                self._find_in_subjects_dir(Path(options.subjects_dir).absolute(), options)
        elif options.measure or options.fwhm or options.template:
            roster.faults.append("--measure, --fwhm and --template go with --subjects-dir.")
        patterns = [pattern for text in options.images for pattern in Pattern.by_hemisphere(text)]
        for position, slot in arrange([pattern.hemi for pattern in patterns], "images"):
            with collect():
                self.by_subject.append((slot, locate_images(roster, patterns[position])))
        with collect():
            stacks = shared_files(list(options.stack), "--stack")
            slots = arrange([hemi for _, hemi in stacks], "stack")
            self.stacks = [(slot, stacks[position][0]) for position, slot in slots]
        with collect():
            self.masks = [path for path, _ in shared_files(list(options.mask), "--mask")]
        with collect():
            self.atlases = [path for path, _ in shared_files(list(options.atlas), "--atlas")]
        with collect():
            self.meshes = [path for path, _ in shared_files(list(options.mesh), "--mesh")]
        if (
            self.freesurfer
            and not options.mesh
            and any(s.from_subjects_dir for s, _ in self.by_subject)
        ):
            self.meshes = [*filter(None, map(self.freesurfer.template.white, HEMISPHERES))]
        if self.freesurfer and not options.atlas and not patterns and not options.stack:
            aparc = [self.freesurfer.template.aparc(slot.hemi) for slot, _ in self.by_subject[:2]]
            self.atlases = [path for path in aparc if path]

    def _find_in_subjects_dir(self, path: Path, options: Options) -> None:
        name = options.template or "fsaverage"
        measures = tuple(dict.fromkeys(options.measure or ["thickness"]))
        fwhm, *more = dict.fromkeys(options.fwhm or [10.0])
        settings = FreeSurferSettings(measures, fwhm, Path(name).name, tuple(more) or None)
        folder = self.freesurfer = SubjectsDir(self.roster, path, settings, name)
        for measure in measures:
            if wanted := stats_files(measure):
                self.stats += [folder.stats_table(file) for file in wanted]
            else:
                self.by_subject += [
                    (Slot(source, hemi, True), folder.surface_files(measure, width, hemi))
                    for source, (own, width) in settings.sources.items()
                    if own == measure
                    for hemi in HEMISPHERES
                ]

    def in_files(self, rows: list[int]) -> list[list[Path]]:
        """Each subject's files, in the order of the slots."""
        for slot, files in self.by_subject:
            owners: dict[Path, list[str]] = {}
            for row in rows:
                owners.setdefault(files[row], []).append(self.roster.ids[row])
            self.roster.faults += [
                f"Subjects {listed(ids)} all lead to {file}. Give {slot.source} a file a subject."
                for file, ids in owners.items()
                if len(set(ids)) > 1
            ]
        return [[files[row] for _, files in self.by_subject] for row in rows if self.by_subject]

    def stats_files(self, rows: list[int]) -> list[Path]:
        """Those that were read for these subjects, and the files that gave their versions."""
        folders = self.freesurfer.folders if self.freesurfer else {}
        stamps = [
            file for row in rows if self.freesurfer for file in self.freesurfer.versions[row][1]
        ]
        tables = [*self.stats, *self._head_size]
        return stamps + [folders[row] / "stats" / table.path for table in tables for row in rows]

    def head_size(self, name: str) -> list[Table]:
        """The table of eTIVs, if a confound names that and there are stats to take it from."""
        if self.freesurfer and is_head_size(name):
            self._head_size = [self.freesurfer.stats_table(HEAD_SIZE)]
            return self._head_size
        return []

    def complete(self, rows: list[int]) -> list[int]:
        """The rows that have every file."""
        return [row for row in rows if all(row in files for _, files in self.by_subject)]

    def layout(self, rows: list[int]) -> Layout:
        """What these subjects' files are."""
        slots = tuple(slot for slot, _ in [*self.by_subject, *self.stacks])
        ids = tuple(self.roster.ids[row] for row in rows)
        layout = Layout(ids, slots, (), 0, from_cohort=True, masked=bool(self.masks))
        if self.roster.options.images:
            layout = replace(layout, na=self.roster.options.na)
        if self.stacks:
            layout = replace(
                layout,
                frames=tuple(rows),
                n_frames=len(self.roster.ids),
                margins=self.roster.margins,
            )
        if self.freesurfer is None:
            return layout
        template, made = self.freesurfer.template, self.freesurfer.unsmoothed
        used = (str(files[row]) for _, files in self.by_subject for row in rows)
        unsmoothed = {file: made[file] for file in used if file in made}
        finders = (template.cortex, template.sphere, template.white)
        sources = [find(hemi) for find in finders for hemi in HEMISPHERES]
        sources += [
            Path(file) for r in unsmoothed.values() for file in (r.sphere, r.cortex) if file
        ]
        return replace(
            layout,
            freesurfer=self.freesurfer.settings,
            template_dir=str(template.folder),
            unsmoothed=unsmoothed,
            side_files={str(path): sha256_of(path) for path in sources if path},
        )

"""Reading one slot's scans, subject by subject, from separate files or from a stack."""

from bisect import bisect
from collections.abc import Iterator, Sequence
from pathlib import Path

from svmclass.arrays import Floats
from svmclass.data.features.layout import Layout, Slot
from svmclass.data.features.qcache import Qcache
from svmclass.data.features.volumes import prepared
from svmclass.data.spaces.space import Part
from svmclass.data.spaces.templates import Template
from svmclass.errors import Faults, InputError
from svmclass.io.imaging.files import open_image, read_map
from svmclass.io.imaging.geometry import Geometry, Image
from svmclass.threads import in_threads

_SIDES = {"lh": "left", "rh": "right"}


class Files:
    """A file a subject."""

    geometry: Geometry

    def __init__(self, slot: Slot, paths: Sequence[Path], layout: Layout) -> None:
        self.slot, self.paths, self.layout, self.hemi = slot, paths, layout, slot.hemi
        self.qcache = None
        if any(str(path) in layout.unsmoothed for path in paths):
            assert layout.template_dir
            assert layout.freesurfer
            template = Template(Path(layout.template_dir))
            self.qcache = Qcache(template, slot.hemi, *layout.freesurfer.sources[slot.source])
            self.geometry = self.qcache.geometry
            return
        # The commonest among the first few, so that an odd first subject is the one who is named.
        faults, opened = Faults(), []
        for subject, path in zip(layout.subject_ids, paths, strict=True):
            with faults.collect(f"Subject {subject}: "):
                opened.append(open_image(path, layout.na))
            if len(opened) == 5:
                break
        if not opened:
            faults.raise_any()
        usual = min(opened, key=lambda a: sum(bool(_difference(b, a.geometry, "")) for b in opened))
        self.geometry, self.hemi = usual.geometry, slot.hemi or usual.hemi

    def name(self, subject: int) -> Path:
        """Where a subject's scan is, for a message."""
        return self.paths[subject]

    def read(
        self, part: Part, smooth: float | None, like: str, threads: int
    ) -> Iterator[Floats | InputError]:
        """Each subject's values, or the fault in them. ``like`` names whose geometry that is."""

        def read_one(path: Path) -> Floats | InputError:
            try:
                if self.qcache and str(path) in self.layout.unsmoothed:
                    image = Image(self.geometry, 1, lambda _: iter(()))
                    values = self.qcache(path, self.layout.unsmoothed[str(path)])
                else:
                    image, values = read_map(path, self.layout.na)
                advice = "Bring every subject to one space, or --exclude this one."
                values = fitted(values, image, part, self.hemi, path, f"{like}. {advice}")
                return prepared(values, part, smooth, path)
            except InputError as error:
                return error

        return in_threads(read_one, self.paths, threads)


class Stack:
    """One file with a frame a subject."""

    def __init__(self, slot: Slot, path: Path, layout: Layout) -> None:
        self.slot, self.path, self.frames = slot, path, layout.frames
        self.image = open_image(path)
        self.geometry, self.hemi = self.image.geometry, slot.hemi or self.image.hemi
        subjects = layout.n_frames - len(layout.margins)
        if self.image.n_frames == subjects:
            self.frames = tuple(row - bisect(layout.margins, row) for row in layout.frames)
        elif self.image.n_frames != layout.n_frames:
            raise InputError(
                f"{path} has {self.image.n_frames} frames for {subjects} subjects. A stack "
                "needs a frame for each subject of the table as written, excluded ones too."
            )

    def name(self, subject: int) -> str:
        """Where a subject's scan is, for a message."""
        return f"frame {self.frames[subject] + 1} of {self.path}"

    def read(
        self, part: Part, smooth: float | None, like: str, threads: int
    ) -> Iterator[Floats | InputError]:
        """Each subject's values, or the fault in them. ``like`` names whose geometry that is."""
        unlike = f"{like}. Bring it to that space."
        for subject, values in enumerate(self.image.read(self.frames)):
            values = fitted(values, self.image, part, self.hemi, self.path, unlike)
            yield prepared(values, part, smooth, self.name(subject))


Reader = Files | Stack


def fitted(
    values: Floats, image: Image, part: Part, hemi: str, name: object, unlike: str
) -> Floats:
    """A scan's values in the part's order. ``unlike`` completes the message if it does not fit."""
    if (conformed := part.geometry.conformed(values, image.geometry)) is not None:
        return conformed
    if difference := _difference(image, part.geometry, hemi):
        raise InputError(f"{name} {difference}, unlike {unlike}")
    return values


def _difference(image: Image, geometry: Geometry, hemi: str) -> str | None:
    if hemi and image.hemi and hemi != image.hemi:
        return f"says that it is of the {_SIDES[image.hemi]} hemisphere"
    return image.geometry.difference_from(geometry)

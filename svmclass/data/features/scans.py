"""Reading one image of every subject in turn, from separate files or from a stack."""

import math
import os
from abc import ABC, abstractmethod
from bisect import bisect
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import TypeVar

from typing_extensions import override

from svmclass.arrays import Floats
from svmclass.data.features.layout import Layout, Slot
from svmclass.data.features.qcache import Qcache
from svmclass.data.features.volumes import prepared
from svmclass.data.spaces.space import Part
from svmclass.data.spaces.templates import Template
from svmclass.errors import Faults, InputError
from svmclass.io.imaging.files import files_of, open_image, read_map
from svmclass.io.imaging.geometry import SIDES, Geometry, Image
from svmclass.options.spelling import option
from svmclass.threads import in_threads

_Item = TypeVar("_Item")
_FILES_TO_COMPARE = 5  # in finding the geometry that a cohort's files should have


class Reader(ABC):
    """A reader of one image of every subject, such as all the left thickness maps.

    Attributes
    ----------
    slot : Slot
        The image's source and hemisphere in the layout.
    geometry : Geometry
        The surface, grid or matrix that the scans are on.
    hemi : str
        The slot's hemisphere or, if it has none, the one that the files state.
    matrix : str
        The variable that is read from each ``.mat`` file, or empty.
    """

    slot: Slot
    geometry: Geometry
    hemi: str
    matrix: str = ""

    @abstractmethod
    def name(self, subject: int) -> str:
        """Return where the scan of the subject at this position is, for a message."""

    @abstractmethod
    def identities(self, digests: Mapping[str, str]) -> list[object]:
        """Return for each subject what changes whenever the scan could, given each file's hash."""

    @abstractmethod
    def sample(self, most: int) -> Iterator[tuple[Geometry, Floats]]:
        """Yield some scans from across the cohort as their files hold them, with their geometry."""

    @abstractmethod
    def read(
        self, part: Part, smooth: float | None, like: str, threads: int, subjects: Sequence[int]
    ) -> Iterator[Floats | InputError]:
        """Read some subjects' scans in turn.

        Parameters
        ----------
        part : Part
            The geometry that the scans must have, and any reference region to divide them by.
        smooth : float or None
            The FWHM, in mm, with which to smooth a volume.
        like : str
            Whose geometry the part's is, as in "the other subjects", for a message.
        threads : int
            The number of files that may be read at once.
        subjects : sequence of int
            Their positions in the layout.

        Yields
        ------
        float array of shape (n_places,), or InputError
            A subject's whole scan, not yet masked, or the fault in that subject's own file.
        """


class FilesReader(Reader):
    """A reader of an image that has a file for each subject."""

    def __init__(self, slot: Slot, paths: Sequence[Path], layout: Layout) -> None:
        self.slot = slot
        self._paths = paths
        self._layout = layout
        self._qcache = None
        if any(str(path) in layout.unsmoothed for path in paths):
            assert layout.template_dir
            assert layout.freesurfer
            measure, fwhm = layout.freesurfer.sources[slot.source]
            self._qcache = Qcache(Template(Path(layout.template_dir)), slot.hemi, measure, fwhm)
            self.geometry = self._qcache.geometry
            self.hemi = slot.hemi
        else:
            typical = self._typical_image()
            self.geometry = typical.geometry
            self.hemi = slot.hemi or typical.hemi
            self.matrix = typical.matrix

    def _typical_image(self) -> Image:
        """Return an image with the commonest geometry among the first few files that open.

        If the very first subject's is odd, that subject is then the one whom the fault names.
        """
        faults = Faults()
        images = []
        for subject, path in zip(self._layout.subject_ids, self._paths, strict=True):
            with faults.collect(f"Subject {subject}: "):
                images.append(open_image(path, self._layout.na, self.slot.matrix))
            if len(images) == _FILES_TO_COMPARE:
                break
        if not images:
            faults.raise_any()

        def n_unlike(image: Image) -> int:
            return sum(
                bool(_difference(other, image.geometry, "")) or other.matrix != image.matrix
                for other in images
            )

        return min(images, key=n_unlike)

    @override
    def name(self, subject: int) -> str:
        return str(self._paths[subject])

    @override
    def identities(self, digests: Mapping[str, str]) -> list[object]:
        layout = self._layout
        return [(_content(path, digests), layout.na, self._steps(path)) for path in self._paths]

    def _steps(self, path: Path) -> object:
        """Return all that decides how a file is resampled and smoothed, or None if it is not."""
        layout = self._layout
        route = layout.unsmoothed.get(str(path))
        if not (route and layout.freesurfer and layout.template_dir):
            return None
        own = [layout.side_files.get(name) for name in (route.sphere, route.cortex)]
        return route, layout.freesurfer.sources[self.slot.source], own, self._template_digests

    @cached_property
    def _template_digests(self) -> list[str]:
        template = f"{self._layout.template_dir}{os.sep}"
        files = sorted(self._layout.side_files.items())
        return [digest for name, digest in files if name.startswith(template)]

    @override
    def sample(self, most: int) -> Iterator[tuple[Geometry, Floats]]:
        for path in _spread(sorted(self._paths), most):
            with suppress(InputError):  # `read` reports it, under the subject's name
                image, values = read_map(path, self._layout.na, self.slot.matrix)
                if not image.geometry.difference_from(self.geometry):
                    yield image.geometry, values

    @override
    def read(
        self, part: Part, smooth: float | None, like: str, threads: int, subjects: Sequence[int]
    ) -> Iterator[Floats | InputError]:
        unlike = f"{like}. Bring every subject to one space, or {option('exclude')} this one."

        def read_one(path: Path) -> Floats | InputError:
            try:
                route = self._layout.unsmoothed.get(str(path))
                if self._qcache and route:
                    image = Image(self.geometry, 1, lambda _: iter(()))
                    values = self._qcache(path, route)
                else:
                    image, values = read_map(path, self._layout.na, self.slot.matrix)
                if self.matrix and image.matrix not in ("", self.matrix):
                    raise InputError(
                        f"{path} has the matrix {image.matrix!r} where others have "
                        f"{self.matrix!r}. If they are the same measure, give them one name."
                    )
                values = fitted(values, image, part, self.hemi, path, unlike)
                return prepared(values, part, smooth, path)
            except InputError as error:
                return error

        return in_threads(read_one, [self._paths[subject] for subject in subjects], threads)


class StackReader(Reader):
    """A reader of one file that has a frame for each subject."""

    def __init__(self, slot: Slot, path: Path, layout: Layout) -> None:
        self.slot = slot
        self._path = path
        self._image = open_image(path)
        self.geometry = self._image.geometry
        self.hemi = slot.hemi or self._image.hemi
        # The stack may or may not have frames for the table's rows of units and totals.
        skipped = layout.non_subject_rows
        n_subjects = layout.n_frames - len(skipped)
        if self._image.n_frames == n_subjects:
            self._frames = tuple(row - bisect(skipped, row) for row in layout.frames)
        elif self._image.n_frames == layout.n_frames:
            self._frames = layout.frames
        else:
            raise InputError(
                f"{path} has {self._image.n_frames} frames for {n_subjects} subjects. A stack "
                "needs a frame for each subject of the table as written, excluded ones too."
            )

    @override
    def name(self, subject: int) -> str:
        return f"frame {self._frames[subject] + 1} of {self._path}"

    @override
    def identities(self, digests: Mapping[str, str]) -> list[object]:
        content = _content(self._path, digests)
        return [(content, frame) for frame in self._frames]

    @override
    def sample(self, most: int) -> Iterator[tuple[Geometry, Floats]]:
        frames = _spread(sorted(self._frames), most)
        return ((self.geometry, values) for values in self._image.read(frames))

    @override
    def read(
        self, part: Part, smooth: float | None, like: str, threads: int, subjects: Sequence[int]
    ) -> Iterator[Floats | InputError]:
        unlike = f"{like}. Bring it to that space."
        frames = [self._frames[subject] for subject in subjects]
        for subject, values in zip(subjects, self._image.read(frames), strict=True):
            values = fitted(values, self._image, part, self.hemi, self._path, unlike)
            yield prepared(values, part, smooth, self.name(subject))


def fitted(
    values: Floats, image: Image, part: Part, hemi: str, name: object, unlike: str
) -> Floats:
    """Return a scan's values in the order of a part's geometry, or refuse a scan of another space.

    Parameters
    ----------
    values : float array of shape (n_places,)
        The whole scan. Named parcels or nodes are reordered to match the part's.
    image : Image
        The file that the values are from.
    part : Part
        The part of the feature space that the scan must fit.
    hemi : str
        The hemisphere that the scan must be of, or "" for any.
    name : object
        What a fault calls the scan.
    unlike : str
        The end of the fault's message, after the word "unlike".
    """
    reordered = part.geometry.conformed(values, image.geometry)
    if reordered is not None:
        return reordered
    if difference := _difference(image, part.geometry, hemi):
        raise InputError(f"{name} {difference}, unlike {unlike}")
    return values


def _content(path: Path, digests: Mapping[str, str]) -> list[str]:
    """Return an image's path, which may name its hemisphere, and the hashes of its files."""
    return [str(path), *(digests[str(file)] for file in files_of(path) if file.is_file())]


def _difference(image: Image, geometry: Geometry, hemi: str) -> str | None:
    """Return a phrase for how an image differs from a geometry or hemisphere, or None."""
    if hemi and image.hemi and hemi != image.hemi:
        return f"says that it is of the {SIDES[image.hemi]} hemisphere"
    return image.geometry.difference_from(geometry)


def _spread(items: Sequence[_Item], most: int) -> Sequence[_Item]:
    """Return at most so many of the items, evenly spaced."""
    return items[:: math.ceil(len(items) / most)]

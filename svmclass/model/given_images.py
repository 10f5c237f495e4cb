"""Images as a Python caller gives them to a loaded model: files, nibabel's images or arrays."""

import warnings
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from svmclass.arrays import Floats, Ints
from svmclass.data.features.scans import fitted
from svmclass.data.features.tally import NOTABLE_GAPS, gaps_in, most_gaps
from svmclass.data.features.volumes import prepared
from svmclass.data.spaces.space import FeatureSpace
from svmclass.errors import InputError
from svmclass.io.imaging.files import is_image, name_of, read_map
from svmclass.io.imaging.geometry import HEMISPHERES, hemisphere_in_name
from svmclass.model.saved import Images, SavedModel
from svmclass.words import counted, listed


def masked_images(saved: SavedModel, given: Any) -> Floats:
    """(subjects, features), inside the model's masks and divided by their means if it asks."""
    assert saved.space is not None
    assert saved.images is not None
    space, subjects = saved.space, _as_subjects(given, len(saved.space.parts))
    if subjects is None:
        images = _from_array(space, saved.images, given)
    else:
        images = np.array([_read_subject(space, files, saved.na) for files in subjects], np.float64)
        swapped = (order for order in _other_orders(space, False) if not order.is_usual)
        _check_order(images, np.arange(space.size), swapped, saved.images.centre)
    for part, span in space.spans():
        gaps = np.array([gaps_in(row, space.is_pruned(part)) for row in images[:, span]])
        if np.isinf(images[:, span]).any() or (gaps.mean(axis=1) > most_gaps(part.geometry)).any():
            raise InputError("X has infinity, or NaN in much of a scan, inside the mask.")
        if (rows := np.flatnonzero(gaps.mean(axis=1) > NOTABLE_GAPS)).size:
            warnings.warn(f"Gaps in rows {listed(rows)} count as the training mean.", stacklevel=4)
        images[:, span][gaps] = np.nan
    for span in space.sources.values() if space.intensity else ():
        means = np.nanmean(images[:, span], axis=1, keepdims=True)
        if (means <= 0).any():
            raise InputError("The model divides each image by its mean, which must be above 0.")
        images[:, span] /= means
    return images


def _as_subjects(given: Any, n_parts: int) -> list[list[Any]] | None:
    """Each subject's images, or None for an array of numbers."""
    if is_image(given):
        return [[given]]
    cells = given if isinstance(given, list | tuple) else np.asarray(given)
    if isinstance(cells, np.ndarray) and (cells.dtype.kind not in "OU" or not cells.ndim):
        return None
    if len(cells) and all(map(is_image, cells)):
        return [[one] for one in cells] if n_parts == 1 else [list(cells)]
    are_lists = all(isinstance(row, list | tuple | np.ndarray) and len(row) for row in cells)
    if len(cells) and are_lists and all(is_image(one) for row in cells for one in row):
        return [list(row) for row in cells]
    return None


def _read_subject(space: FeatureSpace, files: list[Any], na: Sequence[str]) -> Floats:
    """A file that says which hemisphere it is goes there, whatever its place in the list."""
    if len(files) != len(space.parts):
        needed = listed(f"{part.source} {part.hemi}".strip() for part in space.parts)
        raise InputError(
            f"The model needs {counted(len(space.parts), 'image')} of each subject ({needed}), "
            f"and got {len(files)}. Give a list for each subject."
        )
    unused = [(name_of(file), *read_map(file, na)) for file in files]
    pieces = []
    for part in space.parts:
        hemis = [image.hemi or hemisphere_in_name(name) for name, image, _ in unused]
        fitting = [
            k for k, hemi in enumerate(hemis) if not (hemi and part.hemi) or hemi == part.hemi
        ]
        if not fitting:
            raise InputError(
                f"None of {listed(map(name_of, files))} is the model's {part.hemi} image."
            )
        name, image, values = unused.pop(fitting[0])
        unlike = "the model's images. Bring it to their space."
        values = fitted(values, image, part, part.hemi, name, unlike)
        pieces.append(prepared(values, part, space.smooth, name)[part.mask])
    return np.concatenate(pieces)


def _from_array(space: FeatureSpace, images: Images, given: Any) -> Floats:
    try:
        rows = np.atleast_2d(np.array(given, np.float64))
    except (TypeError, ValueError) as error:
        raise InputError(
            "X must be paths, nibabel images, or a row of numbers a subject."
        ) from error
    mask, grid = np.concatenate([part.mask for part in space.parts]), space.parts[0].geometry.shape
    if len(space.parts) == 1 and rows.ndim > 2 and grid in (rows.shape, rows.shape[1:]):
        return _prepared(space, rows.reshape(-1, *grid).reshape(-1, mask.size, order="F"))[:, mask]
    if rows.shape[1:] not in ((mask.size,), (space.size,)):
        raise InputError(
            f"X needs a row of {mask.size:,} values a subject, or of the {space.size:,} inside "
            f"the mask, but has the shape {rows.shape}."
        )
    is_whole = rows.shape[1] == mask.size
    inside = np.flatnonzero(mask) if is_whole else np.arange(space.size)
    _check_order(rows, inside, _other_orders(space, is_whole), images.centre)
    if not is_whole and (space.smooth or space.reference_region):
        raise InputError(
            "The model smooths or scales whole volumes, so X cannot be masked already."
        )
    return (_prepared(space, rows) if is_whole else rows)[:, inside]


def _prepared(space: FeatureSpace, rows: Floats) -> Floats:
    ends = np.cumsum([part.mask.size for part in space.parts])
    for part, pieces in zip(space.parts, np.split(rows, ends[:-1], axis=1), strict=True):
        for row, piece in enumerate(pieces):
            piece[:] = prepared(piece, part, space.smooth, f"Row {row}")
    return rows


@dataclass(frozen=True)
class _Order:
    """Where the model's features are in a row that was put together another way."""

    words: str
    positions: Ints
    is_usual: bool  # so that not ruling it out deserves a warning


def _other_orders(space: FeatureSpace, is_whole: bool) -> Iterator[_Order]:
    places, in_c_order, sizes = [], [], []
    for part in space.parts:
        by_rows = np.arange(part.mask.size).reshape(part.geometry.shape).ravel("F")[part.mask]
        places.append(np.flatnonzero(part.mask) if is_whole else np.arange(by_rows.size))
        in_c_order.append(by_rows if is_whole else by_rows.argsort().argsort())
        sizes.append(part.mask.size if is_whole else by_rows.size)
    starts = np.cumsum([0, *sizes[:-1]])
    if not all(map(np.array_equal, places, in_c_order)):
        positions = np.concatenate(
            [start + rows for start, rows in zip(starts, in_c_order, strict=True)]
        )
        yield _Order("in C order, as ravel() and nilearn's maskers give it", positions, True)
    swapped = starts.copy()
    for k, (left, right) in enumerate(pairwise(space.parts)):
        if (left.hemi, right.hemi) == HEMISPHERES:
            swapped[k], swapped[k + 1] = starts[k] + sizes[k + 1], starts[k]
    if (swapped != starts).any():
        positions = np.concatenate(
            [start + rows for start, rows in zip(swapped, places, strict=True)]
        )
        yield _Order("with the right hemisphere first", positions, False)


def _check_order(rows: Floats, inside: Ints, others: Iterable[_Order], centre: Floats) -> None:
    """A scan is more like the training set's mean image in the right order than in a wrong one."""
    way_out = "Pass paths or nibabel images, left before right, or flatten each with order='F'."
    # Several standard errors of a correlation that is due to chance.
    margin, expected = max(0.1, 6 / np.sqrt(centre.size)), _unlikeness(rows[:, inside], centre)
    for order in others:
        unlike = _unlikeness(rows[:, order.positions], centre)
        lead = np.log(unlike / expected)
        if ((lead < -margin) & (unlike < 0.5)).any():
            raise InputError(f"X matches the model's mean image only {order.words}. {way_out}")
        if (lead < (margin if order.is_usual else -margin)).any():
            warnings.warn(
                f"The model's mean image does not rule out that X is {order.words}, which would "
                f"make the scores wrong. {way_out}",
                stacklevel=6,
            )


def _unlikeness(rows: Floats, centre: Floats) -> Floats:
    """One less each row's correlation with the centre."""
    rows, centre = np.nan_to_num(rows, posinf=0, neginf=0), centre - centre.mean()
    rows -= rows.mean(axis=1, keepdims=True)
    norms = np.linalg.norm(rows, axis=1) * np.linalg.norm(centre)
    unlike: Floats = np.maximum(1 - rows @ centre / np.where(norms > 0, norms, 1), 1e-12)
    return unlike


@dataclass(frozen=True)
class ImagesInMemory:
    """What `masked_images` returned, in the form in which stored images are read."""

    values: Floats
    space: FeatureSpace

    def chunks(self) -> Iterator[tuple[str, slice]]:
        """Yield each source's name and its range of the features."""
        return iter(self.space.sources.items())

    def read(self, block: slice) -> Floats:
        """Return a range of the features, (subjects, features)."""
        return self.values[:, block]

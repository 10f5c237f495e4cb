"""Features that some scans have no value for: which are faults, and what the user is told."""

from collections.abc import Iterator

import numpy as np

from svmclass.arrays import Bools
from svmclass.data.features.scans import Reader
from svmclass.data.features.tally import NOTABLE_GAPS, Tally, most_gaps
from svmclass.data.spaces.space import Part
from svmclass.io.imaging.networks import Edges
from svmclass.words import listed

_MAX_LEFT_OUT = 1 / 3  # of a matrix. Leaving out is exact, so it comes before filling.


def value_faults(
    reader: Reader, tally: Tally, ids: np.ndarray, has_mask: bool, is_new: bool
) -> Iterator[str]:
    """In training, a given mask is a promise of values. A new subject may have a few gaps."""
    allowed = most_gaps(reader.geometry) * tally.width if is_new else 0 if has_mask else np.inf
    wrong = tally.infinite + np.where(tally.nans > allowed, tally.nans, 0)
    way_out = "Make the scan again" if is_new else "Give a --mask that leaves them out"
    for subject in map(int, np.flatnonzero(wrong)):
        yield (
            f"Subject {ids[subject]}: {reader.name(subject)} has NaN or infinity inside the mask, "
            f"at {wrong[subject]:,.0f} of {tally.width:,} {reader.geometry.unit}. {way_out}, or "
            "--exclude the subject."
        )


def is_to_be_filled(part: Part, tally: Tally) -> bool:
    """Return whether leaving out each parcel or edge with a gap would cost too many of them."""
    lost = np.count_nonzero(tally.is_common & (tally.subjects_with_gap > 0))
    return bool(part.geometry.names) and lost > _MAX_LEFT_OUT * tally.is_common.sum()


def loss_faults(part: Part, tally: Tally, kept: Bools, ids: np.ndarray) -> Iterator[str]:
    """Refuse to go on with less than half of a source, or with a subject who is mostly gaps."""
    is_named = bool(part.geometry.names)
    # An image's rim, which only some fields of view reach, is no loss.
    wanted = (tally.varies if is_named else tally.is_common) & (tally.subjects_with_gap < ids.size)
    lost = wanted & ~kept & (tally.subjects_with_gap > 0)
    is_filled = (kept & (tally.subjects_with_gap > 0)).any()
    if 2 * lost.sum() > wanted.sum() and (kept & tally.varies).any():
        where = f", above all at {_worst_places(part, tally)}" if is_named else ""
        yield (
            f"Gaps would remove {lost.sum():,} of the {wanted.sum():,} {part.geometry.unit} of "
            f"{_name(part)} for everyone{where}. Most are in {_worst_subjects(tally, ids)}. Look "
            "at those scans, and --exclude any that failed."
        )
    elif is_filled and (blank := 2 * tally.gaps > tally.width).any():
        yield (
            f"Most of {_name(part)} is missing in {listed(ids[blank])}, which is too much to fill. "
            "Look at those scans, and --exclude any that failed."
        )


def _name(part: Part) -> str:
    return f"{part.source} {part.hemi}".strip()


def _worst_subjects(tally: Tally, ids: np.ndarray) -> str:
    worst = np.argsort(-tally.gaps, kind="stable")[: np.count_nonzero(tally.gaps)]
    return listed((f"{ids[k]} ({tally.gaps[k]:,.0f})" for k in worst), 8)


def _worst_places(part: Part, tally: Tally) -> str:
    """Name the parcels that are missing most often."""
    lacking = np.zeros(part.geometry.size)
    lacking[part.mask] = tally.subjects_with_gap
    if isinstance(part.geometry, Edges):
        # A node that is absent lacks all its edges, and takes only one from each other node.
        lacking = np.nanmin(part.geometry.as_stored(lacking, np.nan), axis=1)
    worst = np.argsort(-lacking, kind="stable")[: np.count_nonzero(lacking)]
    return listed((part.geometry.names[k] for k in worst), 8) or "single edges"


def tell_of_gaps(
    part: Part, tally: Tally, kept: Bools, ids: np.ndarray, notes: list[str], warnings: list[str]
) -> None:
    """In training, a feature with a gap is either left out for everyone, or filled."""
    name = _name(part)
    has_gap = tally.subjects_with_gap % ids.size > 0
    if (filled := has_gap & kept).any():
        notes.append(
            f"Gaps in {filled.sum():,} {part.geometry.unit} of {name} were filled, without the "
            f"labels, by draws that look like measured values. They are at "
            f"{_worst_places(part, tally)}, in {_worst_subjects(tally, ids)}."
        )
    if not (count := np.count_nonzero(has_gap & ~kept)):
        return
    what = (
        "zero, as FreeSurfer's pruning leaves them,"
        if tally.is_pruned and not tally.nans.any()
        else "NaN"
    )
    notes.append(
        f"Left out of {name}: {count:,} {part.geometry.unit} that are {what} in some subjects."
    )
    costly = tally.gaps > 2 * np.median(tally.gaps) + 0.05 * tally.width
    if costly.any() and not filled.any():
        found = listed(
            f"{i} ({gaps:,.0f})" for i, gaps in zip(ids[costly], tally.gaps[costly], strict=True)
        )
        warnings.append(
            f"Far more of {name} is missing in {found} than in the others, and is left out for "
            "everyone. Look at those scans, and --exclude any that failed."
        )


def tell_filled(
    part: Part, tally: Tally, ids: np.ndarray, notes: list[str], warnings: list[str]
) -> None:
    """A new subject's gaps count as the training mean."""
    shares = tally.gaps / tally.width
    found = listed((f"{ids[k]} ({shares[k]:.1%})" for k in np.argsort(-shares) if shares[k]), 6)
    (warnings if shares.max() > NOTABLE_GAPS else notes).append(
        f"Gaps in {_name(part)} were filled with the training mean: {found}."
    )

"""Missing values in scans: which of them are faults, and what the user is told of the rest."""

from collections.abc import Iterator

import numpy as np

from svmclass.arrays import Bools
from svmclass.data.features.scans import Reader
from svmclass.data.features.tally import NOTABLE_MISSING_SHARE, Tally, max_missing_share
from svmclass.data.spaces.space import Part
from svmclass.io.imaging.networks import Edges
from svmclass.options.spelling import option
from svmclass.words import listed

# The share of a matrix that may be left out. Leaving out is exact, so it comes before filling.
_MAX_LEFT_OUT = 1 / 3


def value_faults(
    reader: Reader, tally: Tally, ids: np.ndarray, has_mask: bool, is_new: bool
) -> Iterator[str]:
    """Yield a fault for each subject whose scan has an infinity, or more NaNs than are allowed.

    In training, a mask from the user (``has_mask``) promises that every value is there, and
    without one any NaNs are allowed. A subject that a saved model scores (``is_new``) may have a
    few.
    """
    if is_new:
        max_nans = max_missing_share(reader.geometry) * tally.n_features
        way_out = "Make the scan again"
    else:
        max_nans = 0 if has_mask else np.inf
        way_out = f"Give a {option('mask')} that leaves them out"
    n_wrong = tally.n_infinite + np.where(tally.n_nan > max_nans, tally.n_nan, 0)
    for subject in map(int, np.flatnonzero(n_wrong)):
        yield (
            f"Subject {ids[subject]}: {reader.name(subject)} has NaN or infinity inside the mask, "
            f"at {n_wrong[subject]:,.0f} of {tally.n_features:,} {reader.geometry.unit}. "
            f"{way_out}, or {option('exclude')} the subject."
        )


def is_to_be_filled(part: Part, tally: Tally) -> bool:
    """Return whether leaving out every parcel or edge that anyone lacks would lose too many.

    The vertices and voxels of an image are never filled.
    """
    n_lost = np.count_nonzero(tally.is_fillable & (tally.n_lacking > 0))
    return bool(part.geometry.names) and n_lost > _MAX_LEFT_OUT * tally.is_fillable.sum()


def loss_faults(part: Part, tally: Tally, kept: Bools, ids: np.ndarray) -> Iterator[str]:
    """Yield a fault if missing values remove most features, or most of a scan must be filled."""
    has_names = bool(part.geometry.names)
    anyone_lacks = tally.n_lacking > 0
    # An image's rim, which only some fields of view reach, is no loss.
    wanted = (tally.varies if has_names else tally.is_fillable) & (tally.n_lacking < ids.size)
    lost = wanted & ~kept & anyone_lacks
    is_mostly_missing = 2 * tally.n_missing > tally.n_features
    if 2 * lost.sum() > wanted.sum() and (kept & tally.varies).any():
        where = f", above all at {_worst_parcels(part, tally)}" if has_names else ""
        yield (
            f"Gaps would remove {lost.sum():,} of the {wanted.sum():,} {part.geometry.unit} of "
            f"{_name(part)} for everyone{where}. Most are in {_worst_subjects(tally, ids)}. "
            f"{_inspection_advice()}"
        )
    elif (kept & anyone_lacks).any() and is_mostly_missing.any():
        yield (
            f"Most of {_name(part)} is missing in {listed(ids[is_mostly_missing])}, which is too "
            f"much to fill. {_inspection_advice()}"
        )


def report_missing_in_training(
    part: Part, tally: Tally, kept: Bools, ids: np.ndarray, notes: list[str], warnings: list[str]
) -> None:
    """Add notes of the features that were filled or left out because some subjects lack them.

    A warning names any subjects who alone cost everyone many features.
    """
    name = _name(part)
    some_lack = (tally.n_lacking > 0) & (tally.n_lacking < ids.size)
    filled = some_lack & kept
    if filled.any():
        notes.append(
            f"Gaps in {filled.sum():,} {part.geometry.unit} of {name} were filled, without the "
            f"labels, by draws that look like measured values. They are at "
            f"{_worst_parcels(part, tally)}, in {_worst_subjects(tally, ids)}."
        )
    n_left_out = np.count_nonzero(some_lack & ~kept)
    if not n_left_out:
        return
    what = "NaN"
    if tally.is_pruned and not tally.n_nan.any():
        what = "zero, as FreeSurfer's pruning leaves them,"
    notes.append(
        f"Left out of {name}: {n_left_out:,} {part.geometry.unit} that are {what} in some subjects."
    )
    is_costly = tally.n_missing > 2 * np.median(tally.n_missing) + 0.05 * tally.n_features
    if is_costly.any() and not filled.any():
        counts = zip(ids[is_costly], tally.n_missing[is_costly], strict=True)
        subjects = listed(f"{subject} ({count:,.0f})" for subject, count in counts)
        warnings.append(
            f"Far more of {name} is missing in {subjects} than in the others, and is left out for "
            f"everyone. {_inspection_advice()}"
        )


def report_missing_in_new_subjects(
    part: Part, tally: Tally, ids: np.ndarray, notes: list[str], warnings: list[str]
) -> None:
    """Add a note that new subjects' missing values count as the training mean.

    It is a warning if any subject lacks a notable share of the features.
    """
    shares = tally.n_missing / tally.n_features
    subjects = listed((f"{ids[k]} ({shares[k]:.1%})" for k in np.argsort(-shares) if shares[k]), 6)
    messages = warnings if shares.max() > NOTABLE_MISSING_SHARE else notes
    messages.append(f"Gaps in {_name(part)} were filled with the training mean: {subjects}.")


def _name(part: Part) -> str:
    return f"{part.source} {part.hemi}".strip()


def _inspection_advice() -> str:
    return f"Look at those scans, and {option('exclude')} any that failed."


def _worst_subjects(tally: Tally, ids: np.ndarray) -> str:
    """Return a list, as text, of the subjects who lack the most features, with their counts."""
    worst = np.argsort(-tally.n_missing, kind="stable")[: np.count_nonzero(tally.n_missing)]
    return listed((f"{ids[k]} ({tally.n_missing[k]:,.0f})" for k in worst), 8)


def _worst_parcels(part: Part, tally: Tally) -> str:
    """Return a list, as text, of the parcels or a matrix's nodes that are missing most often."""
    n_lacking = np.zeros(part.geometry.size)
    n_lacking[part.mask] = tally.n_lacking
    if isinstance(part.geometry, Edges):
        # A node that is absent lacks all its edges, and takes only one from each other node.
        n_lacking = np.nanmin(part.geometry.as_stored(n_lacking, np.nan), axis=1)
    worst = np.argsort(-n_lacking, kind="stable")[: np.count_nonzero(n_lacking)]
    return listed((part.geometry.names[k] for k in worst), 8) or "single edges"

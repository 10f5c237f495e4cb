"""Features that some scans have no value for: which are faults, and what the user is told."""

from collections.abc import Iterator

import numpy as np

from svmclass.features.scans import Reader
from svmclass.features.tally import MOST_GAPS, NOTABLE_GAPS, Tally
from svmclass.io.space import Part
from svmclass.words import listed


def value_faults(
    reader: Reader, tally: Tally, ids: np.ndarray, has_mask: bool, is_new: bool
) -> Iterator[str]:
    """In training, a given mask is a promise of values. A new subject may have a few gaps."""
    allowed = MOST_GAPS * tally.width if is_new else 0 if has_mask else np.inf
    wrong = tally.infinite + np.where(tally.nans > allowed, tally.nans, 0)
    way_out = "Make the scan again" if is_new else "Give a --mask that leaves them out"
    for subject in map(int, np.flatnonzero(wrong)):
        yield (
            f"Subject {ids[subject]}: {reader.name(subject)} has NaN or infinity inside the mask, "
            f"at {wrong[subject]:,.0f} of {tally.width:,} {reader.geometry.unit}. {way_out}, or "
            "--exclude the subject."
        )


def tell_left_out(
    part: Part, tally: Tally, ids: np.ndarray, notes: list[str], warnings: list[str]
) -> None:
    """In training, a feature with a gap is left out for everyone."""
    name, count = (
        f"{part.source} {part.hemi}".strip(),
        np.count_nonzero(tally.subjects_with_gap % ids.size),
    )
    what = (
        "zero, as FreeSurfer's pruning leaves them,"
        if tally.is_pruned and not tally.nans.any()
        else "NaN"
    )
    notes.append(
        f"Left out of {name}: {count:,} {part.geometry.unit} that are {what} in some subjects."
    )
    if (costly := tally.gaps > 2 * np.median(tally.gaps) + 0.05 * tally.width).any():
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
        f"Gaps in {f'{part.source} {part.hemi}'.strip()} were filled with the training mean: "
        f"{found}."
    )

"""Filling the gaps that are scattered over a cohort's matrices or parcels.

Gaps often follow the class, as when patients move more. A fill at the mean would show where they
were: those subjects would lie nearer the centre, and an RBF kernel reads that. So each gap gets a
random draw from what the feature could have been, given how the subject stands among the others
(Bayesian regression on the leading principal components; Rubin, 1987). Filled and measured values
then have the same mean and spread. No label is used.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from svmclass.arrays import Floats, Ints
from svmclass.features.store import StoreWriter
from svmclass.kernels.gram import column_blocks

_MOST_COMPONENTS = 10
_SUBJECTS_PER_COMPONENT = 10


def fill_gaps(writer: StoreWriter, columns: Ints, subject_ids: Sequence[str]) -> None:
    """Fill every NaN in these columns of the store. The order of the subjects changes nothing."""
    order = np.argsort(subject_ids)

    def blocks() -> Iterator[tuple[slice, Floats, Ints]]:
        for block in column_blocks(order.size, columns[0], columns[-1] + 1):
            stored = np.array([writer.read(subject, block) for subject in order.tolist()])
            inside = columns[(columns >= block.start) & (columns < block.stop)] - block.start
            yield block, stored, inside

    design = _leading_components((stored[:, inside] for _, stored, inside in blocks()), order.size)
    rng = np.random.default_rng(0)
    for block, stored, inside in blocks():
        stored[:, inside] = filled(stored[:, inside], design, rng)
        for subject, row in zip(order.tolist(), stored, strict=True):
            writer.write(subject, block.start, row)


def _leading_components(blocks: Iterator[Floats], size: int) -> Floats:
    """Return an intercept and each subject's scores, (subjects, 1 + components).

    They carry what shifts many features at once, such as a site or age.
    """
    from scipy.linalg import eigh

    products = np.zeros((size, size))
    shared = np.zeros((size, size))
    for values in blocks:
        known = ~np.isnan(values)
        centred = np.where(known, values - np.nanmean(values, axis=0, dtype=np.float64), 0.0)
        products += centred @ centred.T
        shared += known @ (known.T * 1.0)
    # Means over the features that two subjects share, so that gaps do not shrink a subject.
    gram = products / np.maximum(shared, 1)
    count = min(_MOST_COMPONENTS, size // _SUBJECTS_PER_COMPONENT)
    scores = eigh(gram, subset_by_index=(size - count, size - 1))[1] if count else gram[:, :0]
    return np.column_stack([np.full(size, size**-0.5), scores])


def filled(values: Floats, design: Floats, rng: np.random.Generator) -> Floats:
    """Return (subjects, features) with each NaN drawn from its regression on ``design``."""
    values = values.astype(np.float64)
    gaps = np.isnan(values)
    alike = defaultdict(list)  # features that the same subjects lack
    for feature in np.flatnonzero(gaps.any(axis=0)).tolist():
        alike[gaps[:, feature].tobytes()].append(feature)
    for features in map(np.array, alike.values()):
        lacking = gaps[:, features[0]]
        known = values[np.ix_(~lacking, features)]
        left, singular, right = np.linalg.svd(design[~lacking], full_matrices=False)
        # A direction that only those with the gap have cannot be estimated.
        is_seen = singular > 0.3 * singular[0]
        left, singular, right = left[:, is_seen], singular[is_seen], right[is_seen]
        fitted = left.T @ known
        freedom = max(len(known) - singular.size, 1)
        spread = np.sqrt(((known - left @ fitted) ** 2).sum(axis=0) / freedom)
        # The slopes' own error is drawn too. Without it, filled subjects would agree too well.
        slopes = right.T @ ((fitted + spread * rng.normal(size=fitted.shape)) / singular[:, None])
        noise = spread * rng.normal(size=(lacking.sum(), len(features)))
        values[np.ix_(lacking, features)] = design[lacking] @ slopes + noise
    return values

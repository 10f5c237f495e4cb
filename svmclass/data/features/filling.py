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
from svmclass.data.features.store import StoreWriter
from svmclass.svm.kernels.gram import column_chunks

_MAX_COMPONENTS = 10
_SUBJECTS_PER_COMPONENT = 10


def fill_gaps(writer: StoreWriter, columns: Ints, subject_ids: Sequence[str]) -> None:
    """Fill every NaN in these columns of the store. The order of the subjects changes nothing."""
    order = np.argsort(subject_ids)

    def blocks() -> Iterator[tuple[slice, Floats, Ints]]:
        for block in column_chunks(order.size, columns[0], columns[-1] + 1):
            stored = np.array([writer.read(subject, block) for subject in order.tolist()])
            inside = columns[(columns >= block.start) & (columns < block.stop)] - block.start
            yield block, stored, inside

    components = _leading_components(
        (stored[:, inside] for _, stored, inside in blocks()), order.size
    )
    rng = np.random.default_rng(0)
    for block, stored, inside in blocks():
        stored[:, inside] = filled(stored[:, inside], components, rng)
        for subject, row in zip(order.tolist(), stored, strict=True):
            writer.write(subject, block.start, row)


def _leading_components(blocks: Iterator[Floats], size: int) -> Floats:
    """Return each subject's scores, (subjects, components), on the scale of the remaining noise.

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
    count = min(_MAX_COMPONENTS, size // _SUBJECTS_PER_COMPONENT)
    if not count:
        return gram[:, :0]
    strengths, scores = eigh(gram, subset_by_index=(size - count, size - 1))
    noise = max((np.trace(gram) - strengths.sum()) / (size - 1 - count), 1e-6 * strengths[-1])
    return np.asarray(scores * np.sqrt(np.maximum(strengths / noise - 1, 0)))


def filled(values: Floats, components: Floats, rng: np.random.Generator) -> Floats:
    """Return (subjects, features) with each NaN drawn from its regression on ``components``.

    Each slope has the noise's variance as its prior. With a flat prior, a weak component would
    make the filled values spread more than the measured ones.
    """
    values = values.astype(np.float64)
    gaps = np.isnan(values)
    design = np.column_stack([np.ones(len(values)), components])
    prior = np.diag([0.0, *np.ones(components.shape[1])])
    alike = defaultdict(list)  # features that the same subjects lack
    for feature in np.flatnonzero(gaps.any(axis=0)).tolist():
        alike[gaps[:, feature].tobytes()].append(feature)
    for features in map(np.array, alike.values()):
        lacking = gaps[:, features[0]]
        known = values[np.ix_(~lacking, features)]
        seen = design[~lacking]
        covariance = np.linalg.inv(seen.T @ seen + prior)
        slopes = covariance @ seen.T @ known
        squares = ((known - seen @ slopes) ** 2).sum(axis=0) + (slopes[1:] ** 2).sum(axis=0)
        spread = np.sqrt(squares / max(len(known) - 1, 1))
        # The slopes' own error is drawn too. Without it, filled subjects would agree too well.
        slopes += spread * (np.linalg.cholesky(covariance) @ rng.normal(size=slopes.shape))
        noise = spread * rng.normal(size=(lacking.sum(), len(features)))
        values[np.ix_(lacking, features)] = design[lacking] @ slopes + noise
    return values

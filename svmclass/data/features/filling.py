"""Filling the missing values that are scattered over a cohort's matrices or parcels.

Missing values often follow the class, as when patients move more. A fill at the mean would show
where they were: those subjects would lie nearer the centre, and an RBF kernel reads that. So each
gets a random draw from what the feature could have been, given how the subject stands among the
others (Bayesian regression on the leading principal components; Rubin, 1987). Filled and measured
values then have the same mean and spread. No label is used.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from svmclass.arrays import Floats, Ints
from svmclass.data.features.store import StoreWriter
from svmclass.svm.kernels.gram import column_chunks

_MAX_COMPONENTS = 10
_SUBJECTS_PER_COMPONENT = 10


def fill_missing(writer: StoreWriter, columns: Ints, subject_ids: Sequence[str]) -> None:
    """Replace every NaN in some columns of a feature store with a random draw, in place.

    Parameters
    ----------
    writer : StoreWriter
        The store, with every subject's values written.
    columns : int array of shape (n_columns,)
        The positions of the columns to fill, in increasing order.
    subject_ids : sequence of str
        The ID of each row. Draws are made in the order of the IDs, so the order of the rows
        changes nothing.
    """
    order = np.argsort(subject_ids)

    def read_chunks() -> Iterator[tuple[slice, Floats, Ints]]:
        """Yield each chunk's range, its values, and the positions in it of the columns to fill."""
        for chunk in column_chunks(order.size, columns[0], columns[-1] + 1):
            stored = np.array([writer.read(subject, chunk) for subject in order.tolist()])
            inside = columns[(columns >= chunk.start) & (columns < chunk.stop)] - chunk.start
            yield chunk, stored, inside

    components = _leading_components(
        (stored[:, inside] for _, stored, inside in read_chunks()), order.size
    )
    rng = np.random.default_rng(0)
    for chunk, stored, inside in read_chunks():
        stored[:, inside] = _filled(stored[:, inside], components, rng)
        for subject, row in zip(order.tolist(), stored, strict=True):
            writer.write(subject, chunk.start, row)


def _leading_components(chunks: Iterator[Floats], n_subjects: int) -> Floats:
    """Return the subjects' scores on the leading principal components of features with NaNs.

    Each chunk is (n_subjects, n_features), and the scores are (n_subjects, n_components), on the
    scale of the remaining noise. They carry what shifts many features at once, such as site or age.
    """
    from scipy.linalg import eigh

    products = np.zeros((n_subjects, n_subjects))
    n_shared = np.zeros((n_subjects, n_subjects))
    for values in chunks:
        known = ~np.isnan(values)
        centred = np.where(known, values - np.nanmean(values, axis=0, dtype=np.float64), 0.0)
        products += centred @ centred.T
        n_shared += known @ (known.T * 1.0)
    # Average over the features that two subjects share, so that missing ones shrink no subject.
    gram = products / np.maximum(n_shared, 1)
    n_components = min(_MAX_COMPONENTS, n_subjects // _SUBJECTS_PER_COMPONENT)
    if not n_components:
        return gram[:, :0]
    eigenvalues, scores = eigh(gram, subset_by_index=(n_subjects - n_components, n_subjects - 1))
    noise = (np.trace(gram) - eigenvalues.sum()) / (n_subjects - 1 - n_components)
    noise = max(noise, 1e-6 * eigenvalues[-1])
    return np.asarray(scores * np.sqrt(np.maximum(eigenvalues / noise - 1, 0)))


def _filled(values: Floats, components: Floats, rng: np.random.Generator) -> Floats:
    """Return (n_subjects, n_features) values with each NaN drawn from a regression on components.

    ``components`` is (n_subjects, n_components). Each slope has the noise's variance as its prior.
    With a flat prior, a weak component would make the filled values spread more than measured ones.
    """
    values = values.astype(np.float64)
    is_missing = np.isnan(values)
    design = np.column_stack([np.ones(len(values)), components])
    prior = np.diag([0.0, *np.ones(components.shape[1])])
    # Features that the same subjects lack share one regression.
    features_by_pattern = defaultdict(list)
    for feature in np.flatnonzero(is_missing.any(axis=0)).tolist():
        features_by_pattern[is_missing[:, feature].tobytes()].append(feature)
    for features in map(np.array, features_by_pattern.values()):
        lacking = is_missing[:, features[0]]
        known = values[np.ix_(~lacking, features)]
        known_design = design[~lacking]
        covariance = np.linalg.inv(known_design.T @ known_design + prior)
        slopes = covariance @ known_design.T @ known
        squares = ((known - known_design @ slopes) ** 2).sum(axis=0) + (slopes[1:] ** 2).sum(axis=0)
        noise_sd = np.sqrt(squares / max(len(known) - 1, 1))
        # The slopes' own error is drawn too. Without it, filled subjects would agree too well.
        slopes += noise_sd * (np.linalg.cholesky(covariance) @ rng.normal(size=slopes.shape))
        noise = noise_sd * rng.normal(size=(lacking.sum(), len(features)))
        values[np.ix_(lacking, features)] = design[lacking] @ slopes + noise
    return values

"""``null.npz``: the results for each permutation of the labels."""

from dataclasses import dataclass

from svmclass.arrays import Floats, Ints


@dataclass(frozen=True)
class Null:
    """An entry for each permutation."""

    index: Ints
    balanced_accuracy: Floats
    auc: Floats
    # (permutations, subjects) and (subjects,): their products with the features are the
    # margin-normalised weights. They have no entries for a model without weights.
    loadings: Floats
    observed_loadings: Floats
    within: str | None
    fingerprint: str  # of the analysis that was permuted
    # For labels permuted given the confounds, which are named.
    matched_auc: Floats | None = None
    confounds: tuple[str, ...] | None = None

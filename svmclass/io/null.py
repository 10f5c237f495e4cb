"""``null.npz``: the results for each permutation of the labels."""

from dataclasses import dataclass

from svmclass.arrays import Floats, Ints


@dataclass(frozen=True, kw_only=True)
class Null:
    """An entry for each permutation, of whichever figures the target has."""

    index: Ints
    balanced_accuracy: Floats | None = None
    auc: Floats | None = None
    mae: Floats | None = None
    r2: Floats | None = None
    correlation: Floats | None = None
    within: str | None
    fingerprint: str  # of the analysis that was permuted
    # For labels permuted given the confounds, which are named.
    matched_auc: Floats | None = None
    partial_correlation: Floats | None = None
    confounds: tuple[str, ...] | None = None

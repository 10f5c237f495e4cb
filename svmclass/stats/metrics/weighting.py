"""The weights of subjects, and of pairs of subjects, in the metrics of classification."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from svmclass.arrays import Bools, Floats, Ints

# This computes some rows of a table (n_positives, n_negatives), which is never held whole.
PairRows = Callable[[slice], Floats]


@dataclass(frozen=True)
class Weighting:
    """The subjects' censoring weights, and the sites within which subjects are compared.

    Each is an array (n_subjects,) or None. With neither, everyone counts alike, and `of_pairs` and
    `of_subjects` return None.
    """

    weights: Floats | None = None
    sites: Ints | None = None

    def among(self, members: Bools) -> "Weighting":
        """Return the weighting of the subjects in the mask ``members``."""
        return Weighting(
            None if self.weights is None else self.weights[members],
            None if self.sites is None else self.sites[members],
        )

    def of_pairs(self, positive: Bools) -> PairRows | None:
        """Return the weight of each positive-negative pair in an AUC. It is zero across sites."""
        if self.weights is None and self.sites is None:
            return None
        weights = np.ones(positive.size) if self.weights is None else self.weights
        sites = np.zeros(positive.size, int) if self.sites is None else self.sites

        def of_rows(rows: slice) -> Floats:
            same_site = sites[positive][rows, None] == sites[~positive]
            return np.asarray(same_site * np.outer(weights[positive][rows], weights[~positive]))

        return of_rows

    def of_subjects(self, classes: Sequence[Bools]) -> Floats | None:
        """Return each subject's weight in rates such as sensitivity, given a mask for each class.

        Each site gets the same share of every class, so calling all of a site positive gains as
        much sensitivity as it loses specificity, whatever its prevalence. With two classes that
        share is the site's share of the pairs. A site that lacks a class gets none.
        """
        if self.sites is None:
            return self.weights
        weights = np.ones(self.sites.size) if self.weights is None else self.weights
        sizes = np.array([np.bincount(self.sites, weights * members) for members in classes])
        is_complete = (sizes > 0).all(axis=0)
        if not is_complete.any():
            return self.weights
        divisors = np.where(is_complete, sizes, 1.0)
        shares = is_complete * sizes.sum(axis=0) / (1 / divisors).sum(axis=0)
        factors = sizes.sum(axis=1, keepdims=True) * shares / shares.sum() / divisors
        return np.asarray(weights * (np.array(classes) * factors[:, self.sites]).sum(axis=0))


UNWEIGHTED = Weighting()

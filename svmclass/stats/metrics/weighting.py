"""How much each subject, and each pair of subjects, counts in a figure of classes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from svmclass.arrays import Bools, Floats, Ints

Rows = Callable[[slice], Floats]  # of a table (positives, negatives), which is never held whole


@dataclass(frozen=True)
class Weighting:
    """Weights for censoring, and the sites within which subjects are compared.

    With neither, everyone counts alike, and the methods return None.
    """

    weights: Floats | None = None
    sites: Ints | None = None

    def among(self, members: Bools) -> "Weighting":
        """The weighting of some of the subjects."""
        return Weighting(
            None if self.weights is None else self.weights[members],
            None if self.sites is None else self.sites[members],
        )

    def of_pairs(self, positive: Bools) -> Rows | None:
        """The weight of each pair of a positive and a negative subject: zero across sites."""
        if self.weights is None and self.sites is None:
            return None
        weights = np.ones(positive.size) if self.weights is None else self.weights
        sites = np.zeros(positive.size, int) if self.sites is None else self.sites

        def of_rows(rows: slice) -> Floats:
            same_site = sites[positive][rows, None] == sites[~positive]
            return np.asarray(same_site * np.outer(weights[positive][rows], weights[~positive]))

        return of_rows

    def of_subjects(self, classes: Sequence[Bools]) -> Floats | None:
        """Each subject's weight in the rates, such as sensitivity.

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

"""The column of ``X`` that holds each subject's site, for an estimator that removes the sites."""

from numbers import Integral

import numpy as np

from svmclass.arrays import Floats
from svmclass.words import listed


class SiteColumn:
    """The sites that the column at ``position`` has in training. With None, there are no sites."""

    def __init__(self, X: Floats, position: int | None, kernel: str = "rbf") -> None:
        self.position = position
        self.sites: Floats = np.empty(0)
        if position is None:
            return
        if kernel == "precomputed":
            raise ValueError("site cannot be used with kernel='precomputed', which has no columns.")
        width = X.shape[1]
        if not isinstance(position, Integral) or not -width <= position < width:
            raise ValueError(f"site must be the position of a column of X, not {position!r}.")
        if width == 1:
            raise ValueError("X has no feature besides its column of sites.")
        if np.isnan(X[:, position]).any():
            raise ValueError("Every subject needs a site, but some are missing.")
        self.sites, sizes = np.unique(X[:, position], return_counts=True)
        if (sizes < 2).any():
            raise ValueError(
                f"These sites have one subject: {_named(self.sites[sizes < 2])}. Check that column "
                f"{position} of X holds the sites, and merge any that are so small."
            )

    def split(self, X: Floats) -> tuple[Floats, Floats | None]:
        """Return the features, and the design of the regression on site."""
        if self.position is None:
            return X, None
        sites = X[:, self.position]
        at_site = sites[:, None] == self.sites
        if not (is_known := at_site.any(axis=1)).all():
            raise ValueError(
                f"Fitted on the sites {_named(self.sites)}, but given "
                f"{_named(np.unique(sites[~is_known]))}."
            )
        return np.delete(X, self.position, axis=1), np.column_stack([np.ones(len(X)), at_site])


def _named(sites: Floats) -> str:
    return listed((f"{site:g}" for site in sites), 5)

"""The column of ``X`` that holds each subject's site, for an estimator that removes the sites."""

from numbers import Integral

import numpy as np

from svmclass.arrays import Floats
from svmclass.words import listed


class SiteColumn:
    """The column of sites in an estimator's ``X``, with the sites that it held in training.

    Parameters
    ----------
    X : ndarray of shape (n_samples, n_columns)
        The training data. Each site must have at least two subjects.
    position : int or None
        The position of the column, or None if there are no sites.
    kernel : str
        The estimator's kernel. A "precomputed" one cannot have a column of sites.
    """

    def __init__(self, X: Floats, position: int | None, kernel: str = "rbf") -> None:
        self.position = position
        self.sites: Floats = np.empty(0)
        if position is None:
            return
        if kernel == "precomputed":
            raise ValueError("site cannot be used with kernel='precomputed', which has no columns.")
        n_columns = X.shape[1]
        if not isinstance(position, Integral) or not -n_columns <= position < n_columns:
            raise ValueError(f"site must be the position of a column of X, not {position!r}.")
        if n_columns == 1:
            raise ValueError("X has no feature besides its column of sites.")
        if np.isnan(X[:, position]).any():
            raise ValueError("Every subject needs a site, but some are missing.")
        self.sites, sizes = np.unique(X[:, position], return_counts=True)
        if (sizes < 2).any():
            raise ValueError(
                f"These sites have one subject: {_listed_sites(self.sites[sizes < 2])}. Check that "
                f"column {position} of X holds the sites, and merge any that are so small."
            )

    def split(self, X: Floats) -> tuple[Floats, Floats | None]:
        """Return ``X`` without its column of sites, and the design of the regression on site.

        The design has an intercept and an indicator of each site, and is None without sites.
        A site that training lacked is refused.
        """
        if self.position is None:
            return X, None
        sites = X[:, self.position]
        at_site = sites[:, None] == self.sites
        is_known = at_site.any(axis=1)
        if not is_known.all():
            raise ValueError(
                f"Fitted on the sites {_listed_sites(self.sites)}, but given "
                f"{_listed_sites(np.unique(sites[~is_known]))}."
            )
        return np.delete(X, self.position, axis=1), np.column_stack([np.ones(len(X)), at_site])


def _listed_sites(sites: Floats) -> str:
    """Return some sites' numbers as a short list for an error message."""
    return listed((f"{site:g}" for site in sites), 5)

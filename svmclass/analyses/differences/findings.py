"""A result's record of the mass-univariate map of differences, and of its clusters."""

from dataclasses import dataclass
from typing import cast

from svmclass.targets.result import Result


@dataclass(frozen=True, kw_only=True)
class Cluster:
    """A cluster of neighbouring features that differ with the target: a row of ``clusters.tsv``.

    A row with no ``cluster`` number is a single feature that has no neighbours, such as a column.
    """

    cluster: int | None = None
    pair: str | None = None  # the two classes compared, if the target is multiclass
    source: str
    hemi: str
    sign: int  # of the t statistic
    features: int  # how many it has
    size: float | None = None  # its extent, in `unit`
    unit: str | None = None
    mass: float | None = None  # of the statistic that was tested
    peak: float  # the largest t, whose place the next fields give
    vertex: int | None = None
    x: float | None = None
    y: float | None = None
    z: float | None = None
    name: str | None = None  # of a column, parcel or edge
    region: str | None = None
    p_fwe: float
    peak_p_fwe: float
    space: str | None = None  # of the coordinates. Up to 0.2.0 it is None.

    @property
    def smaller_p(self) -> float:
        """The smaller of the cluster's family-wise p-value and that of its peak."""
        return min(self.p_fwe, self.peak_p_fwe)


@dataclass(frozen=True, kw_only=True)
class DifferenceMap:
    """The summary of a map of differences: how the features were tested, and what was found."""

    is_robust: bool  # whether the t statistic allows for unequal variances
    level: str  # what was compared: "subjects", "group means" or "within groups"
    nulls: tuple[str, ...]  # "permuted", "flipped" and perhaps "rescaled"
    given: tuple[str, ...]  # the confounds, sites and strata that the tests allow for
    within: tuple[str, ...] = ()  # those of `given` whose levels subjects were compared within
    uncompared: int = 0  # subjects in such a level where the target does not vary
    # The sources whose images were divided by a mean of their own. Up to 0.2.0 it is None.
    relative: tuple[str, ...] | None = None
    has_gaps: bool = False  # whether missing values left some columns with fewer subjects
    undefined: tuple[str, ...] = ()  # the pairs, or "", whose effect the confounds fully explain
    permutations: int = 0
    allows_for_skew: bool = False  # whether t was shrunk before testing; up to 0.2.0 it was not
    features: int = 0  # how many were tested, summed over the pairs
    significant: int = 0  # how many of them pass the family-wise threshold
    smallest_p: float | None = None
    has_clusters: bool = False  # whether any features have neighbours
    without_mesh: tuple[str, ...] = ()  # the surface sources that had no mesh to form clusters on
    # Only 0.2.0 has these: the sources that it warned of, as skewed and of unequal spread.
    lopsided: tuple[str, ...] | None = None
    assumed_fsaverage: tuple[str, ...] = ()  # the sources whose mesh was taken to be fsaverage
    clusters: tuple[Cluster, ...] = ()  # the first rows of clusters.tsv
    subpeaks: tuple[Cluster, ...] | None = None  # each has the number and p-value of its cluster


def difference_map_of(result: Result) -> DifferenceMap | None:
    """Return a result's summary of its map of differences, or None if it has no such map."""
    return cast(DifferenceMap | None, result.finding("difference_map", DifferenceMap))

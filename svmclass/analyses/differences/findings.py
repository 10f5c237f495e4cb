"""What the result holds of the map of differences."""

from dataclasses import dataclass
from typing import cast

from svmclass.targets.result import Result


@dataclass(frozen=True, kw_only=True)
class Cluster:
    """A row of ``clusters.tsv``. One with no number is a single feature that has no neighbours."""

    cluster: int | None = None
    pair: str | None = None
    source: str
    hemi: str
    sign: int
    features: int
    size: float | None = None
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

    @property
    def least_p(self) -> float:
        """Its own, or its peak's."""
        return min(self.p_fwe, self.peak_p_fwe)


@dataclass(frozen=True, kw_only=True)
class DifferenceMap:
    """How the features were compared, and what was found."""

    is_robust: bool  # to unequal variances
    level: str
    nulls: tuple[str, ...]  # "permuted", "flipped" and perhaps "rescaled"
    given: tuple[str, ...]
    within: tuple[str, ...] = ()  # those of `given` whose levels subjects were compared within
    uncompared: int = 0  # subjects in such a level where the target does not vary
    # The sources whose images were divided by a mean of their own. Up to 0.2.0 it is None.
    relative: tuple[str, ...] | None = None
    has_gaps: bool = False  # so that some columns were compared among fewer subjects
    undefined: tuple[str, ...] = ()  # pairs, or "", whose effect the confounds leave nothing of
    permutations: int = 0
    allows_for_skew: bool = False  # t was shrunk before it was tested, as it was not up to 0.2.0
    features: int = 0  # tested, in all the pairs
    significant: int = 0
    smallest_p: float | None = None
    has_clusters: bool = False  # whether any features have neighbours
    without_mesh: tuple[str, ...] = ()  # sources
    # Only 0.2.0 has these: the sources that it warned of, as skewed and of unequal spread.
    lopsided: tuple[str, ...] | None = None
    assumed_fsaverage: tuple[str, ...] = ()
    clusters: tuple[Cluster, ...] = ()  # the first rows


def difference_map_of(result: Result) -> DifferenceMap | None:
    """Return what a result says of its map of differences, if it has one."""
    return cast(DifferenceMap | None, result.finding("difference_map", DifferenceMap))

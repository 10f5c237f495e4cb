"""A result's record of the sources and atlas regions that were cross-validated alone."""

from dataclasses import dataclass

from svmclass.stats.metrics.intervals import Estimate
from svmclass.targets.result import Result


@dataclass(frozen=True, kw_only=True)
class PartScore:
    """The performance of one source of features, or one atlas region, cross-validated alone."""

    source: str
    hemi: str = ""
    region: str | None = None
    features: int  # how many it has
    figure: Estimate  # the AUC or, for a regression, the correlation
    within: str | None = None  # the column of the folds, if the figure is within its levels
    mae: float | None = None
    p: float | None = None
    p_fwe: float | None = None  # corrected over all the sources, or all the regions


def parts_of(result: Result) -> dict[str, tuple[PartScore, ...]]:
    """Return the scores of a result's sources and regions, under the keys "source" and "region".

    A key is absent if the run did not score such parts.
    """
    by_noun = {}
    for noun, key in (("source", "sources"), ("region", "regions")):
        if scores := result.finding(key, tuple[PartScore, ...]):
            by_noun[noun] = scores
    return by_noun

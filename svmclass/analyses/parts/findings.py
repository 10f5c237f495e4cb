"""What the result holds of the sources and regions that were cross-validated alone."""

from dataclasses import dataclass

from svmclass.stats.metrics.intervals import Estimate
from svmclass.targets.result import Result


@dataclass(frozen=True, kw_only=True)
class PartScore:
    """A source or region, cross-validated alone."""

    source: str
    hemi: str = ""
    region: str | None = None
    features: int
    figure: Estimate  # the AUC or, for a number, the correlation
    within: str | None = None  # the column that gave the folds, whose levels it compares within
    mae: float | None = None
    p: float | None = None
    p_fwe: float | None = None


def parts_of(result: Result) -> dict[str, tuple[PartScore, ...]]:
    """Return the scores that a result has, under the nouns "source" and "region"."""
    nouns = {"source": "sources", "region": "regions"}
    found = {noun: result.finding(key, tuple[PartScore, ...]) for noun, key in nouns.items()}
    return {noun: parts for noun, parts in found.items() if parts}

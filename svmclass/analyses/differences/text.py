"""What the report says of the map of differences."""

from collections.abc import Iterator, Sequence

from svmclass.analyses.differences.findings import Cluster, DifferenceMap
from svmclass.analyses.differences.scale_text import (
    relative_methods,
    relative_note,
    relative_sources,
)
from svmclass.references import Bibliography
from svmclass.report.blocks import ReportTable
from svmclass.report.wording import NOT_DEFINED, SIGNIFICANT, p_value, too_few
from svmclass.stats.maps.effects import BETWEEN, WITHIN
from svmclass.stats.maps.family_wise import CLUSTER_FORMING_P
from svmclass.stats.maps.skew import SHRINKAGE
from svmclass.stats.metrics.intervals import ALPHA
from svmclass.targets.result import Result
from svmclass.words import counted, joined

_UNITS = {"mm2": "mm\N{SUPERSCRIPT TWO}", "mm3": "mm\N{SUPERSCRIPT THREE}"}


def given_in_words(found: DifferenceMap) -> str:
    """As in ", given age and site"; empty without confounds."""
    return f", given {joined(found.given)}" if found.given else ""


def difference_findings(result: Result, found: DifferenceMap) -> Iterator[str]:
    """Yield the sentences of the verdict on how many features and clusters differ."""
    if found.undefined:
        pairs = f" for {joined(found.undefined)}" * any(found.undefined)
        cause = f"{joined(found.given)} leaves" if found.given else "the groups leave"
        yield f"There is no map of differences{pairs}: {cause} nothing to compare."
    if found.smallest_p is None or found.undefined == ("",):
        return
    pairs = " comparisons of features" * (len(result.cohort.names) > 2) or " features"
    clusters = sum(bool(row.cluster) and row.p_fwe <= ALPHA for row in found.clusters)
    count = f"{found.significant:,}" if found.significant else "none"
    also = f", and {counted(clusters, 'cluster') if clusters else 'no cluster'} did"
    yield (
        f"Taken one at a time{given_in_words(found)}, {count} of {found.features:,}{pairs} reached "
        f"family-wise {SIGNIFICANT}{also * found.has_clusters}.{too_few(found.permutations)}"
    )
    yield from uncompared_in_words(result, found)
    if note := relative_note(result):
        yield note


def uncompared_in_words(result: Result, found: DifferenceMap) -> Iterator[str]:
    """Yield a sentence on those whose site or stratum holds nobody to compare them with, if any."""
    if not found.uncompared:
        return
    held = "class" if result.cohort.names else "value of the target"
    share = f"{found.uncompared / result.cohort.subjects:.0%} of the cohort"
    levels = f"Levels of {joined(found.within)}"
    yield f"{levels} that hold only one {held} gave no comparison ({share})."


def _place(row: Cluster) -> str:
    vertex = "" if row.vertex is None else f"vertex {row.vertex}"
    point = "" if row.x is None else f"({row.x:z.0f}, {row.y:z.0f}, {row.z:z.0f})"
    return " ".join(filter(None, (row.name, vertex, point)))


def clusters_table(result: Result, rows: Sequence[Cluster]) -> ReportTable:
    """Clusters, and single features that have no neighbours."""
    several = len(result.analysis.features) > 1
    cells = {
        "Pair": [row.pair or "" for row in rows],
        "Source": [row.source * several for row in rows],
        "Region": [f"{row.hemi} {row.region or ''}".strip() for row in rows],
        "Peak": [_place(row) for row in rows],
        "Cluster": [str(row.cluster or "") for row in rows],
        "Size": [
            f"{row.size:,.0f} {_UNITS.get(row.unit or '', row.unit)}" if row.size else ""
            for row in rows
        ],
        "t at the peak": [f"{row.peak:+.2f}" for row in rows],
        "Corrected p": [p_value(row.p_fwe) for row in rows],
        "The peak's own": [p_value(row.peak_p_fwe) if row.cluster else "" for row in rows],
    }
    cells = {name: [cell or NOT_DEFINED for cell in own] for name, own in cells.items() if any(own)}
    note = (
        "A cluster's p says that something in it differs, not that all of it does. Coordinates are "
        "in mm. "
    ) * ("Cluster" in cells)
    if any(row.source in relative_sources(result) for row in rows):
        note = f"{relative_note(result)} {note}"
    return ReportTable(
        "The strongest clusters and peaks." if "Cluster" in cells else "The strongest differences.",
        list(cells),
        list(zip(*cells.values(), strict=True)),
        f"{note}maps/clusters.tsv has more.",
        text_columns=len(cells.keys() & {"Pair", "Source", "Region", "Peak"}),
    )


def difference_methods(result: Result, found: DifferenceMap, cite: Bibliography) -> Iterator[str]:
    """Yield the sentences of the methods text on how the map was made and tested."""
    test = "the t statistic of its regression on the target"
    if found.is_robust:
        is_welch = not found.given and found.level != WITHIN
        test = "Welch's t statistic" if is_welch else "a t statistic with the HC2 variance"
        test += " for each pair of classes" * (len(result.cohort.names) > 2)
    level = {BETWEEN: ", on each group's means", WITHIN: ", within groups"}.get(found.level, "")
    yield f"Apart from the model, each feature was mapped by {test}{given_in_words(found)}{level}."
    if found.within:
        yield f"Subjects were compared only within levels of {joined(found.within)}."
        yield from uncompared_in_words(result, found)
    if relative := relative_methods(result):
        yield relative
    if found.has_gaps:
        yield "A column with missing values was compared among the subjects who had it."
    if not found.permutations:
        return
    others = {
        "flipped": f"as many flips of their signs ({cite('winkler2014')})",
        "rescaled": "as many permutations in which each class kept its own spread",
    }
    permuted = f"{found.permutations:,} permutations of the residuals ({cite('freedman1983')})"
    yield (
        "Two-sided family-wise p-values came from the largest statistic in each of "
        f"{joined([permuted, *map(others.__getitem__, found.nulls[1:])])}. Of the p-values that "
        "these gave, the largest was kept."
    )
    if found.allows_for_skew:
        yield (
            "Because skewed errors lengthen one tail of t, the observed t was first divided by "
            f"1 + {SHRINKAGE:g} max(0, D - sign(t) G). G is the mean skewness of the estimated "
            "effect over a source's features, and D combines the spread of the true skewness over "
            "those features with the uncertainty of G. The map shows t itself."
        )
    if found.has_clusters:
        yield (
            f"Clusters were formed at a two-sided p of {CLUSTER_FORMING_P}, and tested likewise by "
            "their mass: the sum of the statistic's excess, weighted by area or volume."
        )

"""The verdict, table of clusters and methods text for the map of differences."""

from collections.abc import Iterator, Sequence

from svmclass.analyses.differences.clusters import SUBPEAK_SPACING
from svmclass.analyses.differences.findings import Cluster, DifferenceMap
from svmclass.analyses.differences.scale_text import (
    relative_methods,
    relative_note,
    relative_sources,
)
from svmclass.analyses.map_text import coordinates_in_words, given_in_words, table_of_clusters
from svmclass.references import Bibliography
from svmclass.report.blocks import ReportTable
from svmclass.report.wording import SIGNIFICANT, too_few_permutations
from svmclass.stats.maps.effects import BETWEEN, WITHIN
from svmclass.stats.maps.family_wise import CLUSTER_FORMING_P
from svmclass.stats.maps.skew import SHRINKAGE
from svmclass.stats.metrics.intervals import ALPHA
from svmclass.targets.result import Result
from svmclass.words import counted, joined

_LEVELS = {BETWEEN: ", on each group's means", WITHIN: ", within groups"}


def difference_findings(result: Result, differences: DifferenceMap) -> Iterator[str]:
    """Yield the sentences of the verdict on how many features and clusters differ."""
    # A target that has only one contrast records it as "" if it is undefined.
    if differences.undefined:
        pairs = f" for {joined(differences.undefined)}" if any(differences.undefined) else ""
        cause = f"{joined(differences.given)} leaves" if differences.given else "the groups leave"
        yield f"There is no map of differences{pairs}: {cause} nothing to compare."
    if differences.smallest_p is None or differences.undefined == ("",):
        return
    significant = f"{differences.significant:,}" if differences.significant else "none"
    tests = "comparisons of features" if len(result.cohort.names) > 2 else "features"
    clusters = ""
    if differences.has_clusters:
        count = sum(1 for row in differences.clusters if row.cluster and row.p_fwe <= ALPHA)
        clusters = f", and {counted(count, 'cluster') if count else 'no cluster'} did"
    yield (
        f"Taken one at a time{given_in_words(differences.given)}, {significant} of "
        f"{differences.features:,} {tests} reached family-wise {SIGNIFICANT}{clusters}."
        f"{too_few_permutations(differences.permutations)}"
    )
    yield from uncompared_in_words(result, differences)
    if note := relative_note(result):
        yield note


def uncompared_in_words(result: Result, differences: DifferenceMap) -> Iterator[str]:
    """Yield a sentence on any subjects whose site or stratum has nobody to compare them with."""
    if not differences.uncompared:
        return
    held = "class" if result.cohort.names else "value of the target"
    share = differences.uncompared / result.cohort.subjects
    yield (
        f"Levels of {joined(differences.within)} that hold only one {held} gave no comparison "
        f"({share:.0%} of the cohort)."
    )


def clusters_table(
    result: Result, rows: Sequence[Cluster], subpeaks: Sequence[Cluster] = ()
) -> ReportTable:
    """Return a table of clusters, and of single features with no neighbours, with p-values.

    Each cluster is followed by any of the ``subpeaks`` that lie in it.
    """
    has_clusters = any(row.cluster for row in rows)
    notes = []
    if any(row.source in relative_sources(result) for row in rows):
        notes.append(relative_note(result))
    if has_clusters:
        notes.append("A cluster's p says that something in it differs, not that all of it does.")
    if subpeaks:
        notes.append(
            f"A row with no size is a further peak, {SUBPEAK_SPACING} mm or more from the others."
        )
    notes += coordinates_in_words(rows)
    notes.append("maps/clusters.tsv has more.")
    caption = "The strongest clusters and peaks." if has_clusters else "The strongest differences."
    rows = [
        one
        for row in rows
        for one in (row, *(peak for peak in subpeaks if peak.cluster == row.cluster))
    ]
    return table_of_clusters(result, rows, caption, " ".join(notes), "difference", "t", "+.2f")


def difference_methods(
    result: Result, differences: DifferenceMap, has_sizes: bool, cite: Bibliography
) -> Iterator[str]:
    """Yield the sentences of the methods text on how the map of differences was made and tested."""
    statistic = _statistic_in_words(result, differences)
    level = _LEVELS.get(differences.level, "")
    yield (
        f"Apart from the model, each feature was mapped by {statistic}"
        f"{given_in_words(differences.given)}{level}."
    )
    if has_sizes:
        yield f"Its effect size was {effect_size_in_words(differences)}."
    if differences.within:
        yield f"Subjects were compared only within levels of {joined(differences.within)}."
        yield from uncompared_in_words(result, differences)
    if result.analysis.tangent:
        yield "For this map, the matrices' edges were as they were read, not in tangent space."
    if relative := relative_methods(result):
        yield relative
    if differences.has_gaps:
        yield "A column with missing values was compared among the subjects who had it."
    if differences.permutations:
        yield from _family_wise_methods(differences, cite)


def effect_size_name(differences: DifferenceMap) -> str:
    """Return what the map of effect sizes shows, as for the label of a colour bar."""
    if differences.is_robust:
        return "Hedges' g"
    return (
        "Partial correlation" if differences.given or differences.level == WITHIN else "Correlation"
    )


def effect_size_in_words(differences: DifferenceMap) -> str:
    """Return the definition of the effect size, to follow "was"."""
    if not differences.is_robust:
        return f"its {effect_size_name(differences).lower()} with the target"
    spread = "residual" if differences.given else "pooled"
    if differences.level == WITHIN:
        spread = "within-group"
    return f"Hedges' g, the difference between the classes in {spread} standard deviations"


def _statistic_in_words(result: Result, differences: DifferenceMap) -> str:
    """Return the name of the statistic that was mapped, such as "Welch's t statistic"."""
    if not differences.is_robust:
        return "the t statistic of its regression on the target"
    is_welch = not differences.given and differences.level != WITHIN
    statistic = "Welch's t statistic" if is_welch else "a t statistic with the HC2 variance"
    if len(result.cohort.names) > 2:
        statistic += " for each pair of classes"
    return statistic


def _family_wise_methods(differences: DifferenceMap, cite: Bibliography) -> Iterator[str]:
    """Yield the methods text on how the features' and clusters' corrected p-values were found."""
    other_nulls = {
        "flipped": f"as many flips of their signs ({cite('winkler2014')})",
        "rescaled": "as many permutations in which each class kept its own spread",
    }
    nulls = [f"{differences.permutations:,} permutations of the residuals ({cite('freedman1983')})"]
    nulls += [other_nulls[name] for name in differences.nulls[1:]]
    yield (
        "Two-sided family-wise p-values came from the largest statistic in each of "
        f"{joined(nulls)}. Of the p-values that these gave, the largest was kept."
    )
    if differences.allows_for_skew:
        yield (
            "Because skewed errors lengthen one tail of t, the observed t was first divided by "
            f"1 + {SHRINKAGE:g} max(0, D - sign(t) G). G is the mean skewness of the estimated "
            "effect over a source's features, and D combines the spread of the true skewness over "
            "those features with the uncertainty of G. The map shows t itself."
        )
    if differences.has_clusters:
        yield (
            f"Clusters were formed at a two-sided p of {CLUSTER_FORMING_P}, and tested likewise by "
            "their mass: the sum of the statistic's excess, weighted by area or volume."
        )

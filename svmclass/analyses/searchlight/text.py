"""The verdict, table of clusters and methods text for the searchlight."""

from collections.abc import Iterator, Sequence

from svmclass.analyses.differences.findings import Cluster
from svmclass.analyses.map_text import coordinates_in_words, given_in_words, table_of_clusters
from svmclass.analyses.run_maps import MapKind
from svmclass.analyses.searchlight.findings import SearchlightMap
from svmclass.data.features.neighbourhoods import THINNING
from svmclass.options.spelling import option
from svmclass.references import Bibliography
from svmclass.report.blocks import ReportTable
from svmclass.report.wording import SIGNIFICANT, too_few_permutations
from svmclass.stats.maps.effects import BETWEEN, WITHIN
from svmclass.stats.maps.local_ridge import PANEL_SIZE
from svmclass.stats.maps.local_test import CLUSTER_FORMING_Z
from svmclass.stats.metrics.intervals import ALPHA
from svmclass.targets.registry import text_of
from svmclass.targets.result import Result
from svmclass.words import counted, joined

_SHAPES = {"discs": "geodesic discs on the surface", "balls": "balls in the volume"}


def figure_name(result: Result) -> str:
    """Return the name of what the searchlight maps."""
    return "AUC" if result.cohort.names else "correlation"


def searchlight_findings(result: Result, searchlight: SearchlightMap) -> Iterator[str]:
    """Yield the sentences of the verdict on where the searchlight found information."""
    start = (
        f"In a searchlight of radius {searchlight.radius:g} mm{given_in_words(searchlight.given)}"
    )
    if searchlight.smallest_p is None:
        yield (
            f"{start}, the highest {figure_name(result)} was {searchlight.best:.2f}. The best of "
            f"so many is high even on noise: add {option('permutations', 999)} to test it."
        )
    else:
        centres = f"{searchlight.significant:,}" if searchlight.significant else "none"
        n_pairs = max(len(result.cohort.names) * (len(result.cohort.names) - 1) // 2, 1)
        total = searchlight.features * (n_pairs - len(searchlight.undefined))
        tests = "comparisons of neighbourhoods" if n_pairs > 1 else "neighbourhoods"
        count = sum(row.p_fwe <= ALPHA for row in searchlight.clusters)
        yield (
            f"{start}, {centres} of {total:,} {tests} reached family-wise {SIGNIFICANT}, and "
            f"{counted(count, 'cluster') if count else 'no cluster'} did."
            f"{too_few_permutations(searchlight.permutations)}"
        )
    if searchlight.undefined:
        yield f"It has no map for {joined(searchlight.undefined)}: nothing is left to compare."


def searchlight_kind(result: Result, searchlight: SearchlightMap) -> MapKind:
    """Return the kind of the searchlight's map."""
    return MapKind(
        name="searchlight",
        title="Searchlight",
        label=f"Held-out {figure_name(result)}",
        centre=text_of(result.cohort).measures.chance,
        p_name="searchlight_p_fwe",
        clusters_name="searchlight_clusters",
        clusters=searchlight.clusters,
        table="searchlight_clusters_file",
    )


def searchlight_clusters_table(result: Result, rows: Sequence[Cluster]) -> ReportTable:
    """Return the table of the searchlight's clusters."""
    note = (
        "A cluster's p says that there is information in it or within one radius of it. The value "
        "at a peak was chosen for being high, so it overstates what new subjects would give. "
        f"{' '.join(coordinates_in_words(rows))} maps/searchlight_clusters.tsv has more."
    )
    statistic = "AUC" if result.cohort.names else "Correlation"
    return table_of_clusters(
        result, rows, "The searchlight's clusters.", note, "searchlight", statistic, ".2f"
    )


def thinning_in_words(searchlight: SearchlightMap) -> Iterator[str]:
    """Yield a sentence on how the centres were thinned, if they were."""
    if searchlight.centres < searchlight.features:
        yield (
            f"Because the mesh is much finer than the radius, {searchlight.centres:,} of the "
            f"{searchlight.features:,} features were centres. Each other vertex took the value of "
            f"the nearest, which was at most {THINNING * searchlight.radius:g} mm away."
        )


def searchlight_methods(
    result: Result, searchlight: SearchlightMap, cite: Bibliography
) -> Iterator[str]:
    """Yield the sentences of the methods text on how the searchlight was made and tested."""
    shapes = joined([_SHAPES[shape] for shape in searchlight.shapes])
    yield (
        f"A searchlight ({cite('kriegeskorte2006')}) was moved over the images, with {shapes} of "
        f"radius {searchlight.radius:g} mm inside the mask (median "
        f"{counted(searchlight.median_size, 'feature')})."
    )
    yield from thinning_in_words(searchlight)
    each = " for each pair of classes" if len(result.cohort.names) > 2 else ""
    yield (
        f"Its model{each} was not the one above, but a linear least-squares SVM, whose ridge was "
        "fixed at the mean diagonal of the neighbourhood's centred kernel."
    )
    if searchlight.given:
        yield f"The effects of {joined(searchlight.given)} were fitted beside it without a penalty."
    yield from _held_out_in_words(result, searchlight, cite)
    if searchlight.permutations:
        yield (
            "Each neighbourhood was tested by the share of the target that its model fitted, less "
            "each subject's fit of itself, as a z-score that allows for unequal variances. "
            "The observed z-scores were shrunk for the skew of each source's estimated effects. "
            "One-sided family-wise p-values came from the largest z-score in each of "
            f"{searchlight.permutations:,} permutations of the target's residuals, and in as many "
            f"flips of their signs ({cite('winkler2014')}); the larger p-value was kept. Clusters "
            f"were formed at z > {CLUSTER_FORMING_Z:g}, and tested likewise by their mass."
        )


def _held_out_in_words(
    result: Result, searchlight: SearchlightMap, cite: Bibliography
) -> Iterator[str]:
    """Yield the methods text on which subjects were left out, and on the figure that they gave."""
    figure = "the share of pairs in the right order (the AUC)"
    if not result.cohort.names:
        figure = "the correlation between the pairs' differences in score and in the target"
    if searchlight.level == WITHIN:
        left_out = "Each group's scans were reduced to a pair by their contrast, and left out"
    else:
        units = "groups' means" if searchlight.level == BETWEEN else "subjects"
        differing = "of different classes" if result.cohort.names else "that differ in the target"
        left_out = f"Pairs of {units} {differing} were left out"
    yield f"{left_out} in turn ({cite('airola2011')}), and the map shows {figure}."
    if searchlight.within:
        yield f"Pairs and permutations were within levels of {joined(searchlight.within)}."
    if searchlight.has_panels:
        yield f"Pairs were formed within stratified panels of up to {PANEL_SIZE}."

"""Where the signal is, in words and tables: differences, parts alone, and the sources' weights."""

from collections.abc import Iterator, Sequence

from svmclass.evaluation.effects import BETWEEN, WITHIN
from svmclass.evaluation.map_test import CLUSTER_FORMING_P
from svmclass.evaluation.skew import SHRINKAGE
from svmclass.kernels.mixtures import LEADING_SHARE
from svmclass.metrics.intervals import ALPHA
from svmclass.report.blocks import Table
from svmclass.report.signal_scale import relative_methods, relative_note, relative_sources
from svmclass.report.views import view_of
from svmclass.report.wording import NOT_DEFINED, SIGNIFICANT, p_value, too_few
from svmclass.results.base import Result
from svmclass.results.maps import Cluster, DifferenceMap, Mixture, PartScore
from svmclass.words import counted, joined

_UNITS = {"mm2": "mm\N{SUPERSCRIPT TWO}", "mm3": "mm\N{SUPERSCRIPT THREE}"}
MOST_PARTS = 20


def given_in_words(found: DifferenceMap) -> str:
    """As in ", given age and site"; empty without confounds."""
    return f", given {joined(found.given)}" if found.given else ""


def signal_findings(result: Result) -> Iterator[str]:
    """A paragraph for each of these that the run has."""
    if (found := result.difference_map) and (sentences := list(_differences(result, found))):
        yield " ".join(sentences)
    for noun, parts in (("source", result.sources), ("region", result.regions)):
        if parts:
            yield _best_part(result, noun, parts)
    if result.mixtures:
        usual = max(result.mixtures, key=lambda one: one.folds)
        total, final = sum(one.folds for one in result.mixtures), _final(result.mixtures)
        also = "did too" if usual is final else f"chose {_mixture(final)}"
        yield (
            f"The sources' weights were tuned inside each fold: {usual.folds:,} of {total:,} chose "
            f"{_mixture(usual)}, and the final model {also}."
        )


def _final(mixtures: Sequence[Mixture]) -> Mixture:
    return next(one for one in mixtures if one.is_final)


def _mixture(one: Mixture) -> str:
    return "their sum" if one.name == "sum" else one.name


def _differences(result: Result, found: DifferenceMap) -> Iterator[str]:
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


def _parts_compared(parts: Sequence[PartScore]) -> str:
    """Return words such as " within each site", or none if subjects were pooled."""
    return f" within each {parts[0].within}" if parts[0].within else ""


def _best_part(result: Result, noun: str, parts: Sequence[PartScore]) -> str:
    best, measure = ranked(parts)[0], view_of(result.cohort).chance[0]
    sentence = (
        f"Of {counted(len(parts), noun)} cross-validated alone, the best was "
        f"{part_name(best, parts)} ({measure.noun} {best.figure.value:.2f}"
        f"{_parts_compared(parts)}"
    )
    if best.p_fwe is None:
        return f"{sentence}). The best of many flatters itself: add --permutations 999 to test it."
    passing = sum(one.p_fwe is not None and one.p_fwe <= ALPHA for one in parts)
    return (
        f"{sentence}, p = {p_value(best.p_fwe)} corrected over them all); {passing or 'none'} "
        f"reached {SIGNIFICANT}.{too_few(result.permutations)}"
    )


def ranked(parts: Sequence[PartScore]) -> list[PartScore]:
    """The best first."""
    return sorted(parts, key=lambda one: -one.figure.value if one.figure.is_defined else 2)


def part_name(part: PartScore, among: Sequence[PartScore]) -> str:
    """With its source, where that tells it from others."""
    if part.region is None:
        return part.source
    several = len({one.source for one in among}) > 1
    region = f"region {part.region}" if part.region.isdigit() else part.region
    return f"{part.hemi} {region}".strip() + f" ({part.source})" * several


def parts_table(
    result: Result, noun: str, parts: Sequence[PartScore], most: int = MOST_PARTS
) -> Table:
    """The best, with their p-values."""
    measure, shown = view_of(result.cohort).chance[0], ranked(parts)[:most]
    cells = {
        noun.capitalize(): [part_name(one, parts) for one in shown],
        "Features": [f"{one.features:,}" for one in shown],
        f"{measure.name} (CI)": [measure.in_prose(one.figure) for one in shown],
    }
    if shown[0].p is not None:
        cells["p"] = [p_value(one.p or 1.0) for one in shown]
        cells["Corrected p"] = [p_value(one.p_fwe or 1.0) for one in shown]
    compared = f" and scored{_parts_compared(parts)}" if parts[0].within else ""
    file = "sources.tsv" if noun == "source" else "region_scores.tsv"
    return Table(
        f"Each {noun} cross-validated alone{compared}, with 95% confidence intervals.",
        list(cells),
        list(zip(*cells.values(), strict=True)),
        f"The intervals do not allow for picking the best. {file} has all {len(parts):,}.",
    )


def mixtures_table(mixtures: Sequence[Mixture]) -> Table:
    """How often each was chosen."""
    rows = [
        [one.name, "yes" if one.is_final else "no", f"{one.folds:,}"]
        for one in sorted(mixtures, key=lambda one: -one.folds)
    ]
    note = f"In the lead, a source has {LEADING_SHARE:.0%} of the weight."
    header = ("Sources", "In the final model", "Outer folds that chose it")
    return Table("The weightings that the inner loop chose among.", header, rows, note, 2)


def _place(row: Cluster) -> str:
    vertex = "" if row.vertex is None else f"vertex {row.vertex}"
    point = "" if row.x is None else f"({row.x:z.0f}, {row.y:z.0f}, {row.z:z.0f})"
    return " ".join(filter(None, (row.name, vertex, point)))


def clusters_table(result: Result, rows: Sequence[Cluster]) -> Table:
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
    return Table(
        "The strongest clusters and peaks." if "Cluster" in cells else "The strongest differences.",
        list(cells),
        list(zip(*cells.values(), strict=True)),
        f"{note}maps/clusters.tsv has more.",
        text_columns=len(cells.keys() & {"Pair", "Source", "Region", "Peak"}),
    )


def signal_tables(result: Result, most: int) -> Iterator[Table]:
    """For the terminal: the first rows of each."""
    found = result.difference_map
    if found and (rows := [row for row in found.clusters if row.least_p <= ALPHA][:most]):
        yield clusters_table(result, rows)
    for noun, parts in (("source", result.sources), ("region", result.regions)):
        if parts:
            yield parts_table(result, noun, parts, most)
    if result.mixtures:
        yield mixtures_table([one for one in result.mixtures if one.folds or one.is_final])


def signal_methods(result: Result) -> Iterator[str]:
    """Sentences for a paper."""
    if (found := result.difference_map) and found.undefined != ("",):
        yield from _difference_methods(result, found)
    nouns = [
        noun for noun, parts in (("source", result.sources), ("region", result.regions)) if parts
    ]
    if nouns:
        yield f"The whole nested procedure was repeated on each {' and each '.join(nouns)} alone."
        if compared := _parts_compared(result.sources or result.regions or ()):
            yield f"Their scores were compared{compared}."
        if result.permutation:
            figure = view_of(result.cohort).chance[0].noun
            cited = " (Brunner and Munzel, 2000)" * bool(result.cohort.sizes[1:])
            yield (
                f"Those p-values tested the {figure} in its own standard errors{cited}, and were "
                "corrected by the highest over the "
                f"{' or the '.join(f'{noun}s' for noun in nouns)} in each permutation."
            )


def _difference_methods(result: Result, found: DifferenceMap) -> Iterator[str]:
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
        "flipped": "as many flips of their signs (Winkler et al., 2014)",
        "rescaled": "as many permutations in which each class kept its own spread",
    }
    permuted = f"{found.permutations:,} permutations of the residuals (Freedman and Lane, 1983)"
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

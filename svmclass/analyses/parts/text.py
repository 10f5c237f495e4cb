"""What a report says of each source and region on its own, and of the sources' tuned weights.

A part is one source of features or one region of an atlas, which was cross-validated alone.
"""

from collections.abc import Iterator, Sequence

from svmclass.analyses.parts.findings import PartScore, parts_of
from svmclass.analyses.run_maps import MapKind
from svmclass.options.spelling import option
from svmclass.references import Bibliography
from svmclass.report.blocks import MAX_ROWS, ReportTable
from svmclass.report.wording import SIGNIFICANT, format_p, too_few_permutations
from svmclass.stats.metrics.intervals import ALPHA
from svmclass.svm.kernels.mixtures import LEADING_SHARE
from svmclass.targets.registry import text_of
from svmclass.targets.result import Mixture, Result
from svmclass.words import counted


def best_first(parts: Sequence[PartScore]) -> list[PartScore]:
    """Return sources or regions by falling AUC or correlation, with undefined ones last."""
    defined = [part for part in parts if part.figure.is_defined]
    undefined = [part for part in parts if not part.figure.is_defined]
    return [*sorted(defined, key=lambda part: -part.figure.value), *undefined]


def is_significant(part: PartScore) -> bool:
    """Return whether a source or region beat chance, after the family-wise correction."""
    return part.p_fwe is not None and part.p_fwe <= ALPHA


def part_name(part: PartScore, among: Sequence[PartScore]) -> str:
    """Return a source's or region's name, with a region's source if ``among`` has several."""
    if part.region is None:
        return part.source
    region = f"region {part.region}" if part.region.isdigit() else part.region
    name = f"{part.hemi} {region}".strip()
    has_several_sources = len({other.source for other in among}) > 1
    return f"{name} ({part.source})" if has_several_sources else name


def region_kind(result: Result) -> MapKind:
    """Return the kind of the map of the regions' scores, which all the pairs of classes share."""
    measures = text_of(result.cohort).measures
    return MapKind(
        "region_score",
        "Regions alone",
        measures.ranking.name,
        measures.chance,
        "region_p_fwe",
        is_per_pair=False,
    )


def part_findings(result: Result) -> Iterator[str]:
    """Yield the verdict's paragraphs on the best source and region, and on any tuned weights."""
    for noun, parts in parts_of(result).items():
        yield _best_part(result, noun, parts)
    if result.mixtures:
        yield _tuned_weights(result.mixtures)


def _best_part(result: Result, noun: str, parts: Sequence[PartScore]) -> str:
    """Return a paragraph on the best source or region, and on how many are significant."""
    best = best_first(parts)[0]
    measure = text_of(result.cohort).measures.ranking
    start = (
        f"Of {counted(len(parts), noun)} cross-validated alone, the best was "
        f"{part_name(best, parts)}"
    )
    score = f"{measure.noun} {best.figure.value:.2f}{_within_in_words(parts)}"
    if best.p_fwe is None:
        return (
            f"{start} ({score}). The best of many flatters itself: add "
            f"{option('permutations', 999)} to test it."
        )
    significant = sum(map(is_significant, parts))
    return (
        f"{start} ({score}, p = {format_p(best.p_fwe)} corrected over them all); "
        f"{significant or 'none'} reached {SIGNIFICANT}.{too_few_permutations(result.permutations)}"
    )


def _within_in_words(parts: Sequence[PartScore]) -> str:
    """Return words such as " within each site" if the parts were scored so, or else ""."""
    return f" within each {parts[0].within}" if parts[0].within else ""


def _tuned_weights(mixtures: Sequence[Mixture]) -> str:
    """Return a sentence on which weighting of the sources the folds and the final model chose."""
    commonest = max(mixtures, key=lambda mixture: mixture.folds)
    final = next(mixture for mixture in mixtures if mixture.is_final)
    total = sum(mixture.folds for mixture in mixtures)
    final_choice = "did too" if commonest is final else f"chose {_mixture_in_words(final)}"
    return (
        f"The sources' weights were tuned inside each fold: {commonest.folds:,} of {total:,} chose "
        f"{_mixture_in_words(commonest)}, and the final model {final_choice}."
    )


def _mixture_in_words(mixture: Mixture) -> str:
    """Return the name of a weighting of the sources, as it reads in a sentence."""
    return "their sum" if mixture.name == "sum" else mixture.name


def parts_table(
    result: Result, noun: str, parts: Sequence[PartScore], max_rows: int = MAX_ROWS
) -> ReportTable:
    """Return the table of the best parts' scores and p-values. ``noun`` is "source" or "region"."""
    measure = text_of(result.cohort).measures.ranking
    shown = best_first(parts)[:max_rows]
    columns = {
        noun.capitalize(): [part_name(part, parts) for part in shown],
        "Features": [f"{part.features:,}" for part in shown],
        f"{measure.name} (CI)": [measure.in_prose(part.figure) for part in shown],
    }
    if shown[0].p is not None:
        columns["p"] = [format_p(part.p or 1.0) for part in shown]
        columns["Corrected p"] = [format_p(part.p_fwe or 1.0) for part in shown]
    scored = f" and scored{_within_in_words(parts)}" if parts[0].within else ""
    file = "sources.tsv" if noun == "source" else "region_scores.tsv"
    return ReportTable(
        f"Each {noun} cross-validated alone{scored}, with 95% confidence intervals.",
        list(columns),
        list(zip(*columns.values(), strict=True)),
        f"The intervals do not allow for picking the best. {file} has all {len(parts):,}.",
    )


def mixtures_table(mixtures: Sequence[Mixture]) -> ReportTable:
    """Return the table of how many outer folds chose each weighting of the sources."""
    rows = [
        [mixture.name, "yes" if mixture.is_final else "no", f"{mixture.folds:,}"]
        for mixture in sorted(mixtures, key=lambda mixture: -mixture.folds)
    ]
    return ReportTable(
        "The weightings that the inner loop chose among.",
        ("Sources", "In the final model", "Outer folds that chose it"),
        rows,
        f"In the lead, a source has {LEADING_SHARE:.0%} of the weight.",
        text_columns=2,
    )


def part_methods(result: Result, cite: Bibliography) -> Iterator[str]:
    """Yield the sentences of the methods text on how sources and regions were scored alone."""
    parts_by_noun = parts_of(result)
    if not parts_by_noun:
        return
    each = " and each ".join(parts_by_noun)
    yield f"The whole nested procedure was repeated on each {each} alone."
    if within := _within_in_words(next(iter(parts_by_noun.values()))):
        yield f"Their scores were compared{within}."
    if result.permutation:
        measure = text_of(result.cohort).measures.ranking
        citation = f" ({cite('brunner2000')})" if result.cohort.names else ""
        families = " or the ".join(f"{noun}s" for noun in parts_by_noun)
        yield (
            f"Those p-values tested the {measure.noun} in its own standard errors{citation}, and "
            f"were corrected by the highest over the {families} in each permutation."
        )

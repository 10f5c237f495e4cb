"""What the report says of sources and regions alone, and of the sources' tuned weights."""

from collections.abc import Iterator, Sequence

from svmclass.analyses.parts.findings import PartScore, parts_of
from svmclass.references import Bibliography
from svmclass.report.blocks import ReportTable
from svmclass.report.wording import SIGNIFICANT, p_value, too_few
from svmclass.stats.metrics.intervals import ALPHA
from svmclass.svm.kernels.mixtures import LEADING_SHARE
from svmclass.targets.registry import text_of
from svmclass.targets.result import Mixture, Result
from svmclass.words import counted

MAX_PARTS = 20


def _final(mixtures: Sequence[Mixture]) -> Mixture:
    return next(one for one in mixtures if one.is_final)


def _mixture(one: Mixture) -> str:
    return "their sum" if one.name == "sum" else one.name


def _parts_compared(parts: Sequence[PartScore]) -> str:
    """Return words such as " within each site", or none if subjects were pooled."""
    return f" within each {parts[0].within}" if parts[0].within else ""


def _best_part(result: Result, noun: str, parts: Sequence[PartScore]) -> str:
    best, measure = ranked(parts)[0], text_of(result.cohort).chance[0]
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
    result: Result, noun: str, parts: Sequence[PartScore], most: int = MAX_PARTS
) -> ReportTable:
    """The best, with their p-values."""
    measure, shown = text_of(result.cohort).chance[0], ranked(parts)[:most]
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
    return ReportTable(
        f"Each {noun} cross-validated alone{compared}, with 95% confidence intervals.",
        list(cells),
        list(zip(*cells.values(), strict=True)),
        f"The intervals do not allow for picking the best. {file} has all {len(parts):,}.",
    )


def mixtures_table(mixtures: Sequence[Mixture]) -> ReportTable:
    """How often each was chosen."""
    rows = [
        [one.name, "yes" if one.is_final else "no", f"{one.folds:,}"]
        for one in sorted(mixtures, key=lambda one: -one.folds)
    ]
    note = f"In the lead, a source has {LEADING_SHARE:.0%} of the weight."
    header = ("Sources", "In the final model", "Outer folds that chose it")
    return ReportTable("The weightings that the inner loop chose among.", header, rows, note, 2)


def part_findings(result: Result) -> Iterator[str]:
    """Yield the verdict's paragraphs on the best source and region, and on any tuned weights."""
    for noun, parts in parts_of(result).items():
        yield _best_part(result, noun, parts)
    if result.mixtures:
        usual = max(result.mixtures, key=lambda one: one.folds)
        total = sum(one.folds for one in result.mixtures)
        final = _final(result.mixtures)
        also = "did too" if usual is final else f"chose {_mixture(final)}"
        yield (
            f"The sources' weights were tuned inside each fold: {usual.folds:,} of {total:,} chose "
            f"{_mixture(usual)}, and the final model {also}."
        )


def part_methods(result: Result, cite: Bibliography) -> Iterator[str]:
    """Yield the sentences of the methods text on how sources and regions were scored alone."""
    parts = parts_of(result)
    if not parts:
        return
    yield f"The whole nested procedure was repeated on each {' and each '.join(parts)} alone."
    if compared := _parts_compared(next(iter(parts.values()))):
        yield f"Their scores were compared{compared}."
    if result.permutation:
        figure = text_of(result.cohort).chance[0].noun
        cited = f" ({cite('brunner2000')})" if result.cohort.names else ""
        yield (
            f"Those p-values tested the {figure} in its own standard errors{cited}, and were "
            "corrected by the highest over the "
            f"{' or the '.join(f'{noun}s' for noun in parts)} in each permutation."
        )

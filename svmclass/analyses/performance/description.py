"""A paper's Table 1, for the page and as ``cohort.tsv``."""

import math
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path

from svmclass.io.result_files import write_tsv
from svmclass.report.blocks import ReportTable
from svmclass.report.wording import NOT_DEFINED, number
from svmclass.stats.description import Characteristic, Summary
from svmclass.targets.result import Result
from svmclass.targets.settings import ValidationSettings
from svmclass.targets.wording import unit_of

_MAX_ROWS = 60


def _sets(result: Result) -> dict[str, tuple[str, int]]:
    """Each column's heading and size."""
    cohort, settings = result.cohort, result.analysis
    sets = {
        "all": ("all", cohort.subjects),
        **cohort.subsets,
        "training": (
            "training",
            settings.trained_on if isinstance(settings, ValidationSettings) else 0,
        ),
    }
    sets = {key: found for key, found in sets.items() if found[1]}
    uses = Counter(["variable", "level", "missing", *(heading for heading, _ in sets.values())])
    # A class may be called as another column is.
    return {
        key: (f"{heading} ({key})" if uses[heading] > 1 and heading != key else heading, size)
        for key, (heading, size) in sets.items()
    }


def _share(summary: Summary) -> str:
    share = NOT_DEFINED if math.isnan(summary.mean) else f"{summary.mean:.1%}"
    return share if summary.count is None else f"{summary.count} ({share})"


def _rows_of(found: Characteristic) -> Iterator[tuple[str, Mapping[str, str]]]:
    if numbers := found.numbers:
        # Enough decimals for two figures of the spread, and never fewer than suit an age.
        first = next(iter(numbers.values()))
        scale = next((abs(x) for x in (first.sd, first.mean) if x and math.isfinite(x)), 1.0)
        decimals = max(1 - math.floor(math.log10(scale)), int(scale < 100))
        form = f".{decimals}f" if decimals <= 6 and scale < 1e9 else ".2e"

        def each(cell: Callable[[Summary], str]) -> dict[str, str]:
            """With a true minus sign, which no spreadsheet takes for a formula."""
            return {key: cell(one).replace("-", "\N{MINUS SIGN}") for key, one in numbers.items()}

        def quartiles(summary: Summary) -> str:
            figures = [number(value, form) for value in summary.quartiles or ()]
            return "{1} ({0} to {2})".format(*figures) if figures else ""

        yield (
            "mean (SD)",
            each(
                lambda s: (
                    f"{number(s.mean, form)} ({number(math.nan if s.sd is None else s.sd, form)})"
                )
            ),
        )
        yield "median (IQR)", each(quartiles)
    for level, cells in (found.levels or {}).items():
        yield level, {key: _share(summary) for key, summary in cells.items()}
    if found.missing["all"]:
        yield "missing", {key: str(count) for key, count in found.missing.items()}


def _rows(result: Result) -> Iterator[list[str]]:
    """The variable, its level or statistic, a cell for each set, and the count missing."""
    sets, settings, cohort = _sets(result), result.analysis, result.cohort
    yield [f"{unit_of(cohort)}s", "n", *(str(size) for _, size in sets.values()), "0"]
    if isinstance(settings, ValidationSettings) and (positives := settings.trained_positives):
        cells = {"training": _share(Summary(positives / settings.trained_on, positives))}
        if labelled := sum(cohort.sizes):
            cells["all"] = _share(Summary(cohort.sizes[1] / labelled, cohort.sizes[1]))
        unlabelled = str(cohort.subjects - labelled)
        yield ["outcome", "positive", *(cells.get(key, "") for key in sets), unlabelled]
    for found in result.description or ():
        for level, row in _rows_of(found):
            yield [
                found.name,
                level,
                *(row.get(key, "") for key in sets),
                str(found.missing["all"]),
            ]


def write_description(path: Path, result: Result) -> Path:
    """Its cells are text, ready for a paper. ``metrics.json`` has the numbers."""
    header = ["variable", "level", *(heading for heading, _ in _sets(result).values()), "missing"]
    return write_tsv(path, dict(zip(header, zip(*_rows(result), strict=True), strict=True)))


def description_table(result: Result) -> ReportTable:
    """For the page, where a variable is named once."""
    rows = [row[:-1] for row in _rows(result)]
    names = ["", *(row[0] for row in rows)]
    rows = [
        [row[0] * (row[0] != before), *row[1:]] for row, before in zip(rows, names, strict=False)
    ]
    headings = (
        name.capitalize() if name == key else name for key, (name, _) in _sets(result).items()
    )
    is_new = isinstance(result.analysis, ValidationSettings)
    return ReportTable(
        "These subjects beside those that trained the model." if is_new else "The subjects.",
        ["", "", *headings],
        rows,
        "Percentages are of the known values. cohort.tsv has this table, and --describe adds rows.",
        text_columns=2,
        folded=len(rows) > _MAX_ROWS,
    )

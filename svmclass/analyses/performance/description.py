"""A paper's Table 1, which describes the cohort, for the page and as ``cohort.tsv``."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from svmclass.io.result_files import write_tsv
from svmclass.options.spelling import option
from svmclass.report.blocks import ReportTable
from svmclass.report.wording import NOT_DEFINED, format_number
from svmclass.stats.description import Characteristic, Summary, standardised_difference
from svmclass.targets.result import Result
from svmclass.targets.settings import ValidationSettings
from svmclass.targets.wording import row_noun

_MAX_UNFOLDED_ROWS = 60


class _Subset(NamedTuple):
    """A set of subjects that has a column in Table 1, such as one class."""

    heading: str
    size: int


class _Row(NamedTuple):
    """A row of Table 1."""

    variable: str
    level: str  # a category, or a statistic such as "mean (SD)"
    cells: list[str]  # one for each subset
    missing: int  # the number of subjects who lack the variable
    smd: str = ""  # the standardised mean difference between the subsets that are compared


def write_description(path: Path, result: Result) -> Path:
    """Write Table 1 as a TSV file, and return its path.

    The cells are formatted text, ready for a paper. ``metrics.json`` has the numbers.
    """
    headings = [subset.heading for subset in _subsets(result).values()]
    header = ["variable", "level", *headings, "missing"]
    rows = [[row.variable, row.level, *row.cells, str(row.missing)] for row in _rows(result)]
    columns = dict(zip(header, zip(*rows, strict=True), strict=True))
    if _compared(result):
        columns["smd"] = tuple(row.smd for row in _rows(result))
    return write_tsv(path, columns)


def description_table(result: Result) -> ReportTable:
    """Return Table 1 for the page, where each variable is named only in its first row."""
    compared = _compared(result)
    rows = []
    previous = ""
    for row in _rows(result):
        rows.append([row.variable if row.variable != previous else "", row.level, *row.cells])
        if compared:
            rows[-1].append(row.smd)
        previous = row.variable
    # A heading that equals its key is not the user's name for a class, so it can take a capital.
    headings = [
        subset.heading.capitalize() if subset.heading == key else subset.heading
        for key, subset in _subsets(result).items()
    ]
    caption = "The subjects."
    if isinstance(result.analysis, ValidationSettings):
        caption = "These subjects beside those that trained the model."
    return ReportTable(
        caption,
        ["", "", *headings, *(["SMD"] if compared else [])],
        rows,
        f"Percentages are of the known values.{_smd_in_words(result)} cohort.tsv has this "
        f"table, and {option('describe')} adds rows.",
        text_columns=2,
        folded=len(rows) > _MAX_UNFOLDED_ROWS,
    )


def _subsets(result: Result) -> dict[str, _Subset]:
    """Return the columns of Table 1: everyone, each class, and any saved model's training set.

    The keys are those of the summaries in ``result.description``. An empty subset is left out.
    """
    candidates = {"all": ("all", result.cohort.subjects), **result.cohort.subsets}
    if isinstance(result.analysis, ValidationSettings):
        candidates["training"] = ("training", result.analysis.trained_on)
    subsets = {key: _Subset(heading, size) for key, (heading, size) in candidates.items() if size}

    # A class may have the same name as another column, and then its key tells them apart.
    uses = Counter(["variable", "level", "missing", "smd"])
    uses.update(subset.heading for subset in subsets.values())
    for key, (heading, size) in subsets.items():
        if uses[heading] > 1 and heading != key:
            subsets[key] = _Subset(f"{heading} ({key})", size)
    return subsets


def _compared(result: Result) -> list[str]:
    """Return the keys of the subsets between which Table 1 gives standardised differences."""
    if isinstance(result.analysis, ValidationSettings):
        return ["all", "training"]
    return [key for key in _subsets(result) if key != "all"]


def _smd_in_words(result: Result) -> str:
    """Return a sentence, after a space, on what the standardised differences are of, if any."""
    headings = [_subsets(result)[key].heading for key in _compared(result)]
    if len(headings) == 2:
        return f" SMD is the standardised mean difference, {headings[0]} less {headings[1]}."
    return " SMD is the largest standardised mean difference of any two." if headings else ""


def _rows(result: Result) -> Iterator[_Row]:
    """Yield the rows of Table 1: the sizes, any share of positives, and then each variable."""
    subsets = _subsets(result)
    settings = result.analysis
    cohort = result.cohort
    compared = _compared(result)

    def in_order(cells: Mapping[str, str]) -> list[str]:
        return [cells.get(key, "") for key in subsets]

    yield _Row(f"{row_noun(cohort)}s", "n", [str(subset.size) for subset in subsets.values()], 0)
    if isinstance(settings, ValidationSettings) and (positives := settings.trained_positives):
        shares = {"training": _share_cell(Summary(positives / settings.trained_on, positives))}
        labelled = sum(cohort.sizes)
        if labelled:
            shares["all"] = _share_cell(Summary(cohort.sizes[1] / labelled, cohort.sizes[1]))
        yield _Row("outcome", "positive", in_order(shares), cohort.subjects - labelled)
    for variable in result.description or ():
        for level, cells, summaries in _levels_of(variable):
            smd = standardised_difference([summaries[key] for key in compared if key in summaries])
            cell = "" if math.isnan(smd) else _number_cell(smd, ".2f")
            yield _Row(variable.name, level, in_order(cells), variable.missing["all"], cell)


def _levels_of(
    variable: Characteristic,
) -> Iterator[tuple[str, Mapping[str, str], Mapping[str, Summary]]]:
    """Yield each of a variable's statistics or categories, with its cell for each subset.

    With them come the summaries to compare, if the row is to have a standardised difference.
    """
    if summaries := variable.numbers:
        spec = _spec_for(next(iter(summaries.values())))
        yield "mean (SD)", {key: _mean_cell(summaries[key], spec) for key in summaries}, summaries
        yield "median (IQR)", {key: _median_cell(summaries[key], spec) for key in summaries}, {}
    for level, shares in (variable.levels or {}).items():
        yield level, {key: _share_cell(summary) for key, summary in shares.items()}, shares
    if variable.missing["all"]:
        yield "missing", {key: str(count) for key, count in variable.missing.items()}, {}


def _spec_for(summary: Summary) -> str:
    """Return a format, such as ".1f", that shows two significant figures of a variable's SD.

    The mean stands in for an SD that is zero or unknown. Below 100 there is at least one decimal,
    as suits an age.
    """
    usable = [abs(value) for value in (summary.sd, summary.mean) if value and math.isfinite(value)]
    scale = usable[0] if usable else 1.0
    min_decimals = 1 if scale < 100 else 0
    decimals = max(1 - math.floor(math.log10(scale)), min_decimals)
    return f".{decimals}f" if decimals <= 6 and scale < 1e9 else ".2e"


def _number_cell(value: float, spec: str) -> str:
    """Format a number with a true minus sign, which no spreadsheet takes for a formula."""
    return format_number(value, spec).replace("-", "\N{MINUS SIGN}")


def _mean_cell(summary: Summary, spec: str) -> str:
    """Format a mean and its SD, as in "71.2 (8.4)"."""
    sd = math.nan if summary.sd is None else summary.sd
    return f"{_number_cell(summary.mean, spec)} ({_number_cell(sd, spec)})"


def _median_cell(summary: Summary, spec: str) -> str:
    """Format a median and its quartiles, as in "70.0 (65.1 to 77.3)", or return "" for none."""
    if not summary.quartiles:
        return ""
    lower, median, upper = (_number_cell(value, spec) for value in summary.quartiles)
    return f"{median} ({lower} to {upper})"


def _share_cell(summary: Summary) -> str:
    """Format a category's share of the subjects, after any count, as in "12 (35.3%)"."""
    share = NOT_DEFINED if math.isnan(summary.mean) else f"{summary.mean:.1%}"
    return share if summary.count is None else f"{summary.count} ({share})"

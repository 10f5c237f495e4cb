"""Descriptive statistics of a cohort's columns, for a paper's Table 1."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from svmclass.arrays import Bools, Floats
from svmclass.svm.preprocessing.coding import Columns

MAX_FEATURES = 30  # A table of more features would be too long for a paper.
_MAX_LEVELS = 12


@dataclass(frozen=True)
class Summary:
    """Descriptive statistics of a numeric column, or of one level of a categorical column.

    For a level, ``count`` is the number of subjects who have it, and ``mean`` is their share of the
    known values.
    """

    mean: float
    count: int | None = None
    sd: float | None = None
    quartiles: tuple[float, ...] | None = None


@dataclass(frozen=True)
class Characteristic:
    """One column of Table 1, summarised in each subset of the subjects.

    The subsets are keyed by ``all``, by the keys of `Outcome.subsets`, or by ``training``. A
    numeric column has ``numbers``. A categorical one has ``levels``, keyed first by the level.
    """

    name: str
    missing: dict[str, int]
    numbers: dict[str, Summary] | None = None
    levels: dict[str, dict[str, Summary]] | None = None


def describe(table: Columns, sets: Mapping[str, Bools]) -> Iterator[Characteristic]:
    """Yield the descriptive statistics of each column, in each named set of subjects.

    ``sets`` must include ``all``. A column of two whole numbers, such as 0 and 1, is categorical.
    """
    for name, values, levels in zip(table.names, table.values.T, table.levels, strict=True):
        known = {key: values[members & ~np.isnan(values)] for key, members in sets.items()}
        missing = {key: int(members.sum()) - known[key].size for key, members in sets.items()}
        if not (levels or _is_flag(known["all"])):
            numbers = {key: _summarise_numbers(subset) for key, subset in known.items()}
            yield Characteristic(name, missing, numbers)
            continue
        shares = {
            level: {key: _summarise_level(np.isin(subset, codes)) for key, subset in known.items()}
            for level, codes in _codes_by_level(known["all"], levels).items()
        }
        yield Characteristic(name, missing, levels=shares)


def _is_flag(values: Floats) -> bool:
    """Return whether a column holds at most two whole numbers, with three subjects for each."""
    distinct = np.unique(values)
    return 0 < distinct.size <= min(2, values.size / 3) and not (distinct % 1).any()


def _codes_by_level(values: Floats, levels: tuple[str, ...]) -> dict[str, list[int]]:
    """Return the codes that each row of Table 1 counts. Of many levels, the rarest share a row."""
    if not levels:
        return {f"{value:.0f}": [value] for value in np.unique(values)}
    if len(levels) <= _MAX_LEVELS:
        return {level: [code] for code, level in enumerate(levels)}
    counts = np.bincount(values.astype(int), minlength=len(levels))
    rare = np.argsort(-counts, kind="stable")[_MAX_LEVELS - 1 :].tolist()
    codes = {level: [code] for code, level in enumerate(levels) if code not in rare}
    codes[f"{len(rare)} others"] = rare
    return codes


def _summarise_numbers(values: Floats) -> Summary:
    if not values.size:
        return Summary(np.nan, 0)
    sd = float(values.std(ddof=1)) if values.size > 1 else np.nan
    quartiles = tuple(np.quantile(values, [0.25, 0.5, 0.75]).tolist())
    return Summary(float(values.mean()), values.size, sd, quartiles)


def _summarise_level(flags: Bools) -> Summary:
    return Summary(float(flags.mean()) if flags.size else np.nan, int(flags.sum()))


def standardised_difference(summaries: Sequence[Summary]) -> float:
    """Return the first mean less the second, over the root of their mean variance.

    Of more than two it is the largest in size, without its sign. It is NaN if there is no spread.
    """

    def variance(summary: Summary) -> float:
        if summary.sd is not None:
            return summary.sd**2
        if summary.quartiles:  # A lone number has no SD.
            return np.nan
        share = round(summary.mean, 12)  # A model's shares can miss 0 or 1 by rounding.
        return share * (1 - share)

    differences = []
    for first, second in combinations(summaries, 2):
        spread = np.sqrt((variance(first) + variance(second)) / 2)
        if spread > 0:
            differences.append(float((first.mean - second.mean) / spread))
    if not differences:
        return np.nan
    return differences[0] if len(summaries) == 2 else max(map(abs, differences))


def with_everyone(subsets: Mapping[str, Bools], count: int) -> dict[str, Bools]:
    """Return the subsets that are not empty, after an ``all`` subset of ``count`` subjects."""
    return {"all": np.ones(count, bool)} | {
        key: members for key, members in subsets.items() if members.any()
    }

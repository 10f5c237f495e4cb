"""Numbers that are probably no measurements: codes, zeros and slipped decimal points."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from svmclass.arrays import Bools, Floats, Ints
from svmclass.io.tables.numerals import comparable
from svmclass.options.spelling import advice
from svmclass.svm.preprocessing.coding import Columns
from svmclass.words import listed

# As in ADNI (-1, -4), NACC (-4, 88, 888), UK Biobank (-1, -3), ABIDE (-9999) and ABCD (777, 999).
CODES = (
    *(-1, -2, -3, -4, -4.4, -5, -6, -7, -8, -9, 7, 8, 9, 55, 66, 77, 88, 95, 96, 97, 98, 99),
    *(sign * code for sign in (-1, 1) for code in (555, 666, 777, 888, 995, 996, 997, 998, 999)),
    *(
        sign * code
        for sign in (-1, 1)
        for code in (7777, 8888, 9997, 9998, 9999, 88888, 99999, 999999)
    ),
    *(-66, -77, -88, -97, -98, -99, 88.8, 99.9, 888.8, 999.9, -99.9, -999.9, 99.99, 999.99),
)
_NEVER_ZERO = re.compile(
    r"(?i)^(?!.*(std|sd\b|change|delta|diff|loss|gain)).*(thick|height|weight|bmi|icv|etiv|intracranial)"
)
_MIN_CODE_AMONG_CATEGORIES = 99
_WILD = 5.0  # times the range of the rest of the column


@dataclass(frozen=True)
class _Column:
    name: str
    values: Floats
    ids: np.ndarray

    def who(self, chosen: Bools) -> str:
        return f"{self.name} ({listed(self.ids[chosen], 3)})"

    def without(self, chosen: Bools) -> Floats:
        return np.sort(self.values[~chosen & ~np.isnan(self.values)])


def value_warnings(table: Columns, subject_ids: Sequence[str]) -> Iterator[str]:
    """Each names the columns, the subjects and the options that mend them."""
    coded, zero, wild = defaultdict[float, dict[str, str]](dict), {}, []
    for position in _suspects(table):
        column = _Column(table.names[position], table.values[:, position], np.array(subject_ids))
        explained = np.zeros(column.values.size, bool)
        for code in _codes_in(column):
            explained |= (chosen := column.values == code)
            coded[code][column.name] = column.who(chosen)
        if _has_impossible_zeros(column, explained):
            explained |= (chosen := column.values == 0)
            zero[column.name] = column.who(chosen)
        if (chosen := _wild_values(column, explained)).any():
            found = (
                f"{i}: {value:g}"
                for i, value in zip(column.ids[chosen], column.values[chosen], strict=True)
            )
            wild.append(f"{column.name} ({listed(found, 3)})")
    for code, columns in coded.items():
        yield _code_warning(code, columns, table)
    if thin := {name: zero.pop(name) for name in list(zero) if "thick" in name.casefold()}:
        yield (
            "Regions of zero thickness, where the surface probably failed: "
            f"{listed(thin.values(), 6)}. --exclude the subjects, or treat those zeros as missing "
            "with --na '*thick*=0'."
        )
    if zero:
        yield _code_warning(0, zero, table)
    if wild:
        yield (
            f"Values far from the rest of their column: {listed(wild, 6)}. One slipped decimal "
            "point can spoil a model: correct them, or use --exclude or --drop-columns."
        )


def category_warnings(table: Columns, subject_ids: Sequence[str]) -> Iterator[str]:
    """Warn of a code for a missing value among numbered categories, such as sites or families."""
    for name, codes, levels in zip(table.names, table.values.T, table.levels, strict=True):
        numbers = list(map(comparable, levels))
        if not numbers or any(isinstance(number, str) for number in numbers):
            continue
        values = np.append(numbers, np.nan)[np.nan_to_num(codes, nan=-1).astype(int)]
        column = _Column(name, values, np.array(subject_ids))
        for code in _codes_in(column):
            if code < 0 or code >= _MIN_CODE_AMONG_CATEGORIES:
                yield (
                    f"{code:g} looks like a missing-value code in {column.who(values == code)}, "
                    f"and counts as a category. If so, add {advice('na', f'{name}={code:g}')}."
                )


def _code_warning(code: float, columns: dict[str, str], table: Columns) -> str:
    return (
        f"{code:g} looks like a missing-value code in {listed(columns.values(), 6)}. If so, add "
        f"{_markers(code, columns, table)}."
    )


def _markers(code: float, columns: Collection[str], table: Columns) -> str:
    """For those columns alone, unless the code can be nothing else: 0 may be a label."""
    is_only_a_code = abs(code) > 7000 or code < -500 or (len(columns) > 6 and abs(code) > 9)
    if is_only_a_code and (table.values == code).any(axis=0).sum() == len(columns):
        return advice("na", f"{code:g}")
    return " ".join(advice("na", f"{name}={code:g}") for name in list(columns)[:40])


def _suspects(table: Columns) -> Ints:
    """The numeric columns that deserve a closer look, found for all of a wide table at once."""
    ranked, counts = (
        np.sort(table.values, axis=0),
        np.count_nonzero(~np.isnan(table.values), axis=0),
    )
    lowest, low, high, highest = (
        np.take_along_axis(ranked, np.rint(share * (counts - 1)).astype(int)[None], 0)[0]
        for share in (0, 0.15, 0.85, 1)
    )
    is_far = np.maximum(low - lowest, highest - high) > _WILD * (high - low)
    is_numeric = np.array([not levels for levels in table.levels])
    return np.flatnonzero(
        is_numeric & (is_far | np.isin(lowest, (0, *CODES)) | np.isin(highest, CODES))
    )


def _codes_in(column: _Column) -> list[float]:
    """Codes that lie beyond a clear gap at either end of the values."""
    distinct = np.unique(column.without(np.zeros(column.values.size, bool)))
    is_code = np.isin(distinct, CODES)
    below = next(
        (k for k, value in enumerate(distinct) if value >= 0 or not is_code[k]), distinct.size
    )
    found, rest = [], distinct[below:]
    for start in range(max(1, rest.size - 6), rest.size):
        if is_code[below + start :].all() and _is_apart_above(rest[start], rest[:start], column):
            found, rest = rest[start:].tolist(), rest[:start]
            break
    for stop in range(below, 0, -1):
        others = np.concatenate([distinct[stop:below], rest])
        if others.size and _is_apart_below(distinct[stop - 1], others):
            return [*distinct[:stop].tolist(), *found]
    return found


def _is_apart_above(code: float, rest: Floats, column: _Column) -> bool:
    gap = code - rest[-1]
    if code < 10:  # as 9 for "unknown" beside 1 and 2; a count's tail can look the same
        is_short_scale = 1 < rest.size <= 5 and (np.diff(rest) == 1).all() and rest[0] in (0, 1)
        fewest = np.unique(column.without(column.values >= code), return_counts=True)[1].min()
        return bool(is_short_scale and gap > np.ptp(rest) and fewest >= 0.1 * column.values.size)
    return bool(gap > np.ptp(rest) and (rest.size > 1 or code > 900))


def _is_apart_below(code: float, rest: Floats) -> bool:
    gap = rest[0] - code
    if rest[0] < 0 or rest.size < 2:
        return bool(code < -50 and gap > np.ptp(rest))
    # A scale may run from -1 or -2 through 0, in steps of one.
    return bool(gap > 1 or np.ptp(rest) > 9 or (rest % 1).any())


def _has_impossible_zeros(column: _Column, explained: Bools) -> bool:
    """By what the column measures, or because a few zeros lie far below a narrow rest."""
    zeros = column.values == 0
    rest = column.without(zeros | explained)
    if not zeros.any() or np.unique(rest).size < 3 or rest[0] < 0:
        return False
    is_narrow = rest[0] > 0.3 * np.median(rest)
    if _NEVER_ZERO.match(column.name):
        return bool(is_narrow)
    is_rare = zeros.sum() <= 0.15 * zeros.size and np.unique(rest).size >= 10
    # A share that saturates, as of an organ that gets some dose, can be zero too.
    is_share = rest[-1] in (1, 100) and (rest % 1).any()
    is_capped = is_share or rest[-1] - np.median(rest) < (np.median(rest) - rest[0]) / 3
    return bool(is_rare and is_narrow and not is_capped and np.median(rest) > 4 * rest.std())


def _wild_values(column: _Column, explained: Bools) -> Bools:
    """A few values beyond a gap of several times the range of the rest. A long tail has none."""
    known = column.without(explained)
    most = max(1, known.size // 10)
    for count in range(most, 0, -1):
        for rest, nearest in (
            (known[:-count], known[-count:][:1]),
            (known[count:], known[:count][-1:]),
        ):
            if rest.size < 5:
                continue
            gap, width = max(nearest[0] - rest[-1], rest[0] - nearest[0]), rest[-1] - rest[0]
            if (
                gap > _WILD * width
                and np.unique(rest).size >= 5
                and not _is_skewed(rest, nearest[0])
            ):
                beyond: Bools = ~explained & (
                    (column.values > rest[-1]) | (column.values < rest[0])
                )
                return beyond
    return np.zeros(explained.size, bool)


def _is_skewed(rest: Floats, value: float) -> bool:
    """Whether the rest have a tail towards it, as lesion volumes and many radiomic features do."""
    middle = np.median(rest)
    towards, away = (rest[-1] - middle, middle - rest[0])[:: 1 if value > middle else -1]
    return bool(rest.size >= 20 and towards > 4 * away)

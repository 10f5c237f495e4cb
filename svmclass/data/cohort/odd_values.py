"""Warnings of numbers that are probably not measurements: codes, zeros and slipped decimals."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from svmclass.arrays import Bools, Floats, Ints
from svmclass.io.tables.numerals import comparable
from svmclass.options.spelling import advice, option
from svmclass.svm.preprocessing.coding import Columns
from svmclass.words import listed

# Codes for a missing value, as in ADNI (-1, -4), NACC (-4, 88, 888), UK Biobank (-1, -3),
# ABIDE (-9999) and ABCD (777, 999).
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
_OUTLIER_RANGES = 5.0  # how many times the range of the rest of its column an outlier is from them


@dataclass(frozen=True)
class _Column:
    """A column's name and values, (n_subjects,), with the subjects' IDs for messages."""

    name: str
    values: Floats
    ids: np.ndarray

    def naming(self, chosen: Bools) -> str:
        """Return the column's name with the IDs of some subjects, as in "age (s01, s07)"."""
        return f"{self.name} ({listed(self.ids[chosen], 3)})"

    def without(self, chosen: Bools) -> Floats:
        """Return the other subjects' values, sorted, and without any that are missing."""
        return np.sort(self.values[~chosen & ~np.isnan(self.values)])


def value_warnings(table: Columns, subject_ids: Sequence[str]) -> Iterator[str]:
    """Yield warnings of missing-value codes, impossible zeros and outliers in numeric columns.

    Each warning names the columns, the subjects and the options that would put it right.
    """
    # Each column's name maps to its text for the warning.
    columns_by_code: dict[float, dict[str, str]] = defaultdict(dict)
    with_zeros = {}
    with_outliers = []
    for position in _suspect_columns(table):
        column = _Column(table.names[position], table.values[:, position], np.array(subject_ids))
        explained = np.zeros(column.values.size, bool)
        for code in _codes_in(column):
            is_code = column.values == code
            explained |= is_code
            columns_by_code[code][column.name] = column.naming(is_code)
        if _has_impossible_zeros(column, explained):
            is_zero = column.values == 0
            explained |= is_zero
            with_zeros[column.name] = column.naming(is_zero)
        is_outlier = _outliers(column, explained)
        if is_outlier.any():
            outliers = zip(column.ids[is_outlier], column.values[is_outlier], strict=True)
            examples = listed((f"{subject}: {value:g}" for subject, value in outliers), 3)
            with_outliers.append(f"{column.name} ({examples})")
    for code, columns in columns_by_code.items():
        yield _code_warning(code, columns, table)
    yield from _zero_warnings(with_zeros, table)
    if with_outliers:
        yield (
            f"Values far from the rest of their column: {listed(with_outliers, 6)}. One slipped "
            f"decimal point can spoil a model: correct them, or use {option('exclude')} or "
            f"{option('drop_columns')}."
        )


def category_warnings(table: Columns, subject_ids: Sequence[str]) -> Iterator[str]:
    """Yield a warning for each missing-value code among numbered categories, such as sites."""
    for name, codes, levels in zip(table.names, table.values.T, table.levels, strict=True):
        numbers = list(map(comparable, levels))
        if not numbers or any(isinstance(number, str) for number in numbers):
            continue
        # A missing cell picks the NaN at the end.
        values = np.append(numbers, np.nan)[np.nan_to_num(codes, nan=-1).astype(int)]
        column = _Column(name, values, np.array(subject_ids))
        for code in _codes_in(column):
            if code < 0 or code >= _MIN_CODE_AMONG_CATEGORIES:
                yield (
                    f"{code:g} looks like a missing-value code in {column.naming(values == code)}, "
                    f"and counts as a category. If so, add {advice('na', f'{name}={code:g}')}."
                )


def _zero_warnings(columns: dict[str, str], table: Columns) -> Iterator[str]:
    """Yield one warning for columns of thickness with impossible zeros, and one for any others."""
    thicknesses = [text for name, text in columns.items() if "thick" in name.casefold()]
    others = {name: text for name, text in columns.items() if "thick" not in name.casefold()}
    if thicknesses:
        yield (
            "Regions of zero thickness, where the surface probably failed: "
            f"{listed(thicknesses, 6)}. {option('exclude')} the subjects, or treat those zeros as "
            f"missing with {option('na', '*thick*=0')}."
        )
    if others:
        yield _code_warning(0, others, table)


def _code_warning(code: float, columns: dict[str, str], table: Columns) -> str:
    """Return the warning that a number looks like a missing-value code in some columns."""
    return (
        f"{code:g} looks like a missing-value code in {listed(columns.values(), 6)}. If so, add "
        f"{_na_advice(code, columns, table)}."
    )


def _na_advice(code: float, columns: Collection[str], table: Columns) -> str:
    """Return the ``--na`` options that mark a code as missing in these columns.

    Each column is named, since a 0 elsewhere may be a label, unless the code can be nothing else.
    """
    is_only_a_code = abs(code) > 7000 or code < -500 or (len(columns) > 6 and abs(code) > 9)
    if is_only_a_code and (table.values == code).any(axis=0).sum() == len(columns):
        return advice("na", f"{code:g}")
    return " ".join(advice("na", f"{name}={code:g}") for name in list(columns)[:40])


def _suspect_columns(table: Columns) -> Ints:
    """Return the positions of numeric columns whose extremes are codes, zero or far from the rest.

    This screens all of a wide table at once, so that few columns need the slower tests.
    """
    ordered = np.sort(table.values, axis=0)
    n_known = np.count_nonzero(~np.isnan(table.values), axis=0)

    def quantile(share: float) -> Floats:
        ranks = np.rint(share * (n_known - 1)).astype(int)
        return np.asarray(np.take_along_axis(ordered, ranks[None], 0)[0])

    lowest, low, high, highest = map(quantile, (0, 0.15, 0.85, 1))
    is_far = np.maximum(low - lowest, highest - high) > _OUTLIER_RANGES * (high - low)
    is_numeric = np.array([not levels for levels in table.levels])
    return np.flatnonzero(
        is_numeric & (is_far | np.isin(lowest, (0, *CODES)) | np.isin(highest, CODES))
    )


def _codes_in(column: _Column) -> list[float]:
    """Return the usual missing-value codes that stand clearly apart at either end of a column."""
    distinct = np.unique(column.values[~np.isnan(column.values)])
    is_code = np.isin(distinct, CODES)
    # The lowest values that are all negative codes are judged after those at the top.
    n_low = next(
        (k for k, value in enumerate(distinct) if value >= 0 or not is_code[k]), distinct.size
    )
    rest = distinct[n_low:]
    high_codes = []
    for start in range(max(1, rest.size - 6), rest.size):
        if is_code[n_low + start :].all() and _is_apart_above(rest[start], rest[:start], column):
            high_codes = rest[start:].tolist()
            rest = rest[:start]
            break
    for stop in range(n_low, 0, -1):
        others = np.concatenate([distinct[stop:n_low], rest])
        if others.size and _is_apart_below(distinct[stop - 1], others):
            return [*distinct[:stop].tolist(), *high_codes]
    return high_codes


def _is_apart_above(code: float, rest: Floats, column: _Column) -> bool:
    """Return whether a possible code is too far above a column's other values to be one of them.

    ``rest`` holds those values, distinct and sorted.
    """
    distance = code - rest[-1]
    if code < 10:  # as 9 for "unknown" beside 1 and 2; a count's tail can look the same
        is_short_scale = 1 < rest.size <= 5 and (np.diff(rest) == 1).all() and rest[0] in (0, 1)
        min_count = np.unique(column.without(column.values >= code), return_counts=True)[1].min()
        are_all_common = min_count >= 0.1 * column.values.size
        return bool(is_short_scale and distance > np.ptp(rest) and are_all_common)
    return bool(distance > np.ptp(rest) and (rest.size > 1 or code > 900))


def _is_apart_below(code: float, rest: Floats) -> bool:
    """Return whether a negative number is a code, given the distinct, sorted values above it."""
    distance = rest[0] - code
    if rest[0] < 0 or rest.size < 2:
        return bool(code < -50 and distance > np.ptp(rest))
    # A scale may run from -1 or -2 through 0, in steps of one.
    return bool(distance > 1 or np.ptp(rest) > 9 or (rest % 1).any())


def _has_impossible_zeros(column: _Column, explained: Bools) -> bool:
    """Return whether a column's zeros cannot be measurements, ignoring the ``explained`` subjects.

    Either the column's name is of something that is never zero, such as a thickness, or a few
    zeros lie far below the narrow range of the other values.
    """
    zeros = column.values == 0
    rest = column.without(zeros | explained)
    if not zeros.any() or np.unique(rest).size < 3 or rest[0] < 0:
        return False
    median = np.median(rest)
    is_narrow = rest[0] > 0.3 * median
    if _NEVER_ZERO.match(column.name):
        return bool(is_narrow)
    is_rare = zeros.sum() <= 0.15 * zeros.size and np.unique(rest).size >= 10
    # A share that saturates, as of an organ that gets some dose, can be zero too.
    is_share = rest[-1] in (1, 100) and (rest % 1).any()
    is_capped = is_share or rest[-1] - median < (median - rest[0]) / 3
    return bool(is_rare and is_narrow and not is_capped and median > 4 * rest.std())


def _outliers(column: _Column, explained: Bools) -> Bools:
    """Return which subjects' values are several times the range of the rest away from them.

    They are at most a tenth of the column, not counting the ``explained`` subjects. A column with
    a long tail on that side has none.
    """
    known = column.without(explained)
    max_count = max(1, known.size // 10)
    for count in range(max_count, 0, -1):
        if known.size - count < 5:
            continue
        without_highest = (known[:-count], known[-count])
        without_lowest = (known[count:], known[count - 1])
        for rest, nearest in (without_highest, without_lowest):
            distance = max(nearest - rest[-1], rest[0] - nearest)
            if (
                distance > _OUTLIER_RANGES * (rest[-1] - rest[0])
                and np.unique(rest).size >= 5
                and not _has_tail_towards(rest, nearest)
            ):
                is_outside: Bools = (column.values > rest[-1]) | (column.values < rest[0])
                return is_outside & ~explained
    return np.zeros(explained.size, bool)


def _has_tail_towards(ordered: Floats, value: float) -> bool:
    """Return whether sorted values are skewed towards another value.

    Lesion volumes and many radiomic features are.
    """
    median = np.median(ordered)
    upper_tail = ordered[-1] - median
    lower_tail = median - ordered[0]
    is_skewed = upper_tail > 4 * lower_tail if value > median else lower_tail > 4 * upper_tail
    return bool(ordered.size >= 20 and is_skewed)

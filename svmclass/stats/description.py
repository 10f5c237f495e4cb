"""Who the subjects are: the figures of a paper's Table 1."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from svmclass.arrays import Bools, Floats
from svmclass.svm.preprocessing.coding import Columns

MAX_FEATURES = 30  # more would be no table for a paper
_MAX_LEVELS = 12


@dataclass(frozen=True)
class Summary:
    """Of a number, or of a category, whose ``mean`` is its share of the known values."""

    mean: float
    count: int | None = None
    sd: float | None = None
    quartiles: tuple[float, ...] | None = None


@dataclass(frozen=True)
class Characteristic:
    """One column. Each dictionary is by ``all``, the target's subsets, or ``training``."""

    name: str
    missing: dict[str, int]
    numbers: dict[str, Summary] | None = None
    levels: dict[str, dict[str, Summary]] | None = None


def describe(table: Columns, sets: Mapping[str, Bools]) -> Iterator[Characteristic]:
    """Each column in each set of subjects. Two whole numbers, such as 0 and 1, are a category."""
    for name, values, levels in zip(table.names, table.values.T, table.levels, strict=True):
        known = {key: values[members & ~np.isnan(values)] for key, members in sets.items()}
        missing = {key: int(members.sum()) - known[key].size for key, members in sets.items()}
        distinct = np.unique(known["all"])
        is_flag = 0 < distinct.size <= min(2, known["all"].size / 3) and not (distinct % 1).any()
        if not (levels or is_flag):
            yield Characteristic(name, missing, {key: _of_numbers(v) for key, v in known.items()})
            continue
        codes = {level: [code] for code, level in enumerate(levels)}
        codes = codes or {f"{value:.0f}": [value] for value in distinct}
        if len(codes) > _MAX_LEVELS:
            counts = np.bincount(known["all"].astype(int), minlength=len(levels))
            rare = np.argsort(-counts, kind="stable")[_MAX_LEVELS - 1 :].tolist()
            codes = {level: own for level, own in codes.items() if own[0] not in rare}
            codes[f"{len(rare)} others"] = rare
        shares = {
            level: {key: _of_flags(np.isin(v, own)) for key, v in known.items()}
            for level, own in codes.items()
        }
        yield Characteristic(name, missing, levels=shares)


def _of_numbers(values: Floats) -> Summary:
    if not values.size:
        return Summary(np.nan, 0)
    sd = float(values.std(ddof=1)) if values.size > 1 else np.nan
    quartiles = tuple(np.quantile(values, [0.25, 0.5, 0.75]).tolist())
    return Summary(float(values.mean()), values.size, sd, quartiles)


def _of_flags(flags: Bools) -> Summary:
    return Summary(float(flags.mean()) if flags.size else np.nan, int(flags.sum()))


def with_everyone(subsets: Mapping[str, Bools], count: int) -> dict[str, Bools]:
    """Everyone, and each of the subsets that has subjects."""
    return {"all": np.ones(count, bool)} | {key: one for key, one in subsets.items() if one.any()}

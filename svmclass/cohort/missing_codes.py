"""Numbers, such as -9999, that probably stand for a missing value."""

import shlex
from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from svmclass.arrays import Floats
from svmclass.kernels.coding import Columns
from svmclass.words import listed

CODES = (-99999, -9999, -999, -99, -9, -1, 99, 999, 9999, 99999)


def code_warnings(table: Columns, subject_ids: Sequence[str]) -> Iterator[str]:
    """One for each code that is out of place in some column."""
    ids = np.array(subject_ids)
    found: dict[int, dict[str, str]] = defaultdict(dict)
    for name, values, levels in zip(table.names, table.values.T, table.levels, strict=True):
        for code in () if levels else CODES:
            if (coded := values == code).any() and _is_out_of_place(code, values):
                found[code][name] = f"{name} ({listed(ids[coded], 3)})"
    for code, columns in found.items():
        # Another column may well hold a true 99 or -1.
        marker = str(code) if code < -900 else shlex.quote(f"{next(iter(columns))}={code}")
        yield (
            f"{code} looks like a missing-value code in {listed(columns.values(), 6)}. "
            f"If so, add --na {marker}."
        )


def _is_out_of_place(code: int, values: Floats) -> bool:
    rest = values[~np.isin(values, CODES) & ~np.isnan(values)]
    if np.unique(rest).size < 2 or rest.min() <= code <= rest.max():
        return abs(code) > 900 and np.unique(rest).size < 2
    gap = rest.min() - code if code < 0 else code - rest.max()
    wrong_sign = code < 0 < rest.min()
    return bool(wrong_sign or code < -900 or (code != -1 and gap > np.ptp(rest)))

"""A script that prints an SPSS or Stata file as JSON. It imports nothing from svmclass."""

import json
import re
import resource
import sys
from contextlib import suppress
from datetime import datetime, timedelta
from typing import Any

import numpy as np
import pyreadstat

_MAX_BYTES = 4_000_000_000
_SPSS_EPOCH = datetime(1582, 10, 14)
_STATA_EPOCH = datetime(1960, 1, 1)
_SPSS_DATE = re.compile(r"([AEJS]?DATE|DATETIME|YMDHMS|QYR|MOYR|WKYR)[\d.]*")
_STATA_DATE = re.compile(r"%-?(?:t([cCdwmqh])|d)")
_MONTHS_IN = {"m": 1, "q": 3, "h": 6}  # Stata's months, quarters and half-years


def _moment(number: float, display_format: str) -> datetime | None:
    """Return the time that a number stands for, or None if its format is not that of a date.

    The library converts only the formats on its list, and would leave the rest as day counts.
    """
    if _SPSS_DATE.fullmatch(display_format):
        return _SPSS_EPOCH + timedelta(seconds=number)
    match = _STATA_DATE.match(display_format)
    if match is None:
        return None
    unit = match[1] or "d"
    if unit == "d":
        return _STATA_EPOCH + timedelta(days=int(number // 1))
    if unit == "w":
        years, weeks = divmod(int(number), 52)
        return datetime(_STATA_EPOCH.year + years, 1, 1) + timedelta(weeks=weeks)
    if unit in _MONTHS_IN:
        years, months = divmod(int(number) * _MONTHS_IN[unit], 12)
        return datetime(_STATA_EPOCH.year + years, months + 1, 1)
    return _STATA_EPOCH + timedelta(milliseconds=number)


def _as_text(value: Any, display_format: str, is_single: bool) -> str:
    """Return a stored value as a cell: empty if it is missing, and a date as 2024-01-31."""
    if value is None or value != value:
        return ""
    if isinstance(value, str):
        return value
    try:
        moment = _moment(value, display_format)
    except (OverflowError, ValueError):
        return f"{value:g} (no date)"
    if moment:
        return str(moment).removesuffix(" 00:00:00")
    if float(value).is_integer() and abs(value) < 1e16:
        return str(int(value))
    # Stata's usual type holds 0.1 as 0.10000000149, which would fail a comparison with <=0.1.
    return str(np.float32(value)) if is_single else repr(float(value))


def variables_of(path: str) -> list[dict[str, object]]:
    """Return each variable's ``name``, its ``cells`` as text, and its ``labels`` by cell.

    The library makes SPSS's declared missing values, and Stata's .a to .z, missing.
    """
    read = pyreadstat.read_dta if path.lower().endswith(".dta") else pyreadstat.read_sav
    columns, metadata = read(path, output_format="dict", disable_datetime_conversion=True)
    variables: list[dict[str, object]] = []
    for name, values in columns.items():
        storage = metadata.readstat_variable_types[name]
        how = (metadata.original_variable_types[name] or "", storage == "float")
        labels = {
            _as_text(code, *how): label
            for code, label in metadata.variable_value_labels.get(name, {}).items()
            if isinstance(code, str) == (storage == "string")  # which leaves out .a to .z
        }
        cells = [_as_text(value, *how) for value in values]
        variables.append({"name": name, "cells": cells, "labels": labels})
    return variables


if __name__ == "__main__":
    with suppress(ValueError):  # The limit may be lower already.
        resource.setrlimit(resource.RLIMIT_AS, (_MAX_BYTES, _MAX_BYTES))
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    json.dump(variables_of(sys.argv[1]), sys.stdout)

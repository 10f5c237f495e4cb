"""Data frames as inputs. Each is saved as a table, which is read, and kept, as any other is."""

from pathlib import Path

import pandas as pd

from svmclass.cohort.labels import Comparison
from svmclass.errors import InputError
from svmclass.io.tables import find_name, has_usual_id, matching, tidy
from svmclass.options import Options


def write_frame(frame: pd.DataFrame, path: Path, options: Options | None = None) -> Path:
    """Its index becomes the first column if it holds the IDs. The cohort's comes with options."""
    if frame.columns.nlevels > 1:
        raise InputError("The data frame's columns have several levels. Join them into one name.")
    index = frame.index
    named = [name for name in index.names if name is not None]
    if named:
        frame = frame.reset_index([name for name in named if name not in frame.columns])
    elif not pd.api.types.is_integer_dtype(index) or _lacks_ids(frame, options or Options()):
        frame = frame.reset_index(names=None if has_usual_id(frame.columns) else "subject")
    frame.to_csv(path, sep="\t", index=False, na_rep="n/a")
    return path


def _lacks_ids(frame: pd.DataFrame, options: Options) -> bool:
    """Whether the first column, which would stand in for them, is plainly something else."""
    if options.id or has_usual_id(frame.columns) or frame.empty:
        return False
    name, first = str(frame.columns[0]), frame.iloc[:, 0]
    label = Comparison.parse(options.label or "")
    uses = [*options.columns, *options.confound, options.label or "", label.column if label else ""]
    is_measure = pd.api.types.is_float_dtype(first) and (first % 1 > 0).any()
    return bool(is_measure or find_name(name, uses))


def category_columns(frame: pd.DataFrame, options: Options, *, is_cohort: bool) -> list[str]:
    """The features and confounds of pandas' categorical type whose categories are numbers."""
    names = [tidy(str(name)) for name in frame.columns]

    def named(*globs: str) -> set[int]:
        return {position for glob in globs for position in matching(glob, names)}

    features = named(*options.columns) if is_cohort else named("*")
    features -= named(*options.drop_columns, options.label or "", options.id or "")
    return [
        names[k]
        for k in sorted(features | named(*options.confound))
        if isinstance(kind := frame.dtypes.iloc[k], pd.CategoricalDtype)
        and pd.to_numeric(kind.categories, errors="coerce").notna().any()
        and not has_usual_id([names[k]])
    ]

"""The user's options, named as on the command line and in the nodes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, Self


class Options:
    @classmethod
    def among(cls, given: Mapping[str, Any]) -> Self:
        """From those of ``given`` that belong here and are set."""
        names = {field.name for field in fields(cls)}  # type: ignore[arg-type]
        return cls(**{k: v for k, v in given.items() if k in names and v not in (None, (), [])})


@dataclass(frozen=True)
class CohortOptions(Options):
    id: str | None = None
    label: str | None = None
    positive: str | None = None
    negative: str | None = None
    where: Sequence[str] = ()
    exclude: Sequence[str] = ()
    na: Sequence[str] = ()
    categorical: Sequence[str] = ()
    skip_missing: bool = False
    cv: str | None = None  # None where the folds are not known yet
    group: str | None = None
    permute_within: str | None = None
    confound: Sequence[str] = ()
    adjust: bool = False
    seed: int = 0


@dataclass(frozen=True)
class FeatureOptions(Options):
    subjects_dir: Path | None = None
    measure: Sequence[str] = ()
    fwhm: float | None = None
    template: str | None = None
    images: Sequence[str] = ()
    stack: Sequence[str] = ()
    table: Sequence[Path] = ()
    columns: Sequence[str] = ()
    drop_columns: Sequence[str] = ()
    mask: Sequence[str] = ()
    atlas: Sequence[str] = ()
    intensity: str | None = None


@dataclass(frozen=True)
class Settings(Options):
    """Of a method and its cross-validation."""

    method: str
    cv: str
    seed: int = 0
    adjust: bool = False
    criterion: str = "balance"
    kernel: str = "linear"
    C: Sequence[float] | None = None
    gamma: Sequence[float] | None = None
    members: int = 20
    features_per_subset: int = 5
    no_selection: bool = False
    keep: Sequence[str] = ()
    size_study: int = 0
    num_threads: int = 1

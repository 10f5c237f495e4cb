"""What ``metrics.json`` can hold: any target's result, or a comparison of two."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, cast

from svmclass.errors import InputError
from svmclass.io.codec import from_tree
from svmclass.io.paths import unreadable
from svmclass.io.results import read_json, write_json
from svmclass.metrics.binary import BinaryMetrics
from svmclass.metrics.classes import ClassMetrics
from svmclass.metrics.intervals import Difference, Estimate
from svmclass.metrics.number import NumberMetrics
from svmclass.results.base import CohortSummary, CrossValidation, Result, Validation
from svmclass.results.number import NumberCohort, NumberResult
from svmclass.results.several_classes import ClassesCohort, ClassesResult
from svmclass.results.two_classes import BinaryCohort, BinaryResult
from svmclass.targets import Target

RESULTS: dict[type[Target], type[Result]] = {
    kind.target_type: kind for kind in (BinaryResult, ClassesResult, NumberResult)
}
AnyCohort = BinaryCohort | ClassesCohort | NumberCohort


@dataclass(frozen=True)
class Compared:
    """One of two runs."""

    name: str  # of its folder, if it has one
    model: BinaryMetrics | ClassMetrics | NumberMetrics
    analysis: CrossValidation | Validation
    matched_auc: Estimate | None = None
    partial_correlation: Estimate | None = None


@dataclass(frozen=True)
class Differences:
    """A less B, in whichever figures the target compares."""

    auc: Difference | None = None
    balanced_accuracy: Difference | None = None
    mae: Difference | None = None


@dataclass(frozen=True)
class Comparison:
    """Two runs on the same subjects and folds."""

    difference: Differences
    a: Compared
    b: Compared
    cohort: AnyCohort
    warnings: tuple[str, ...]
    within_sites: bool | None = None  # subjects were compared only within the sites left out

    def write(self, path: Path) -> Path:
        """As ``metrics.json``."""
        return write_json(path, self)


@dataclass(frozen=True)
class Checked:
    """What ``check`` found."""

    cohort: CohortSummary
    features: dict[str, int]
    notes: tuple[str, ...]
    warnings: tuple[str, ...]


def from_metrics(tree: dict[str, Any]) -> Comparison | Result:
    """The keys of its cohort tell which target it is of."""
    cohort = from_tree(tree["cohort"], AnyCohort)
    (kind,) = (kind for kind in RESULTS.values() if isinstance(cohort, kind.cohort_type))
    return cast(Comparison | Result, from_tree(tree, Comparison if "difference" in tree else kind))


def read_metrics(path: Path) -> Comparison | Result:
    """The ``metrics.json`` of any command, of this or any earlier version."""
    try:
        return from_metrics(read_json(path))
    except OSError as error:
        raise unreadable(path, error) from error
    except (ValueError, TypeError, LookupError) as error:
        raise InputError(f"{path} is not the whole metrics.json of an svmclass run.") from error


def read_result(path: Path) -> Result:
    """Refuses a comparison."""
    if isinstance(found := read_metrics(path), Comparison):
        raise InputError(f"{path} is of a comparison. Give the results of one run.")
    return found

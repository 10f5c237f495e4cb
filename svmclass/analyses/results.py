"""What ``metrics.json`` can hold: any target's result, or a comparison of two."""

from collections.abc import Iterable
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, cast

from svmclass.errors import InputError
from svmclass.io.codec import from_tree, has_fields_of
from svmclass.io.paths import unreadable
from svmclass.io.result_files import plain, read_json, read_tsv
from svmclass.stats.figures import Metrics
from svmclass.targets.comparison import Comparison
from svmclass.targets.outputs import Outputs
from svmclass.targets.registry import TARGETS, text_of
from svmclass.targets.result import CohortSummary, Result


@dataclass(frozen=True)
class Checked:
    """What ``check`` found."""

    cohort: CohortSummary
    features: dict[str, int]
    notes: tuple[str, ...]
    warnings: tuple[str, ...]


def from_metrics(tree: dict[str, Any]) -> Comparison | Result:
    """Return the record that the content of a ``metrics.json`` stands for."""
    # The file does not name its target, but the keys of its cohort tell.
    kinds = [target.result_type for target in TARGETS.values()]
    fitting = [kind for kind in kinds if has_fields_of(tree["cohort"], kind.cohort_type)]
    kind = max(fitting, key=lambda kind: len(fields(kind.cohort_type)))
    subclasses = {CohortSummary: kind.cohort_type, Metrics: kind.metrics_type}
    record = from_tree(tree, Comparison if "difference" in tree else kind, subclasses=subclasses)
    return cast(Comparison | Result, record)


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


def merge_findings(metrics_file: Path, findings_files: Iterable[Path], folder: Path) -> Path:
    """Write a ``metrics.json`` in ``folder``, with what further analyses found added to it."""
    tree = plain(read_result(metrics_file))
    for path in findings_files:
        for key, finding in read_json(path).items():
            # An analysis may add to the settings, but replaces any other key whole.
            tree[key] = tree[key] | finding if key == "analysis" else finding
    return from_metrics(tree).write(folder / "metrics.json")


def read_outputs(predictions_file: Path, metrics_file: Path) -> Outputs[Any]:
    """Read a run's predictions and result. Refuse the files of two different runs."""
    result = read_result(metrics_file)
    try:
        outputs = Outputs(result, read_tsv(predictions_file), text_of(result.cohort))
    except (OSError, ValueError) as error:
        raise InputError(f"{predictions_file} is missing or cut short. Copy it again.") from error
    if len(outputs.predictions.get("predicted", ())) != outputs.repeats * result.cohort.subjects:
        raise InputError(
            f"{predictions_file} and {metrics_file} hold different numbers of subjects. "
            "Give the files of one run."
        )
    return outputs

"""A run's result files, read back."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from svmclass.arrays import Bools, Floats
from svmclass.errors import InputError
from svmclass.io.null import Null
from svmclass.io.records import load_record
from svmclass.io.results import as_numbers, read_tsv
from svmclass.results import Comparison, Result, Validation, read_metrics
from svmclass.words import quoted


@dataclass(frozen=True)
class Outputs:
    """The result, the cells of ``predictions.tsv``, and any null distribution."""

    result: Result
    predictions: dict[str, list[str]]
    null: Null | None = None

    @property
    def positive_name(self) -> str:
        """In quotation marks."""
        return quoted(self.result.cohort.positive)

    @property
    def calls(self) -> tuple[str, str]:
        """What the model means by negative and by positive, whatever it is validated against."""
        analysis, cohort = self.result.analysis, self.result.cohort
        if isinstance(analysis, Validation):
            return analysis.trained_classes
        return cohort.negative, cohort.positive

    @property
    def repeats(self) -> int:
        """How many times each subject was scored."""
        return len(set(self.predictions.get("repeat", ["0"])))

    @property
    def ids(self) -> np.ndarray:
        """Each subject's, once."""
        return np.array(self.predictions["subject"][: self.result.cohort.subjects])

    @property
    def truth(self) -> Floats:
        """A subject's 1, 0, or NaN where it has no label."""
        if "truth" not in self.predictions:
            return np.full(self.result.cohort.subjects, np.nan)
        truth: Floats = self.column("truth")[0]
        return truth

    @property
    def positive(self) -> Bools:
        """Of the subjects with a label."""
        positive: Bools = self.truth[~np.isnan(self.truth)] == 1
        return positive

    def column(self, name: str) -> Floats:
        """(repeats, subjects)."""
        return as_numbers(self.predictions[name]).reshape(self.repeats, -1)

    def labelled(self, name: str) -> Floats:
        """(repeats, subjects with a label)."""
        return self.column(name)[:, ~np.isnan(self.truth)]


def read_outputs(predictions_file: Path, metrics_file: Path, null_file: Path | None) -> Outputs:
    """Refuses the files of two runs."""
    null = load_record(null_file, Null) if null_file else None
    if isinstance(result := read_metrics(metrics_file), Comparison):
        raise InputError(f"{metrics_file} is of a comparison. Give the results of one run.")
    try:
        outputs = Outputs(result, read_tsv(predictions_file), null)
    except (OSError, ValueError) as error:
        raise InputError(f"{predictions_file} is missing or cut short. Copy it again.") from error
    if len(outputs.predictions.get("score", ())) != outputs.repeats * result.cohort.subjects:
        raise InputError(
            f"{predictions_file} and {metrics_file} hold different numbers of subjects. "
            "Give the files of one run."
        )
    return outputs

"""A run's result files, read back."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Generic, TypeVar

import numpy as np

from svmclass.arrays import Bools, Floats, Ints
from svmclass.errors import InputError
from svmclass.io.null import Null
from svmclass.io.records import load_record
from svmclass.io.results import as_numbers, read_tsv
from svmclass.results.base import Result, Validation
from svmclass.results.files import read_result
from svmclass.selection.rule import Scores
from svmclass.targets import Target

TEXT_COLUMNS = ("subject", "label", "predicted_label", "group", "mixture", "missing", "site")
FOLLOW_UP_COLUMNS = ("time", "event", "stratum")
Found = TypeVar("Found", bound=Result)


@dataclass(frozen=True)
class Outputs(Generic[Found]):
    """The result, the cells of ``predictions.tsv``, and any null distribution."""

    result: Found
    predictions: dict[str, list[str]]
    null: Null | None = None

    @property
    def calls(self) -> tuple[str, ...]:
        """What the model means by each code, whatever it is validated against."""
        if isinstance(analysis := self.result.analysis, Validation):
            return analysis.trained_classes
        return self.result.cohort.names

    @property
    def assessed(self) -> Bools:
        """Who counts in the figures: those with a label, and those who were censored."""
        return ~np.isnan(self.column("time")[0] if "time" in self.predictions else self.truth)

    @property
    def target(self) -> Target:
        """The target of those subjects, with the sites if the figures are within them."""
        columns = {
            name: self.labelled(name)[0] for name in FOLLOW_UP_COLUMNS if name in self.predictions
        }
        target = self.result.cohort.target_of(columns | {"truth": self.truth[self.assessed]})
        return target if self.result.pooled is None else replace(target, sites=self.sites)

    @property
    def sites(self) -> Ints:
        """Their folds, which are the sites if those were left out; or else their sites."""
        if "site" in self.predictions:
            names = np.array(self.predictions["site"])[self.assessed]
            return np.unique(names, return_inverse=True)[1]
        return np.asarray(self.labelled("fold")[0], int)

    @property
    def scores(self) -> Scores:
        """Theirs, by repeat."""
        numeric = self.predictions.keys() - {*TEXT_COLUMNS}
        return self.target.scores_in({name: self.labelled(name) for name in numeric})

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
        """Each subject's code or number; NaN where it has no label."""
        if "truth" not in self.predictions:
            return np.full(self.result.cohort.subjects, np.nan)
        truth: Floats = self.column("truth")[0]
        return truth

    def column(self, name: str) -> Floats:
        """(repeats, subjects)."""
        return as_numbers(self.predictions[name]).reshape(self.repeats, -1)

    def labelled(self, name: str) -> Floats:
        """A column of the subjects who are `assessed`, (repeats, subjects)."""
        return self.column(name)[:, self.assessed]


def read_outputs(
    predictions_file: Path, metrics_file: Path, null_file: Path | None
) -> Outputs[Any]:
    """Refuses the files of two runs."""
    null = load_record(null_file, Null) if null_file else None
    result = read_result(metrics_file)
    try:
        outputs = Outputs(result, read_tsv(predictions_file), null)
    except (OSError, ValueError) as error:
        raise InputError(f"{predictions_file} is missing or cut short. Copy it again.") from error
    if len(outputs.predictions.get("predicted", ())) != outputs.repeats * result.cohort.subjects:
        raise InputError(
            f"{predictions_file} and {metrics_file} hold different numbers of subjects. "
            "Give the files of one run."
        )
    return outputs

"""A run's result files, read back."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Generic, TypeVar

import numpy as np

from svmclass.arrays import Bools, Floats, Ints
from svmclass.io.result_files import as_numbers
from svmclass.stats.outcome import Outcome
from svmclass.svm.fitting.rule import Scores
from svmclass.targets.result import Result
from svmclass.targets.settings import ValidationSettings

if TYPE_CHECKING:
    from svmclass.targets.text import TargetText

TEXT_COLUMNS = ("subject", "label", "predicted_label", "group", "mixture", "missing", "site")
FOLLOW_UP_COLUMNS = ("time", "event", "stratum")
TargetResult = TypeVar("TargetResult", bound=Result)


@dataclass(frozen=True)
class Outputs(Generic[TargetResult]):
    """The result, the cells of ``predictions.tsv``, and the words of their target."""

    result: TargetResult
    predictions: dict[str, list[str]]
    text: "TargetText[Any, Any]"

    @property
    def calls(self) -> tuple[str, ...]:
        """What the model means by each code, whatever it is validated against."""
        if isinstance(settings := self.result.analysis, ValidationSettings):
            return settings.trained_classes
        return self.result.cohort.names

    @property
    def assessed(self) -> Bools:
        """Who counts in the figures: those with a label, and those who were censored."""
        return ~np.isnan(self.column("time")[0] if "time" in self.predictions else self.truth)

    @property
    def outcome(self) -> Outcome:
        """The target of those subjects, with the sites if the figures are within them."""
        columns = {
            name: self.labelled(name)[0] for name in FOLLOW_UP_COLUMNS if name in self.predictions
        }
        outcome = self.result.cohort.outcome_in(columns | {"truth": self.truth[self.assessed]})
        return outcome if self.result.pooled is None else replace(outcome, sites=self.sites)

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
        return self.outcome.scores_in({name: self.labelled(name) for name in numeric})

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

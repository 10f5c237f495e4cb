"""A run's result and predictions, read back from its files."""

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

# These columns of predictions.tsv hold words. All others hold numbers.
TEXT_COLUMNS = ("subject", "label", "predicted_label", "group", "mixture", "missing", "site")
FOLLOW_UP_COLUMNS = ("time", "event", "stratum")
TargetResult = TypeVar("TargetResult", bound=Result)


@dataclass(frozen=True)
class Outputs(Generic[TargetResult]):
    """A finished run's result and predictions, as a report or a comparison reads them.

    Attributes
    ----------
    result : Result
        The content of ``metrics.json``.
    predictions : dict of str to list of str
        The columns of ``predictions.tsv``, which has a row for each subject in each repeat.
    text : TargetText
        The measures and words of the run's target.
    """

    result: TargetResult
    predictions: dict[str, list[str]]
    text: "TargetText[Any, Any]"

    @property
    def model_classes(self) -> tuple[str, ...]:
        """The names of the classes that the model was trained on, in the order of their codes.

        A saved model may be validated against classes with other names.
        """
        settings = self.result.analysis
        if isinstance(settings, ValidationSettings):
            return settings.trained_classes
        return self.result.cohort.names

    @property
    def assessed(self) -> Bools:
        """The mask, (n_subjects,), of those who count in the metrics: the labelled or censored."""
        values = self.column("time")[0] if "time" in self.predictions else self.truth
        assessed: Bools = ~np.isnan(values)
        return assessed

    @property
    def outcome(self) -> Outcome:
        """The assessed subjects' true values, with their sites if the metrics are within sites."""
        columns = {
            name: self.assessed_column(name)[0]
            for name in FOLLOW_UP_COLUMNS
            if name in self.predictions
        }
        columns["truth"] = self.truth[self.assessed]
        outcome = self.result.cohort.outcome_in(columns)
        return outcome if self.result.pooled is None else replace(outcome, sites=self.sites)

    @property
    def sites(self) -> Ints:
        """Each assessed subject's site as an integer, of shape (n_assessed,).

        Without a column of sites these are the folds, which are the sites if sites were left out.
        """
        if "site" in self.predictions:
            names = np.array(self.predictions["site"])[self.assessed]
            return np.unique(names, return_inverse=True)[1]
        return np.asarray(self.assessed_column("fold")[0], int)

    @property
    def scores(self) -> Scores:
        """The model's scores of the assessed subjects, with a row for each repeat."""
        numeric = self.predictions.keys() - set(TEXT_COLUMNS)
        return self.outcome.scores_in({name: self.assessed_column(name) for name in numeric})

    @property
    def repeats(self) -> int:
        """The number of times that each subject was scored."""
        return len(set(self.predictions.get("repeat", ["0"])))

    @property
    def ids(self) -> np.ndarray:
        """The subjects' IDs, of shape (n_subjects,)."""
        return np.array(self.predictions["subject"][: self.result.cohort.subjects])

    @property
    def truth(self) -> Floats:
        """Each subject's class code or true value, (n_subjects,), or NaN if it has no label."""
        if "truth" not in self.predictions:
            return np.full(self.result.cohort.subjects, np.nan)
        truth: Floats = self.column("truth")[0]
        return truth

    def column(self, name: str) -> Floats:
        """Return a numeric column of the predictions, of shape (n_repeats, n_subjects)."""
        return as_numbers(self.predictions[name]).reshape(self.repeats, -1)

    def assessed_column(self, name: str) -> Floats:
        """Return a numeric column for the `assessed` subjects only, (n_repeats, n_assessed)."""
        return self.column(name)[:, self.assessed]

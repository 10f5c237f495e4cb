"""A fitted model and its scores. The estimators, the folds and the saved model all use `Rule`."""

from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from typing import Any, Self

import numpy as np

from svmclass.arrays import Floats, Ints
from svmclass.svm.fitting.sigmoid import Sigmoid
from svmclass.svm.fitting.threshold import TIE, snap
from svmclass.svm.kernels.donors import completions
from svmclass.svm.kernels.expansion import Expansion, Hyperplane, Points


@dataclass(frozen=True)
class Scores:
    """A model's output for some subjects. Each array has shape (n_subjects,), unless noted.

    Attributes
    ----------
    score : ndarray
        The decision value minus the threshold. With two classes, above zero is positive. For
        multiclass, there is a last axis for the pairs of classes.
    probability : ndarray or None
        The probability of the positive class.
    votes : ndarray or None
        The share of an ensemble's members whose decision value is above zero.
    expected_score : ndarray or None
        For held-out scores: what the fold's model gives to the subject's confounds alone.
    """

    score: Floats
    probability: Floats | None = None
    votes: Floats | None = None
    expected_score: Floats | None = None

    @property
    def beyond_confounds(self) -> Floats:
        """The score minus any `expected_score`, for comparing subjects with like confounds."""
        return self.score if self.expected_score is None else self.score - self.expected_score

    @classmethod
    def among(cls, columns: Mapping[str, Any]) -> Self:
        """Build scores from a mapping of named arrays, ignoring the names that are not fields."""
        names = [field.name for field in fields(cls)]
        return cls(**{name: columns[name] for name in names if name in columns})

    def columns(self) -> dict[str, Floats]:
        """Return the fields that hold arrays, by name."""
        return {name: value for name, value in vars(self).items() if isinstance(value, np.ndarray)}

    def at(self, index: Any) -> Self:
        """Return a copy in which each array is indexed by ``index``, as to select some subjects."""
        return replace(self, **{name: values[index] for name, values in self.columns().items()})

    def by_class(self) -> Floats:
        """Return the probabilities of the negative and the positive class, (n_subjects, 2)."""
        assert self.probability is not None
        return np.column_stack([1 - self.probability, self.probability])


@dataclass(frozen=True)
class Rule:
    """A fitted model, whose score is the mean of some decision functions minus a threshold.

    Attributes
    ----------
    functions : tuple of Hyperplane or Expansion
        The decision functions: one for a single SVM, or one for each member of an ensemble.
    threshold : float
        What is subtracted from their mean.
    tie : float
        A score that is this close to zero is set to zero.
    sigmoids : tuple of Sigmoid
        One for each function, or none. The probability is the mean of what they give.
    training : Points or None
        The training subjects that RBF expansions sum over. A linear rule keeps none.
    has_members : bool
        Whether the functions are the members of an ensemble, whose votes are reported.
    """

    functions: tuple[Hyperplane | Expansion, ...]
    threshold: float = 0.0
    tie: float = TIE
    sigmoids: tuple[Sigmoid, ...] = ()
    training: Points | None = None
    has_members: bool = False

    @property
    def flat_sigmoids(self) -> int:
        """The number of sigmoids that came out reversed, and so are held at the prevalence."""
        return sum(sigmoid.slope == 0 for sigmoid in self.sigmoids)

    def decisions(self, new: Points) -> Floats:
        """Return each function's values before the threshold, (n_functions, n_subjects)."""
        return _mean_by_subject(*self._completed_decisions(new))

    def _completed_decisions(self, new: Points) -> tuple[Floats, Ints]:
        """Return the decision values (n_functions, n_rows), and the subject of each row.

        A subject with missing features has a row for each way of filling them in.
        """
        points, subject_of_row = completions(new, self.training)
        values = np.array([function.decide(points, self.training) for function in self.functions])
        if points.offsets is not None:
            values = values + points.offsets.T
        return values, subject_of_row

    def apply(self, new: Points) -> Scores:
        """Score some subjects. No subject's result depends on who else is scored.

        Parameters
        ----------
        new : Points
            The subjects' features and confounds, coded as in training.

        Returns
        -------
        Scores
            Each subject's score, with a probability and a share of votes if the rule has them.
        """
        values, subject_of_row = self._completed_decisions(new)
        decisions = _mean_by_subject(values, subject_of_row)
        risk = None
        if self.sigmoids:
            risks = [sigmoid(row) for sigmoid, row in zip(self.sigmoids, values, strict=True)]
            risk = _mean_by_subject(np.array(risks), subject_of_row).mean(axis=0)
        votes = (snap(decisions) > 0).mean(axis=0) if self.has_members else None
        return Scores(snap(decisions.mean(axis=0) - self.threshold, self.tie), risk, votes)


def _mean_by_subject(values: Floats, subject_of_row: Ints) -> Floats:
    """Average ``values`` (n_functions, n_rows) within subjects, to (n_functions, n_subjects)."""
    sums = np.array([np.bincount(subject_of_row, by_row) for by_row in values])
    return sums / np.bincount(subject_of_row)

"""A fitted model. One rule scores for the estimators, the folds and the saved model."""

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
    """What a rule says of some subjects. With two classes, above zero is positive."""

    score: Floats  # with several classes, its last axis is the pairs
    probability: Floats | None = None
    votes: Floats | None = None  # the share of decision values above zero
    # Of held-out scores: what the fold's model gives to the subject's confounds alone.
    expected_score: Floats | None = None

    @property
    def beyond_confounds(self) -> Floats:
        """The score to compare among subjects with the same confounds."""
        return self.score if self.expected_score is None else self.score - self.expected_score

    @classmethod
    def among(cls, columns: Mapping[str, Any]) -> Self:
        """From those of ``columns`` that are its fields."""
        return cls(**{one.name: columns[one.name] for one in fields(cls) if one.name in columns})

    def columns(self) -> dict[str, Floats]:
        """Its arrays, by name."""
        return {name: one for name, one in vars(self).items() if isinstance(one, np.ndarray)}

    def at(self, index: Any) -> Self:
        """Each array, indexed so."""
        return replace(self, **{name: values[index] for name, values in self.columns().items()})

    def by_class(self) -> Floats:
        """The probability of the negative class, then of the positive, (n, 2)."""
        assert self.probability is not None
        return np.column_stack([1 - self.probability, self.probability])


@dataclass(frozen=True)
class Rule:
    """The mean of some decision functions less a threshold and, with a sigmoid each, a risk."""

    functions: tuple[Hyperplane | Expansion, ...]
    threshold: float = 0.0
    tie: float = TIE
    sigmoids: tuple[Sigmoid, ...] = ()
    training: Points | None = None  # the subjects that expansions sum over
    has_members: bool = False  # who vote

    @property
    def flat_sigmoids(self) -> int:
        """How many came out reversed, and are held at the prevalence."""
        return sum(sigmoid.slope == 0 for sigmoid in self.sigmoids)

    def decisions(self, new: Points) -> Floats:
        """Each function's values, (functions, subjects)."""
        return _mean_by_subject(*self._decisions(new))

    def _decisions(self, new: Points) -> tuple[Floats, Ints]:
        points, owner = completions(new, self.training)
        each = np.array([one.decide(points, self.training) for one in self.functions])
        return each if points.offsets is None else each + points.offsets.T, owner

    def apply(self, new: Points) -> Scores:
        """Nothing here depends on who else is scored."""
        each, owner = self._decisions(new)
        decisions, risk = _mean_by_subject(each, owner), None
        if self.sigmoids:
            risks = [sigmoid(row) for sigmoid, row in zip(self.sigmoids, each, strict=True)]
            risk = _mean_by_subject(np.array(risks), owner).mean(axis=0)
        votes = (snap(decisions) > 0).mean(axis=0) if self.has_members else None
        return Scores(snap(decisions.mean(axis=0) - self.threshold, self.tie), risk, votes)


def _mean_by_subject(values: Floats, owner: Ints) -> Floats:
    return np.array([np.bincount(owner, row) for row in values]) / np.bincount(owner)

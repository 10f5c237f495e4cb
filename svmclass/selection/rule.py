"""A fitted classifier. One rule scores for the estimators, the folds and the saved model."""

from dataclasses import dataclass

import numpy as np

from svmclass.arrays import Floats
from svmclass.kernels.expansion import Expansion, Hyperplane, Points
from svmclass.selection.sigmoid import Sigmoid
from svmclass.selection.threshold import TIE, snap


@dataclass(frozen=True)
class Scores:
    """What a rule says of some subjects. Above zero is positive."""

    score: Floats
    probability: Floats | None = None
    votes: Floats | None = None  # the share of decision values above zero

    def columns(self) -> dict[str, Floats]:
        """Those that the rule gives, by their names in ``predictions.tsv``."""
        return {name: values for name, values in vars(self).items() if values is not None}


@dataclass(frozen=True)
class Rule:
    """The mean of some decision functions less a threshold and, with a sigmoid each, a risk."""

    functions: tuple[Hyperplane | Expansion, ...]
    threshold: float
    tie: float = TIE
    sigmoids: tuple[Sigmoid, ...] = ()
    training: Points | None = None  # the subjects that expansions sum over

    @property
    def flat_sigmoids(self) -> int:
        """How many came out reversed, and are held at the prevalence."""
        return sum(sigmoid.slope == 0 for sigmoid in self.sigmoids)

    def decisions(self, new: Points) -> Floats:
        """Each function's values, (functions, subjects)."""
        return np.array([function.decide(new, self.training) for function in self.functions])

    def apply(self, new: Points) -> Scores:
        """Nothing here depends on who else is scored."""
        decisions = self.decisions(new)
        score = snap(decisions.mean(axis=0) - self.threshold, self.tie)
        if not self.sigmoids:
            return Scores(score)
        risks = [sigmoid(row) for sigmoid, row in zip(self.sigmoids, decisions, strict=True)]
        return Scores(score, np.mean(risks, axis=0), (snap(decisions) > 0).mean(axis=0))

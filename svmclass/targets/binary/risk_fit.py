"""The base class of fitted binary models, which give risks."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from typing_extensions import override

from svmclass.arrays import Bools
from svmclass.stats.folds import HeldOutRisks
from svmclass.targets.binary.predictors import events_per_predictor, risk_by_predictor
from svmclass.targets.binary.result import BinaryResult
from svmclass.targets.method import Fit
from svmclass.targets.result import Count, FinalModel, Result


@dataclass(frozen=True, kw_only=True)
class RiskFit(Fit):
    """A fitted binary model, with a decision threshold and Platt sigmoids for its risks."""

    @override
    def held_out(self, subjects: Bools) -> dict[str, Any]:
        rule = {"offset": self.rule.threshold, "flat_sigmoids": self.rule.flat_sigmoids}
        return super().held_out(subjects) | rule

    def with_flat_sigmoids(self, result: Result, held_out: HeldOutRisks) -> BinaryResult:
        """Add to a result how many of the folds' sigmoids were flat, with a note or warning."""
        assert isinstance(result, BinaryResult)
        flat = held_out.per_fold(held_out.flat_sigmoids)
        count = Count(int(flat.sum()), flat.size * len(self.rule.sigmoids))
        result = replace(result, flat_sigmoids=count)
        message = (
            f"{count.count} of the folds' {count.of} sigmoids came out reversed, a sign of weak "
            "data, and were held flat at the prevalence."
        )
        # An ensemble exists to give risks, so for it many flat sigmoids deserve a warning.
        if self.rule.has_members and 4 * count.count > count.of:
            return result.with_warning(message)
        return replace(result, notes=(*result.notes, message)) if count.count else result

    def with_predictors(self, result: BinaryResult) -> BinaryResult:
        """Add to a result the risk's partial dependence on the table's columns, if there are any.

        Without images, the events per predictor are added too.
        """
        if self.fold.table is None:
            return result
        if self.fold.sample.gram is None:
            events = events_per_predictor(min(result.cohort.sizes), self.fold.table.coder)
            result = replace(result, events_per_predictor=events)
        return replace(result, risk_by_predictor=tuple(risk_by_predictor(self)))

    @property
    def choices(self) -> FinalModel:
        """The model's threshold, its risk at that threshold, and its number of flat sigmoids."""
        rule = self.rule
        risk = float(np.mean([sigmoid(np.array(rule.threshold)) for sigmoid in rule.sigmoids]))
        return FinalModel(rule.threshold, risk_at_threshold=risk, flat_sigmoids=rule.flat_sigmoids)

"""Two runs on the same subjects, and their paired differences."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from svmclass.io.codec import FLATTENED
from svmclass.io.result_files import write_json
from svmclass.stats.figures import Figures, Metrics
from svmclass.stats.metrics.intervals import Difference, Estimate
from svmclass.targets.result import CohortSummary
from svmclass.targets.settings import CrossValidationSettings, ValidationSettings


@dataclass(frozen=True)
class Compared:
    """One of two runs."""

    name: str  # of its folder, if it has one
    model: Metrics
    analysis: CrossValidationSettings | ValidationSettings
    # The figure that leaves the confounds no credit, such as the matched AUC, under its name.
    confound_adjusted: Figures[Estimate] = field(default_factory=Figures, metadata=FLATTENED)

    if not TYPE_CHECKING:  # which would then allow any attribute

        def __getattr__(self, name: str) -> Any:
            """Make that figure an attribute, as every other key of the file is."""
            return getattr(vars(self).get("confound_adjusted"), name)


@dataclass(frozen=True)
class Comparison:
    """Two runs on the same subjects and folds."""

    difference: Figures[Difference]  # A minus B
    a: Compared
    b: Compared
    cohort: CohortSummary
    warnings: tuple[str, ...]
    within_sites: bool | None = None  # subjects were compared only within the sites left out

    def write(self, path: Path) -> Path:
        """As ``metrics.json``."""
        return write_json(path, self)

"""The result of comparing two runs on the same subjects, by paired differences."""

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
    """The metrics and settings of one of the two runs in a comparison."""

    name: str  # This is the name of the run's folder, if it has one.
    model: Metrics
    analysis: CrossValidationSettings | ValidationSettings
    # This holds the confound-adjusted metric, such as the matched AUC, under its name.
    confound_adjusted: Figures[Estimate] = field(default_factory=Figures, metadata=FLATTENED)

    # A type checker that saw this method would allow any attribute.
    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any:
            """Return the confound-adjusted metric by its name, like any other key of the file."""
            return getattr(vars(self).get("confound_adjusted"), name)


@dataclass(frozen=True)
class Comparison:
    """A paired comparison of two runs, A and B, on the same subjects and folds.

    Attributes
    ----------
    difference : Figures of Difference
        Each metric of A minus that of B.
    a, b : Compared
        Each run's own metrics and settings.
    cohort : CohortSummary
        The subjects that the runs share.
    warnings : tuple of str
        Reasons to distrust the comparison.
    within_sites : bool or None
        True if subjects were compared only within the sites that were left out.
    """

    difference: Figures[Difference]
    a: Compared
    b: Compared
    cohort: CohortSummary
    warnings: tuple[str, ...]
    within_sites: bool | None = None

    def write(self, path: Path) -> Path:
        """Write the comparison to ``path`` in the format of ``metrics.json``. Return the path."""
        return write_json(path, self)

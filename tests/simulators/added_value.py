"""Cohorts with an informative clinical column, beside a table of imaging measures."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

import svmclass

MEASURES = 40


@dataclass(frozen=True)
class Clinic:
    """A third are patients, whose score is 1.2 SDs higher. A number follows it with r = 0.6."""

    size: int
    cv: str
    command: str = "rethreshold"
    echo: float = 0.0  # how much each measure follows the score, which tells nothing new
    effect: float = 0.0  # how much each measure follows the target itself

    @property
    def description(self):
        """The cohort and its imaging, in words."""
        imaging = "an effect" if self.effect else "echoes the score" if self.echo else "noise"
        return f"`{self.command}`, n = {self.size}, `--cv {self.cv}`", imaging

    def tables(self, seed):
        """Return the cohort's table, with ``y``, ``score`` and ``age``, and that of the imaging."""
        rng = np.random.default_rng([seed, 26])
        ids = {"subject": [f"s{k}" for k in range(self.size)]}
        if self.command == "regress":
            y = rng.normal(size=self.size)
            score = 0.75 * y + rng.normal(size=self.size)
        else:
            y = 1 * (np.arange(self.size) % 3 == 0)
            score = 1.2 * y + rng.normal(size=self.size)
        measures = rng.normal(size=(MEASURES, self.size)) + self.echo * score + self.effect * y
        cohort = pd.DataFrame(ids | {"y": y, "score": score, "age": rng.normal(size=self.size)})
        return cohort, pd.DataFrame(ids | {f"m{k}": row for k, row in enumerate(measures)})

    @property
    def options(self):
        """The keywords of the analysis, but for its features."""
        target = {"target": "y"} if self.command == "regress" else {"label": "y", "positive": 1}
        return target | {"cv": self.cv, "quiet": True}

    def analysed(self, seed, **more):
        """Return the results of the clinical columns and the imaging together."""
        cohort, imaging = self.tables(seed)
        run = getattr(svmclass, self.command)
        return run(cohort, table=imaging, columns=["score", "age"], **self.options | more)

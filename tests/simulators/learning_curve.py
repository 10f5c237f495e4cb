"""Learning curves of simulated cohorts, and the true figure at each size."""

from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from scipy.special import ndtr

from svmclass import LeastSquaresSVR, RethresholdedSVC
from svmclass.analyses.learning_curve.run import learning_curve
from svmclass.analyses.study import Study
from svmclass.analyses.subjects import StudyInputs
from svmclass.options.catalogue import Options
from tests.simulators.maps import store_of

FEATURES = 200
SD = np.arange(1, FEATURES + 1) ** -0.25


@dataclass(frozen=True)
class Population:
    """Gaussian features whose mean follows the class, a third of it positive, or a number."""

    size: int
    effect: float  # in each feature's SDs, between the classes or for each SD of the number
    cv: str = "5"
    is_number: bool = False

    def __str__(self):
        positives = round(self.size / 3)
        cohort = (
            f"number, {self.size}" if self.is_number else f"{positives} v {self.size - positives}"
        )
        return f"{cohort}, effect {self.effect:g}, --cv {self.cv}"

    def draw(self, rng, size):
        """Return the features and the target of a cohort."""
        y = rng.normal(size=size) if self.is_number else np.arange(size) < round(size / 3)
        return SD * (rng.normal(size=(size, FEATURES)) + self.effect * y[:, None]), y * 1

    def study(self, seed, folder):
        """Draw a cohort, and return its `Study`."""
        X, y = self.draw(np.random.default_rng([seed, 25]), self.size)
        inputs = StudyInputs(y.tolist(), features_file=store_of(X.T.reshape(8, 5, 5, -1), folder))
        method = "regress" if self.is_number else "rethreshold"
        return Study(method, inputs, Options.among({"cv": self.cv, "seed": seed}))

    def curve(self, seed):
        """Return the learning curve of one cohort."""
        with TemporaryDirectory() as name:
            return learning_curve(self.study(seed, Path(name)))

    def true_figure(self, size, cohorts=200):
        """Return the population's AUC or mean absolute error, averaged over models of a size."""
        rng = np.random.default_rng([size, 26])
        return np.mean([self._of_one_model(*self.draw(rng, size)) for _ in range(cohorts)])

    def _of_one_model(self, X, y):
        model = (LeastSquaresSVR() if self.is_number else RethresholdedSVC()).fit(X, y)
        weights = np.ravel(model.coef_) * SD
        slope, noise = self.effect * weights.sum(), np.linalg.norm(weights)
        if not self.is_number:
            return ndtr(slope / noise / 2**0.5) if noise else 0.5
        # The error is normal, and this is the mean of its absolute value.
        sd, bias = np.hypot(1 - slope, noise), float(np.ravel(model.intercept_)[0])
        folded = sd * np.sqrt(2 / np.pi) * np.exp(-((bias / sd) ** 2) / 2)
        return folded + bias * (1 - 2 * ndtr(-bias / sd))

"""Tuning C and the RBF widths by the gradient of the span estimate (Chapelle et al., 2002)."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from svmclass.arrays import Bools, Floats
from svmclass.svm.kernels.expansion import rbf
from svmclass.svm.kernels.gram import distances_between, typical_distance
from svmclass.svm.solvers.bordered import Bordered
from svmclass.svm.solvers.squared_hinge import find_support

MAX_WIDTHS = 50
SMOOTHING = 0.1
_STEEPNESS = 5.0
_FIRST_WIDTH = 0.7
_LOG_C_BOUNDS, _LOG_WIDTH_BOUNDS = (-5.0, 7.0), (-3.0, 5.0)


@dataclass(frozen=True)
class WidthPerFeature:
    """A width for each feature."""

    features: Floats  # (n, d), scaled to [0, 1]
    unit, log_bounds = 1.0, _LOG_WIDTH_BOUNDS

    @property
    def n_widths(self) -> int:
        """How many are tuned."""
        return int(self.features.shape[1])

    def kernel(self, widths: Floats) -> Floats:
        """The RBF kernel at these widths."""
        return rbf(self.features, self.features, widths)

    def weighted_distances(self, weights: Floats, support: Bools) -> Floats:
        """For each width, the sum over support pairs of weight times squared distance."""
        points = self.features[support]
        squares = (weights.sum(axis=0) + weights.sum(axis=1)) @ points**2
        total: Floats = squares - 2 * ((weights @ points) * points).sum(axis=0)
        return total


class OneWidth:
    """One width, which starts from the median distance between the subjects."""

    n_widths = 1

    def __init__(self, squared: Floats) -> None:
        self.squared, self.unit = squared, float(np.sqrt(typical_distance(squared)))
        # In many dimensions even near neighbours are far apart. A much narrower kernel would be the
        # identity, which scores every new subject zero, and on weak data tuning heads there.
        near = np.sqrt(np.quantile(squared[np.triu_indices(len(squared), 1)], 0.1))
        lowest, highest = _LOG_WIDTH_BOUNDS
        self.log_bounds = float(np.log(max(near / 3 / self.unit, np.exp(lowest)))), highest

    def kernel(self, widths: Floats) -> Floats:
        """The RBF kernel at these widths."""
        kernel: Floats = np.exp(self.squared * (-0.5 / widths[0] ** 2))
        return kernel

    def weighted_distances(self, weights: Floats, support: Bools) -> Floats:
        """The sum over support pairs of weight times squared distance."""
        return np.array([np.vdot(weights, self.squared[support].compress(support, axis=1))])


Metric = WidthPerFeature | OneWidth


def metric_for(features: Floats, per_feature: bool) -> Metric:
    """A width a feature where that is asked for and affordable, and otherwise one."""
    if per_feature and features.shape[1] <= MAX_WIDTHS:
        return WidthPerFeature(features)
    return OneWidth(distances_between(features, features))


@dataclass(frozen=True)
class SpanEstimate:
    """The estimate at one C and set of widths."""

    error: float
    gradient: Floats  # by log C, then by each log width
    # 1 - alpha * S^2: without smoothing, y * f(x) of each support vector were it left out.
    left_out_margins: Floats
    support: Bools


def span_estimate(
    metric: Metric,
    y: Floats,
    C: float,
    widths: Floats,
    guess: Bools | None = None,
    smoothing: float = SMOOTHING,
) -> SpanEstimate:
    """The mean over subjects of ``sigmoid(5 * (alpha * S^2 - 1))``, and its gradient.

    ``S^2 = 1 / diag((H + D)^-1) - D``, with H the bordered matrix of ``K + I / C`` on the support
    vectors and ``D = smoothing / alpha``. Other subjects have alpha = 0, so they add a constant.
    """
    support, beta, kernel, system = find_support(metric.kernel(widths), y, C, guess)
    alpha, size = np.abs(beta), beta.size
    damping = smoothing / alpha
    inverse = Bordered(kernel, 1 / C + damping).inverse()
    span = 1 / inverse.diagonal() - damping
    errors = expit(_STEEPNESS * (alpha * span - 1))
    error = (errors.sum() + (y.size - size) * expit(-_STEEPNESS)) / y.size

    # The estimate's derivative by each entry of H: directly, then through alpha, since
    # d(beta, b) = -H^-1 dH (beta, b).
    slope = _STEEPNESS * errors * (1 - errors) / y.size
    root = inverse * (np.sqrt(slope * alpha) / inverse.diagonal())
    by_entry = root @ root.T
    by_alpha = slope * span - (by_entry.diagonal() - slope * alpha) * damping / alpha
    by_entry -= np.outer(system.solve(by_alpha * y[support])[0], beta)
    by_width = metric.weighted_distances(by_entry * kernel, support) / widths**2
    gradient = np.append(-by_entry.trace() / C, by_width)
    return SpanEstimate(float(error), gradient, 1 - alpha * span, support)


@dataclass(frozen=True)
class Tuned:
    """Where the descent ended."""

    C: float
    widths: Floats
    error: float
    iterations: int


def tune(metric: Metric, y: Floats, iterations: int = 15) -> Tuned:
    """Descend the span estimate by L-BFGS, over log C and the log widths."""
    from scipy.optimize import minimize

    support = None

    def objective(logs: Floats) -> tuple[float, Floats]:
        nonlocal support
        estimate = span_estimate(
            metric, y, np.exp(logs[0]), np.exp(logs[1:]) * metric.unit, support
        )
        support = estimate.support
        return estimate.error, estimate.gradient

    found = minimize(
        objective,
        np.log([1.0] + [_FIRST_WIDTH] * metric.n_widths),
        jac=True,
        method="L-BFGS-B",
        bounds=[_LOG_C_BOUNDS] + [metric.log_bounds] * metric.n_widths,
        options={"maxiter": iterations, "maxfun": 2 * iterations},
    )
    C, *widths = np.exp(found.x)
    return Tuned(float(C), np.array(widths) * metric.unit, float(found.fun), int(found.nit))

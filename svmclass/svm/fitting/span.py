"""Tuning C and the RBF widths by the gradient of the span estimate (Chapelle et al., 2002)."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from svmclass.arrays import Bools, Floats
from svmclass.svm.kernels.expansion import rbf
from svmclass.svm.kernels.gram import distances_between, typical_distance
from svmclass.svm.solvers.bordered import Bordered
from svmclass.svm.solvers.squared_hinge import find_support

MAX_WIDTHS = 50  # with more features than this, they share one width
SMOOTHING = 0.1
_STEEPNESS = 5.0
_FIRST_WIDTH = 0.7
_LOG_C_BOUNDS = (-5.0, 7.0)
_LOG_WIDTH_BOUNDS = (-3.0, 5.0)


@dataclass(frozen=True)
class WidthPerFeature:
    """The RBF kernel of a training set, with a separate width to tune for each feature."""

    features: Floats  # (n, d), scaled to [0, 1]

    unit = 1.0  # what the widths are tuned as multiples of
    log_bounds = _LOG_WIDTH_BOUNDS

    @property
    def n_widths(self) -> int:
        """The number of widths to tune, which is the number of features."""
        return int(self.features.shape[1])

    def kernel(self, widths: Floats) -> Floats:
        """Return the training subjects' RBF kernel (n, n) at these widths, one a feature."""
        return rbf(self.features, self.features, widths)

    def weighted_distances(self, weights: Floats, support: Bools) -> Floats:
        """Return each feature's weighted sum of squared differences between support vectors.

        ``support`` (n,) marks the support vectors, and ``weights`` (n_support, n_support) has an
        entry for each pair of them. The result has shape (n_features,).
        """
        points = self.features[support]
        squares = (weights.sum(axis=0) + weights.sum(axis=1)) @ points**2
        total: Floats = squares - 2 * ((weights @ points) * points).sum(axis=0)
        return total


class OneWidth:
    """The RBF kernel of a training set, with a single width to tune for all features.

    ``squared`` has the squared distances between the subjects, shape (n, n). The width is tuned as
    a multiple of their median distance, ``unit``.
    """

    n_widths = 1

    def __init__(self, squared: Floats) -> None:
        self.squared = squared
        self.unit = float(np.sqrt(typical_distance(squared)))
        # In many dimensions even near neighbours are far apart. A much narrower kernel would be the
        # identity, which scores every new subject zero, and on weak data tuning heads there.
        near = np.sqrt(np.quantile(squared[np.triu_indices(len(squared), 1)], 0.1))
        lowest, highest = _LOG_WIDTH_BOUNDS
        narrowest = max(near / 3 / self.unit, np.exp(lowest))
        self.log_bounds = (float(np.log(narrowest)), highest)

    def kernel(self, widths: Floats) -> Floats:
        """Return the training subjects' RBF kernel (n, n) at the width ``widths[0]``."""
        kernel: Floats = np.exp(self.squared * (-0.5 / widths[0] ** 2))
        return kernel

    def weighted_distances(self, weights: Floats, support: Bools) -> Floats:
        """Return the weighted sum of squared distances between support vectors, shape (1,).

        ``support`` (n,) marks the support vectors, and ``weights`` (n_support, n_support) has an
        entry for each pair of them.
        """
        return np.array([np.vdot(weights, self.squared[support].compress(support, axis=1))])


Metric = WidthPerFeature | OneWidth


def metric_for(features: Floats, per_feature: bool) -> Metric:
    """Return the tunable RBF kernel of some features (n, d).

    It has a width for each feature if ``per_feature`` is set and there are at most `MAX_WIDTHS`,
    and otherwise one width.
    """
    if per_feature and features.shape[1] <= MAX_WIDTHS:
        return WidthPerFeature(features)
    return OneWidth(distances_between(features, features))


@dataclass(frozen=True)
class SpanEstimate:
    """The span estimate of an SVM's leave-one-out error, at one C and set of widths.

    Attributes
    ----------
    error : float
        The smoothed estimate of the error rate.
    gradient : ndarray of shape (1 + n_widths,)
        Its derivatives with respect to log C, and then to each log width.
    left_out_margins : ndarray of shape (n_support,)
        ``1 - alpha * S^2``. Without smoothing, this is ``y * f(x)`` of each support vector were it
        left out.
    support : bool array of shape (n_subjects,)
        The support vectors.
    """

    error: float
    gradient: Floats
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
    """Fit a squared-hinge SVM, and return the span estimate of its leave-one-out error.

    The estimate is the subjects' mean of ``sigmoid(5 * (alpha * S^2 - 1))``. The squared span is
    ``S^2 = 1 / diag((H + D)^-1) - D``, with H the bordered matrix of ``K + I / C`` on the support
    vectors and ``D = smoothing / alpha``. Other subjects have alpha = 0, so they add a constant.

    Parameters
    ----------
    metric : WidthPerFeature or OneWidth
        Gives the training subjects' kernel.
    y : ndarray of shape (n_subjects,)
        The labels, as -1 and +1.
    C : float
        The penalty on errors.
    widths : ndarray of shape (n_widths,)
        The RBF widths.
    guess : bool array of shape (n_subjects,), optional
        The likely support vectors, for the solver to start from.
    smoothing : float
        Keeps the estimate continuous as subjects enter and leave the support vectors.

    Returns
    -------
    SpanEstimate
        The estimate and its gradient.
    """
    support, beta, kernel, system = find_support(metric.kernel(widths), y, C, guess)
    alpha = np.abs(beta)
    n_support = beta.size
    damping = smoothing / alpha
    inverse = Bordered(kernel, 1 / C + damping).inverse()
    span = 1 / inverse.diagonal() - damping
    errors = expit(_STEEPNESS * (alpha * span - 1))
    error = (errors.sum() + (y.size - n_support) * expit(-_STEEPNESS)) / y.size

    # The estimate's derivative by each entry of H: directly, then through alpha, since
    # d(beta, b) = -H^-1 dH (beta, b).
    slope = _STEEPNESS * errors * (1 - errors) / y.size
    root = inverse * (np.sqrt(slope * alpha) / inverse.diagonal())
    d_entry = root @ root.T
    d_alpha = slope * span - (d_entry.diagonal() - slope * alpha) * damping / alpha
    d_entry -= np.outer(system.solve(d_alpha * y[support])[0], beta)
    d_width = metric.weighted_distances(d_entry * kernel, support) / widths**2
    gradient = np.append(-d_entry.trace() / C, d_width)
    return SpanEstimate(float(error), gradient, 1 - alpha * span, support)


@dataclass(frozen=True)
class Tuned:
    """The C and RBF widths that `tune` chose, with their span estimate and the iterations taken."""

    C: float
    widths: Floats
    error: float
    iterations: int


def tune(metric: Metric, y: Floats, iterations: int = 15) -> Tuned:
    """Choose C and the RBF widths by minimising the span estimate of the leave-one-out error.

    L-BFGS takes at most ``iterations`` steps, over log C and the log widths. ``y`` has the labels
    as -1 and +1, shape (n_subjects,).
    """
    from scipy.optimize import minimize

    support = None  # Each solve starts from the support vectors of the last.

    def objective(logs: Floats) -> tuple[float, Floats]:
        nonlocal support
        estimate = span_estimate(
            metric, y, np.exp(logs[0]), np.exp(logs[1:]) * metric.unit, support
        )
        support = estimate.support
        return estimate.error, estimate.gradient

    result = minimize(
        objective,
        np.log([1.0] + [_FIRST_WIDTH] * metric.n_widths),
        jac=True,
        method="L-BFGS-B",
        bounds=[_LOG_C_BOUNDS] + [metric.log_bounds] * metric.n_widths,
        options={"maxiter": iterations, "maxfun": 2 * iterations},
    )
    C, *widths = np.exp(result.x)
    return Tuned(float(C), np.array(widths) * metric.unit, float(result.fun), int(result.nit))

"""A fitted SVM, and how it becomes a rule that scores new subjects."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from svmclass.arrays import Bools, Floats, Ints
from svmclass.svm.fitting.rule import Rule
from svmclass.svm.fitting.sigmoid import Sigmoid
from svmclass.svm.fitting.voting import VotingRule
from svmclass.svm.kernels.adjusted_rbf import AdjustedRbf, Confounds, FeatureAdjustment
from svmclass.svm.kernels.expansion import Expansion, Hyperplane, Points
from svmclass.svm.kernels.residuals import estimator, slopes_among


@dataclass(frozen=True)
class Svm:
    """An SVM at one C and gamma, fitted on a whole training set.

    Attributes
    ----------
    C : float
        The penalty on errors, on libsvm's scale.
    gamma : float or None
        The RBF parameter, or None for a linear kernel.
    beta : ndarray of shape (n_subjects,)
        The dual coefficients, which for a classifier are ``y * alpha``.
    mean_decision : float
        The training subjects' mean decision value, which centring subtracts.
    tie : float
        Scores that are closer than this differ only by rounding.
    weights : ndarray of shape (n_subjects,) or None
        Each training subject's weight in ``mean_decision``. None means equal weights.
    is_flat : bool
        Whether every training subject gets the same score.
    confounds : Confounds or None
        The confounds that were removed from the kernel, if it is an RBF.
    """

    C: float
    gamma: float | None
    beta: Floats
    mean_decision: float
    tie: float
    weights: Floats | None
    is_flat: bool
    confounds: Confounds | None = None

    def function(
        self, training: Points, weights: Floats | None, among: Bools | None = None
    ) -> Hyperplane | Expansion:
        """Return the SVM's decision function, centred on the subjects that it was fitted on.

        Parameters
        ----------
        training : Points
            The training subjects' features and confounds.
        weights : ndarray of shape (n_features,) or None
            A linear SVM's weights on those features. An RBF SVM needs none.
        among : bool array of shape (n_training,), optional
            The subjects that the SVM was fitted on, such as one pair of classes. By default, all.

        Returns
        -------
        Hyperplane or Expansion
            A hyperplane for a linear SVM, and a sum of kernels for an RBF one.
        """
        function: Hyperplane | Expansion
        design = training.design
        fitted_rows = np.arange(len(training.features))
        if among is not None:
            fitted_rows = fitted_rows[among]
        if self.gamma is None:
            assert weights is not None
            confound_weights: Floats = np.empty(0)
            if design is not None:
                confound_weights = -slopes_among(training.features @ weights, design, among)
            function = Hyperplane(weights, confound_weights, 0.0)
        else:
            width = np.array([(2 * self.gamma) ** -0.5])
            if design is not None:
                return self._adjusted_expansion(training, fitted_rows, width)
            support = np.flatnonzero(self.beta) if self.beta.any() else np.arange(1)
            function = Expansion(fitted_rows[support], self.beta[support], 0.0, width, None)
        centre = np.average(function.decide(training, training)[fitted_rows], weights=self.weights)
        return replace(function, intercept=-float(centre))

    def _adjusted_expansion(self, training: Points, fitted_rows: Ints, width: Floats) -> Expansion:
        """Return the decision function of an RBF SVM whose kernel has had confounds removed.

        The function needs no further centring: its offsets for categorical confounds do that.
        """
        assert self.confounds is not None
        assert training.design is not None
        # What the subjects of one pair of classes cannot estimate comes from everyone.
        cohort_slopes = estimator(training.design) @ training.features
        features = training.adjusted(cohort_slopes)[fitted_rows]
        adjustment = FeatureAdjustment(self.confounds, features, np.arange(fitted_rows.size))
        function = AdjustedRbf(adjustment, width, self.weights).expansion(self.beta)
        return replace(function, rows=fitted_rows, slopes=cohort_slopes + adjustment.slopes)

    def rule(
        self, threshold: float, training: Points, weights: Floats | None, *sigmoids: Sigmoid
    ) -> Rule:
        """Return the rule that scores new subjects: the centred decision minus ``threshold``.

        ``training`` and ``weights`` are as in `function`. A sigmoid makes the rule give risks.
        """
        stored_training = None if self.gamma is None else training
        function = self.function(training, weights)
        return Rule((function,), threshold, self.tie, sigmoids, stored_training)


def voting_rule(
    fitted: Iterable[tuple[Svm, float, Bools, Floats | None]], training: Points
) -> VotingRule:
    """Combine the SVMs of each pair of classes into one multiclass rule.

    ``fitted`` has, for each pair: its SVM, its threshold, the mask of its subjects among
    ``training`` and, if the SVM is linear, its weights on their features.
    """
    functions = []
    ties = []
    is_linear = True
    for svm, threshold, members, weights in fitted:
        function = svm.function(training, weights, members)
        functions.append(replace(function, intercept=function.intercept - threshold))
        ties.append(svm.tie)
        is_linear = svm.gamma is None
    return VotingRule(tuple(functions), tie=min(ties), training=None if is_linear else training)

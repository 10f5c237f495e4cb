"""The base class for the subjects' true values, and for the statistics that depend on them."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Self

import numpy as np
from typing_extensions import override

from svmclass.arrays import Bools, Floats, Ints
from svmclass.errors import InputError
from svmclass.stats.metrics.intervals import Difference, Estimate, Sampling
from svmclass.stats.metrics.matching import Matching
from svmclass.stats.metrics.survival import Histories
from svmclass.stats.metrics.weighting import Weighting
from svmclass.svm.fitting.rule import Scores
from svmclass.svm.kernels.expansion import Points
from svmclass.svm.preprocessing.coding import Columns
from svmclass.words import counted

# Each class needs a group for the outer loop to leave out, one for the inner, and one to train on.
MIN_IN_CLASS = 3
LOWER_IS_BETTER = ("mae",)


@dataclass(frozen=True)
class Outcome(ABC):
    """The value to predict for each subject, and all that depends on what kind of value it is.

    Each target has a subclass. It tells the rest of svmclass how to stratify the folds, which
    baseline to fit, and how to measure and compare scores. Unless a method says otherwise, the
    arrays in its ``scores`` have the shape (n_repeats, n_subjects), with a last axis of pairs of
    classes for multiclass.

    Attributes
    ----------
    values : array of shape (n_subjects,)
        Each subject's class code or number.
    sites : int array of shape (n_subjects,) or None
        Each subject's site, from 0, if the metrics are to compare subjects only within a site.
    scored : Scores subclass
        The type of the scores that its models give.
    baseline : str
        The name in the results of the model that `baseline_scores` fits to table columns.
    lead : str
        The metric by which a model is compared with its baselines.
    ranked_by : str
        The metric by which regions and sources are compared.
    confound_adjusted : str
        The name of the metric that gives no credit for what the confounds predict.
    trades_mixed_groups : bool
        Whether a permutation may exchange all the values of two groups of equal size, when the
        values differ within each group.
    """

    values: np.ndarray
    sites: Ints | None = field(default=None, kw_only=True)

    scored: ClassVar[type[Scores]] = Scores
    baseline: ClassVar[str] = "logistic_regression"
    lead: ClassVar[str] = "auc"
    ranked_by: ClassVar[str] = "auc"
    confound_adjusted: ClassVar[str] = "matched_auc"
    trades_mixed_groups: ClassVar[bool] = False

    @property
    def size(self) -> int:
        """The number of subjects."""
        return len(self.values)

    def take(self, subjects: Bools | Ints) -> Self:
        """Return the outcome of the subjects in a mask or an index array, in that order."""
        sites = None if self.sites is None else self.sites[subjects]
        if sites is not None and np.unique(sites).size < 2:
            sites = None
        return replace(self, values=self.values[subjects], sites=sites)

    @property
    def pooled(self) -> Self:
        """A copy without `sites`, whose metrics compare subjects across sites too."""
        return replace(self, sites=None)

    @property
    def known(self) -> Bools:
        """A mask of the subjects whose value is known. Only they are trained on or shuffled."""
        return np.ones(self.size, bool)

    @property
    def censoring(self) -> Histories | None:
        """The subjects' follow-up if anyone's value is censored, and otherwise None."""
        return None

    @property
    def truth(self) -> Floats:
        """The subjects' values as floats, with NaN where they are not `known`."""
        return np.where(self.known, self.values, np.nan)

    def for_training(self, subjects: Bools) -> Self:
        """Return the outcome that a model learns from: that of the `known` among ``subjects``."""
        return self.take(subjects)

    @property
    def columns(self) -> dict[str, np.ndarray]:
        """Any columns for ``predictions.tsv`` that describe the outcome, besides ``truth``."""
        return {}

    @abstractmethod
    def lack_within_sites(self) -> str | None:
        """Return what every site lacks for a comparison within sites, or None if one has it.

        The text completes a message, as in "subjects of both classes".
        """

    @property
    def counts(self) -> dict[str, Any]:
        """The sizes of the classes that a `Stratum` reports, by the names of its fields."""
        return {}

    @property
    @abstractmethod
    def indicators(self) -> Floats:
        """The outcome coded as regressors, of shape (n_subjects, n_terms)."""

    def contrasts(self) -> Iterator[tuple[Bools, Floats]]:
        """Yield the subjects and the regressor of each mass-univariate map of differences.

        The subjects are a mask (n_subjects,), and the regressor has a value for each one in it.
        """
        yield self.known, self.values[self.known] * 1.0

    @abstractmethod
    def strata(self, folds: int) -> Ints:
        """Return codes (n_subjects,), from 0, by which to stratify this number of folds."""

    @abstractmethod
    def check_cohort(self, group_ids: Ints, unit: str) -> None:
        """Raise `InputError` if the cohort is too small for any nested cross-validation.

        Parameters
        ----------
        group_ids : int array of shape (n_subjects,)
            Each subject's group, from 0.
        unit : str
            What the message calls a group: "subject" or "group".
        """

    @abstractmethod
    def lack_in_training(self, training: Bools, group_ids: Ints, unit: str) -> str | None:
        """Say what a training set has too little of to fit a model.

        Parameters
        ----------
        training : bool array of shape (n_subjects,)
            The training subjects.
        group_ids, unit
            As for `check_cohort`.

        Returns
        -------
        str or None
            A phrase such as "fewer than 2 subjects", or None if nothing is lacking.
        """

    @abstractmethod
    def given_away_by(self, table: Columns) -> Bools:
        """Find the table columns that nearly equal the outcome, and so would leak it.

        Parameters
        ----------
        table : Columns
            With values of shape (n_subjects, n_columns), which are NaN where missing.

        Returns
        -------
        bool array of shape (n_columns,)
        """

    @abstractmethod
    def subsets(self, truth: Floats) -> dict[str, Bools]:
        """Return the subsets of subjects, such as the classes, that Table 1 has a column for.

        Parameters
        ----------
        truth : array of shape (n_described,)
            The values of the subjects to describe, with NaN where they are unknown.

        Returns
        -------
        dict of str to bool array of shape (n_described,)
            With the keys of `CohortSummary.subsets`. The subset of everyone is not included.
        """

    @abstractmethod
    def calls(self, scores: Scores, truth: Floats) -> dict[str, Any]:
        """Turn scores into the columns of ``predictions.tsv``, such as ``predicted``.

        Parameters
        ----------
        scores : Scores
            With arrays of shape (n_rows,). The rows need not be this outcome's subjects.
        truth : array of shape (n_rows,)
            The true values, with NaN where they are unknown.

        Returns
        -------
        dict of str to array of shape (n_rows,)
        """

    def scores_in(self, columns: Mapping[str, Floats]) -> Scores:
        """Rebuild the scores from the columns of ``predictions.tsv`` that `calls` wrote."""
        return self.scored.among(columns)

    @abstractmethod
    def baseline_scores(
        self, points: Points, training: Bools, group_ids: Ints, criterion: str, seed: int
    ) -> Scores:
        """Fit the simple baseline model to this outcome, and score every subject with it.

        Parameters
        ----------
        points : Points
            The features of all subjects, of shape (n_all, n_features).
        training : bool array of shape (n_all,)
            The rows of ``points`` that are this outcome's subjects.
        group_ids : int array of shape (n_subjects,)
            The training subjects' groups, for an inner loop.
        criterion : str
            How a classifier's threshold is chosen.
        seed : int
            Seeds the inner loop.

        Returns
        -------
        Scores
            With arrays of shape (n_all,).
        """

    def constant_baselines(self, scores: Scores) -> Iterator[tuple[str, Scores]]:
        """Yield the name and scores of each featureless baseline, on the folds of ``scores``."""
        yield from ()

    def baseline_errors(self, folds: Ints) -> dict[str, float]:
        """Return what a model without features gets for those `statistics` that depend on folds.

        ``folds`` is each subject's fold, (n_repeats, n_subjects). How well they are balanced
        changes an error such as the MAE, so a permutation test divides by these values.
        """
        return {}

    @abstractmethod
    def statistics(self, scores: Scores) -> dict[str, float]:
        """Return the metrics that a permutation test compares, by name and without intervals.

        ``scores`` have the shape (n_repeats, n_subjects).
        """

    @abstractmethod
    def z_score(self, scores: Scores) -> float:
        """Return how many standard errors the metric `ranked_by` is above chance.

        ``scores`` have the shape (n_repeats, n_subjects).
        """

    @abstractmethod
    def metrics(self, scores: Scores, sampling: Sampling) -> Any:
        """Estimate every reported measure of performance, with its 95% interval.

        Parameters
        ----------
        scores : Scores
            With arrays of shape (n_repeats, n_subjects).
        sampling : Sampling
            How the subjects' results depend on each other.

        Returns
        -------
        Metrics
            The target's own dataclass of estimates.
        """

    @abstractmethod
    def differences(
        self, first: Scores, second: Scores, sampling: Sampling
    ) -> dict[str, Difference]:
        """Compare two models on the same subjects, by paired differences in their metrics.

        Parameters
        ----------
        first, second : Scores
            Each model's, with arrays of shape (n_repeats, n_subjects).
        sampling : Sampling
            How the subjects' results depend on each other.

        Returns
        -------
        dict of str to Difference
            The first model's metric minus the second's, by name. It must include `lead`.
        """

    @abstractmethod
    def propensity(self, basis: Floats) -> tuple[Floats, float]:
        """Regress the outcome on the confounds.

        Parameters
        ----------
        basis : array of shape (n_subjects, n_confound_terms)
            The confounds' terms, centred and orthonormal.

        Returns
        -------
        leaning : array of shape (n_subjects, n_terms)
            The fitted natural parameters, such as log odds. See `Matching`.
        aic : float
            Akaike's information criterion of the fit.
        """

    def matching(self, confounds: Columns, curved: Collection[str] = ()) -> Matching:
        """Model the outcome from the confounds, to find which subjects are alike in them.

        Only the `known` subjects are used. The confounds named in ``curved`` enter as splines.
        """
        known = self.known
        matching = Matching.fit(confounds.rows(known), self.take(known).propensity, curved)
        return matching if known.all() else matching.with_unknown(known)

    @abstractmethod
    def can_be_matched(self, matching: Matching) -> bool:
        """Return whether the outcome still varies among subjects who are alike in the confounds."""

    @abstractmethod
    def confound_adjusted_value(self, matching: Matching, scores: Scores) -> float:
        """Return the metric `confound_adjusted`, such as the matched AUC, without an interval.

        ``scores`` have the shape (n_repeats, n_subjects). The value is NaN unless `can_be_matched`.
        """

    @abstractmethod
    def confound_adjusted_estimate(
        self, matching: Matching, scores: Scores, sampling: Sampling
    ) -> Estimate:
        """Return the metric `confound_adjusted`, such as the matched AUC, with its 95% interval.

        ``scores`` have the shape (n_repeats, n_subjects).
        """


@dataclass(frozen=True)
class ClassOutcome(Outcome):
    """The base class of binary and multiclass outcomes, whose values are class codes."""

    @property
    @abstractmethod
    def classes(self) -> dict[str, Bools]:
        """A mask (n_subjects,) for each class, keyed by a phrase such as "The class AD"."""

    @override
    def strata(self, folds: int) -> Ints:
        return self.values.astype(int)

    @property
    def weighting(self) -> Weighting:
        """The weights that subjects, and pairs of subjects, have in the metrics."""
        return Weighting(sites=self.sites)

    @override
    def lack_within_sites(self) -> str | None:
        sites = np.zeros(self.size, int) if self.sites is None else self.sites
        sites_by_class = [set(sites[members]) for members in self.classes.values()]
        if set.intersection(*sites_by_class):
            return None
        return "subjects of both classes" if len(self.classes) == 2 else "subjects of every class"

    @override
    def check_cohort(self, group_ids: Ints, unit: str) -> None:
        for name, members in self.classes.items():
            count = int(np.count_nonzero(np.bincount(group_ids[members])))
            if count < MIN_IN_CLASS:
                raise InputError(
                    f"{name} has {counted(count, unit)}, and nested cross-validation needs at "
                    f"least {MIN_IN_CLASS} in each class. Check the label, and who is left out."
                )

    @override
    def lack_in_training(self, training: Bools, group_ids: Ints, unit: str) -> str | None:
        for name, members in self.classes.items():
            if np.unique(group_ids[training & members]).size < 2:
                return f"fewer than 2 {unit}s of {name[0].lower()}{name[1:]}"
        return None

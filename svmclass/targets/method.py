"""The base classes of a prediction method and its fitted model, and the problem they solve."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, ClassVar, Generic, Self, TypeVar, cast

import numpy as np

from svmclass.arrays import Bools, Floats
from svmclass.forecast import timed
from svmclass.options.catalogue import Options
from svmclass.references import Bibliography
from svmclass.stats.folds import HeldOut, Split, Splitting, score_folds
from svmclass.stats.metrics.intervals import Sampling
from svmclass.stats.outcome import Outcome
from svmclass.svm.factored import is_tall
from svmclass.svm.fitting.expected import expected_scores
from svmclass.svm.fitting.rule import Rule, Scores
from svmclass.svm.kernels.expansion import Points
from svmclass.svm.preprocessing.coding import Columns, Scaling
from svmclass.svm.preprocessing.fold import Fold, Sample
from svmclass.svm.preprocessing.stepped import RawSample
from svmclass.targets.result import Result
from svmclass.targets.settings import CrossValidationSettings, ValidationSettings


@dataclass(frozen=True)
class Problem:
    """Everything that a cross-validation needs: the features, the outcome and the folds.

    ``confounds`` (n_subjects, n_terms) is given if the model is free to read some confounds. Each
    fold then also gives the score expected from them alone. With ``is_timed``, the user is told how
    long the folds will take.
    """

    sample: Sample
    outcome: Outcome
    splitting: Splitting
    threads: int = 1
    confounds: Floats | None = None
    is_timed: bool = False

    @property
    def has_one_kernel(self) -> bool:
        """Whether the folds can share work: leave-one-out, on a kernel that no fold changes."""
        is_fixed = self.sample.is_fixed and self.sample.table is None
        return self.splitting.leaves_one_out and is_fixed and bool(self.outcome.known.all())

    @cached_property
    def sampling(self) -> Sampling:
        """The groups and folds that the intervals of the held-out results must allow for."""
        splitting = self.splitting
        folds = splitting.k if splitting.sites is None else np.unique(splitting.sites).size
        return Sampling(splitting.groups, cross_validated=True, folds=folds)

    def for_permutations(self) -> Self:
        """Return a copy on which permutations can share each fold's preprocessing.

        Steps use no labels, so once the folds are fixed, every permutation has the same kernels.
        """
        if not isinstance(self.sample, RawSample):
            return self
        sample = replace(self.sample, remembers=True)
        return replace(self, sample=sample, splitting=self.splitting.fixed(self.outcome))


@dataclass(frozen=True)
class Workload:
    """The size of a problem before its features are read, from which memory is estimated.

    ``columns`` counts the table's features, and ``folds`` the outer folds of all repeats together.
    ``adjusted`` says whether confounds are regressed out.
    """

    subjects: int
    class_sizes: tuple[int, ...]
    columns: int
    has_images: bool
    adjusted: bool
    folds: int
    leaves_one_out: bool
    has_steps: bool = False
    repeats: int = 1
    censored: bool = False

    @property
    def has_one_kernel(self) -> bool:
        """Whether the folds can share work: leave-one-out, on a kernel that no fold changes."""
        return self.leaves_one_out and not (self.columns or self.has_steps or self.censored)

    @property
    def training(self) -> float:
        """The mean number of subjects that an outer fold trains on."""
        return self.subjects * (1 - self.repeats / self.folds)

    @property
    def is_tall(self) -> bool:
        """Whether subjects so outnumber features that a linear model needs no kernel."""
        return not self.has_images and is_tall(round(self.training), self.columns)


@dataclass(frozen=True, kw_only=True)
class Fit:
    """A model fitted on one fold's training subjects, or on everyone for the final model.

    Each `Method` has a subclass, which adds what the method chose. It must override `inner_scores`
    or `expected`.

    Attributes
    ----------
    fold : Fold
        The training subjects, and the preprocessing that was fitted on them.
    rule : Rule
        The function that scores subjects.
    points : Points
        Every subject's coordinates, in the form that the rule takes.
    loadings : array of shape (n_training,) or (n_functions, n_training), or None
        For a linear model, their product with the training features is the weight vector.
    merit : float
        How well the inner loop did. Among fits of one training set, higher is better.
    columns : bool array of shape (n_columns,) or None
        The table columns that the rule needs, if it does not need them all.
    """

    fold: Fold
    rule: Rule
    points: Points
    loadings: Floats | None = None
    merit: float = 0.0
    columns: Bools | None = None

    def held_out(self, subjects: Bools) -> dict[str, Any]:
        """Score the masked ``subjects``, and return columns named as the fields of a `HeldOut`."""
        return self.rule.apply(self.points.rows(subjects)).columns()

    @property
    def inner_scores(self) -> Floats:
        """The inner loop's held-out scores, (n_training,), on the scale of the final score."""
        raise NotImplementedError

    def expected(self, confounds: Floats) -> Floats:
        """Return each subject's score as expected from confounds (n_subjects, n_terms) alone."""
        return expected_scores(confounds, self.inner_scores, self.fold.training)

    @property
    def training_decisions(self) -> Floats:
        """The final model's decision values without added noise, (n_functions, n_subjects)."""
        decisions = self.rule.decisions(self.points)
        if self.fold.added_noise is None or self.loadings is None:
            return decisions
        return np.asarray(decisions - self.loadings @ self.fold.added_noise)

    @property
    def pattern(self) -> Floats:
        """The subjects' loadings that give each feature's covariance with the score (Haufe)."""
        scores = self.training_decisions.mean(axis=0)
        return self.fold.unadjusted((scores - scores.mean()) / (scores.size - 1))


Fitted = TypeVar("Fitted", bound=Fit)
Scored = TypeVar("Scored", bound=HeldOut)


class Method(ABC, Generic[Fitted, Scored]):
    """A way to tune, fit and cross-validate a model of one target.

    A subclass is a frozen dataclass of its settings, and its ``repr`` must differ whenever its
    scores could. It is generic in its `Fit` and `HeldOut` subclasses. It need only fit one fold; if
    it can compute all the folds faster together, it also overrides `shared_folds`.

    Attributes
    ----------
    name : str
        The name of its command, which result files record too.
    noun : str
        What a sentence calls it.
    heading : str
        What the heading of a table's column calls it.
    scaling : {"standard", "range"}
        How table columns are scaled for it.
    held_out_type : HeldOut subclass
        The type that `cross_validate` returns.
    """

    name: ClassVar[str]
    noun: ClassVar[str]
    heading: ClassVar[str]
    scaling: ClassVar[Scaling]
    held_out_type: ClassVar[type[Any]]

    @classmethod
    def title(cls) -> str:
        """Return the method's noun with a capital, as in "Re-thresholded SVM"."""
        return cls.noun[0].upper() + cls.noun[1:]

    @classmethod
    @abstractmethod
    def from_options(cls, options: Options, table: Columns | None, is_wide: bool) -> Self:
        """Build the method from a run's options, and refuse any that it cannot honour.

        Parameters
        ----------
        options : Options
            The run's options.
        table : Columns or None
            The table's features, (n_subjects, n_columns), against which names are checked.
        is_wide : bool
            Whether there are at least as many features as subjects.
        """

    @property
    @abstractmethod
    def is_linear(self) -> bool:
        """Whether the method's kernel is linear, so that its model has a weight map."""

    def suited_to(self, subjects: int, has_one_kernel: bool, adjusted: bool) -> Self:
        """Return a copy with the settings that depend on the problem's size decided.

        ``has_one_kernel`` says whether the folds can share work, and ``adjusted`` whether confounds
        are regressed out.
        """
        return self

    def for_problem(self, problem: Problem) -> Self:
        """Return a copy with the settings that depend on this problem's size decided."""
        adjusted = problem.sample.design is not None
        return self.suited_to(
            int(problem.outcome.known.sum()), self.has_one_kernel(problem), adjusted
        )

    def has_one_kernel(self, problem: Problem) -> bool:
        """Return whether all folds share one kernel, with none adding its own noise to it."""
        if not problem.has_one_kernel or problem.sample.design is None:
            return problem.has_one_kernel
        folds = (self.fold(replace(problem, sample=sample)) for sample in problem.sample.mixed())
        return all(fold.added_noise is None for fold in folds)

    @abstractmethod
    def fit(self, fold: Fold, outcome: Outcome, threads: int = 1) -> Fitted:
        """Tune and fit a model on one fold's training subjects.

        Parameters
        ----------
        fold : Fold
            Every subject's features, and the mask (n_subjects,) of those to train on.
        outcome : Outcome
            The values of the training subjects alone, of shape (n_training,).
        threads : int
            How many threads it may use. The result must not depend on it.

        Returns
        -------
        Fit
        """

    def fold(self, problem: Problem, split: Split | None = None) -> Fold:
        """Return the features as preprocessed for a split's training set, or else for everyone."""
        training = problem.outcome.known
        seed = problem.splitting.seed
        if split is not None:
            training = training & split.training
            seed = seed + split.repeat
        sample = problem.sample.prepared_for(training)
        return Fold(sample, training, problem.splitting.groups, seed, self.scaling, self.is_linear)

    def fit_best(self, fold: Fold, outcome: Outcome, threads: int = 1) -> Fitted:
        """Fit each candidate weighting of the sources, and return the best by its inner loop."""
        folds = (replace(fold, sample=sample) for sample in fold.sample.mixed())
        fits = (self.fit(candidate, outcome, threads) for candidate in folds)
        return max(fits, key=lambda fit: fit.merit)

    def fit_without(self, problem: Problem, split: Split) -> Fitted:
        """Fit the model of one outer fold, which is never given the held-out subjects' values."""
        return self.fit_best(
            self.fold(problem, split), problem.outcome.for_training(split.training)
        )

    def shares_folds(self, problem: Problem) -> bool:
        """Return whether `shared_folds` is worth trying on this problem."""
        return self.has_one_kernel(problem)

    def shared_folds(self, problem: Problem) -> Scored | None:
        """Compute all the outer folds at once on one kernel, or return None if that cannot be done.

        The result must equal that of `fold_by_fold`, and also hold each fold's ``merit``.
        """
        return None

    def cross_validate(self, problem: Problem) -> Scored:
        """Score every subject by a model that was tuned and fitted without that subject's fold."""
        if self.shares_folds(problem) and (shared := self._best_shared(problem)):
            return shared
        return self.fold_by_fold(problem)

    def fold_by_fold(self, problem: Problem) -> Scored:
        """Cross-validate by fitting each outer fold separately, with no work shared."""
        splits = problem.splitting.splits(problem.outcome)
        return cast(Scored, self.held_out_type(**self.columns_of(problem, splits)))

    def columns_of(self, problem: Problem, splits: Iterable[Split]) -> dict[str, Any]:
        """Fit and score some outer folds, and return their held-out results as named columns."""

        def score(split: Split) -> dict[str, Any]:
            fit = self.fit_without(problem, split)
            columns = fit.held_out(split.held_out)
            if fit.fold.sample.mixture:
                columns["mixture"] = fit.fold.sample.mixture
            if problem.confounds is not None:
                columns["expected_score"] = fit.expected(problem.confounds)[split.held_out]
            return columns

        if not problem.is_timed:
            return score_folds(splits, problem.outcome, score, problem.threads)
        splits = list(splits)
        watch = partial(
            timed,
            total=len(splits),
            noun="fold",
            threads=problem.threads,
            leaves_one_out=problem.splitting.leaves_one_out,
        )
        return score_folds(splits, problem.outcome, score, problem.threads, watch)

    def _best_shared(self, problem: Problem) -> Scored | None:
        """Run `shared_folds` for each weighting of the sources, and keep each fold's best."""
        by_mixture = []
        for sample in problem.sample.mixed():
            held_out = self.shared_folds(replace(problem, sample=sample))
            if held_out is None:
                return None
            by_mixture.append(held_out)
        first = by_mixture[0]
        if not problem.sample.mixtures:
            return first
        best = np.argmax(np.array([result.merit for result in by_mixture]), axis=0)
        columns = {
            name: np.array([getattr(result, name) for result in by_mixture])[best, first.subject]
            for name, values in vars(first).items()
            # The wins of pairs belong to no single fold, so none can be chosen.
            if values is not None and name != "pair_wins"
        }
        mixture = np.array(list(problem.sample.mixtures))[best]
        return cast(Scored, self.held_out_type(**columns, mixture=mixture))

    def scores_for(self, problem: Problem, outcome: Outcome) -> Scores:
        """Rerun the whole cross-validation on one thread for another outcome, such as a shuffle.

        The result holds the held-out scores, of shape (n_repeats, n_subjects).
        """
        return self.cross_validate(replace(problem, outcome=outcome, threads=1)).scores()

    def scores_for_each(self, problem: Problem, outcomes: Sequence[Outcome]) -> list[Scores]:
        """Return `scores_for` each of several outcomes, which a method may compute together."""
        return [self.scores_for(problem, outcome) for outcome in outcomes]

    @abstractmethod
    def report(self, result: Result, problem: Problem, held_out: Scored, final: Fitted) -> Result:
        """Return a result with this method's own settings, metrics and warnings added.

        Parameters
        ----------
        result : Result
            What every method reports.
        problem : Problem
            What was cross-validated.
        held_out : HeldOut
            From `cross_validate`, with a row for each subject in each repeat.
        final : Fit
            The model that was fitted on everyone.
        """

    def would_share(self, work: Workload) -> bool:
        """Predict from a problem's size whether `shared_folds` will be used for it."""
        return False

    @abstractmethod
    def matrices(self, work: Workload) -> float:
        """Return the memory that one fold needs, in float64 matrices (n_subjects, n_subjects)."""

    @staticmethod
    @abstractmethod
    def describe(settings: CrossValidationSettings, cite: Bibliography) -> Iterator[str]:
        """Yield the sentences that describe the method in a paper, from a run's settings."""

    @staticmethod
    @abstractmethod
    def describe_saved(settings: ValidationSettings, cite: Bibliography) -> str:
        """Return a short phrase with a saved model's settings and citation, to go in brackets."""

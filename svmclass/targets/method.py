"""What the pipeline asks of a method."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, ClassVar, Generic, Self, TypeVar, cast

import numpy as np

from svmclass.arrays import Bools, Floats
from svmclass.forecast import timed
from svmclass.options.catalogue import Options
from svmclass.references import Bibliography
from svmclass.stats.folds import HeldOut, Split, Splitting, pooled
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
    """What is cross-validated."""

    sample: Sample
    outcome: Outcome
    splitting: Splitting
    threads: int = 1
    confounds: Floats | None = None  # their terms (n, q), if the model is free to read some
    is_timed: bool = False  # whether to say how long its folds will take

    @property
    def has_one_kernel(self) -> bool:
        """Whether it is leave-one-out on a kernel that no fold changes, so folds can share work."""
        is_fixed = self.sample.is_fixed and self.sample.table is None
        return self.splitting.leaves_one_out and is_fixed and bool(self.outcome.known.all())

    @cached_property
    def sampling(self) -> Sampling:
        """What the intervals of its held-out results must allow for."""
        splitting = self.splitting
        folds = splitting.k if splitting.sites is None else np.unique(splitting.sites).size
        return Sampling(splitting.groups, cross_validated=True, folds=folds)

    def for_permutations(self) -> Self:
        """Steps use no label, so on fixed folds the permutations share their kernels."""
        if not isinstance(self.sample, RawSample):
            return self
        sample = replace(self.sample, remembers=True)
        return replace(self, sample=sample, splitting=self.splitting.fixed(self.outcome))


@dataclass(frozen=True)
class Workload:
    """The size of a problem, as known before its features are read."""

    subjects: int
    class_sizes: tuple[int, ...]
    columns: int
    has_images: bool
    adjusted: bool
    folds: int  # in all the repeats
    leaves_one_out: bool
    has_steps: bool = False
    repeats: int = 1
    censored: bool = False

    @property
    def has_one_kernel(self) -> bool:
        """As a `Problem` has."""
        return self.leaves_one_out and not (self.columns or self.has_steps or self.censored)

    @property
    def training(self) -> float:
        """How many subjects a fold trains on."""
        return self.subjects * (1 - self.repeats / self.folds)

    @property
    def is_tall(self) -> bool:
        """Whether a linear model needs no kernel."""
        return not self.has_images and is_tall(round(self.training), self.columns)


@dataclass(frozen=True, kw_only=True)
class Fit:
    """A method fitted on one fold's training subjects."""

    fold: Fold
    rule: Rule
    points: Points  # every subject, as the rule sees them
    loadings: Floats | None = None  # of a linear model: times the features, they are its weights
    merit: float = 0.0  # of its inner loop: higher is better, among fits of one training set
    columns: Bools | None = None  # those of the table that the rule needs, if not all

    def held_out(self, subjects: Bools) -> dict[str, Any]:
        """The results of these subjects, by the names of the method's `HeldOut` fields."""
        return self.rule.apply(self.points.rows(subjects)).columns()

    @property
    def inner_scores(self) -> Floats:
        """The training subjects' held-out scores in the inner loop, on the scale of the score."""
        raise NotImplementedError

    def expected(self, confounds: Floats) -> Floats:
        """Return what the model gives to each subject's confounds alone."""
        return expected_scores(confounds, self.inner_scores, self.fold.training)

    @property
    def training_decisions(self) -> Floats:
        """Of a model of everyone: each function's values, without any noise that was added."""
        decisions = self.rule.decisions(self.points)
        if self.fold.added_noise is None or self.loadings is None:
            return decisions
        return np.asarray(decisions - self.loadings @ self.fold.added_noise)

    @property
    def pattern(self) -> Floats:
        """Loadings that give each feature's covariance with the score (Haufe et al.)."""
        scores = self.training_decisions.mean(axis=0)
        return self.fold.unadjusted((scores - scores.mean()) / (scores.size - 1))


Fitted = TypeVar("Fitted", bound=Fit)
Scored = TypeVar("Scored", bound=HeldOut)


class Method(ABC, Generic[Fitted, Scored]):
    """A way to predict. A subclass holds its settings, and its ``repr`` tells them apart."""

    name: ClassVar[str]  # of its command, and in result files
    noun: ClassVar[str]  # in a sentence
    heading: ClassVar[str]  # in the terminal's table
    scaling: ClassVar[Scaling]  # of table columns
    held_out_type: ClassVar[type[Any]]

    @classmethod
    def title(cls) -> str:
        """Return its name with a capital, as in "Re-thresholded SVM"."""
        return cls.noun[0].upper() + cls.noun[1:]

    @classmethod
    @abstractmethod
    def from_options(cls, options: Options, table: Columns | None, is_wide: bool) -> Self:
        """Refuses columns that ``table`` lacks. ``is_wide``: no fewer features than subjects."""

    @property
    @abstractmethod
    def is_linear(self) -> bool:
        """Whether its kernel is the linear one."""

    def suited_to(self, subjects: int, has_one_kernel: bool, adjusted: bool) -> Self:
        """With any settings that were left to the size of the problem."""
        return self

    def for_problem(self, problem: Problem) -> Self:
        """`suited_to` its size."""
        adjusted = problem.sample.design is not None
        return self.suited_to(
            int(problem.outcome.known.sum()), self.has_one_kernel(problem), adjusted
        )

    def has_one_kernel(self, problem: Problem) -> bool:
        """As the problem says, unless each fold must add noise of its own to the kernel."""
        if not problem.has_one_kernel or problem.sample.design is None:
            return problem.has_one_kernel
        folds = (self.fold(replace(problem, sample=sample)) for sample in problem.sample.mixed())
        return all(fold.added_noise is None for fold in folds)

    @abstractmethod
    def fit(self, fold: Fold, outcome: Outcome, threads: int = 1) -> Fitted:
        """Tune and fit on the fold's training subjects, whose ``target`` this is."""

    def fold(self, problem: Problem, split: Split | None = None) -> Fold:
        """What a split's training set may know or, with none, the whole cohort."""
        training = problem.outcome.known & (True if split is None else split.training)
        seed = problem.splitting.seed + (split.repeat if split else 0)
        sample = problem.sample.known_to(training)
        return Fold(sample, training, problem.splitting.groups, seed, self.scaling, self.is_linear)

    def fit_best(self, fold: Fold, outcome: Outcome, threads: int = 1) -> Fitted:
        """`fit`, for the mixture of sources that does best in its inner loop."""
        folds = (replace(fold, sample=sample) for sample in fold.sample.mixed())
        return max((self.fit(one, outcome, threads) for one in folds), key=lambda fit: fit.merit)

    def fit_without(self, problem: Problem, split: Split) -> Fitted:
        """The model of one outer fold. It is never given the held-out subjects' target."""
        return self.fit_best(
            self.fold(problem, split), problem.outcome.for_training(split.training)
        )

    def shares_folds(self, problem: Problem) -> bool:
        """Whether `shared_folds` is worth trying."""
        return self.has_one_kernel(problem)

    def shared_folds(self, problem: Problem) -> Scored | None:
        """On one kernel: every fold at once, with its ``merit``, if there is a way."""
        return None

    def cross_validate(self, problem: Problem) -> Scored:
        """Score each fold by a model that was fitted without it."""
        if self.shares_folds(problem) and (shared := self._best_shared(problem)):
            return shared
        return self.fold_by_fold(problem)

    def fold_by_fold(self, problem: Problem) -> Scored:
        """The same, with no work shared."""
        splits = problem.splitting.splits(problem.outcome)
        return cast(Scored, self.held_out_type(**self.columns_of(problem, splits)))

    def columns_of(self, problem: Problem, splits: Iterable[Split]) -> dict[str, Any]:
        """The results of some folds."""

        def score(split: Split) -> dict[str, Any]:
            fit = self.fit_without(problem, split)
            columns = fit.held_out(split.held_out)
            if fit.fold.sample.mixture:
                columns["mixture"] = fit.fold.sample.mixture
            if problem.confounds is not None:
                columns["expected_score"] = fit.expected(problem.confounds)[split.held_out]
            return columns

        if not problem.is_timed:
            return pooled(splits, problem.outcome, score, problem.threads)
        splits = list(splits)
        watch = partial(
            timed,
            total=len(splits),
            noun="fold",
            threads=problem.threads,
            leaves_one_out=problem.splitting.leaves_one_out,
        )
        return pooled(splits, problem.outcome, score, problem.threads, watch)

    def _best_shared(self, problem: Problem) -> Scored | None:
        each = []
        for sample in problem.sample.mixed():
            if (found := self.shared_folds(replace(problem, sample=sample))) is None:
                return None
            each.append(found)
        if not problem.sample.mixtures:
            return each[0]
        best, rows = np.argmax(np.array([one.merit for one in each]), axis=0), each[0].subject
        columns = {
            name: np.array([getattr(one, name) for one in each])[best, rows]
            for name, values in vars(each[0]).items()
            if values is not None and name != "pair_wins"  # which are of no one fold
        }
        mixture = np.array(list(problem.sample.mixtures))[best]
        return cast(Scored, self.held_out_type(**columns, mixture=mixture))

    def scores_for(self, problem: Problem, outcome: Outcome) -> Scores:
        """Held-out scores (repeats, n) of the whole procedure for other labels, on one thread."""
        return self.cross_validate(replace(problem, outcome=outcome, threads=1)).scores()

    @abstractmethod
    def report(self, result: Result, problem: Problem, held_out: Scored, final: Fitted) -> Result:
        """The result with this method's own settings, figures and warnings added."""

    def would_share(self, work: Workload) -> bool:
        """Whether `shared_folds` is likely to serve."""
        return False

    @abstractmethod
    def matrices(self, work: Workload) -> float:
        """The memory that one fold needs, in arrays of n x n."""

    @staticmethod
    @abstractmethod
    def describe(settings: CrossValidationSettings, cite: Bibliography) -> Iterator[str]:
        """Sentences for a paper's methods, from the settings that a run recorded."""

    @staticmethod
    @abstractmethod
    def describe_saved(settings: ValidationSettings, cite: Bibliography) -> str:
        """A saved model's settings and source, to stand in brackets."""

"""Outer cross-validation folds, the loop that scores them, and the held-out results."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Self

import numpy as np

from svmclass.arrays import Bools, Floats, Ints
from svmclass.errors import InputError
from svmclass.options.catalogue import OPTIONS
from svmclass.options.spelling import option
from svmclass.stats.dealing import deal_evenly, deal_groups, deal_subjects
from svmclass.stats.outcome import Outcome
from svmclass.svm.fitting.rule import Scores
from svmclass.svm.fitting.subsets import numbered
from svmclass.threads import in_threads
from svmclass.words import listed

if TYPE_CHECKING:
    import pandas as pd


class Split(NamedTuple):
    """One outer fold, with masks (n_subjects,) of its training and held-out subjects."""

    repeat: int
    fold: int
    training: Bools
    held_out: Bools


@dataclass(frozen=True)
class Splitting:
    """A cross-validation scheme: leave-one-out, stratified k-fold, or one fold for each site.

    Attributes
    ----------
    k : int or None
        The number of stratified folds. With neither this nor ``sites``, each group is a fold.
    repeats : int
        How many times the k folds are drawn.
    sites : array of shape (n_subjects,) or None
        Each subject's site. Each site is left out in turn.
    groups : array of shape (n_subjects,) or None
        Subjects with the same value are always held out together.
    seed : int
        Seeds the k folds, the inner loops and the permutations.
    dealt : int array of shape (n_repeats, n_subjects) or None
        Folds that `fixed` has frozen, so that they no longer follow the labels.
    balanced_over : int array of shape (n_subjects,) or None
        Each subject's site, if every site is to be spread evenly over the k folds.
    """

    k: int | None = None
    repeats: int = 1
    sites: np.ndarray | None = None
    groups: np.ndarray | None = None
    seed: int = 0
    dealt: Ints | None = None
    balanced_over: Ints | None = None

    @classmethod
    def parse(cls, cv: Any, groups: Any = None, seed: int = 0) -> Self:
        """Build a splitting from a scheme such as "loo" or "10x5", or from each subject's fold."""
        groups = None if groups is None else np.asarray(groups)
        if np.ndim(cv) == 1:
            return cls(sites=np.asarray(cv), groups=groups, seed=seed)
        scheme = OPTIONS["cv"].parse("cv", cv or str(cv))
        if scheme.column:
            raise InputError(f"In place of cv={cv!r}, pass that column's values as the folds.")
        return cls(scheme.folds, scheme.repeats, groups=groups, seed=seed)

    @property
    def leaves_one_out(self) -> bool:
        """Whether each subject, or each group, is a fold of its own."""
        return self.k is None and self.sites is None

    @property
    def _unit(self) -> str:
        """The word that messages use for what is held out together."""
        return "subject" if self.groups is None else "group"

    def group_ids(self, outcome: Outcome) -> Ints:
        """Return each subject's group as an integer from 0. Refuse a cohort that is too small."""
        for name, values in (("groups", self.groups), ("folds", self.sites)):
            if values is not None and values.shape != (outcome.size,):
                raise InputError(
                    f"There are {outcome.size} labels but {values.size} values of {name}."
                )
        group_ids = numbered(self.groups, outcome.size)
        outcome.check_cohort(group_ids, self._unit)
        return group_ids

    def check_training(
        self, outcome: Outcome, training: Bools, group_ids: Ints, name: object
    ) -> None:
        """Refuse the fold called ``name`` if its ``training`` subjects are too few for a model."""
        if lack := outcome.lack_in_training(training, group_ids, self._unit):
            raise InputError(
                f"Without fold {name}, {lack} are left to train on. Use more folds, or "
                f"{option('cv', 'loo')}."
            )

    def folds(self, outcome: Outcome) -> Ints:
        """Return each subject's fold in each repeat, of shape (n_repeats, n_subjects).

        Folds that leave too few subjects to train on are refused.
        """
        group_ids = self.group_ids(outcome)
        if self.leaves_one_out:
            return group_ids[None]
        if self.dealt is not None:
            folds = self.dealt
        elif self.sites is None:
            folds = self._stratified(outcome, group_ids)
        else:
            folds = self._by_site(group_ids)
        for split in splits_of(folds):
            name = split.fold if self.sites is None else self.sites[split.held_out][0]
            self.check_training(outcome, split.training, group_ids, name)
        return folds

    def fixed(self, outcome: Outcome) -> Self:
        """Return a copy that keeps this outcome's folds, whatever labels it is later given."""
        return replace(self, dealt=self.folds(outcome))

    def splits(self, outcome: Outcome) -> Iterator[Split]:
        """Yield every outer fold, by repeat and then by fold."""
        return splits_of(self.folds(outcome))

    def _by_site(self, group_ids: Ints) -> Ints:
        """Return a fold for each site, (1, n_subjects). Refuse a group that spans sites."""
        fold = numbered(self.sites, group_ids.size)
        fold_of_group = np.empty(group_ids.max() + 1, int)
        fold_of_group[group_ids] = fold
        is_astray = fold_of_group[group_ids] != fold
        if self.groups is not None and is_astray.any():
            raise InputError(
                f"These groups lie in more than one fold of {option('cv')}: "
                f"{listed(np.unique(self.groups[is_astray]))}. A group must leave together, so "
                f"{option('exclude')} its odd rows or use other folds."
            )
        return fold[None]

    def max_folds(self, outcome: Outcome, k: int) -> int:
        """Return how many stratified folds the cohort allows, up to ``k``."""
        return min(k, _max_folds(self.group_ids(outcome), outcome.strata(k)))

    def _stratified(self, outcome: Outcome, group_ids: Ints) -> Ints:
        """Draw k stratified folds for each repeat, of shape (n_repeats, n_subjects)."""
        assert self.k is not None
        strata = outcome.strata(self.k)
        limit = _max_folds(group_ids, strata)
        if self.k > limit:
            raise InputError(
                f"{option('cv', self.k)} asks for more folds than this cohort allows ({limit}). "
                f"Use fewer, or {option('cv', 'loo')}."
            )
        rng = np.random.RandomState(self.seed)
        if self.balanced_over is not None:
            return self._balanced(strata, group_ids, rng)
        if self.groups is None:
            dealt = [deal_subjects(strata, self.k, rng) for _ in range(self.repeats)]
        else:
            dealt = [deal_groups(strata, group_ids, self.k, rng) for _ in range(self.repeats)]
        # Groups can leave a fold empty, so the folds are numbered afresh.
        return np.array([np.unique(folds, return_inverse=True)[1] for folds in dealt])

    def _balanced(self, strata: Ints, group_ids: Ints, rng: np.random.RandomState) -> Ints:
        """Draw folds (n_repeats, n_subjects) that are balanced over the sites too.

        Each site then keeps as many groups in training as it can, whatever the seed.
        """
        assert self.k is not None
        assert self.balanced_over is not None
        sites = _rarest_in_group(self.balanced_over, group_ids)
        strata = _rarest_in_group(strata, group_ids)
        dealt = (deal_evenly(sites, strata, self.k, rng) for _ in range(self.repeats))
        return np.array([np.unique(folds, return_inverse=True)[1][group_ids] for folds in dealt])


def _rarest_in_group(codes: Ints, group_ids: Ints) -> Ints:
    """Return one code for each group: of its members' codes, the rarest in the cohort."""
    order = np.lexsort((codes, np.bincount(codes)[codes], group_ids))
    return codes[order[np.searchsorted(group_ids[order], np.arange(group_ids.max() + 1))]]


def _max_folds(group_ids: Ints, strata: Ints) -> int:
    return int(min(group_ids.max() + 1, np.bincount(strata).max()))


def splits_of(folds: Ints) -> Iterator[Split]:
    """Yield a `Split` for each fold, given each subject's fold, (n_repeats, n_subjects)."""
    for repeat, row in enumerate(folds):
        for fold in range(row.max() + 1):
            yield Split(repeat, fold, row != fold, row == fold)


@dataclass(frozen=True)
class HeldOut:
    """The held-out results of a cross-validation, as columns of equal length.

    There is a row for each held-out subject in each repeat, sorted by repeat and then by subject.
    Each method subclasses this to add what its folds chose.

    Attributes
    ----------
    subject, repeat, fold : int arrays of shape (n_rows,)
        The subject's position in the input, and the repeat and fold that held it out.
    truth : array of shape (n_rows,)
        The subject's class code or value.
    score : array of shape (n_rows,), or (n_rows, n_pairs) for multiclass
        The score from the model that was fitted without the subject.
    merit : array of shape (n_rows,) or None
        How well the fold's inner loop did. Shared folds give it, to tune the sources' weights.
    mixture : array of shape (n_rows,) or None
        The name of the weighting of the sources that the fold chose.
    expected_score : array shaped like ``score``, or None
        The score that the fold's model gives to the subject's confounds alone.
    COLUMNS : tuple of str
        The attributes that go into ``predictions.tsv``, besides the outcome's own columns.
    scored : Scores subclass
        The type that `scores` returns.
    """

    subject: Ints
    repeat: Ints
    fold: Ints
    truth: np.ndarray
    score: Floats
    merit: Floats | None = field(default=None, kw_only=True)
    mixture: np.ndarray | None = field(default=None, kw_only=True)
    expected_score: Floats | None = field(default=None, kw_only=True)

    COLUMNS: ClassVar[tuple[str, ...]] = ("repeat", "fold")
    scored: ClassVar[type[Scores]] = Scores

    def scores(self) -> Scores:
        """Return the held-out scores, reshaped to (n_repeats, n_subjects)."""
        return scores_by_repeat(vars(self), self.scored)

    def scores_for_ranking(self) -> Scores:
        """Return the `scores` that compare best between folds, whichever class they predict."""
        return self.scores()

    def by_repeat(self, column: np.ndarray) -> np.ndarray:
        """Reshape a column from (n_rows, ...) to (n_repeats, n_subjects, ...)."""
        return _by_repeat(column, self.repeat)

    def per_fold(self, column: np.ndarray) -> np.ndarray:
        """Return one entry for each outer fold, of a column that is constant within folds."""
        _, first = np.unique([self.repeat, self.fold], axis=1, return_index=True)
        return column[first]

    def columns(self) -> dict[str, np.ndarray]:
        """Return the numeric columns of ``predictions.tsv``, by name."""
        return {name: getattr(self, name) for name in self.COLUMNS}

    def to_frame(self) -> "pd.DataFrame":
        """Return the held-out results as a data frame. ``subject`` is the row of the input."""
        import pandas as pd

        return pd.DataFrame(self.columns())


@dataclass(frozen=True)
class HeldOutRisks(HeldOut):
    """The held-out results of a binary classifier. A score above zero predicts positive.

    Attributes
    ----------
    offset : array of shape (n_rows,)
        The fold's threshold, which has already been subtracted from the score.
    probability : array of shape (n_rows,)
        The probability of the positive class.
    flat_sigmoids : int array of shape (n_rows,)
        How many of the fold's Platt sigmoids came out reversed, and were held flat.
    """

    offset: Floats
    probability: Floats
    flat_sigmoids: Ints

    COLUMNS: ClassVar[tuple[str, ...]] = (
        "subject",
        "truth",
        "predicted",
        "score",
        "offset",
        "repeat",
        "fold",
    )

    @property
    def predicted(self) -> Ints:
        """The predicted class of each row: 1 where the score is above zero, and otherwise 0."""
        return (self.score > 0).astype(int)


def _by_repeat(column: np.ndarray, repeat: Ints) -> np.ndarray:
    if np.ptp(np.bincount(repeat)):
        raise ValueError("The repeats hold out different numbers of subjects.")
    return column.reshape(repeat[-1] + 1, -1, *column.shape[1:])


def scores_by_repeat(columns: Mapping[str, Any], kind: type[Scores]) -> Scores:
    """Return the scores among the columns from `score_folds`, as (n_repeats, n_subjects)."""
    flat = kind.among(columns).columns()
    return kind(**{name: _by_repeat(column, columns["repeat"]) for name, column in flat.items()})


def score_folds(
    splits: Iterable[Split],
    outcome: Outcome,
    score: Callable[[Split], Mapping[str, Any]],
    threads: int,
    watch: Callable[[Iterator[Any]], Iterable[Any]] = iter,
) -> dict[str, Any]:
    """Score every outer fold, and join the results into the columns of a `HeldOut`.

    Parameters
    ----------
    splits : iterable of Split
        The folds.
    outcome : Outcome
        The source of the column ``truth``.
    score : callable
        Takes a `Split` and returns named columns. Each has a row for every held-out subject, or one
        value that they share.
    threads : int
        How many folds are scored at once.
    watch : callable
        The folds' results pass through this as they are finished, so that it can time them.

    Returns
    -------
    dict of str to array
        Columns of length n_rows, sorted by repeat and then by subject.
    """

    def rows_of(split: Split) -> dict[str, np.ndarray]:
        subject = np.flatnonzero(split.held_out)
        columns = {"subject": subject, "repeat": split.repeat, "fold": split.fold, **score(split)}
        return {
            name: np.broadcast_to(values, (subject.size, *np.shape(values)[1:]))
            for name, values in columns.items()
        }

    return in_order(list(watch(in_threads(rows_of, splits, threads))), outcome)


def in_order(parts: Sequence[Mapping[str, np.ndarray]], outcome: Outcome) -> dict[str, Any]:
    """Concatenate some folds' columns, add ``truth``, and sort by repeat and then by subject."""
    joined = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    order = np.lexsort((joined["subject"], joined["repeat"]))
    joined["truth"] = outcome.values[joined["subject"]] * 1
    return {name: values[order] for name, values in joined.items()}

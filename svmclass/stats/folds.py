"""Outer folds, and the loop that scores each from its training subjects."""

import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Self

import numpy as np

from svmclass.arrays import Bools, Floats, Ints
from svmclass.errors import InputError
from svmclass.options.catalogue import OPTIONS
from svmclass.stats.dealing import deal_evenly
from svmclass.stats.outcome import Outcome
from svmclass.svm.fitting.rule import Scores
from svmclass.svm.fitting.subsets import numbered
from svmclass.threads import in_threads
from svmclass.words import listed

if TYPE_CHECKING:
    import pandas as pd


class Split(NamedTuple):
    """One outer fold."""

    repeat: int
    fold: int
    training: Bools
    held_out: Bools


@dataclass(frozen=True)
class Splitting:
    """How to make outer folds: leave one group out, stratified k-fold, or one fold a site."""

    k: int | None = None
    repeats: int = 1
    sites: np.ndarray | None = None
    groups: np.ndarray | None = None
    seed: int = 0
    dealt: Ints | None = None  # (repeats, n): k folds that no longer follow the labels
    balanced_over: Ints | None = None  # each subject's site, which k folds share out evenly

    @classmethod
    def parse(cls, cv: Any, groups: Any = None, seed: int = 0) -> Self:
        """From a design such as "loo" or "10x5", or from each subject's fold."""
        groups = None if groups is None else np.asarray(groups)
        if np.ndim(cv) == 1:
            return cls(sites=np.asarray(cv), groups=groups, seed=seed)
        design = OPTIONS["cv"].parse("cv", cv or str(cv))
        if design.column:
            raise InputError(f"In place of cv={cv!r}, pass that column's values as the folds.")
        return cls(design.folds, design.repeats, groups=groups, seed=seed)

    @property
    def leaves_one_out(self) -> bool:
        """Whether each subject, or group, is a fold."""
        return self.k is None and self.sites is None

    @property
    def _unit(self) -> str:
        return "subject" if self.groups is None else "group"

    def group_ids(self, outcome: Outcome) -> Ints:
        """The subjects that leave together, numbered. Refuses a cohort that is too small."""
        for name, values in (("groups", self.groups), ("folds", self.sites)):
            if values is not None and values.shape != (outcome.size,):
                raise InputError(
                    f"There are {outcome.size} labels but {values.size} values of {name}."
                )
        blocks = numbered(self.groups, outcome.size)
        outcome.check_cohort(blocks, self._unit)
        return blocks

    def check_training(self, outcome: Outcome, training: Bools, blocks: Ints, name: object) -> None:
        """Refuse a fold that leaves too little to train on."""
        if lack := outcome.lack_in_training(training, blocks, self._unit):
            raise InputError(
                f"Without fold {name}, {lack} are left to train on. Use more folds, or --cv loo."
            )

    def folds(self, outcome: Outcome) -> Ints:
        """Each subject's fold in each repeat, (repeats, n). Refuses folds too small to train."""
        blocks = self.group_ids(outcome)
        if self.leaves_one_out:
            return blocks[None]
        if (folds := self.dealt) is None:
            folds = (
                self._stratified(outcome, blocks) if self.sites is None else self._by_site(blocks)
            )
        for split in splits_of(folds):
            name = split.fold if self.sites is None else self.sites[split.held_out][0]
            self.check_training(outcome, split.training, blocks, name)
        return folds

    def fixed(self, outcome: Outcome) -> Self:
        """With the folds of this target, whatever labels it is later given."""
        return replace(self, dealt=self.folds(outcome))

    def splits(self, outcome: Outcome) -> Iterator[Split]:
        """The folds in order."""
        return splits_of(self.folds(outcome))

    def _by_site(self, blocks: Ints) -> Ints:
        fold = numbered(self.sites, blocks.size)
        fold_of_block = np.empty(blocks.max() + 1, int)
        fold_of_block[blocks] = fold
        if self.groups is not None and (split := fold_of_block[blocks] != fold).any():
            raise InputError(
                f"These groups lie in more than one fold of --cv: "
                f"{listed(np.unique(self.groups[split]))}. A group must leave together, so "
                "--exclude its odd rows or use other folds."
            )
        return fold[None]

    def most_folds(self, outcome: Outcome, k: int) -> int:
        """How many this cohort can be dealt into, if ``k`` are asked for."""
        return min(k, _most_folds(self.group_ids(outcome), outcome.strata(k)))

    def _stratified(self, outcome: Outcome, blocks: Ints) -> Ints:
        from sklearn.model_selection import StratifiedGroupKFold, StratifiedKFold

        assert self.k is not None
        strata = outcome.strata(self.k)
        if self.k > (most := _most_folds(blocks, strata)):
            raise InputError(
                f"--cv {self.k} asks for more folds than this cohort allows ({most}). "
                "Use fewer, or --cv loo."
            )
        rng = np.random.RandomState(self.seed)
        if self.balanced_over is not None:
            return self._balanced(strata, blocks, rng)
        folds = np.empty((self.repeats, strata.size), int)
        with warnings.catch_warnings():
            # A fold without the smaller class is fine: scores are pooled.
            warnings.filterwarnings("ignore", "The least populated class")
            for fold in folds:
                if self.groups is None:
                    splitter = StratifiedKFold(self.k, shuffle=True, random_state=rng)
                    groups = None
                else:  # its own shuffle loses the stratification in scikit-learn 1.6
                    splitter = StratifiedGroupKFold(self.k)
                    groups = rng.permutation(blocks.max() + 1)[blocks]
                for index, (_, test) in enumerate(splitter.split(strata, strata, groups)):
                    fold[test] = index
                fold[:] = np.unique(fold, return_inverse=True)[1]  # groups can leave a fold empty
        return folds

    def _balanced(self, strata: Ints, blocks: Ints, rng: np.random.RandomState) -> Ints:
        """Each site keeps as many blocks in training as it can, whatever the seed."""
        assert self.k is not None
        assert self.balanced_over is not None
        sites = _rarest_in_block(self.balanced_over, blocks)
        strata = _rarest_in_block(strata, blocks)
        dealt = (deal_evenly(sites, strata, self.k, rng) for _ in range(self.repeats))
        return np.array([np.unique(folds, return_inverse=True)[1][blocks] for folds in dealt])


def _rarest_in_block(codes: Ints, blocks: Ints) -> Ints:
    """Return one code for each block: the rarest in the cohort of its members' codes."""
    order = np.lexsort((codes, np.bincount(codes)[codes], blocks))
    return codes[order[np.searchsorted(blocks[order], np.arange(blocks.max() + 1))]]


def _most_folds(blocks: Ints, strata: Ints) -> int:
    return int(min(blocks.max() + 1, np.bincount(strata).max()))


def splits_of(folds: Ints) -> Iterator[Split]:
    """From each subject's fold in each repeat."""
    for repeat, row in enumerate(folds):
        for fold in range(row.max() + 1):
            yield Split(repeat, fold, row != fold, row == fold)


@dataclass(frozen=True)
class HeldOut:
    """An entry for each held-out subject, in the order given, and again for each further repeat."""

    subject: Ints
    repeat: Ints
    fold: Ints
    truth: np.ndarray
    score: Floats
    # To tune the sources' weights: how a shared fold's inner loop went, and what was chosen.
    merit: Floats | None = field(default=None, kw_only=True)
    mixture: np.ndarray | None = field(default=None, kw_only=True)
    expected_score: Floats | None = field(default=None, kw_only=True)  # as in `Scores`

    # Those that ``predictions.tsv`` has, besides the target's own.
    COLUMNS: ClassVar[tuple[str, ...]] = ("repeat", "fold")
    scored: ClassVar[type[Scores]] = Scores

    def scores(self) -> Scores:
        """By repeat."""
        return scores_by_repeat(vars(self), self.scored)

    def by_repeat(self, column: np.ndarray) -> np.ndarray:
        """A column as (repeats, subjects)."""
        return _by_repeat(column, self.repeat)

    def per_fold(self, column: np.ndarray) -> np.ndarray:
        """One entry for each fold, of a column that its subjects share."""
        _, first = np.unique([self.repeat, self.fold], axis=1, return_index=True)
        return column[first]

    def columns(self) -> dict[str, np.ndarray]:
        """The numeric columns of ``predictions.tsv``."""
        return {name: getattr(self, name) for name in self.COLUMNS}

    def to_frame(self) -> "pd.DataFrame":
        """Those columns as a data frame, in which ``subject`` is the row of the input."""
        import pandas as pd

        return pd.DataFrame(self.columns())


@dataclass(frozen=True)
class HeldOutRisks(HeldOut):
    """Those of two classes. A score above zero is positive."""

    offset: Floats  # the threshold, already taken off the score
    probability: Floats
    flat_sigmoids: Ints  # how many of the fold's came out reversed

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
        """1 where the score is above zero."""
        return (self.score > 0).astype(int)


def _by_repeat(column: np.ndarray, repeat: Ints) -> np.ndarray:
    if np.ptp(np.bincount(repeat)):
        raise ValueError("The repeats hold out different numbers of subjects.")
    return column.reshape(repeat[-1] + 1, -1, *column.shape[1:])


def scores_by_repeat(columns: Mapping[str, Any], kind: type[Scores]) -> Scores:
    """Of the columns that `pooled` gives."""
    flat = kind.among(columns).columns()
    return kind(**{name: _by_repeat(one, columns["repeat"]) for name, one in flat.items()})


def pooled(
    splits: Iterable[Split],
    outcome: Outcome,
    score: Callable[[Split], Mapping[str, Any]],
    threads: int,
    watch: Callable[[Iterator[Any]], Iterable[Any]] = iter,
) -> dict[str, Any]:
    """Join the columns that ``score`` gives for each fold: a row a subject, or one for all.

    The folds' results pass through ``watch`` as they are finished, which may time them.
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
    """The columns of some folds, by repeat and then by subject."""
    joined = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    order = np.lexsort((joined["subject"], joined["repeat"]))
    joined["truth"] = outcome.values[joined["subject"]] * 1
    return {name: values[order] for name, values in joined.items()}

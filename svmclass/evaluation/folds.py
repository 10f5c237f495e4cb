"""Outer folds, and the loop that scores each from its training subjects."""

import re
import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from svmclass.arrays import Bools, Floats, Ints
from svmclass.errors import InputError
from svmclass.selection.subsets import numbered
from svmclass.threads import in_threads
from svmclass.words import listed

LEAST_IN_CLASS = 3


@dataclass(frozen=True)
class Splitting:
    """How to make outer folds: leave one group out, stratified k-fold, or one fold a site."""

    k: int | None = None
    repeats: int = 1
    sites: np.ndarray | None = None
    groups: np.ndarray | None = None
    seed: int = 0

    @classmethod
    def parse(cls, cv: Any, groups: Any = None, seed: int = 0) -> Self:
        """From "loo", a number of folds, "10x5", or each subject's fold."""
        groups = None if groups is None else np.asarray(groups)
        if np.ndim(cv) == 1:
            return cls(sites=np.asarray(cv), groups=groups, seed=seed)
        text = str(cv).lower()
        if text == "loo":
            return cls(groups=groups, seed=seed)
        match = re.fullmatch(r"(\d+)(?:x([1-9]\d*))?", text)
        if match is None or int(match[1]) < 2:
            raise InputError(
                f"--cv {cv} is not a design. Give loo, a number of folds from 2 up, "
                "folds and repeats such as 10x5, or by:COLUMN."
            )
        return cls(int(match[1]), int(match[2] or 1), groups=groups, seed=seed)

    @property
    def leaves_one_out(self) -> bool:
        return self.k is None and self.sites is None

    def folds(self, positive: Bools) -> Ints:
        """Each subject's fold in each repeat, (repeats, n). Refuses folds too small to train."""
        n = positive.size
        for name, values in (("groups", self.groups), ("folds", self.sites)):
            if values is not None and values.shape != (n,):
                raise InputError(f"There are {n} labels but {values.size} values of {name}.")
        blocks = numbered(self.groups, n)
        unit = "subjects" if self.groups is None else "groups"
        for name, members in (("positive", positive), ("negative", ~positive)):
            if (count := np.unique(blocks[members]).size) < LEAST_IN_CLASS:
                raise InputError(
                    f"The {name} class has {count} {unit}, and nested cross-validation needs at "
                    f"least {LEAST_IN_CLASS} in each class. Check the label and --where."
                )
        if self.leaves_one_out:
            return blocks[None]
        folds = self._stratified(positive, blocks) if self.sites is None else self._by_site(blocks)
        for fold in folds:
            for held_out in range(fold.max() + 1):
                kept = fold != held_out
                if min(np.unique(blocks[kept & side]).size for side in (positive, ~positive)) < 2:
                    name = str(held_out if self.sites is None else self.sites[~kept][0])
                    raise InputError(
                        f"Without fold {name}, fewer than 2 {unit} of one class are left to train "
                        "on. Use more folds, or --cv loo."
                    )
        return folds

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

    def _stratified(self, positive: Bools, blocks: Ints) -> Ints:
        from sklearn.model_selection import StratifiedGroupKFold, StratifiedKFold

        most = min(blocks.max() + 1, max(positive.sum(), (~positive).sum()))
        assert self.k is not None
        if self.k > most:
            raise InputError(
                f"--cv {self.k} asks for more folds than this cohort allows ({most}). "
                "Use fewer, or --cv loo."
            )
        rng = np.random.RandomState(self.seed)
        folds = np.empty((self.repeats, positive.size), int)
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
                for index, (_, test) in enumerate(splitter.split(positive, positive, groups)):
                    fold[test] = index
                fold[:] = np.unique(fold, return_inverse=True)[1]  # groups can leave a fold empty
        return folds


@dataclass(frozen=True)
class HeldOut:
    """An entry for each subject, in the order given, and again for each further repeat."""

    subject: Ints
    repeat: Ints
    fold: Ints
    truth: Ints
    score: Floats  # above zero is positive
    offset: Floats  # the threshold, already taken off the score

    @property
    def predicted(self) -> Ints:
        return (self.score > 0).astype(int)

    def by_repeat(self, column: np.ndarray) -> np.ndarray:
        return column.reshape(self.repeat[-1] + 1, -1)


def fold_columns(folds: Ints, positive: Bools) -> dict[str, Any]:
    """The columns of `HeldOut` that no model affects."""
    repeat, subject = np.indices(folds.shape).reshape(2, -1)
    truth = positive[subject].astype(int)
    return {"subject": subject, "repeat": repeat, "fold": folds.ravel(), "truth": truth}


def score_folds(
    folds: Ints, positive: Bools, score: Callable[[Bools, int], Mapping[str, Any]], threads: int
) -> dict[str, Any]:
    """Pool the columns that ``score(training, repeat)`` gives for the subjects outside training."""
    columns = fold_columns(folds, positive)
    tasks = [(repeat, fold) for repeat, row in enumerate(folds) for fold in range(row.max() + 1)]
    results = in_threads(lambda task: score(folds[task[0]] != task[1], task[0]), tasks, threads)
    for (repeat, fold), result in zip(tasks, results, strict=True):
        rows = repeat * positive.size + np.flatnonzero(folds[repeat] == fold)
        for name, values in result.items():
            if name not in columns:
                values = np.asarray(values)
                columns[name] = np.empty((folds.size, *values.shape[1:]), values.dtype)
            columns[name][rows] = values
    return columns

"""Outer folds from one of scikit-learn's splitters."""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from typing_extensions import override

from svmclass.errors import InputError
from svmclass.stats.folds import Split, Splitting
from svmclass.stats.outcome import Outcome


@dataclass(frozen=True)
class GivenSplits(Splitting):
    """Outer folds that the caller supplied, from a scikit-learn splitter or as index pairs.

    A fold that holds a subject out again starts the next repeat.
    """

    given: tuple[Split, ...] = ()

    @property
    @override
    def leaves_one_out(self) -> bool:
        # `from_splitter` returns a plain `Splitting` for leave-one-out.
        return False

    @override
    def splits(self, outcome: Outcome) -> Iterator[Split]:
        return iter(self.given)


def from_splitter(cv: Any, outcome: Outcome, groups: Any, seed: int) -> Splitting:
    """Build a `Splitting` from a scikit-learn splitter, or from pairs of training and test rows.

    Splits that divide a group, or leave too few subjects to train on, are refused. Splits that
    amount to leave-one-out give a plain `Splitting`, whose folds can share their work.
    """
    leave_one_out = Splitting.parse("loo", groups, seed)
    group_ids = leave_one_out.group_ids(outcome)
    n = outcome.size
    splits: list[Split] = []
    seen = np.zeros(n, bool)
    repeat = 0
    fold = 0
    with warnings.catch_warnings():
        # The groups are for the inner loop too, and are checked below.
        warnings.filterwarnings("ignore", "The groups parameter is ignored")
        pairs = cv.split(np.zeros((n, 1)), outcome.values, groups) if hasattr(cv, "split") else cv
        for rows in pairs:
            training, held_out = np.zeros((2, n), bool)
            training[rows[0]] = True
            held_out[rows[1]] = True
            if np.isin(group_ids[held_out], group_ids[training]).any():
                raise InputError(
                    f"Split {len(splits)} of cv has a subject or group on both sides. With groups, "
                    "use a splitter that keeps them together, such as StratifiedGroupKFold."
                )
            leave_one_out.check_training(outcome, training, group_ids, len(splits))
            if (seen & held_out).any():
                seen[:] = False
                repeat += 1
                fold = 0
            if held_out.any():
                splits.append(Split(repeat, fold, training, held_out))
                seen |= held_out
                fold += 1
    if not splits:
        raise InputError("cv holds nobody out.")
    has_fold_per_group = repeat == 0 and len(splits) == group_ids.max() + 1
    if has_fold_per_group and all((split.training | split.held_out).all() for split in splits):
        return leave_one_out
    return GivenSplits(groups=leave_one_out.groups, seed=seed, given=tuple(splits))


def is_splitter(cv: object) -> bool:
    """Return whether ``cv`` is a scikit-learn splitter, or pairs of training and test rows."""
    if isinstance(cv, list | tuple):
        return bool(cv) and isinstance(cv[0], list | tuple)
    return isinstance(cv, Iterator) or (hasattr(cv, "split") and not isinstance(cv, str))

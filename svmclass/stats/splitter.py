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
    """Folds as they were given. One that holds a subject out again starts the next repeat."""

    given: tuple[Split, ...] = ()

    @property
    @override
    def leaves_one_out(self) -> bool:
        """False: `from_splitter` gives a plain `Splitting` for that."""
        return False

    @override
    def splits(self, outcome: Outcome) -> Iterator[Split]:
        """The folds in order."""
        return iter(self.given)


def from_splitter(cv: Any, outcome: Outcome, groups: Any, seed: int) -> Splitting:
    """From a splitter, or the pairs of training and test rows that one yields."""
    plain = Splitting.parse("loo", groups, seed)
    blocks, n = plain.group_ids(outcome), outcome.size
    splits, seen, repeat, fold = list[Split](), np.zeros(n, bool), 0, 0
    with warnings.catch_warnings():
        # The groups are for the inner loop too, and are checked below.
        warnings.filterwarnings("ignore", "The groups parameter is ignored")
        pairs = cv.split(np.zeros((n, 1)), outcome.values, groups) if hasattr(cv, "split") else cv
        for rows in pairs:
            training, held_out = np.zeros((2, n), bool)
            training[rows[0]] = held_out[rows[1]] = True
            if np.isin(blocks[held_out], blocks[training]).any():
                raise InputError(
                    f"Split {len(splits)} of cv has a subject or group on both sides. With groups, "
                    "use a splitter that keeps them together, such as StratifiedGroupKFold."
                )
            plain.check_training(outcome, training, blocks, len(splits))
            if (seen & held_out).any():
                seen[:], repeat, fold = False, repeat + 1, 0
            if held_out.any():
                splits.append(Split(repeat, fold, training, held_out))
                seen, fold = seen | held_out, fold + 1
    if not splits:
        raise InputError("cv holds nobody out.")
    is_leave_one_out = (repeat, len(splits)) == (0, blocks.max() + 1) and all(
        (split.training | split.held_out).all() for split in splits
    )
    return (
        plain if is_leave_one_out else GivenSplits(groups=plain.groups, seed=seed, given=(*splits,))
    )


def is_splitter(cv: object) -> bool:
    """Whether `from_splitter` takes it."""
    if isinstance(cv, list | tuple):
        return bool(cv) and isinstance(cv[0], list | tuple)
    return isinstance(cv, Iterator) or (hasattr(cv, "split") and not isinstance(cv, str))

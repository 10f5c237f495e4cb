"""Nested subsamples of each training fold, which keep the cohort's mix and its groups whole."""

from collections.abc import Iterator
from math import ceil

import numpy as np

from svmclass.analyses.study import Study
from svmclass.arrays import Bools, Ints
from svmclass.stats.folds import Split
from svmclass.stats.outcome import MIN_IN_CLASS, ClassOutcome
from svmclass.svm.preprocessing.coding import Columns

_SHARES = np.array([1, 2, 3, 4, 6]) / 8  # of a training fold
_MIN_GROUPS = 10
# Each size has at least so many draws and held-out scores, or the luck of the subsamples would
# make the curve jagged.
_MIN_DRAWS = 5
_MIN_SCORES = 200
_STREAM = 25  # It keeps these random numbers apart from others with the same seed.


class Subsamples:
    """The training sets of a study's learning curve.

    Each fold's training groups are put in a random order, and a subsample is the first so many.

    Attributes
    ----------
    draws : int
        How many such orders each fold has. They count as further repeats of the cross-validation.
    shares : array of shape (n_sizes,)
        The subsamples' shares of a fold's training groups, ascending and below 1.
    """

    def __init__(self, study: Study) -> None:
        outcome = study.problem.outcome
        splitting = study.problem.splitting
        self._known = outcome.known
        self._group_ids = splitting.group_ids(outcome)
        self._groups = np.unique(self._group_ids[self._known])
        self._cells = self._cell_of_each_group(study)
        self._needed = [self._groups_in(members) for members in _must_be_present(study)]

        splits = list(splitting.splits(outcome))
        repeats = splits[-1].repeat + 1
        self.draws = ceil(max(_MIN_DRAWS, _MIN_SCORES / outcome.size) / repeats)
        self._orders = []
        for draw in range(self.draws):
            for split in splits:
                repeat = draw * repeats + split.repeat
                # The folds of a repeat share one order, since their scores are pooled. Models of
                # unrelated subsamples differ in offset and scale, which would lower the AUC.
                rng = np.random.default_rng([splitting.seed, _STREAM, repeat])
                self._orders.append((split._replace(repeat=repeat), *self._order(split, rng)))
        whole = np.mean([order.size for _, order, _ in self._orders])
        smallest = max(self._fewest_groups(study), *(n_needed for *_, n_needed in self._orders))
        sizes = np.unique(np.maximum(np.round(_SHARES * whole), smallest))
        self.shares = sizes[sizes <= 0.9 * whole] / whole

    def _fewest_groups(self, study: Study) -> int:
        """Return the smallest size, at the cohort's mix, on which every model can be fitted."""
        design = study.problem.sample.design
        # With fewer than two groups for each term, regressing out the confounds leaves too little.
        for_confounds = 0 if design is None else 2 * int(np.linalg.matrix_rank(design))
        outcome = study.problem.outcome
        if not isinstance(outcome, ClassOutcome):
            return max(_MIN_GROUPS, for_confounds)
        sizes = [self._groups_in(members).sum() for members in outcome.classes.values()]
        shares = np.sort(sizes) / self._groups.size
        # Each pair of classes has a regression of its own.
        rarest_pair = min(shares[:2].sum(), 1)
        return ceil(max(_MIN_GROUPS, MIN_IN_CLASS / shares[0], for_confounds / rarest_pair))

    def _groups_in(self, members: Bools) -> Bools:
        """Return a mask of the groups that have any of these subjects to train on."""
        return np.bincount(self._group_ids, members & self._known) > 0

    def _cell_of_each_group(self, study: Study) -> Ints:
        """Return a code for each group's class, if any, crossed with its sites and levels."""
        outcome = study.problem.outcome
        # Stratified by a regression's target, a subsample would beat a real cohort of its size.
        is_classes = isinstance(outcome, ClassOutcome)
        codes = [outcome.strata(_MIN_GROUPS) if is_classes else np.zeros(outcome.size, int)]
        codes += _categories(study.confounding.columns if study.confounding else None)
        # A group is represented by its first subject of known outcome.
        order = np.lexsort((~self._known, self._group_ids))
        first = order[np.unique(self._group_ids[order], return_index=True)[1]]
        return np.unique(np.column_stack(codes)[first], axis=0, return_inverse=True)[1].ravel()

    def _order(self, split: Split, rng: np.random.Generator) -> tuple[Ints, int]:
        """Return a fold's training groups in order, and how many of the first it cannot lack."""
        groups = rng.permutation(self._groups)
        groups = groups[self._groups_in(split.training)[groups]]
        groups = groups[self._cells[groups].argsort(kind="stable")]
        cells = self._cells[groups]
        ranks = np.arange(groups.size) - np.searchsorted(cells, cells)
        # Each cell is spread evenly along the order. Its spacing is by its size in the whole
        # cohort. By its size in the fold, a subsample's mix would give away the held-out class.
        cell_sizes = np.bincount(self._cells[self._groups])
        starts = rng.random(cell_sizes.size)
        groups = groups[np.argsort((ranks + starts[cells]) / cell_sizes[cells])]
        is_needed = np.zeros(groups.size, bool)
        for is_member in self._needed:
            is_needed[np.flatnonzero(is_member[groups])[:MIN_IN_CLASS]] = True
        return groups[np.argsort(~is_needed, kind="stable")], int(is_needed.sum())

    def splits(self, share: float) -> list[Split]:
        """Return every fold of every draw, with its training subjects cut down to this share."""
        splits = []
        for split, order, n_needed in self._orders:
            kept = order[: max(round(share * order.size), n_needed)]
            splits.append(split._replace(training=np.isin(self._group_ids, kept) & self._known))
        return splits


def _categories(columns: Columns | None) -> Iterator[Ints]:
    """Yield the subjects' codes in each column that is categorical, or has only two values."""
    if columns is None:
        return
    for values, levels in zip(columns.values.T, columns.levels, strict=True):
        distinct, codes = np.unique(values, return_inverse=True)
        if levels or distinct.size <= 2:
            yield codes


def _must_be_present(study: Study) -> Iterator[Bools]:
    """Yield each class, and each site or level whose effect every model has to estimate."""
    outcome = study.problem.outcome
    if isinstance(outcome, ClassOutcome):
        yield from outcome.classes.values()
    for codes in _categories(study.confounding.adjusted if study.confounding else None):
        yield from codes == np.unique(codes)[:, None]

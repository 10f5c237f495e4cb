"""The file ``null.npz``, which holds the results for each permutation of the labels."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Self, cast

from svmclass.arrays import Floats, Ints
from svmclass.io.codec import FLATTENED, from_tree, to_tree
from svmclass.io.records import open_archive, read_tree, save_tree
from svmclass.stats.figures import Figures

_KIND = "Null"  # the kind of record that the file says it is


@dataclass(frozen=True, kw_only=True)
class NullDistribution:
    """The value of each performance figure, such as the AUC, in each permutation of the labels."""

    index: Ints  # the number of each permutation, from which its labels follow
    # Each has the shape (n_permutations,). The confound-adjusted figure comes from permutations of
    # its own, which are conditional on the confounds.
    figures: Figures[Floats] = field(default_factory=Figures, metadata=FLATTENED)
    within: str | None  # the names of the columns within whose levels labels were exchanged
    fingerprint: str  # of the study that was permuted
    confounds: tuple[str, ...] | None = None
    # For each figure, a hash that is equal in runs which moved the same subjects in the same ways.
    schemes: dict[str, str] | None = None

    def write(self, path: Path) -> Path:
        """Save the null distribution as an ``.npz`` file, and return the path."""
        return save_tree(path, _KIND, to_tree(self))

    @classmethod
    def read(cls, path: Path) -> Self:
        """Read a ``null.npz`` that this or any earlier version wrote."""
        with open_archive(path, f"an svmclass {_KIND} file") as archive:
            return cast(Self, from_tree(read_tree(archive, _KIND), cls))

"""``null.npz``: the results for each permutation of the labels."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Self, cast

from svmclass.arrays import Floats, Ints
from svmclass.io.codec import FLATTENED, from_tree, to_tree
from svmclass.io.records import open_archive, read_tree, save_tree
from svmclass.stats.figures import Figures

_KIND = "Null"  # what the file calls itself


@dataclass(frozen=True, kw_only=True)
class NullDistribution:
    """Each figure of the target, for each permutation."""

    index: Ints  # the number of each permutation, from which its labels follow
    # The figure that is adjusted for the confounds has permutations of its own, given them.
    figures: Figures[Floats] = field(default_factory=Figures, metadata=FLATTENED)
    within: str | None  # the strata that labels were exchanged within
    fingerprint: str  # of the analysis that was permuted
    confounds: tuple[str, ...] | None = None

    def write(self, path: Path) -> Path:
        """Write it to a file, and return the path."""
        return save_tree(path, _KIND, to_tree(self))

    @classmethod
    def read(cls, path: Path) -> Self:
        """Read the file of this or any earlier version."""
        with open_archive(path, f"an svmclass {_KIND} file") as archive:
            return cast(Self, from_tree(read_tree(archive, _KIND), cls))

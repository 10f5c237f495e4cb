"""The choices of how a report is drawn, which change none of its numbers."""

from dataclasses import dataclass
from typing import Self

from svmclass.options.catalogue import Options
from svmclass.stats.metrics.intervals import ALPHA


@dataclass(frozen=True)
class Style:
    """How figures are drawn and saved.

    Attributes
    ----------
    threshold : float or None
        Below 1, the corrected p-value up to which a map marks features and clusters. From 1 up, the
        size of t from which the difference map is coloured.
    cmap : str or None
        The name of the Matplotlib colour map for maps. None is red and blue.
    formats : tuple of str
        The formats of the files in ``figures/``. Without any, they are PNG and, for plots, SVG.
    subjects : tuple of str
        The IDs of the subjects whose explanations are drawn. Without any, they are the first few.
    """

    threshold: float | None = None
    cmap: str | None = None
    formats: tuple[str, ...] = ()
    subjects: tuple[str, ...] = ()

    @classmethod
    def of(cls, options: Options) -> Self:
        """Return the style that some options ask for."""
        return cls(options.threshold, options.cmap, options.format, options.subject)

    @property
    def alpha(self) -> float:
        """The corrected p-value up to which maps mark what is significant."""
        return self.threshold if self.threshold and self.threshold < 1 else ALPHA

    @property
    def significant(self) -> str:
        """That level, as a caption gives it."""
        return f"p \N{LESS-THAN OR EQUAL TO} {self.alpha:g}"

    @property
    def min_t(self) -> float | None:
        """The size of t from which the difference map is coloured, if it is thresholded so."""
        return self.threshold if self.threshold and self.threshold >= 1 else None

    @property
    def high(self) -> str:
        """What a caption calls the colour of values above zero."""
        return "positive" if self.cmap else "red"

    @property
    def low(self) -> str:
        """What a caption calls the colour of values below zero."""
        return "negative" if self.cmap else "blue"

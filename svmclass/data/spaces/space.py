"""The feature space: what each entry of a flat vector of image features is."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, cast

import numpy as np

from svmclass.arrays import Bools
from svmclass.io.imaging.geometry import Geometry
from svmclass.svm.preprocessing.coding import TABLE_SOURCE, Columns


@dataclass(frozen=True)
class Part:
    """One file of each subject. The two hemispheres of a measure share a source."""

    source: str
    hemi: str  # "lh", "rh" or ""
    geometry: Geometry
    mask: Bools
    reference: Bools | None = None  # the region whose mean each volume is divided by


@dataclass(frozen=True)
class FreeSurferSettings:
    """How files were taken from a subjects folder, so that a model can take new ones alike."""

    measures: tuple[str, ...]
    fwhm: float  # the first, where there are several
    template: str
    more_fwhm: tuple[float, ...] | None = None

    @property
    def widths(self) -> tuple[float, ...]:
        """Each smoothing."""
        return self.fwhm, *(self.more_fwhm or ())

    def is_on_fsaverage(self, source: str) -> bool:
        """Whether it is one of these, and the template one of that family."""
        return source in self.sources and self.template.rstrip("3456") == "fsaverage"

    @property
    def sources(self) -> dict[str, tuple[str, float]]:
        """The measure and the width of each that is a surface map, by its name."""
        return {
            f"{measure}.fwhm{width:g}" if self.more_fwhm else measure: (measure, width)
            for measure in self.measures
            for width in self.widths
        }


@dataclass(frozen=True)
class FeatureSpace:
    """The image features, part after part."""

    parts: tuple[Part, ...] = ()
    intensity: str | None = None
    freesurfer: FreeSurferSettings | None = None
    reference_region: str | None = None  # the name of its file
    smooth: float | None = None

    def spans(self) -> Iterator[tuple[Part, slice]]:
        """Each part, with where its features are."""
        start = 0
        for part in self.parts:
            stop = start + int(np.count_nonzero(part.mask))
            yield part, slice(start, stop)
            start = stop

    @property
    def size(self) -> int:
        """The number of features."""
        return sum(span.stop - span.start for _, span in self.spans())

    @property
    def sources(self) -> dict[str, slice]:
        """Where each source's features are."""
        spans: dict[str, slice] = {}
        for part, span in self.spans():
            spans[part.source] = slice(spans.get(part.source, span).start, span.stop)
        return spans

    def is_pruned(self, part: Part) -> bool:
        """Whether it came from a subjects folder, in whose maps a few zeros stand for no value."""
        return self.freesurfer is not None and part.source in self.freesurfer.sources

    def described(self, table: Columns | None) -> dict[str, Any]:
        """The fields of a result's analysis that say what the features were."""
        settings = ("freesurfer", "intensity", "reference_region", "smooth")
        units = {part.source: part.geometry.unit for part in self.parts if part.geometry.names}
        described = {name: getattr(self, name) for name in settings}
        return described | {"features": self.counts(table), "units": units or None}

    def counts(self, table: Columns | None) -> dict[str, int]:
        """How many features each source has, the table's too."""
        counts = {source: span.stop - span.start for source, span in self.sources.items()}
        return counts | ({TABLE_SOURCE: len(table.names)} if table else {})

    def matches(self, other: "FeatureSpace") -> bool:
        """Whether the two have the same features in the same places."""
        return (len(self.parts), self.intensity, self.smooth) == (
            len(other.parts),
            other.intensity,
            other.smooth,
        ) and all(
            mine.hemi == theirs.hemi
            and mine.geometry.difference_from(theirs.geometry) is None
            and np.array_equal(mine.mask, theirs.mask)
            and np.array_equal(cast(Any, mine.reference), cast(Any, theirs.reference))
            for mine, theirs in zip(self.parts, other.parts, strict=True)
        )

"""The feature space: what each entry of a flat vector of image features is."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, cast

import numpy as np

from svmclass.arrays import Bools
from svmclass.data.spaces.surface_kernel import SurfaceKernel
from svmclass.data.spaces.tangent import Tangent
from svmclass.io.imaging.geometry import Geometry, Volume
from svmclass.svm.preprocessing.coding import TABLE_SOURCE, Columns


@dataclass(frozen=True)
class Part:
    """One of the image files that every subject has, and which of its values are features.

    Attributes
    ----------
    source : str
        The name of the measure. Its two hemispheres are two parts with the same source.
    hemi : str
        "lh", "rh" or "".
    geometry : Geometry
        Where the file's values lie.
    mask : bool array of shape (geometry.size,)
        Which of the values are features.
    reference : bool array of shape (geometry.size,), or None
        The reference region, by whose mean each volume is divided.
    kernel : SurfaceKernel or None
        How a surface or a dense CIFTI image is smoothed. Without one, it is not.
    tangent : Tangent or None
        The tangent space that a source's matrices are taken to.
    matrix : str or None
        The variable that is read from each subject's ``.mat`` file.
    """

    source: str
    hemi: str
    geometry: Geometry
    mask: Bools
    reference: Bools | None = None
    kernel: SurfaceKernel | None = None
    tangent: Tangent | None = None
    matrix: str | None = None


@dataclass(frozen=True)
class FreeSurferSettings:
    """How maps were taken from a FreeSurfer subjects folder, so that new ones are taken alike.

    Attributes
    ----------
    measures : tuple of str
        The measures, such as "thickness".
    fwhm : float
        The width of smoothing in mm, or the first if there are several.
    template : str
        The template that the maps were resampled to.
    more_fwhm : tuple of float, or None
        Any further widths of smoothing.
    """

    measures: tuple[str, ...]
    fwhm: float
    template: str
    more_fwhm: tuple[float, ...] | None = None

    @property
    def widths(self) -> tuple[float, ...]:
        """Every width of smoothing (FWHM), in mm."""
        return self.fwhm, *(self.more_fwhm or ())

    def is_on_fsaverage(self, source: str) -> bool:
        """Return whether a source is one of these FreeSurfer maps, on an fsaverage template."""
        return source in self.sources and self.template.rstrip("3456") == "fsaverage"

    @property
    def sources(self) -> dict[str, tuple[str, float]]:
        """The measure and smoothing width of each surface map, by the name of its source."""
        return {
            f"{measure}.fwhm{width:g}" if self.more_fwhm else measure: (measure, width)
            for measure in self.measures
            for width in self.widths
        }


@dataclass(frozen=True)
class PipelineMeasure:
    """Which of a pipeline's files gave a measure, so that new subjects' are of the same kind.

    Attributes
    ----------
    measure : str
        The measure, such as "connectivity".
    pipeline : str
        The pipeline as ``--entity`` names it, such as "xcpd", or "any" if there were several.
    made_by : tuple of str
        Each pipeline and version that wrote some of the files, such as "XCP-D 0.10.7".
    entities : dict of str to str
        What the files' names had in common, such as their space and atlas.
    """

    measure: str
    pipeline: str
    made_by: tuple[str, ...]
    entities: dict[str, str]


@dataclass(frozen=True)
class ImageSummary:
    """What a result records of the image features. A kernel file has it too, without the images."""

    counts: dict[str, int] = field(default_factory=dict)  # of each source's features
    units: dict[str, str] | None = None  # of the sources that are parcels or edges
    freesurfer: FreeSurferSettings | None = None
    intensity: str | None = None
    reference_region: str | None = None
    smooth: float | None = None
    smoothed: dict[str, str] | None = None  # the kind of geometry of each source that was
    masked: tuple[str, ...] | None = None  # the sources that the user gave a mask
    tangent: dict[str, str] | None = None  # what the sources in tangent space held
    matrices: dict[str, str] | None = None  # the variable of each source of .mat files
    derivatives: tuple[PipelineMeasure, ...] | None = None

    def described(self, table: Columns | None) -> dict[str, Any]:
        """Return the entries of a result's settings that record what the features were."""
        entries = dict(vars(self))
        counts = entries.pop("counts")
        return entries | {"features": counts | ({TABLE_SOURCE: len(table.names)} if table else {})}


@dataclass(frozen=True)
class FeatureSpace:
    """The layout of a subject's flat vector of image features, and how they were prepared.

    Attributes
    ----------
    parts : tuple of Part
        The images whose masked values are joined, in this order.
    intensity : str or None
        "global-mean" if each image was divided by its mean inside the mask.
    freesurfer : FreeSurferSettings or None
        How maps were taken from a subjects folder, if any were.
    reference_region : str or None
        The file name of the region by whose mean each volume was divided.
    smooth : float or None
        The FWHM in mm by which volumes, and the parts that have a kernel, were smoothed.
    derivatives : tuple of PipelineMeasure, or None
        The measures that were taken from the output of pipelines.
    masked : tuple of str, or None
        The sources that the user gave a mask.
    """

    parts: tuple[Part, ...] = ()
    intensity: str | None = None
    freesurfer: FreeSurferSettings | None = None
    reference_region: str | None = None
    smooth: float | None = None
    derivatives: tuple[PipelineMeasure, ...] | None = None
    masked: tuple[str, ...] | None = None

    def spans(self) -> Iterator[tuple[Part, slice]]:
        """Yield each part with the slice of the feature vector that it fills."""
        start = 0
        for part in self.parts:
            stop = start + int(np.count_nonzero(part.mask))
            yield part, slice(start, stop)
            start = stop

    @property
    def size(self) -> int:
        """The total number of image features, over all parts."""
        return sum(span.stop - span.start for _, span in self.spans())

    @property
    def sources(self) -> dict[str, slice]:
        """The slice of the feature vector that each source fills, by the source's name."""
        spans: dict[str, slice] = {}
        for part, span in self.spans():
            spans[part.source] = slice(spans.get(part.source, span).start, span.stop)
        return spans

    def is_pruned(self, part: Part) -> bool:
        """Return whether a part is a map from a subjects folder, where a few zeros mean missing."""
        return self.freesurfer is not None and part.source in self.freesurfer.sources

    def smooths(self, part: Part) -> bool:
        """Return whether ``smooth`` applies to a part."""
        return bool(self.smooth and (part.kernel or isinstance(part.geometry, Volume)))

    @property
    def summary(self) -> ImageSummary:
        """The sizes of the sources, and how their images were prepared."""
        units = {part.source: part.geometry.unit for part in self.parts if part.geometry.names}
        tangent = {part.source: part.tangent.kind for part in self.parts if part.tangent}
        return ImageSummary(
            tangent=tangent or None,
            matrices={part.source: part.matrix for part in self.parts if part.matrix} or None,
            counts=self.counts(None),
            units=units or None,
            freesurfer=self.freesurfer,
            derivatives=self.derivatives,
            intensity=self.intensity,
            reference_region=self.reference_region,
            masked=self.masked,
            smooth=self.smooth,
            smoothed={p.source: p.geometry.kind for p in self.parts if self.smooths(p)} or None,
        )

    def counts(self, table: Columns | None) -> dict[str, int]:
        """Return the number of features in each image source and in the table, if there is one."""
        counts = {source: span.stop - span.start for source, span in self.sources.items()}
        if table:
            counts[TABLE_SOURCE] = len(table.names)
        return counts

    def matches(self, other: "FeatureSpace") -> bool:
        """Return whether another space has the same features, in the same order and preparation."""
        if len(self.parts) != len(other.parts):
            return False
        if self.intensity != other.intensity or self.smooth != other.smooth:
            return False
        return all(
            part.hemi == other_part.hemi
            and part.geometry.difference_from(other_part.geometry) is None
            and (part.source == other_part.source or other_part.source not in self.sources)
            and part.kernel == other_part.kernel
            and np.array_equal(part.mask, other_part.mask)
            and part.tangent == other_part.tangent
            and len({part.matrix, other_part.matrix} - {None}) < 2
            and np.array_equal(cast(Any, part.reference), cast(Any, other_part.reference))
            for part, other_part in zip(self.parts, other.parts, strict=True)
        )

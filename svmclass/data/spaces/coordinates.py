"""Naming the space that an image's coordinates are in."""

from collections.abc import Iterable

from svmclass.data.spaces.space import PipelineMeasure
from svmclass.io.imaging.geometry import Geometry

MNI152 = "MNI152"
MNI305 = "MNI305"  # that of fsaverage
OWN_MESH = "the mesh's own"
_BY_NIFTI_CODE = {1: "scanner", 3: "Talairach", 4: MNI152}


def voxel_space(geometry: Geometry, source: str, measures: Iterable[PipelineMeasure] | None) -> str:
    """Return the name of the space of a source's voxels, by its pipeline or else its header.

    A grid of a template's size proves nothing, since a study's own template often has one too.
    """
    for measure in measures or ():
        space = measure.entities.get("space", "")
        if source.startswith(measure.measure) and space.startswith("MNI"):
            return space
    return _BY_NIFTI_CODE.get(geometry.space_code, "the images' own")

"""FreeSurfer's templates: finding their files, and building fsaverage meshes without them."""

import os
import struct
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import nibabel as nib
import numpy as np
from nibabel.freesurfer import io as freesurfer
from nibabel.gifti.gifti import GiftiDataArray

from svmclass.arrays import Floats, Ints
from svmclass.data.spaces.mesh import Mesh, coarse_icosahedron, subdivide
from svmclass.errors import InputError
from svmclass.io.imaging.files import reading
from svmclass.io.imaging.geometry import FSAVERAGE_SIZES
from svmclass.options.spelling import option

# The mean area of the surfaces that a template was averaged from. MRISwriteTriangularSurface puts
# it after the faces: the tag 32 as int32, the length 4 as int64, then a float32, all big-endian.
_GROUP_AREA_TAG = struct.pack(">iq", 32, 4)
_FSAVERAGE_VERTEX_AREA = {"lh": 0.5018, "rh": 0.5015}


def read_mesh(path: Path) -> Mesh:
    """Read a mesh from a FreeSurfer or GIFTI surface file."""
    with reading(path):
        if path.suffix.lower() == ".gii":
            image = nib.GiftiImage.from_filename(path)
            vertices, faces = (image.agg_data(intent) for intent in ("pointset", "triangle"))
            if not (len(vertices) and len(faces)):
                raise InputError(f"{path} holds no mesh. Give a surface, such as a .surf.gii.")
            return Mesh(vertices, faces.astype(int))
        vertices, faces = freesurfer.read_geometry(path)
        footer = path.read_bytes()[12 * (len(vertices) + len(faces)) :]
    packed_area = footer.partition(_GROUP_AREA_TAG)[2][:4]
    group_area = struct.unpack(">f", packed_area)[0] if packed_area else None
    return Mesh(vertices, faces.astype(int), group_area)


def write_mesh(path: Path, mesh: Mesh, hemi: str, is_inflated: bool) -> Path:
    """Write a hemisphere in FreeSurfer's format and as GIFTI. Return the GIFTI file's path."""
    freesurfer.write_geometry(path, mesh.vertices, mesh.faces, create_stamp="created by svmclass")
    # Workbench needs to be told both the structure and the kind of surface.
    structure = {"AnatomicalStructurePrimary": "CortexLeft" if hemi == "lh" else "CortexRight"}
    kind = {"GeometricType": "Inflated" if is_inflated else "Anatomical"}
    arrays = [
        GiftiDataArray(mesh.vertices.astype(np.float32), "pointset", meta=structure | kind),
        GiftiDataArray(mesh.faces.astype(np.int32), "triangle"),
    ]
    gifti = path.with_name(f"{path.name}.surf.gii")
    nib.GiftiImage(darrays=arrays).to_filename(gifti)
    return gifti


@dataclass(frozen=True)
class Template:
    """The folder of a FreeSurfer template subject, such as fsaverage, and the files in it."""

    folder: Path

    @classmethod
    def find(cls, template: str, subjects_dirs: Sequence[Path]) -> "Template":
        """Locate a template by its path, or by name in the subjects folders or FreeSurfer's own.

        If no such folder exists, the result points into the first subjects folder.
        """
        if os.sep in template:
            return cls(Path(template).absolute())
        places = [folder / template for folder in subjects_dirs]
        if home := os.environ.get("FREESURFER_HOME"):
            places.append(Path(home, "subjects", template))
        return cls(next((place for place in places if place.is_dir()), places[0]))

    def registration(self, hemi: str) -> str:
        """Return the file name of a subject's sphere that is registered to this template."""
        name = self.folder.name
        is_standard = name.startswith("fsaverage") and name != "fsaverage_sym"
        return f"{hemi}.sphere.reg" if is_standard else f"{hemi}.{name}.sphere.reg"

    def _first_existing(self, *names: str) -> Path | None:
        paths = (self.folder / name for name in names)
        return next((path for path in paths if path.is_file()), None)

    def cortex(self, hemi: str) -> Path | None:
        """Return the path of a hemisphere's cortex label, or None if the template lacks it."""
        return self._first_existing(f"label/{hemi}.cortex.label")

    def aparc(self, hemi: str) -> Path | None:
        """Return the path of a hemisphere's Desikan-Killiany atlas, or None if it is absent."""
        return self._first_existing(f"label/{hemi}.aparc.annot")

    def sphere(self, hemi: str) -> Path | None:
        """Return the path of the sphere that subjects are registered to, or None if absent."""
        return self._first_existing(f"surf/{hemi}.sphere.reg", f"surf/{hemi}.sphere")

    def white(self, hemi: str) -> Path | None:
        """Return the path of a hemisphere's white surface, or None if the template lacks it."""
        return self._first_existing(f"surf/{hemi}.white")

    def vertex_area(self, hemi: str, n_vertices: int) -> float:
        """Return the mean area of a vertex on the template's white surface, in mm^2.

        Averaging shrinks a mesh, so the mean area of the template's subjects is used where known.
        """
        white = self.white(hemi)
        mesh = read_mesh(white) if white else None
        if mesh and mesh.group_area:
            return mesh.group_area / n_vertices
        if self.folder.name == "fsaverage" and n_vertices == FSAVERAGE_SIZES[-1]:
            return _FSAVERAGE_VERTEX_AREA[hemi]
        if mesh is None:
            raise InputError(
                f"Smoothing needs {self.folder}/surf/{hemi}.white. Check {option('template')}."
            )
        return float(mesh.vertex_areas().sum()) / n_vertices


def _nilearn_data(name: str) -> Path:
    package = find_spec("nilearn")  # Importing it takes seconds, and only its data is needed.
    assert package is not None
    assert package.origin is not None
    return Path(package.origin).parent / "datasets" / "data" / name


def fsaverage5(name: str, hemi: str) -> Any:
    """Load the arrays of one of nilearn's fsaverage5 files, such as "sphere" or "thick"."""
    side = "left" if hemi == "lh" else "right"
    return nib.GiftiImage.from_filename(
        _nilearn_data(f"fsaverage5/{name}_{side}.gii.gz")
    ).agg_data()


def mni152_file() -> Path:
    """Return the path of nilearn's copy of the brain of the MNI152 template (ICBM 2009a)."""
    return _nilearn_data("mni_icbm152_t1_tal_nlin_sym_09a_converted.nii.gz")


def mni152() -> tuple[Floats, Floats]:
    """Return that template's grid, which is 0 outside the brain, and its affine."""
    image: Any = nib.load(mni152_file())
    return image.get_fdata(dtype=np.float32), image.affine


@cache
def in_fsaverage(size: int) -> Ints:
    """Return, for each vertex of an fsaverage of this ``size``, its index in the full fsaverage."""
    if size >= FSAVERAGE_SIZES[2]:  # From fsaverage5 up, each is the first vertices of the next.
        return np.arange(size)
    from scipy.spatial import KDTree

    sphere = fsaverage5("sphere", "lh")[0]
    nearest: Ints = KDTree(sphere).query(100 * coarse_icosahedron(size))[1]
    return nearest


def fsaverage_white(size: int, hemi: str, surface: str = "white") -> Mesh:
    """Return a hemisphere's white surface, or another, for the fsaverage with ``size`` vertices.

    The mesh is built from nilearn's fsaverage5, so the extra vertices of a finer one are
    interpolated.
    """
    vertices, faces = fsaverage5(surface, hemi)
    if size < len(vertices):
        from scipy.spatial import ConvexHull

        vertices = vertices[in_fsaverage(size)]
        faces = ConvexHull(coarse_icosahedron(size)).simplices
    while len(vertices) < size:
        faces, ends = subdivide(faces)
        vertices = np.vstack([vertices, vertices[ends].mean(axis=1)])
    return Mesh(vertices, faces, _FSAVERAGE_VERTEX_AREA[hemi] * FSAVERAGE_SIZES[-1])

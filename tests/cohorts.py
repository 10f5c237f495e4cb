"""Small simulated cohorts, written with nibabel and pandas as other programs would write them."""

import struct

import nibabel as nib
import numpy as np
import pandas as pd
from nibabel.cifti2 import BrainModelAxis, ScalarAxis
from nibabel.freesurfer import io as freesurfer
from scipy.spatial import ConvexHull

from tests.support import run

LABEL = ("--label", "dx", "--positive", "AD")
GRID = (4, 5, 6)
SIZE = 120
AFFINE = np.array([[-2.0, 0, 0, 3], [0, 2, 0, -4], [0, 0, 2.5, -7], [0, 0, 0, 1]])
SUFFIXES = {
    "mgh": ".mgh",
    "mgz": ".mgz",
    "curv": ".thickness",
    "gifti": ".shape.gii",
    "cifti": ".dscalar.nii",
    "nifti": ".nii",
    "nifti-gz": ".nii.gz",
    "nifti-2": ".nii",
    "nifti-pair": ".hdr",
    "analyze": ".img",
    "mgz-volume": ".mgz",
}


def simulate_table(n=14, seed=0, prefix="s"):
    """Two in five have AD, which raises ``a`` and lowers ``b``."""
    rng = np.random.default_rng(seed)
    ill = np.arange(n) % 5 < 2
    return pd.DataFrame(
        {
            "subject": [f"{prefix}{k:02}" for k in range(1, n + 1)],
            "dx": np.where(ill, "AD", "CN"),
            "age": rng.uniform(50, 80, n).round(1),
            "site": np.array(["Leeds", "UCL", "York"])[np.arange(n) % 3],
            "a": (rng.normal(10, 1, n) + ill).round(3),
            "b": (rng.normal(500, 90, n) - 80 * ill).round(3),
            "c": rng.normal(0, 1, n).round(3),
        }
    )


def simulate_scans(table, size=SIZE, seed=0):
    """A row a subject, thinner in AD over the first quarter, and with age."""
    scans = np.random.default_rng([seed, 1]).normal(2.5, 0.2, (len(table), size))
    scans[(table.dx == "AD").to_numpy(), : size // 4] -= 0.15
    return (scans - 0.004 * table.age.to_numpy()[:, None]).astype(np.float32)


def save(table, path):
    table.to_csv(path, index=False)
    return path


def brain_models(first_vertex=0):
    """A hundred vertices of two meshes of 64, then twenty voxels."""
    voxels = np.argwhere(np.ones((2, 2, 5)))
    return (
        BrainModelAxis.from_surface(np.arange(50) + first_vertex, 64, "CortexLeft")
        + BrainModelAxis.from_surface(np.arange(50) + 7, 64, "CortexRight")
        + BrainModelAxis("ThalamusLeft", voxel=voxels, affine=AFFINE, volume_shape=GRID)
    )


def write_image(path, values, kind="mgh", affine=AFFINE, models=None, structure=None):
    """One map (size,), or a stack (frames, size)."""
    path.parent.mkdir(parents=True, exist_ok=True)
    frames = np.atleast_2d(values).astype(np.float32)
    last = (len(frames),) if np.ndim(values) == 2 else ()
    if kind == "curv":
        freesurfer.write_morph_data(path, frames[0])
        return path
    if kind == "gifti":
        meta = nib.gifti.GiftiMetaData({"AnatomicalStructurePrimary": structure or "Invalid"})
        image = nib.GiftiImage(meta=meta, darrays=list(map(nib.gifti.GiftiDataArray, frames)))
    elif kind == "cifti":
        axes = (ScalarAxis(["map"] * len(frames)), brain_models() if models is None else models)
        image = nib.Cifti2Image(frames, axes)
    elif kind in ("mgh", "mgz"):
        image = nib.MGHImage(frames.T.reshape(-1, 1, 1, *last), np.eye(4))
    else:
        classes = {
            "nifti-2": nib.Nifti2Image,
            "nifti-pair": nib.Nifti1Pair,
            "analyze": nib.Spm2AnalyzeImage,
            "mgz-volume": nib.MGHImage,
        }
        grid = frames.T.reshape(*GRID, *last, order="F")
        image = classes.get(kind, nib.Nifti1Image)(grid, affine)
    image.to_filename(path)
    return path


def read_image(path):
    if "." not in path.name.removeprefix("lh.").removeprefix("rh."):
        return freesurfer.read_morph_data(path)
    if path.suffix == ".mgh":
        return nib.MGHImage.from_bytes(path.read_bytes()).get_fdata().ravel()
    image = nib.load(path)
    return image.agg_data() if path.suffix == ".gii" else image.get_fdata().ravel(order="F")


def write_scans(folder, table, scans, kind="mgh"):
    """Returns the pattern for --images."""
    for subject, values in zip(table.subject, scans, strict=True):
        write_image(folder / f"{subject}{SUFFIXES[kind]}", values, kind)
    return f"{folder}/{{subject}}{SUFFIXES[kind]}"


def write_label(path, vertices):
    path.parent.mkdir(parents=True, exist_ok=True)
    lines = "".join(f"{vertex} 0.0 0.0 0.0 0.0\n" for vertex in vertices)
    path.write_text(f"#!ascii label\n{len(vertices)}\n{lines}")
    return path


def sphere(size, seed=0):
    points = np.random.default_rng([seed, 2]).normal(size=(size, 3))
    points *= 100 / np.linalg.norm(points, axis=1, keepdims=True)
    return points, ConvexHull(points).simplices


def write_template(folder, group_area=None):
    """Both hemispheres of SIZE vertices, of which the first 100 are cortex."""
    (folder / "surf").mkdir(parents=True)
    points, faces = sphere(SIZE)
    for hemi in ("lh", "rh"):
        freesurfer.write_geometry(folder / f"surf/{hemi}.sphere.reg", points, faces)
        freesurfer.write_geometry(white := folder / f"surf/{hemi}.white", points / 10, faces)
        if group_area:
            footer = struct.pack(">iii", 2, 0, 20) + b"valid = 0  # volume info invalid\n"
            write = white.read_bytes() + footer + struct.pack(">iqf", 32, 4, group_area)
            white.write_bytes(write + struct.pack(">iq", 3, 5) + b"make\0")
        write_label(folder / f"label/{hemi}.cortex.label", range(100))


def write_qcache(folder, values, name="thickness.fwhm10"):
    """The left hemisphere's values, then the right's."""
    for hemi, own in zip(("lh", "rh"), np.split(values, 2), strict=True):
        write_image(folder / f"surf/{hemi}.{name}.fsaverage.mgh", own)


def labelled(*options):
    """The options, with whichever of the usual label and positive class they do not replace."""
    if "--label" in options:
        return options
    return (*LABEL[:2], *options) if "--positive" in options else (*LABEL, *options)


def train(table_file, *options, out, method="rethreshold"):
    run(method, table_file, *labelled(*options), "--out", out, "--no-report")
    return out


def apply(model_file, *arguments, out):
    run("predict", model_file, *arguments, "--out", out, "--no-report")
    return out


def check(table_file, *options):
    return run("check", table_file, *labelled(*options))


def read_maps_table(path):
    return pd.read_csv(path, sep="\t", keep_default_na=False, index_col="feature").iloc[:, 0]

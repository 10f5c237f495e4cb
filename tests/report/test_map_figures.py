from dataclasses import replace

import nibabel as nib
import numpy as np
import pytest

from svmclass.analyses.differences.sections import difference_section
from svmclass.analyses.maps.sections import map_sections
from svmclass.analyses.results import read_result
from svmclass.analyses.run_maps import RunMaps
from svmclass.data.spaces.meshes import Meshes
from svmclass.data.spaces.templates import fsaverage5, in_fsaverage
from svmclass.io.imaging.files import upright, write_map
from svmclass.io.imaging.geometry import BrainModel, Grayordinates, Surface, Volume
from svmclass.io.result_files import write_tsv
from svmclass.report import cortex
from svmclass.report.blocks import Picture
from svmclass.report.style import Style
from tests.cohorts import sphere
from tests.planted import opaque_points
from tests.support import ROOT


def drawn(pattern_files, weight_files=(), regions_file=None, source="images", meshes=()):
    """The pictures by name, and all other blocks."""
    result = read_result(ROOT / "tests/release/0.1.0/results/rethreshold/metrics.json")
    result = replace(result, cohort=replace(result.cohort, positive="ill"))
    files = {"pattern_files": [*pattern_files, *weight_files]}
    maps = RunMaps(result.with_settings(features={source: 1}), files, Meshes(meshes), Style())
    sections = map_sections(maps, regions_file)
    blocks = [block for section in sections for block in section.blocks]
    pictures = {block.name: block for block in blocks if isinstance(block, Picture)}
    return pictures, [block for block in blocks if not isinstance(block, Picture)]


def surface_files(folder, name, values, hemi):
    stem = folder / (f"{hemi}.{name}" if hemi else name)
    return write_map(stem, values, Surface("mgh", values.shape), hemi)


def redness(axes):
    picture = np.asarray(axes.images[0].get_array()) / 255
    return picture[..., 0] - picture[..., 2]


@pytest.mark.parametrize(
    ("hemi", "side", "front_is_right"),
    [("lh", "lateral", 0), ("lh", "medial", 1), ("rh", "lateral", 1), ("rh", "medial", 0)],
)
def test_each_view_shows_the_near_side_unmirrored(hemi, side, front_is_right):
    view, (x, y, z) = cortex.view(hemi, side), fsaverage5("white", hemi)[0].T
    rows, columns = np.nonzero(view.covered)
    assert np.corrcoef(columns, view.sample(y))[0, 1] * (1 if front_is_right else -1) > 0.9
    assert np.corrcoef(rows, view.sample(z))[0, 1] > 0.9
    assert (np.abs(view.sample(x)).mean() > np.abs(x).mean()) == (side == "lateral")


@pytest.mark.parametrize("size", [2562, 10242, 163842])
def test_a_left_lateral_patch_is_drawn_there_alone(tmp_path, size):
    patch = np.linalg.norm(fsaverage5("white", "lh")[0] - (-55, -30, 25), axis=1) < 15
    left, right = np.full((2, size), 1e-6)
    left += np.isin(in_fsaverage(size), np.flatnonzero(patch))
    files = surface_files(tmp_path, "pattern", right, "rh")
    picture = drawn(files + surface_files(tmp_path, "pattern", left, "lh"))[0]["pattern"]
    red = {axes.get_title(): (redness(axes) > 0.15).any() for axes in picture.figure.axes[:4]}
    assert [title for title, found in red.items() if found] == ["Left lateral"]
    assert ("10,242 of each hemisphere's" in picture.caption) == (size > 10242)
    assert "higher, and blue ones lower, in subjects scored as “ill”" in picture.caption


@pytest.mark.parametrize("kind", ["CAT12", "joined", "CIFTI"])
def test_a_patch_is_drawn_in_its_place_on_the_inputs_own_mesh(tmp_path, kind):
    """The vertices are in an order of their own, so fsaverage's would scatter the patch."""
    order, meshes = np.random.default_rng(0).permutation(10242), {}
    for hemi in ("lh", "rh"):
        points, faces = fsaverage5("white", hemi)
        meshes[tmp_path / f"{hemi}.white"] = points[order], np.argsort(order)[faces]
    for file, mesh in meshes.items():
        nib.freesurfer.write_geometry(file, *mesh)
    (left, left_faces), (right, right_faces) = meshes.values()
    points, faces = np.vstack([left, right]), np.vstack([left_faces, right_faces + len(left)])
    values = 1e-6 + (np.linalg.norm(points - (55, -30, 25), axis=1) < 15)
    geometry = Surface("gifti", values.shape, scaffold=(points, faces) * (kind == "CAT12"))
    if kind == "CIFTI":  # which leaves out the medial wall
        kept = np.abs(points[:, 0]) > 5
        sides = zip(("LEFT", "RIGHT"), np.split(kept, 2), strict=True)
        models = tuple(
            BrainModel(f"CIFTI_STRUCTURE_CORTEX_{side}", np.flatnonzero(own), own.size)
            for side, own in sides
        )
        values = values[kept]
        geometry = Grayordinates("cifti", values.shape, brain_models=models)
    files = write_map(tmp_path / "pattern", values, geometry, "")
    picture = drawn(files, meshes=[] if kind == "CAT12" else meshes)[0]["pattern"]
    red = {axes.get_title(): redness(axes) > 0.15 for axes in picture.figure.axes[:4]}
    assert [title for title, found in red.items() if found.any()] == ["Right lateral"]
    assert red["Right lateral"].mean() < 0.1


@pytest.mark.parametrize(
    ("values", "hemi", "reason"),
    [
        (np.ones(32492), "lh", "its 32,492 vertices are not those of an fsaverage surface"),
        (np.ones(642), "", "do not say which hemisphere"),
        (np.zeros(642), "lh", "it is zero everywhere"),
    ],
)
def test_what_cannot_be_drawn_is_said(tmp_path, values, hemi, reason):
    pictures, texts = drawn(surface_files(tmp_path, "pattern", values, hemi))
    assert not pictures
    assert texts[-1].startswith("Pattern: not drawn")
    assert reason in texts[-1]


@pytest.mark.parametrize("axes", [(0, 1, 2), (2, 0, 1), (1, 0, 2)])
@pytest.mark.parametrize("steps", [(2, 3, 4), (-2, 3, 4), (-2, -3, -4)])
def test_a_volume_is_turned_as_nibabel_turns_it(axes, steps):
    affine = nib.affines.from_matvec(np.diag(steps)[:, axes] * 1.0, (5, -7, 9))
    grid = np.arange(60.0).reshape(3, 4, 5)
    turned, own = upright(grid.ravel("F"), Volume("nifti", grid.shape, affine))
    expected = nib.as_closest_canonical(nib.Nifti1Image(grid, affine))
    np.testing.assert_array_equal(turned, expected.get_fdata())
    np.testing.assert_allclose(own, expected.affine)


def test_one_significant_voxel_is_shown_on_its_own_slice_and_side(tmp_path):
    affine = nib.affines.from_matvec(np.diag([-2.0, 2, 2]), (9, -9, -30))
    geometry = Volume("nifti", (10, 10, 30), affine)
    t, p_values = np.ones((2, *geometry.shape))
    p_values[8, 5, 21] = 0.05  # x = -7, z = 12
    p_values[1, 5, 3] = 0.051
    t_files = write_map(tmp_path / "difference", t.ravel("F"), geometry, "")
    p_files = write_map(tmp_path / "difference_p_fwe", p_values.ravel("F"), geometry, "")
    result = read_result(ROOT / "tests/release/0.2.0/results/harmonised/metrics.json")
    section = difference_section(RunMaps(result, {"files": t_files + p_files}, Meshes(), Style()))
    pictures = {block.name: block for block in section.blocks if isinstance(block, Picture)}
    panels = pictures["difference-significant"].figure.axes[:-1]
    coloured = {axes.get_title(): opaque_points(axes).tolist() for axes in panels}
    assert {title: points for title, points in coloured.items() if points} == {
        "z = 12": [[-7, 1]],
        "y = 1": [[-7, 12]],
        "x = -7": [[1, 12]],
    }
    assert [text.get_text() for text in panels[0].texts if text.get_position()[0] < 0.5] == ["L"]


def test_cifti_is_summarised_by_structure_and_says_so(tmp_path):
    models = tuple(
        BrainModel(f"CIFTI_STRUCTURE_CORTEX_{side}", np.arange(3), 9) for side in ("LEFT", "RIGHT")
    )
    geometry = Grayordinates("cifti", (6,), brain_models=models)
    files = write_map(tmp_path / "pattern", np.array([1.0, 3, 0, -4, -5, -6]), geometry, "")
    picture = drawn(files)[0]["pattern"]
    (axes,) = picture.figure.axes
    assert [label.get_text() for label in axes.get_yticklabels()] == ["Cortex right", "Cortex left"]
    assert [bar.get_width() for bar in axes.patches] == [-5, 2]
    assert "mean over one structure" in picture.caption


def test_bars_are_the_largest_columns_of_either_sign(tmp_path):
    values = np.arange(25) * (-1.0) ** np.arange(25)
    columns = {"feature": [f"c{k}" for k in range(25)], "pattern": values}
    picture = drawn([write_tsv(tmp_path / "pattern.tsv", columns)], source="table")[0]["pattern"]
    (axes,) = picture.figure.axes
    assert [bar.get_width() for bar in axes.patches] == values[:4:-1].tolist()
    assert axes.get_yticklabels()[1].get_text() == "c23"
    assert "20 largest of 25" in picture.caption


def test_regions_are_ranked_by_the_size_of_their_pattern(tmp_path):
    columns = {"source": ["images"] * 2, "hemi": ["lh", "rh"], "region": ["insula", "cuneus"]}
    columns |= {"features": [1200, 40], "pattern": [0.1, -0.3], "share_positive": [0.9, 0.25]}
    (table,) = drawn([], regions_file=write_tsv(tmp_path / "regions.tsv", columns))[1]
    assert table.rows == [("rh cuneus", "40", "-0.3", "25"), ("lh insula", "1,200", "0.1", "90")]


def test_a_mesh_of_no_hemisphere_is_not_said_to_be_missing(tmp_path):
    nib.freesurfer.write_geometry(mesh := tmp_path / "hippocampus.white", *sphere(200))
    texts = drawn(surface_files(tmp_path, "pattern", np.ones(200), ""), meshes=[mesh])[1]
    assert "do not say which hemisphere" in texts[-1]

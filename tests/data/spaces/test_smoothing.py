import numpy as np
import pytest

from svmclass.data.spaces.mesh import Mesh
from svmclass.data.spaces.smoothing import Smoother, smoothing_steps
from svmclass.data.spaces.templates import Template, read_mesh
from tests.cohorts import SIZE, read_image, sphere, write_template


def test_steps_are_those_that_freesurfer_took(tmp_path):
    left, right = (Template(tmp_path / "fsaverage").vertex_area(h, 163842) for h in ("lh", "rh"))
    assert [smoothing_steps(fwhm, left) for fwhm in range(5, 30, 5)] == [18, 74, 165, 294, 460]
    assert smoothing_steps(15, right) == 166


@pytest.mark.parametrize("hemi", ["lh", "rh"])
@pytest.mark.parametrize("fwhm", [10, 15])
def test_smoothing_reproduces_freesurfers_own_files(data, hemi, fwhm):
    surf, folder = data / "formats/qcache/subject/surf", data / "formats/fsaverage"
    raw, truth = (read_image(surf / f"{hemi}.thickness.fwhm{k}.fsaverage.mgh") for k in (0, fwhm))
    steps = smoothing_steps(fwhm, Template(folder).vertex_area(hemi, raw.size))
    smoothed = Smoother(read_mesh(folder / "ico7.sphere").faces, truth != 0, steps)(raw)
    assert np.abs(smoothed - truth).max() < 1e-4


def test_a_step_is_the_mean_over_neighbours_inside_the_mask():
    faces, mask = sphere(SIZE)[1], np.arange(SIZE) < 90
    values = np.where(mask, np.random.default_rng(0).normal(size=SIZE), np.nan)
    rings = [np.unique(faces[(faces == vertex).any(axis=1)]) for vertex in range(SIZE)]
    expected = [
        np.nanmean(values[ring]) if own else 0 for ring, own in zip(rings, mask, strict=True)
    ]
    np.testing.assert_allclose(Smoother(faces, mask, 1)(values), expected, atol=1e-14)


def test_the_group_area_comes_before_the_meshs_own(tmp_path):
    write_template(tmp_path / "tagged", group_area=6000.0)
    write_template(tmp_path / "plain")
    points, faces = sphere(SIZE)
    assert Template(tmp_path / "tagged").vertex_area("lh", SIZE) == 50
    own = Template(tmp_path / "plain").vertex_area("lh", SIZE)
    assert own == pytest.approx(Mesh(points / 10, faces).vertex_areas().sum() / SIZE)


def test_the_area_of_a_fine_sphere():
    assert Mesh(*sphere(4000)).vertex_areas().sum() == pytest.approx(4 * np.pi * 100**2, rel=0.005)


@pytest.mark.parametrize("hemi", ["lh", "rh"])
def test_from_version_6_pruned_zeros_stay_out(data, hemi):
    surf, folder = data / "formats/qcache6/subject/surf", data / "formats/fsaverage"
    raw, truth = (read_image(surf / f"{hemi}.area.fwhm{k}.fsaverage.mgh") for k in (0, 10))
    cortex = read_image(data / f"formats/qcache/subject/surf/{hemi}.thickness.fwhm10.fsaverage.mgh")
    steps = smoothing_steps(10, Template(folder).vertex_area(hemi, raw.size))
    smooth = Smoother(read_mesh(folder / "ico7.sphere").faces, cortex != 0, steps)
    assert np.abs(smooth(raw, prune=True) - truth).max() < 1e-4
    assert np.abs(smooth(raw) - truth).max() > 0.1

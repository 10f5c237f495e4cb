import numpy as np
import pytest
from nibabel.freesurfer import read_geometry, read_morph_data
from scipy.spatial.distance import cdist

from svmclass.data.spaces.mesh import subdivide
from svmclass.data.spaces.resampling import Resampler
from svmclass.data.spaces.templates import fsaverage5
from tests.cohorts import sphere


@pytest.mark.parametrize("size", [40, 150])
def test_resampling_follows_the_forward_and_reverse_links(size):
    source, target = sphere(size, seed=1)[0], sphere(80)[0]
    values, distances = np.random.default_rng(0).uniform(1, 4, size), cdist(target, source)
    links = np.zeros(distances.shape)
    links[np.arange(80), distances.argmin(axis=1)] = 1
    for unused in np.flatnonzero(links.sum(axis=0) == 0):
        links[distances[:, unused].argmin(), unused] = 1
    resample = Resampler(target / 100)
    means, shares = links @ values / links.sum(axis=1), links @ (values / links.sum(axis=0))
    np.testing.assert_allclose(resample(values, source, keep_total=False), means)
    np.testing.assert_allclose(resample(values, source, keep_total=True), shares)


def test_a_real_subject_keeps_its_area_and_resembles_fsaverage(data):
    surf, template = data / "formats/native/subject/surf", data / "formats/fsaverage"
    resample = Resampler(read_geometry(template / "ico7.sphere")[0])
    source = read_geometry(surf / "lh.sphere.reg")[0]
    area, thickness = (read_morph_data(surf / f"lh.{name}") for name in ("area", "thickness"))
    total = resample(area, source, keep_total=True).sum()
    assert total == pytest.approx(area.sum(dtype=float), rel=1e-10)
    resampled = resample(thickness, source, keep_total=False)
    assert np.corrcoef(resampled, read_morph_data(template / "lh.thickness"))[0, 1] > 0.65


def test_subdividing_fsaverage5_twice_gives_fsaverage(data):
    faces = subdivide(subdivide(fsaverage5("sphere", "lh")[1])[0])[0]
    expected = read_geometry(data / "formats/fsaverage/ico7.sphere")[1]
    keys = [np.sort(np.sort(own).astype(int) @ [2**40, 2**20, 1]) for own in (faces, expected)]
    np.testing.assert_array_equal(*keys)

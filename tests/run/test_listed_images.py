"""Images that a Python caller gives one by one."""

import nibabel as nib
import numpy as np
import pandas as pd
import pytest
from nilearn.surface import InMemoryMesh, SurfaceImage

import svmclass
from tests import cohorts
from tests.runs import simulate_study

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
ASKED = {"label": "diagnosis", "positive": "AD", "C": 1}


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    return simulate_study(tmp_path_factory.mktemp("study"))


def forms(study):
    loaded = [tuple(map(nib.load, pair)) for pair in study.in_files]
    mesh = dict.fromkeys(("left", "right"), InMemoryMesh(*cohorts.sphere(42)))
    return {
        "paths": study.in_files,
        "images": loaded,
        "by ID": dict(reversed(list(zip(study.ids, loaded, strict=True)))),
        "nilearn": [
            SurfaceImage(mesh, {"left": row[:42], "right": row[42:]}) for row in study.features
        ],
        "series": pd.Series(study.in_files, study.ids)[::-1],
        "named": {"thickness": loaded},
    }


@pytest.mark.parametrize("form", ["paths", "images", "by ID", "nilearn", "series", "named"])
def test_every_form_gives_the_patterns_scores(study, form):
    options = ASKED | {"exclude": study.ids[2]}
    expected = svmclass.rethreshold(study.table, images=study.images[1], **options)
    found = svmclass.rethreshold(study.rows, images=forms(study)[form], **options)
    pd.testing.assert_frame_equal(found.predictions, expected.predictions)
    assert list(found.metrics.analysis.features) == ["thickness" if form == "named" else "images"]


def test_a_run_of_images_in_memory_can_be_repeated_and_its_model_applied(study, tmp_path):
    images = forms(study)["by ID"]
    first = svmclass.rethreshold(
        study.rows, images=images, **ASKED, out=tmp_path / "a", no_report=True
    )
    pd.testing.assert_frame_equal(svmclass.rerun(tmp_path / "a").predictions, first.predictions)
    scored = svmclass.predict(first, images=images).predictions.set_index("subject").score
    assert list(scored[study.ids]) == pytest.approx(first.model.decision_function(study.in_files))


def test_a_list_that_does_not_fit_the_table_is_refused(study):
    for images, fault in (
        (study.in_files[1:], "29 images for 30 subjects"),
        ([pair[::-1] for pair in study.in_files], "left hemisphere first"),
        ([pair[::-1] for pair in forms(study)["images"]], "left hemisphere first"),
        (study.in_files[::-1], "not in the order of the table"),
        (forms(study)["images"][::-1], "not in the order of the table"),
        (set(map(tuple, study.in_files)), "cannot be one set"),
        (pd.Series(study.in_files)[::-1], "may be IDs or row numbers"),
        ([nib.Nifti1Image(np.ones((3, 3, 3)), None)] * 30, "has no affine"),
        (nib.load(study.in_files[0][0]), "cannot be one MGHImage"),
        (list(study.features), "cannot hold a ndarray"),
        (dict(zip(study.ids[1:], study.in_files[1:], strict=True)), study.ids[0]),
    ):
        with pytest.raises(svmclass.InputError, match=fault):
            svmclass.rethreshold(study.rows, images=images, **ASKED)


def test_analyze_images_train_a_model_that_scores_one_listed_path(study, tmp_path):
    grids = np.random.default_rng(0).normal(size=(30, 4, 4, 4)).astype(np.float32)
    images = [nib.AnalyzeImage(grid, np.eye(4)) for grid in grids]
    trained = svmclass.rethreshold(study.rows, images=images, **ASKED)
    nib.Nifti1Image(grids[0], np.eye(4)).to_filename(tmp_path / "new.nii")
    scored = svmclass.predict(trained, study.rows[:1], images=[str(tmp_path / "new.nii")])
    assert scored.predictions.score[0] == pytest.approx(trained.model.decision_function(grids)[0])


def test_loaded_images_of_one_hemisphere_keep_their_side(study):
    images = [right for _, right in forms(study)["images"]]
    results = svmclass.rethreshold(study.rows, images=images, **ASKED)
    assert [part.hemi for part in results.model._saved.space.parts] == ["rh"]

"""The searchlight equals refits and nilearn's, finds what it should, and refuses what it cannot."""

from dataclasses import replace
from itertools import permutations

import nibabel as nib
import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.linear_model import Ridge

import svmclass
from svmclass.analyses.subjects import StudyInputs
from svmclass.interfaces import Searchlight, SearchlightShare
from svmclass.stats.maps.local_ridge import Design, hat_factors
from svmclass.stats.maps.local_test import LocalTest
from tests import cohorts
from tests.runs import contents, started, step_folder, wait_until
from tests.simulators.maps import PERMUTATIONS, PLANTED, Setting, flagged, rates, store_of
from tests.simulators.searchlight import NEAR, found, hidden_pattern, maps_in, searchlight
from tests.support import metrics, refusal, run

GRID = (5, 4, 4)
VOXELS = np.argwhere(np.ones(GRID))


def held_out_scores(X, y, design, held_out):
    """Regress the confounds out on the training rows, fit scikit-learn's ridge, and score."""

    def residuals(values, rows):
        return values - design @ np.linalg.lstsq(design[rows], values[rows], rcond=None)[0]

    ridge = (residuals(X, slice(None)) ** 2).sum() / len(X)
    training = np.setdiff1d(np.arange(len(X)), held_out)
    X, y = residuals(X, training), residuals(y * 1.0, training)
    model = Ridge(ridge, fit_intercept=False).fit(X[training], y[training])
    return model.predict(X[held_out]), y[held_out]


def refitted(X, y, design, layers, is_number):
    pairs = [[i, j] for i, j in permutations(range(y.size), 2) if y[i] > y[j]]
    pairs = [pair for pair in pairs if layers[pair[0]] == layers[pair[1]]]
    results = np.array([held_out_scores(X, y, design, pair) for pair in pairs])
    scores, truths = (results[:, :, 0] - results[:, :, 1]).T
    if is_number:
        return scores @ truths / np.linalg.norm(scores) / np.linalg.norm(truths)
    return (scores > 0).mean()


@pytest.mark.parametrize("is_number", [False, True])
@pytest.mark.parametrize("radius", [1, 2])  # fewer features than subjects, and more
@pytest.mark.parametrize("design", ["plain", "age and strata", "groups and age", "matched pairs"])
def test_the_map_equals_a_refit_without_each_pair(tmp_path, design, radius, is_number):
    rng = np.random.default_rng(1)
    n = 16
    y = rng.normal(size=n) if is_number else np.array([1, 0] * 6 + [0] * 4)
    person = np.repeat(np.arange(n), 1 + np.arange(n) % 3 * ("groups" in design))
    age = (rng.normal(size=n) + y)[person] + rng.normal(0, 0.1, person.size)
    X = rng.normal(size=(person.size, len(VOXELS))) + 0.3 * y[person, None] + age[:, None] + 50
    X = X.astype(np.float32).astype(float)
    layers = np.arange(n) // {"age and strata": 8, "matched pairs": 2}.get(design, n)
    inputs = StudyInputs(
        y[person].tolist(),
        features_file=store_of(X.T.reshape(*GRID, -1), tmp_path),
        groups=person.tolist(),
        strata=layers[person].tolist(),
    )
    means = np.equal.outer(np.arange(n), person) / np.bincount(person)[:, None]
    terms = np.equal.outer(layers, np.unique(layers)) * 1.0
    if "age" in design:
        pd.DataFrame({"age": age}).to_csv(tmp_path / "age.csv", index_label="subject")
        inputs = replace(inputs, confounds_file=tmp_path / "age.csv")
        terms = np.column_stack([terms, means @ age])

    files = searchlight(inputs, tmp_path, is_number, searchlight=radius)
    (figures,) = maps_in(files["searchlight_files"])
    for centre in (0, 42):
        ball = cdist(VOXELS[[centre]], VOXELS)[0] <= radius
        expected = refitted(means @ X[:, ball], y, terms, layers, is_number)
        assert figures.ravel()[centre] == pytest.approx(expected, abs=1e-6)


def test_a_person_in_both_classes_is_left_out_whole(tmp_path):
    rng = np.random.default_rng(2)
    person, y = np.repeat(np.arange(14), 4), np.tile([1, 1, 0, 0], 14)
    X = rng.normal(size=(56, 80)) + 3 * rng.normal(size=(14, 80))[person] + 0.2 * y[:, None]
    store = store_of(X.T.reshape(*GRID, -1), tmp_path)
    inputs = StudyInputs(y.tolist(), features_file=store, groups=person.tolist())
    (figures,) = maps_in(searchlight(inputs, tmp_path)["searchlight_files"])

    class_means = X.reshape(28, 2, 80).mean(axis=1)
    people = np.arange(28) // 2
    for centre in range(0, 80, 9):
        ball = cdist(VOXELS[[centre]], VOXELS)[0] <= 2
        expected = refitted(class_means[:, ball], y[::2], np.eye(14)[people], people, False)
        assert figures.ravel()[centre] == pytest.approx(expected, abs=1e-6)


def test_the_map_equals_nilearns_given_the_same_neighbourhoods_model_and_folds(tmp_path):
    from nilearn.decoding.searchlight import search_light

    rng = np.random.default_rng(3)
    y = np.repeat([1, 0], [5, 9])
    X = rng.normal(size=(14, 80)) + 0.4 * y[:, None]
    inputs = StudyInputs(y.tolist(), features_file=store_of(X.T.reshape(*GRID, -1), tmp_path))
    (figures,) = maps_in(searchlight(inputs, tmp_path)["searchlight_files"])

    pairs = [[i, j] for i in range(5) for j in range(5, 14)]
    folds = [(np.setdiff1d(np.arange(14), pair), pair) for pair in pairs]

    def in_order(model, X, y):
        first, second = model.predict(X)
        return float(first > second)

    for centre in range(0, 80, 16):
        ball = cdist(VOXELS[[centre]], VOXELS) <= 2
        model = Ridge(X[:, ball[0]].var(axis=0).sum())
        theirs = search_light(X, y, model, sparse.lil_matrix(ball), None, in_order, folds, 1)
        assert figures.ravel()[centre] == pytest.approx(theirs[0], abs=1e-6)


def test_a_large_cohort_is_paired_in_panels_with_nearly_the_same_auc(tmp_path, monkeypatch):
    inputs = Setting((90, 210), effect=0.7).inputs(0, tmp_path)
    in_panels = maps_in(searchlight(inputs, tmp_path, searchlight=1)["searchlight_files"])
    monkeypatch.setattr("svmclass.stats.maps.local_ridge.PANEL_SIZE", 300)
    whole = maps_in(searchlight(inputs, tmp_path, searchlight=1)["searchlight_files"])
    assert 0 < np.abs(in_panels - whole).max() < 0.02


def test_a_neighbourhood_in_which_one_subject_alone_differs_is_at_chance(tmp_path):
    images = np.ones((*GRID, 24))
    images[4] = np.arange(24) + 20 * (np.arange(24) >= 14)
    images[0, :2, :2, 3] = 5
    store = store_of(images, tmp_path)
    inputs = StudyInputs([0] * 14 + [1] * 10, features_file=store)
    files = searchlight(inputs, tmp_path, searchlight=1, permutations=199)
    figures, p = (maps_in(files[name])[0] for name in ("searchlight_files", "searchlight_p_files"))
    assert figures[4, 3, 3] == 1
    assert p[4, 3, 3] <= 0.05 < p[0, 0, 0]
    assert figures[0, 0, 0] == 0.5


def test_it_finds_a_pattern_that_no_single_feature_shows(tmp_path):
    inputs = hidden_pattern(0, tmp_path)
    files = searchlight(inputs, tmp_path, permutations=PERMUTATIONS)
    assert maps_in(files["searchlight_p_files"])[0][NEAR].min() <= 0.05
    assert maps_in(files["searchlight_files"])[0][PLANTED].mean() > 0.8
    _, share_found, *_ = flagged(Setting(effect=1), inputs, 0, tmp_path, PERMUTATIONS)
    assert share_found < 0.5


@pytest.mark.slow
def test_unequal_spreads_and_a_strong_effect_leave_the_rest_of_the_map_at_chance():
    setting = Setting(effect=3, spread=2)
    mean, false_centre, false_cluster, *true = rates(found, setting, 60, permutations=19)
    assert mean == pytest.approx(0.5, abs=0.04)
    assert max(false_centre, false_cluster) <= 10 / 60  # 5% would exceed this once in 5,000 runs
    assert min(true) > 0.3


@pytest.mark.slow
def test_skew_beside_unequal_spreads_marks_no_centre():
    setting = Setting(spread=2, skew="strongly skewed")
    _, false_centre, false_cluster, *_ = rates(found, setting, 80, permutations=19)
    assert max(false_centre, false_cluster) <= 12 / 80  # unshrunk z-scores mark a third of them


@pytest.mark.parametrize("with_age", [False, True])
def test_the_z_score_is_as_spread_as_its_permutations_when_the_smaller_class_varies_more(with_age):
    rng = np.random.default_rng(4)
    y = np.repeat([1.0, 0.0], [11, 23])
    covariates = (rng.normal(size=34) + y)[:, None] if with_age else np.ones((34, 1))
    design = Design.of(np.ones(34, bool), y, covariates, np.zeros(34, int), None, True)
    noise = (rng.normal(size=(4000, 20, 34)) + rng.normal(size=(4000, 1, 34))) * (1 + y)
    residuals = design.residuals(noise.reshape(-1, 34)).reshape(noise.shape)
    z = LocalTest(design.effect, 50, (0,)).z_scores(hat_factors(residuals))
    # Without its own standard deviation, the real labels' spread is over 1.5 times theirs.
    assert z[:, 0].std() == pytest.approx(z[:, 1:51].std(), rel=0.15)
    assert z[:, 0].mean() == pytest.approx(z[:, 1:51].mean(), abs=0.15)


def test_shares_and_threads_change_nothing_and_a_wrong_share_is_refused(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    inputs = Setting(effect=2).inputs(0, tmp_path)
    given = {"features_file": inputs.features_file, "labels": inputs.labels}
    given |= {"searchlight": 2, "permutations": 19}

    def outputs(node, name, **more):
        (tmp_path / name).mkdir()
        return node(**given | more).run(cwd=str(tmp_path / name)).outputs

    shares = [
        outputs(SearchlightShare, f"s{k}", share=k, n_shares=3, num_threads=2).share_file
        for k in range(3)
    ]
    whole, joined = outputs(Searchlight, "whole"), outputs(Searchlight, "j", share_files=shares)
    for name in ("searchlight_files", "searchlight_p_files", "searchlight_cluster_files"):
        np.testing.assert_array_equal(maps_in(getattr(whole, name)), maps_in(getattr(joined, name)))
    with pytest.raises(svmclass.InputError, match="every share"):
        outputs(Searchlight, "lacking", share_files=shares[:2])
    with pytest.raises(svmclass.InputError, match="another searchlight"):
        outputs(Searchlight, "other", share_files=shares, seed=1)


@pytest.fixture
def cohort(tmp_path):
    """Return a function that writes 20 scans of a kind, and gives the arguments that read them."""
    table = cohorts.simulate_table(20)

    def arguments(kind):
        images = cohorts.write_scans(tmp_path, table, cohorts.simulate_scans(table), kind)
        return cohorts.save(table, tmp_path / "cohort.csv"), "--images", images, "--cv", 4

    return arguments


@pytest.mark.slow
def test_the_command_writes_the_maps_the_report_and_the_methods(cohort, tmp_path):
    out = tmp_path / "out"
    options = ("--searchlight", 4, "--permutations", 19, "--confound", "age", "--columns", "c")
    printed = run("rethreshold", *cohort("nifti"), *cohorts.LABEL, *options, "--out", out)
    assert "In a searchlight of radius 4 mm, given age" in printed
    (path,) = out.glob("maps/*/searchlight.nii.gz")
    np.testing.assert_allclose(nib.load(path).affine, cohorts.AFFINE)
    assert metrics(out)["searchlight"]["best"] == pytest.approx(cohorts.read_image(path).max())
    assert path.with_name("searchlight_p_fwe.nii.gz").exists()
    assert (out / "maps" / "searchlight_clusters.tsv").exists()
    page = (out / "report.html").read_text()
    for words in ("least-squares SVM", "Kriegeskorte N", "balls in the volume"):
        assert words in page
    assert list(out.glob("figures/searchlight*.png"))
    assert svmclass.load_results(out).metrics.searchlight.radius == 4


@pytest.mark.slow
def test_a_killed_searchlight_resumes_from_its_finished_shares(tmp_path):
    labels = Setting().inputs(0, tmp_path).labels
    table = cohorts.save(pd.DataFrame({"subject": range(34), "dx": labels}), tmp_path / "t.csv")
    command = (
        "rethreshold",
        table,
        "--label",
        "dx",
        "--positive",
        1,
        "--searchlight",
        2,
        "--cv",
        3,
    )
    command += ("--stack", tmp_path / "stack.nii", "--permutations", 99, "--no-report", "--out")
    run(*command, tmp_path / "whole")
    resumable = (*command, tmp_path / "out", "--work-dir", tmp_path / "work")
    steps = step_folder(tmp_path / "work", "search_1").parent

    def written():
        return {path: path.stat().st_mtime_ns for path in steps.glob("search_*/share.npz")}

    with started(*resumable) as process:
        wait_until(lambda: len(list(steps.glob("search_*"))) > 1, process)
    before = written()
    run(*resumable)
    assert before.items() & written().items()
    assert contents(tmp_path / "out") == contents(tmp_path / "whole")


def test_cifti_has_discs_on_the_cortex_and_balls_below(cohort, tmp_path):
    arguments = ("regress", *cohort("cifti"), "--target", "age", "--searchlight", 6)
    arguments += ("--no-report", "--out", tmp_path / "out")
    assert "--mesh" in refusal(*arguments)
    points, faces = cohorts.sphere(64)
    for hemi in ("lh", "rh"):
        nib.freesurfer.write_geometry(tmp_path / f"{hemi}.white", points / 10, faces)
    run(*arguments, "--mesh", tmp_path / "{hemi}.white")
    assert metrics(tmp_path / "out")["searchlight"]["shapes"] == ["discs", "balls"]
    assert cohorts.read_image(tmp_path / "out/maps/searchlight.dscalar.nii").all()


def test_what_has_no_neighbourhoods_is_refused_by_name(cohort, tmp_path):
    table, *images = cohort("nifti")
    common = (table, *cohorts.LABEL, "--no-report", "--out", tmp_path / "out", "--searchlight")
    assert "columns have no neighbours" in refusal("rethreshold", *common, 5, "--columns", "a")
    assert "2 mm apart" in refusal("rethreshold", *common, 1, *images)
    assert "radius above 0" in refusal("rethreshold", *common, 0, *images)
    assert "rethreshold" in refusal("ensemble", *common, 5, *images)

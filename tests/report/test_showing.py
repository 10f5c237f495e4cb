"""Showing a finished run: volumes' figures, `report`, `view`, and maps and plots in Python."""

import json
import pickle
import shlex
import shutil
import subprocess

import nibabel as nib
import numpy as np
import pandas as pd
import pytest
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize
from matplotlib.figure import Figure

import svmclass
from svmclass.io.imaging.files import open_image
from svmclass.options.catalogue import Options
from svmclass.report.anatomy import Anatomy
from svmclass.report.volume_plots import slices_figure
from tests import planted
from tests.runs import contents
from tests.support import ROOT, program, refusal, run

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
OLD_FOLDERS = sorted((ROOT / "tests/release").glob("*/results/*/metrics.json"))


@pytest.fixture
def copied(planted_runs, tmp_path):
    return lambda kind: shutil.copytree(planted_runs(kind), tmp_path / "my results")


@pytest.mark.slow
@pytest.mark.parametrize("orientation", ["RAS", "LAS"])
def test_a_left_blob_is_drawn_there_in_every_figure_on_the_same_slices(planted_runs, orientation):
    figures = svmclass.load_results(planted_runs(orientation))._figures(Options())
    titles = [axes.get_title() for axes in figures["difference"].axes[:-1]]
    for name in ("difference", "difference-significant", "effect-size", "pattern", "weights"):
        panels = figures[name].axes[:-1]
        assert [axes.get_title() for axes in panels] == titles
        for first, in_plane in ((0, [0, 1]), (5, [0, 2]), (10, [1, 2])):
            red = np.vstack([planted.opaque_points(axes) for axes in panels[first : first + 5]])
            assert np.abs(np.median(red, axis=0) - planted.VOXEL_CENTRE[in_plane]).max() <= 8
        assert not panels[0].xaxis_inverted()
    left, behind, right, above = map(planted.opaque_points, figures["difference-glass"].axes[:4])
    assert left.size
    assert not right.size
    assert max(behind[:, 0].max(), above[:, 0].max()) < -25
    page = (planted_runs(orientation) / "report.html").read_text()
    assert ("MNI152 template" in page) == ("mean image" not in page) == (orientation == "LAS")
    clusters = pd.read_csv(planted_runs(orientation) / "maps/clusters.tsv", sep="\t")
    assert clusters.space[0] == ("MNI152" if orientation == "LAS" else "the images' own")


@pytest.mark.slow
def test_the_report_is_drawn_again_as_it_was_or_in_another_style(copied, planted_runs):
    out = copied("RAS")
    run("report", out)
    assert contents(out) == contents(planted_runs("RAS"))

    (out / "figures" / "mine.png").write_text("mine")
    run("report", out, "--threshold", 4, "--cmap", "PuOr_r", "--format", "pdf", "--format", "svg")
    page = (out / "report.html").read_text()
    assert "Only sizes of 4 or more" in page
    assert "Red features" not in page
    assert [path.name for path in out.glob("figures/*.png")] == ["mine.png"]
    assert (out / "figures/difference.pdf").read_bytes().startswith(b"%PDF")
    recorded = json.loads((out / "run.json").read_text())["outputs"]
    assert set(recorded) == contents(out).keys() - {"figures/mine.png"}
    assert svmclass.load_results(out).model._saved.subject_ids


@pytest.mark.slow
def test_a_stricter_threshold_marks_less_and_a_wrong_request_changes_nothing(copied, tmp_path):
    out = copied("lh")
    before = contents(out)
    assert "difference-significant" in svmclass.load_results(out).plots
    run("report", out, "--threshold", 0.01, "--format", "svg", "--out", tmp_path / "strict")
    assert not (tmp_path / "strict/figures/difference-significant.svg").exists()
    assert "no colour map" in refusal("report", out, "--cmap", "rouge")
    assert "needs the maps of" in refusal("report", out, "--subject", "s1")
    assert "already holds results" in refusal("report", out, "--out", tmp_path / "strict")
    assert "holds no results" in refusal("report", tmp_path)
    assert contents(out) == before


@pytest.mark.slow
@pytest.mark.parametrize("metrics", OLD_FOLDERS, ids=lambda path: "-".join(path.parts[-4:-1:2]))
def test_every_releases_folders_are_drawn_and_give_their_maps(metrics, tmp_path):
    out = shutil.copytree(metrics.parent, tmp_path / "old")
    run("report", out, "--format", "png")
    assert contents(metrics.parent).items() <= contents(out).items()
    page = (out / "report.html").read_text()
    assert "<h2>Methods</h2>" in page
    stored = json.loads(metrics.read_text())
    assert ("<h2>Searchlight</h2>" in page) == ("searchlight" in stored)
    assert ("<h2>Learning curve</h2>" in page) == ("learning_curve" in stored)
    has_maps = (out / "maps").is_dir() or (out / "explanations").is_dir()
    assert bool(svmclass.load_results(out).maps) == has_maps


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["LAS", "rh"])
def test_workbench_accepts_what_view_writes(copied, kind):
    out = copied(kind)
    printed = run("view", out, "--viewer", "wb_view", "--print-command")
    _, folder, _, viewer, *files = shlex.split(printed.splitlines()[-1])
    assert viewer == "wb_view"

    def workbench(*arguments):
        command = [program("wb_command"), *arguments]
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=True)
        assert not done.stderr
        return done.stdout

    described = {file: workbench("-file-information", file) for file in files}
    if kind == "LAS":
        assert files == ["MNI152.nii.gz", "difference.thresholded.nii.gz", "difference.nii.gz"]
        assert 10 < float(workbench("-volume-stats", files[1], "-reduce", "COUNT_NONZERO")) < 40
        return
    for file, description in described.items():
        assert ("CortexLeft" if file.startswith("lh") else "CortexRight") in description
    patch, surface = "rh.difference.thresholded.func.gii", "rh.white.10242.surf.gii"
    assert {patch, surface} <= set(files)
    workbench("-surface-coordinates-to-metric", surface, "xyz.func.gii")
    workbench("-metric-math", "(t != 0)", "roi.func.gii", "-var", "t", patch)
    centre = workbench("-metric-stats", "xyz.func.gii", "-reduce", "MEAN", "-roi", "roi.func.gii")
    assert np.linalg.norm(np.array(centre.split(), float) - planted.patch_centre("rh")) < 8


@pytest.mark.slow
def test_view_runs_a_viewer_that_is_installed_and_else_prints_its_command(
    copied, tmp_path, monkeypatch
):
    out = copied("lh")
    monkeypatch.setenv("PATH", str(tmp_path))
    printed = run("view", out, "--map", "pattern")
    assert "freeview -f lh.inflated.10242:overlay=lh.pattern.mgh:overlay_threshold=" in printed
    assert "which is no test of significance" in printed

    (tmp_path / "freeview").write_text('#!/bin/sh\necho "$@" > given\n')
    (tmp_path / "freeview").chmod(0o755)
    assert "corrected p ≤ 0.05" in run("view", out)
    mesh, *layers = (out / "view/given").read_text().split()[1].split(":")
    assert nib.freesurfer.read_geometry(out / "view" / mesh)[0][:, 0].max() < 0
    shown = nib.load(out / "view" / layers[2].removeprefix("overlay=")).get_fdata()
    least = float(layers[3].removeprefix("overlay_threshold=").split(",")[0])
    assert least == pytest.approx(np.abs(shown[shown != 0]).min(), rel=0.002)
    assert "these results have difference, effect_size" in refusal("view", out, "--map", "tea")
    (out / "maps/commands.txt").write_text("the user's notes")
    assert "holds other files" in refusal("view", out, "--out", out / "maps")


def test_new_results_remove_the_old_views_copies_and_nothing_else(copied):
    out = copied("LAS")
    run("view", out, "--print-command")
    (out / "view/mine.scene").touch()
    run("view", out, "--print-command", "--map", "pattern")
    svmclass.rerun(out, out=out, overwrite=True, no_report=True)
    assert [path.name for path in (out / "view").iterdir()] == ["mine.scene"]


def test_an_oblique_slice_is_given_no_coordinate():
    turned = np.eye(4)
    turned[:3, :3] = 4 * nib.eulerangles.euler2mat(0, 0, 0.35)
    for affine, is_oblique in ((turned, True), (np.diag([-2.0, 3, 4, 1]), False)):
        geometry = open_image(nib.Nifti1Image(np.ones((9, 9, 9)), affine)).geometry
        anatomy = Anatomy.of(geometry, np.ones(729), None, "scanner")
        figure = slices_figure(
            np.ones((9, 9, 9)), None, anatomy, False, ScalarMappable(Normalize(-1, 1))
        )
        assert {"=" in axes.get_title() for axes in figure.axes} == {not is_oblique}


@pytest.mark.slow
def test_maps_equal_the_files_and_nilearn_plots_them(planted_runs):
    from nilearn import plotting

    out = planted_runs("LAS")
    maps = svmclass.load_results(out).maps
    assert set(maps) == {path.name.removesuffix(".nii.gz") for path in out.glob("maps/*.nii.gz")}
    for name, image in maps.items():
        stored = nib.load(out / "maps" / f"{name}.nii.gz")
        np.testing.assert_array_equal(image.get_fdata(), stored.get_fdata())
        np.testing.assert_array_equal(image.affine, stored.affine)
    plotting.plot_stat_map(maps["difference"], cut_coords=planted.VOXEL_CENTRE).close()

    out = planted_runs("rh")
    surface = svmclass.load_results(out).maps["difference"]
    for hemi, side in planted.SIDES.items():
        stored = nib.load(out / "maps" / f"{hemi}.difference.mgh").get_fdata().ravel()
        np.testing.assert_array_equal(surface.data.parts[side], stored)
    assert plotting.plot_surf_stat_map(stat_map=surface, hemi="right").axes


@pytest.mark.slow
def test_results_without_a_folder_have_maps_plots_a_viewer_and_a_report(tmp_path):
    table = pd.DataFrame({"subject": [f"s{k}" for k in range(12)], "stage": list("abc") * 4})
    table["score"] = np.arange(12.0) % 5
    images, _ = planted.volumes("RAS", table.stage == "a", np.random.default_rng(0))
    results = svmclass.rethreshold(
        table, label="stage", classes=list("abc"), images=images, columns="score", C=1, cv=2
    )
    results = pickle.loads(pickle.dumps(results))
    assert results.folder is None
    assert results.maps["images"]["b v a"]["difference"].shape == (19, 23, 19)
    assert set(results.maps["images"]) == {"b v a", "c v a", "c v b"}
    assert list(results.maps["table"]["b v a"]["weights"].index) == ["score"]
    assert isinstance(figure := results.plot("roc"), Figure)
    assert figure._repr_png_().startswith(b"\x89PNG")
    assert "mean image" in results.view().html
    assert results.view()._repr_html_().count("<") == 2
    with pytest.raises(svmclass.InputError, match="There are: recalls, roc"):
        results.plot("rock")
    with pytest.raises(svmclass.InputError, match="Give out="):
        results.report()


def test_results_whose_folder_was_replaced_refuse_to_show_the_new_maps(copied):
    results = svmclass.load_results(out := copied("lh"))
    (out / "metrics.json").write_text((out / "metrics.json").read_text() + "\n")
    with pytest.raises(svmclass.InputError, match="no longer holds these results"):
        results.plot("roc")


@pytest.mark.slow
def test_a_prediction_draws_a_subjects_brain_and_the_training_classes(planted_runs, tmp_path):
    trained = planted_runs("LAS")
    images = trained.parent / "{subject}.nii"
    results = svmclass.predict(
        trained / "model.npz", images=images, explain=True, out=tmp_path, no_report=True
    )
    (name,) = (
        f"contributions-subject-{k + 1}-s3"
        for k in np.flatnonzero(results.predictions.subject == "s3")
    )
    red = np.vstack(
        [planted.opaque_points(axes) for axes in results.plot(name, subject="s3").axes[:5]]
    )
    assert np.abs(np.median(red, axis=0) - planted.VOXEL_CENTRE[:2]).max() <= 8

    held_out = svmclass.load_results(trained).predictions.groupby("truth").score
    (axes,) = results.plot("scores").axes
    assert [bar.get_x() for bar in axes.patches] == pytest.approx(
        list(held_out.mean() - held_out.std())
    )
    assert "Methods" in results.report().read_text()
    contributions = results.maps["contribution"]
    assert len(contributions) == planted.SUBJECTS
    (file,) = tmp_path.glob("explanations/subject-*-s7/contribution.nii.gz")
    np.testing.assert_array_equal(contributions["s7"].get_fdata(), nib.load(file).get_fdata())

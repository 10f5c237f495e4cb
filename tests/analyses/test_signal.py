"""Where the signal is, through the commands: clusters, parts alone, mixtures and explanations."""

import nibabel as nib
import numpy as np
import pandas as pd
import pytest
from scipy import ndimage, stats

import svmclass
from svmclass.analyses.differences.findings import difference_map_of
from svmclass.analyses.differences.sections import difference_section
from svmclass.analyses.page import methods_text
from svmclass.analyses.results import from_metrics
from svmclass.analyses.run_maps import RunMaps
from svmclass.analyses.summary import verdict
from svmclass.data.spaces.meshes import Meshes
from svmclass.references import Bibliography
from svmclass.report.blocks import Picture
from svmclass.report.style import Style
from tests import cohorts
from tests.cohorts import LABEL, read_image, read_maps_table, save, write_image, write_scans
from tests.support import ROOT, metrics, predictions, refusal, run

REGIONS = np.arange(120) // 30 + 1


@pytest.fixture(scope="module")
def cohort(tmp_path_factory):
    """Volumes whose first quarter, which is the first region, is lower in AD; and noise beside."""
    folder, rows = tmp_path_factory.mktemp("signal"), cohorts.simulate_table(30)
    scans = cohorts.simulate_scans(rows)
    scans[(rows.dx == "AD").to_numpy(), :30] -= 0.4
    rows["stage"] = np.where(rows.dx == "AD", "AD", np.where(rows.index % 2, "CN", "MCI"))
    noise = np.random.default_rng(1).normal(size=scans.shape)
    rows.attrs = {
        "folder": folder,
        "table": save(rows, folder / "rows.csv"),
        "scans": scans,
        "pet": write_scans(folder / "pet", rows, scans, "nifti"),
        "noise": write_scans(folder / "noise", rows, noise, "nifti"),
        "atlas": write_image(folder / "atlas.nii", REGIONS, "nifti"),
    }
    return rows


def table(path):
    return pd.read_csv(path, sep="\t")


def train(cohort, out, *options, method="rethreshold"):
    return cohorts.train(cohort.attrs["table"], *options, out=out, method=method)


@pytest.fixture(scope="module")
def whole(cohort):
    given, out = cohort.attrs, cohort.attrs["folder"] / "whole"
    run(
        *("rethreshold", given["table"], *LABEL, "--images", given["pet"]),
        *("--atlas", given["atlas"], "--by-region", "--permutations", 19, "--out", out),
    )
    return out


def test_the_map_is_welchs_t_and_its_clusters_are_scipys(cohort, whole):
    scans, ill = cohort.attrs["scans"].astype(float), (cohort.dx == "AD").to_numpy()
    t = stats.ttest_ind(scans[ill], scans[~ill], equal_var=False).statistic
    assert read_image(whole / "maps/difference.nii.gz") == pytest.approx(t, abs=1e-4)
    first = table(whole / "maps/clusters.tsv").iloc[0]
    inside = read_image(whole / "maps/clusters.nii.gz") == 1
    # One factor shrinks every negative t. The mass gives it, and normal noise keeps it near 1.
    threshold = stats.t.isf(0.0005, 28)
    factor = -t[inside].sum() / (first.mass / 10 + threshold * inside.sum())
    assert 1 - 1e-4 < factor < 1.15
    excess = (-t / factor - threshold).reshape(cohorts.GRID, order="F")
    runs = ndimage.label(excess > 0)[0]
    peak = np.unravel_index(excess.argmax(), excess.shape)
    assert (inside == (runs == runs[peak]).ravel("F")).all()
    assert (first.sign, first.unit, first.region, first.p_fwe) == (-1, "mm3", 1, 0.05)
    assert (first["size"], first.peak) == pytest.approx([10 * inside.sum(), t.min()], 1e-4)
    assert [first.x, first.y, first.z] == pytest.approx(
        nib.affines.apply_affine(cohorts.AFFINE, peak)
    )


def test_a_stored_p_value_passes_the_threshold_that_it_was_counted_under(whole):
    p = read_image(whole / "maps/difference_p_fwe.nii.gz")
    assert (p <= 0.05).sum() == metrics(whole)["difference_map"]["significant"] > 20


def test_a_region_alone_is_a_run_with_that_mask(cohort, whole, tmp_path):
    mask = write_image(tmp_path / "mask.nii", REGIONS == 2, "nifti")
    options = ("--images", cohort.attrs["pet"], "--mask", mask, "--permutations", 19)
    alone, found = (
        metrics(train(cohort, tmp_path / "out", *options)),
        table(whole / "region_scores.tsv"),
    )
    auc = alone["model"]["auc"]
    assert list(found.loc[1, ["auc", "low", "high"]]) == pytest.approx(list(auc.values())[:3], 1e-5)
    assert found.p[1] == alone["permutation"]["auc"]
    assert (found.p_fwe >= found.p).all()
    assert found.p_fwe[0] == 0.05
    assert read_image(whole / "maps/region_score.nii.gz") == pytest.approx(
        found.auc[REGIONS - 1], 1e-5
    )


def test_the_report_leads_with_the_differences(whole):
    page = (whole / "report.html").read_text()
    for words in ("the map to publish", "Freedman", "Each region alone", "cluster"):
        assert words in page
    assert page.index(">Differences<") < page.index(">Regions<")


@pytest.mark.parametrize("method", ["rethreshold", "ensemble"])
def test_a_source_alone_is_a_run_on_that_source(cohort, tmp_path, method):
    images, columns = ("--images", cohort.attrs["noise"]), ("--columns", "a", "--columns", "b")
    quick = ("--cv", 3, *(("--members", 2, "--no-selection") * (method == "ensemble")))
    both = train(cohort, tmp_path / "both", *images, *columns, *quick, "--by-source", method=method)
    alone = (
        metrics(train(cohort, tmp_path / str(k), *source, *quick, method=method))["model"]["auc"]
        for k, source in enumerate((images, columns))
    )
    expected = [auc["value"] for auc in alone]
    assert table(both / "sources.tsv").auc.tolist() == pytest.approx(expected, 1e-5)


@pytest.mark.parametrize(
    "options", [(), ("--cv", 3), ("--harmonise", "site", "--cv", 3), ("--kernel", "rbf", "--cv", 3)]
)
def test_tuning_chooses_the_source_with_signal(cohort, tmp_path, options):
    sources = ("--images", cohort.attrs["noise"], "--images", cohort.attrs["pet"])
    out = train(cohort, tmp_path / "out", *sources, "--combine", "tuned", *options)
    assert not predictions(out).mixture.str.contains("noise alone").any()
    assert sum(one["folds"] for one in metrics(out)["mixtures"]) == predictions(out).fold.nunique()
    new = cohorts.apply(out / "model.npz", cohort.attrs["table"], *sources, out=tmp_path / "new")
    assert metrics(new)["model"]["auc"]["value"] > 0.95


@pytest.mark.parametrize("is_number", [False, True])
def test_a_tuned_fold_is_the_model_of_its_training_subjects(cohort, is_number):
    analyse = svmclass.regress if is_number else svmclass.rethreshold
    options = {"target": "a"} if is_number else {"label": "c>0"}
    sources = {"images": [cohort.attrs["noise"], cohort.attrs["pet"]]}
    options |= {"combine": "tuned", **sources}
    held_out = analyse(cohort.attrs["table"], **options).predictions.iloc[0]
    rest = analyse(cohort.attrs["table"], exclude="s01", cv=3, **options)
    new = svmclass.predict(rest, cohort.attrs["table"], where="subject==s01", **sources)
    column = "predicted" if is_number else "score"
    assert [one.name for one in rest.metrics.mixtures if one.is_final] == [held_out.mixture]
    assert new.predictions[column][0] == pytest.approx(held_out[column], abs=1e-5)


def test_each_width_is_a_source_that_the_model_remembers(cohort, tmp_path):
    cohorts.write_template(tmp_path / "fs/fsaverage")
    for subject, values in zip(cohort.subject, cohort.attrs["scans"], strict=True):
        for width, own in ((5, values), (15, np.sort(values))):
            cohorts.write_qcache(
                tmp_path / "fs" / subject, np.tile(own, 2), f"thickness.fwhm{width}"
            )
    source = ("--subjects-dir", tmp_path / "fs")
    out = train(cohort, tmp_path / "out", *source, "--fwhm", 5, "--fwhm", 15, "--combine", "tuned")
    assert list(metrics(out)["analysis"]["features"]) == ["thickness.fwhm5", "thickness.fwhm15"]
    new = cohorts.apply(out / "model.npz", cohort.attrs["table"], *source, out=tmp_path / "new")
    assert metrics(new)["model"]["auc"]["value"] > 0.95


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (("--by-source",), "--by-source needs several sources"),
        (("--combine", "tuned"), "needs several sources"),
        (("--by-region",), "give --atlas"),
    ],
)
def test_what_has_no_parts_is_refused(cohort, tmp_path, options, words):
    given = (cohort.attrs["table"], *LABEL, "--images", cohort.attrs["pet"])
    assert words in refusal("rethreshold", *given, *options, "--out", tmp_path)


@pytest.mark.slow
def test_a_mesh_gives_clusters_where_there_were_only_peaks(cohort, tmp_path):
    points, faces = cohorts.sphere(120)
    for hemi in ("lh", "rh"):
        nib.freesurfer.write_geometry(tmp_path / f"{hemi}.white", points, faces)
        write_scans(tmp_path / hemi, cohort, cohort.attrs["scans"][:, :: 1 if hemi == "lh" else -1])
    images = ("--images", tmp_path / "{hemi}/{subject}.mgh", "--permutations", 19)
    mesh = tmp_path / "{hemi}.white"
    without = train(cohort, tmp_path / "without", *images)
    assert metrics(without)["difference_map"]["without_mesh"]
    assert table(without / "maps/clusters.tsv").cluster.isna().all()
    run(
        "rethreshold",
        cohort.attrs["table"],
        *LABEL,
        *images,
        "--mesh",
        mesh,
        "--out",
        tmp_path / "out",
    )
    first = table(tmp_path / "out/maps/clusters.tsv").iloc[0]
    inside = read_image(tmp_path / "out/maps" / f"{first.hemi}.clusters.mgh") == 1
    sides = points[faces[:, 1:]] - points[faces[:, :1]]
    areas = np.linalg.norm(np.cross(sides[:, 0], sides[:, 1]), axis=1) / 2
    assert first["size"] == pytest.approx(areas @ inside[faces].mean(axis=1), 1e-4)
    assert [first.x, first.y, first.z] == pytest.approx(points[first.vertex], abs=0.06)
    assert list((tmp_path / "out/figures").glob("difference*.png"))


def test_connected_edges_are_a_cluster_and_can_be_explained(cohort, tmp_path):
    rng = np.random.default_rng(0)
    for subject, dx in zip(cohort.subject, cohort.dx, strict=True):
        upper = np.triu(rng.normal(size=(9, 9)), 1)
        upper[[0, 1, 2, 6], [1, 2, 3, 7]] += 5 * (dx == "AD")
        np.savetxt(tmp_path / f"{subject}.csv", upper + upper.T, delimiter=",")
    out = train(
        cohort, tmp_path / "out", "--images", tmp_path / "{subject}.csv", "--permutations", 19
    )
    rows = table(out / "maps/clusters.tsv")[:2]
    assert rows[["size", "unit", "sign"]].to_numpy().tolist() == [[3, "edges", 1], [1, "edges", 1]]
    images = ("--images", tmp_path / "{subject}.csv", "--explain")
    new = cohorts.apply(out / "model.npz", cohort.attrs["table"], *images, out=tmp_path / "new")
    (first,) = new.glob("explanations/subject-1-*/*.csv")
    total = np.triu(np.loadtxt(first, delimiter=","), 1).sum()
    assert total == pytest.approx(
        table(new / "explanations/contributions.tsv").contribution[0], 1e-4
    )


def test_a_column_is_compared_among_those_who_have_it(cohort, tmp_path):
    rows = cohort.assign(
        a=cohort.a.where(cohort.index % 3 > 0), c=cohort.c.where(cohort.dx == "AD")
    )
    options = ("--columns", "[abc]", "--cv", 3, "--permutations", 19)
    out = cohorts.train(save(rows, tmp_path / "rows.csv"), *options, out=tmp_path / "out")
    classes = (rows.loc[rows.dx == dx, ["a", "b"]] for dx in ("AD", "CN"))
    t = stats.ttest_ind(*classes, equal_var=False, nan_policy="omit").statistic
    assert read_maps_table(out / "maps/difference.tsv").tolist() == pytest.approx([*t, 0], 1e-5)
    assert read_maps_table(out / "maps/difference_p_fwe.tsv").c == 1


def test_a_second_source_does_not_raise_the_least_p_of_a_cluster(cohort, tmp_path):
    sources = ("--images", cohort.attrs["noise"], "--images", cohort.attrs["pet"])
    out = train(cohort, tmp_path, *sources, "--cv", 3, "--permutations", 19)
    assert table(out / "maps/clusters.tsv").p_fwe[0] == 0.05


def test_columns_differ_given_the_confounds(cohort, tmp_path):
    options = ("--columns", "a", "--columns", "b", "--confound", "age", "--cv", 3, "--no-report")
    run("regress", cohort.attrs["table"], "--target", "c", *options, "--out", tmp_path)
    a, c = (cohort[n] - np.polyval(np.polyfit(cohort.age, cohort[n], 1), cohort.age) for n in "ac")
    r = a.corr(c)
    assert read_maps_table(tmp_path / "maps/difference.tsv").a == pytest.approx(
        r * np.sqrt(27 / (1 - r**2)), 1e-4
    )


@pytest.mark.parametrize(
    ("command", "column"),
    [
        (("rethreshold", *LABEL), "score"),
        (("rethreshold", *LABEL, "--confound", "age", "--adjust", "--harmonise", "site"), "score"),
        (("rethreshold", *LABEL, "--shareable"), "score"),
        (("regress", "--target", "c"), "predicted"),
        (
            ("rethreshold", "--label", "stage", "--class=CN", "--class=MCI", "--class=AD"),
            "pair_0_1",
        ),
    ],
)
def test_contributions_sum_to_the_score(cohort, tmp_path, command, column):
    given, images = cohort.attrs, ("--images", cohort.attrs["pet"])
    features = (*images, "--columns", "a", "--columns", "b", "--cv", 3, "--no-report")
    run(command[0], given["table"], *command[1:], *features, "--out", tmp_path / "model")
    options = (*images, "--where", "age>70", "--explain", "--atlas", given["atlas"])
    new = cohorts.apply(
        tmp_path / "model/model.npz", given["table"], *options, out=tmp_path / "new"
    )
    terms, regions = (
        table(new / f"explanations/{name}.tsv") for name in ("contributions", "regions")
    )
    if "pair" in terms:
        terms, regions = (own[own.pair == own.pair[0]] for own in (terms, regions))
    total = terms.groupby("subject").contribution.sum()
    assert total.tolist() == pytest.approx(predictions(new)[column].tolist(), abs=1e-4)
    of_images = terms[terms.feature == "all"].contribution.tolist()
    assert regions.groupby("subject").contribution.sum().tolist() == pytest.approx(
        of_images, abs=1e-4
    )
    first = min((new / "explanations").glob("subject-1-*/**/*.nii.gz"))
    assert read_image(first).sum() == pytest.approx(of_images[0], abs=1e-4)


def test_a_change_is_the_risk_less_that_with_the_predictor_missing(cohort, tmp_path):
    options = ("--columns", "a", "--columns", "b", "--members", 2, "--no-selection", "--cv", 3)
    model_file = train(cohort, tmp_path / "model", *options, method="ensemble") / "model.npz"
    run("predict", model_file, cohort.attrs["table"], "--explain", "--out", tmp_path / "new")
    model = svmclass.load_model(model_file)
    change = model.predict_proba(cohort) - model.predict_proba(cohort.assign(b=np.nan))
    found = table(tmp_path / "new/explanations/contributions.tsv").query("feature == 'b'")
    assert found.change.tolist() == pytest.approx(change[:, 1], abs=1e-5)
    assert "not the disease" in (tmp_path / "new/report.html").read_text()


def test_an_rbf_kernel_of_images_is_not_explained(cohort, tmp_path):
    images = ("--images", cohort.attrs["pet"])
    model = train(cohort, tmp_path / "model", *images, "--kernel", "rbf") / "model.npz"
    message = refusal("predict", model, *images, "--explain", "--out", tmp_path / "new")
    assert "--explain needs a linear model" in message


def test_the_methods_tell_of_skew_only_where_the_run_allowed_for_it(whole):
    old = svmclass.load_results(ROOT / "tests/release/0.2.0/results/harmonised").metrics
    assert old.difference_map.permutations
    assert "skew" not in " ".join(methods_text(old, {}, Bibliography()))
    assert "skewed errors" in " ".join(
        methods_text(svmclass.load_results(whole).metrics, {}, Bibliography())
    )


def test_a_source_that_an_old_run_warned_of_is_still_read():
    stored = metrics(ROOT / "tests/release/0.2.0/results/harmonised")
    stored["difference_map"]["lopsided"] = ["images"]
    assert difference_map_of(from_metrics(stored)).lopsided == ("images",)


@pytest.mark.parametrize("confounds", [[], ["age"]])
def test_sites_that_are_left_out_are_compared_within_themselves(cohort, tmp_path, confounds):
    """The column is raised at a site of patients only. Nothing differs within a site."""
    rows = cohort.assign(site=cohort.site.mask((cohort.dx == "AD") & (cohort.index < 10), "clinic"))
    rows["b"] = np.random.default_rng(0).normal(size=30) + 20 * (rows.site == "clinic")
    images = ("--images", cohort.attrs["noise"], "--by-source")
    options = ("--columns", "b", *images, "--cv", "by:site", "--permutations", 19)
    options += tuple(f"--confound={name}" for name in confounds)
    out = cohorts.train(save(rows, tmp_path / "rows.csv"), *options, out=tmp_path / "out")

    terms = [rows.dx == "AD", pd.get_dummies(rows.site), rows[confounds]]
    design = np.column_stack(terms).astype(float)
    inverse = np.linalg.pinv(design)
    errors, leverages = rows.b - design @ inverse @ rows.b, np.diag(design @ inverse)
    t = inverse[0] @ rows.b / np.sqrt(inverse[0] ** 2 / (1 - leverages) @ errors**2)
    assert read_maps_table(out / "maps/table/difference.tsv").b == pytest.approx(t, 1e-4)

    result = svmclass.load_results(out).metrics
    findings, methods = (
        " ".join(verdict(result)),
        " ".join(methods_text(result, {}, Bibliography())),
    )
    assert f"one at a time, given {' and '.join([*confounds, 'site'])}," in findings
    assert "Levels of site that hold only one class gave no comparison (13% of" in findings
    assert "within each site" in findings
    assert "compared only within levels of site" in methods


@pytest.mark.slow
@pytest.mark.parametrize("reference", ["global mean", "reference region"])
def test_divided_images_differ_relatively_and_columns_do_not(cohort, tmp_path, reference):
    scaling = ("--intensity", "global-mean")
    if reference == "reference region":
        scaling = ("--reference-region", write_image(tmp_path / "pons.nii", REGIONS == 4, "nifti"))
    features = ("--images", cohort.attrs["pet"], "--columns", "a", *scaling)
    options = ("--cv", 3, "--permutations", 19, "--out", tmp_path / "out")
    printed = run("rethreshold", cohort.attrs["table"], *LABEL, *features, *options)

    relative = f"relative to the {reference}"
    result = svmclass.load_results(tmp_path / "out").metrics
    (source,) = result.difference_map.relative
    assert f"Differences in {source} are higher or lower {relative}" in " ".join(printed.split())
    assert relative in " ".join(methods_text(result, {}, Bibliography()))
    rows = table(tmp_path / "out/maps/clusters.tsv")
    assert set(rows.relative_to[rows.source == source]) == {reference}
    assert rows.relative_to[rows.source == "table"].isna().all()

    files = {"difference_files": sorted((tmp_path / "out/maps").rglob("difference.*"))}
    blocks = difference_section(RunMaps(result, files, Meshes(()), Style())).blocks
    image, columns = (block for block in blocks if isinstance(block, Picture))
    assert relative in image.caption
    assert relative in image.figure.axes[-1].get_xlabel()
    assert "relative" not in columns.caption
    assert relative in blocks[-1].note
    assert f"Red features are higher {relative}" in (tmp_path / "out/report.html").read_text()


def test_undivided_images_are_not_called_relative(whole):
    assert "relative to the" not in (whole / "report.html").read_text()
    assert "relative_to" not in table(whole / "maps/clusters.tsv")

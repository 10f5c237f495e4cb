import shutil

import numpy as np
import pandas as pd
import pytest
from nibabel.freesurfer import write_geometry

from svmclass.analyses.inputs.read import read_cohort
from svmclass.data.features.gather import gather_features
from svmclass.data.features.layout import Route
from svmclass.data.features.qcache import Qcache
from svmclass.data.features.store import FeatureStore
from svmclass.data.spaces.smoothing import Smoother
from svmclass.data.spaces.templates import Template
from svmclass.options.catalogue import Options
from tests.cohorts import (
    LABEL,
    SIZE,
    apply,
    check,
    read_image,
    save,
    simulate_scans,
    simulate_table,
    sphere,
    train,
    write_image,
    write_label,
    write_qcache,
    write_template,
)
from tests.support import metrics, predictions, refusal

TABLE = simulate_table(n=10)
RAW = simulate_scans(TABLE, 2 * SIZE)
CORTEX = np.arange(SIZE) < 100
STEPS = 2  # of 10 mm, at the 20 mm^2 a vertex of the template below


def smoothed(scan):
    smooth = Smoother(sphere(SIZE)[1], CORTEX, STEPS)
    return np.concatenate([smooth(half) for half in np.split(scan, 2)])


def write_native(folder, scan, measure="thickness"):
    """The template's own sphere with its vertices in another order, so resampling is exact."""
    (points, faces), order = sphere(SIZE), np.random.default_rng(0).permutation(SIZE)
    for hemi, half in zip(("lh", "rh"), np.split(scan, 2), strict=True):
        write_image(folder / f"surf/{hemi}.{measure}", half[order], "curv")
        write_geometry(folder / f"surf/{hemi}.sphere.reg", points[order], order.argsort()[faces])


@pytest.fixture
def subjects(tmp_path):
    write_template(tmp_path / "subjects/fsaverage", group_area=20 * SIZE)
    for subject, scan in zip(TABLE.subject, RAW, strict=True):
        write_qcache(tmp_path / "subjects" / subject, smoothed(scan))
    return tmp_path / "subjects"


@pytest.fixture
def cohort(tmp_path):
    return save(TABLE, tmp_path / "cohort.csv")


def read(cohort, **features):
    return read_cohort(cohort, Options.among({"label": "dx", "positive": "AD", **features}))


def test_all_three_routes_give_the_same_features(tmp_path, subjects, cohort):
    for subject in ("s01", "s02"):
        shutil.rmtree(subjects / subject)
    write_native(subjects / "s01", RAW[0])
    write_qcache(subjects / "s02", RAW[1], "thickness.fwhm0")
    inputs = read(cohort, subjects_dir=subjects)
    gather_features(tmp_path / "store", inputs.scans, inputs.layout, Options(jobs=2))
    expected = np.array([smoothed(scan)[np.tile(CORTEX, 2)] for scan in RAW])
    np.testing.assert_allclose(FeatureStore(tmp_path / "store").read(slice(0, 200)), expected, 1e-6)
    routes = pd.read_csv(inputs.write(tmp_path)["subjects_file"], sep="\t").route
    assert list(routes[:3]) == ["resampled from sphere.reg", "smoothed from fwhm0", "qcache"]
    assert (
        "different routes to the template (resampled from sphere.reg: s01;"
        in (inputs.cohort.warnings[0])
    )


def test_the_route_is_told(subjects, cohort):
    printed = check(cohort, "--subjects-dir", subjects)
    assert "Surface maps of 10 subjects were read from the files of recon-all -qcache." in printed
    assert "Features: 200 (thickness)" in printed


def test_making_a_map_needs_the_template(tmp_path, subjects, cohort):
    shutil.rmtree(subjects / "s01")
    write_native(subjects / "s01", RAW[0])
    template = (subjects / "fsaverage").rename(tmp_path / "fsaverage")
    options = ("--subjects-dir", subjects)
    assert "Give its folder to --template" in refusal("check", cohort, *LABEL, *options)
    assert "Matched: 10 of 10" in check(cohort, *options, "--template", template)
    write_image(subjects / "s01/surf/rh.thickness", RAW[0, :99], "curv")
    message = refusal("check", cohort, *LABEL, *options, "--template", template)
    assert "s01/surf/rh.thickness has 99 vertices, not the 120" in message


def test_a_real_subject_by_each_route(data, tmp_path):
    formats, folder = data / "formats", tmp_path / "fsaverage"
    surf, native = formats / "qcache/subject/surf", formats / "native/subject/surf"
    truth = read_image(surf / "lh.thickness.fwhm10.fsaverage.mgh")
    write_label(folder / "label/lh.cortex.label", np.flatnonzero(truth))
    (folder / "surf").mkdir()
    (folder / "surf/lh.sphere.reg").symlink_to(formats / "fsaverage/ico7.sphere")
    smooth = Qcache(Template(folder), "lh", "thickness", 10)
    assert (
        np.abs(smooth(surf / "lh.thickness.fwhm0.fsaverage.mgh", Route(prunes=False)) - truth).max()
        < 1e-4
    )
    area = Qcache(Template(folder), "lh", "area", 0)(
        native / "lh.area", Route(str(native / "lh.sphere.reg"), prunes=False)
    )
    assert area.sum(dtype=float) == pytest.approx(read_image(native / "lh.area").sum(), rel=1e-6)


def test_a_model_takes_a_whole_folder_with_its_own_settings(tmp_path, subjects, cohort):
    measures = {"area.pial": RAW * 3, "w-g.pct.mgh": simulate_scans(TABLE, 2 * SIZE, seed=1)}
    for measure, scans in measures.items():
        for subject, scan in zip(TABLE.subject, scans, strict=True):
            write_qcache(subjects / subject, scan, f"{measure}.fwhm5")
    options = ("--measure", "area.pial", "--measure", "w-g.pct.mgh", "--fwhm", 5)
    out = train(cohort, "--subjects-dir", subjects, *options, out=tmp_path / "out")
    scores = predictions(apply(out / "model.npz", subjects, out=tmp_path / "new"))
    assert list(scores.subject) == list(TABLE.subject)
    sums = sum(
        scans
        @ np.concatenate([read_image(out / f"maps/{m}/{h}.weights.mgh") for h in ("lh", "rh")])
        for m, scans in measures.items()
    )
    offset = metrics(out)["final_model"]["threshold"]
    np.testing.assert_allclose(scores.score, sums - sums.mean() - offset, atol=1e-5)
    message = refusal("predict", out / "model.npz", subjects, "--fwhm", 10, "--out", tmp_path / "x")
    assert "trained on area.pial, w-g.pct.mgh at 5 mm" in message


def folders_of(inputs):
    return [files[0].parent.parent.name for files in inputs.scans.in_files]


def test_longitudinal_folders(tmp_path, subjects, cohort):
    bases = [f"base.{k // 2}" for k in range(10)]
    names = [f"{visit}.long.{base}" for visit, base in zip(TABLE.subject, bases, strict=True)]
    for visit, name in zip(TABLE.subject, names, strict=True):
        shutil.copytree(subjects / visit, subjects / name)
    crossed = read(cohort, subjects_dir=subjects)
    assert folders_of(crossed) == list(TABLE.subject)
    assert "Took cross-sectional folders" in crossed.cohort.warnings[0]

    qdec = save(TABLE.assign(**{"fsid-base": bases}), tmp_path / "qdec.csv")
    in_full = save(TABLE.assign(subject=names), tmp_path / "full.csv")
    for table in (qdec, in_full):
        assert folders_of(read(table, subjects_dir=subjects)) == names
    for table in (qdec, in_full):
        groups = read(table, subjects_dir=subjects).groups
        assert (
            pd.factorize(np.array(groups))[0].tolist() == pd.factorize(np.array(bases))[0].tolist()
        )

    for visit in TABLE.subject:
        shutil.rmtree(subjects / visit)
    assert folders_of(read(cohort, subjects_dir=subjects)) == names
    shutil.rmtree(subjects / names[0])
    assert f"{names[0]}. Supply" in refusal("check", qdec, *LABEL, "--subjects-dir", subjects)


def test_stats_files_give_what_freesurfers_own_tables_hold(data, tmp_path, cohort):
    source = data / "aomic/freesurfer/sub-0001"
    for subject in TABLE.subject:
        (tmp_path / subject).symlink_to(source)
    table = read(cohort, subjects_dir=tmp_path, measure=["aparc", "aseg"]).layout.table
    found = dict(zip(table.names, table.values[0], strict=True))
    for path in (data / "aomic/tables").iterdir():
        published = pd.read_csv(path, sep="\t", index_col=0).loc["sub-0001"][:34].to_dict()
        assert {name: found.pop(name) for name in published} == pytest.approx(published)
    aseg = pd.read_csv(source / "stats/aseg.stats", sep=r"\s+", comment="#", header=None)
    assert found == pytest.approx(dict(zip(aseg[4], aseg[3], strict=True)))
    (tmp_path / "s04").unlink()
    (tmp_path / "s04/surf").mkdir(parents=True)
    message = refusal("check", cohort, *LABEL, "--subjects-dir", tmp_path, "--measure", "aseg")
    assert f"Subject s04 lacks {tmp_path}/s04/stats/aseg.stats" in message


def test_a_stats_file_that_lacks_regions_is_named(tmp_path, cohort):
    lines = ["# ColHeaders StructName ThickAvg", "cuneus 2.1", "insula 2.9", "lingual 2.2"]
    for subject in TABLE.subject:
        (stats := tmp_path / subject / "stats").mkdir(parents=True)
        (stats / "lh.aparc.stats").write_text("\n".join(lines[: 2 if subject == "s04" else 4]))
        (stats / "rh.aparc.stats").write_text("\n".join(lines))
    (warning,) = read(cohort, subjects_dir=tmp_path, measure=["aparc"]).cohort.warnings
    assert "absent from lh.aparc.stats of s04 (2)" in warning


def test_another_smoothing_than_was_cached_lists_what_there_is(tmp_path, cohort):
    for subject in TABLE.subject:
        write_qcache(tmp_path / subject, np.ones(2 * SIZE))
    message = refusal("check", cohort, *LABEL, "--subjects-dir", tmp_path, "--fwhm", 15)
    assert "has lh.thickness.fwhm10.fsaverage.mgh. Check --measure, --fwhm" in message


@pytest.mark.parametrize(
    ("stamp", "prunes"),
    [
        ("freesurfer-Linux-centos6_x86_64-stable-pub-v5.3.0", False),
        ("freesurfer-linux-centos7_x86_64-7.4.1-20230613-7eb8460", True),
        ("", True),
    ],
)
def test_smoothing_follows_the_version_that_made_the_subject(
    tmp_path, subjects, cohort, stamp, prunes
):
    scan = np.where(np.arange(2 * SIZE) == 7, 0, RAW[0])
    shutil.rmtree(subjects / "s01")
    write_qcache(subjects / "s01", scan, "thickness.fwhm0")
    (subjects / "s01/scripts").mkdir()
    (subjects / "s01/scripts/build-stamp.txt").write_text(stamp)
    inputs = read(cohort, subjects_dir=subjects)
    gather_features(tmp_path / "store", inputs.scans, inputs.layout)
    found, mask = FeatureStore(tmp_path / "store").read(slice(0, 99))[0], CORTEX.copy()
    mask[7] = not prunes  # and then a vertex that one subject lacks is no feature
    expected = Smoother(sphere(SIZE)[1], mask, STEPS)(scan[:SIZE])[mask]
    np.testing.assert_allclose(found, expected[:99], 1e-6)


def test_another_template_needs_its_own_registration(subjects, cohort):
    shutil.copytree(subjects / "fsaverage", subjects / "infant")
    for subject, scan in zip(TABLE.subject, RAW, strict=True):
        write_native(subjects / subject, scan)
    options = ("--subjects-dir", subjects, "--template", "infant")
    assert "lh.infant.sphere.reg" in refusal("check", cohort, *LABEL, *options)
    for path in subjects.glob("s*/surf/*.sphere.reg"):
        path.rename(path.with_name(path.name.replace("sphere", "infant.sphere")))
    assert "Matched: 10 of 10" in check(cohort, *options)


@pytest.mark.parametrize(
    "place",
    [
        "sourcedata/freesurfer/sub-{0}",
        "sourcedata/freesurfer/sub-{0}_ses-1",
        "subjects/sub-{0}/ses-M000/t1/freesurfer_cross_sectional/sub-{0}_ses-M000",
    ],
)
def test_subjects_are_found_in_the_output_of_fmriprep_and_clinica(tmp_path, cohort, place):
    for subject, scan in zip(TABLE.subject, RAW, strict=True):
        write_qcache(tmp_path / "output" / place.format(subject), scan)
    files = read(cohort, subjects_dir=tmp_path / "output").scans.in_files
    assert [read_image(own[0])[0] for own in files] == list(RAW[:, 0])


def test_renamed_structures_are_one_and_head_size_is_at_hand(tmp_path, cohort):
    for k, subject in enumerate(TABLE.subject):
        (stats := tmp_path / subject / "stats").mkdir(parents=True)
        size = "EstimatedTotalIntraCranialVol, eTIV" if k % 2 else "IntraCranialVol, ICV"
        (stats / "aseg.stats").write_text(
            f"# Measure {size}, Intracranial Volume, {1500000 + k * k}.0, mm^3\n"
            "# ColHeaders Volume_mm3 StructName\n"
            f"{7000 + k} Left-Thalamus{'' if k % 2 else '-Proper'}\n"
        )
        for hemi in ("lh", "rh"):
            (stats / f"{hemi}.aparc.DKTatlas.mapped.stats").write_text(
                f"# ColHeaders StructName ThickAvg\ninsula 2.{k}\n"
            )
    measures = ["aseg", "eTIV", "aparc.DKTatlas.mapped"]
    inputs = read(cohort, subjects_dir=tmp_path, measure=measures)
    expected = [[7000 + k, 1500000 + k * k, 2 + k / 10, 2 + k / 10] for k in range(10)]
    np.testing.assert_allclose(inputs.layout.table.values, expected)
    assert "mixed FreeSurfer versions" in inputs.cohort.warnings[0]
    options = ("--subjects-dir", tmp_path, "--measure", "aseg", "--confound", "eTIV", "--adjust")
    assert "eTIV" in str(metrics(train(cohort, *options, out=tmp_path / "out"))["confounds"])


@pytest.fixture
def natives(subjects):
    for subject, scan in zip(TABLE.subject, RAW, strict=True):
        shutil.rmtree(subjects / subject)
        write_native(subjects / subject, scan)
        for hemi in ("lh", "rh"):
            write_label(subjects / subject / f"label/{hemi}.cortex.label", np.arange(SIZE))
    return subjects


def test_a_subject_without_its_cortex_label_is_not_treated_differently(natives, cohort):
    options = ("--subjects-dir", natives)
    label = natives / "s03/label/lh.cortex.label"
    whole = label.read_bytes()
    label.unlink()
    assert f"Subject s03 lacks {label}" in refusal("check", cohort, *LABEL, *options)
    assert "Matched: 9 of 10" in check(cohort, *options, "--skip-missing")
    label.write_bytes(whole[:200])
    assert f"Subject s03: {label} is damaged" in refusal("check", cohort, *LABEL, *options)
    assert "Matched: 9 of 10" in check(cohort, *options, "--exclude", "s03")
    for subject in TABLE.subject:
        shutil.rmtree(natives / subject / "label")
    assert "No subject has label/lh.cortex.label" in check(cohort, *options)


@pytest.mark.parametrize("prunes", [False, True])
def test_from_version_6_the_templates_cortex_masks_an_unsmoothed_map(natives, prunes):
    surf = natives / "s01/surf"
    route = Route(str(surf / "lh.sphere.reg"), prunes=prunes)
    found = Qcache(Template(natives / "fsaverage"), "lh", "thickness", 0)(
        surf / "lh.thickness", route
    )
    np.testing.assert_allclose(found, RAW[0, :SIZE] * (CORTEX if prunes else 1), 1e-6)


@pytest.mark.parametrize(
    ("measure", "is_total"),
    [("area.mid", True), ("area.pial", True), ("volume", True), ("area.ratio", False)],
)
def test_only_freesurfers_own_areas_and_volume_keep_their_totals(subjects, measure, is_total):
    assert Qcache(Template(subjects / "fsaverage"), "lh", measure, 0).keep_total == is_total

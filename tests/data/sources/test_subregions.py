"""Hippocampal subfields and nuclei, in the files that each version of FreeSurfer writes."""

import numpy as np
import pandas as pd
import pytest

from svmclass.analyses.inputs.read import read_cohort
from svmclass.options.catalogue import Options
from tests.support import predictions, refusal, run

IDS = [f"s{k:02}" for k in range(10)]
PARTS = ["Hippocampal_tail", "CA1-head", "CA3-body", "GC-ML-DG-head", "HATA", "Whole_hippocampus"]
VOLUMES = np.random.default_rng(0).normal(500, 50, (len(IDS), 2, len(PARTS))).round(6)
NAMES = tuple(f"{hemi}_{part}" for hemi in ("lh", "rh") for part in PARTS)
V21 = "stats/hipposubfields.{}.T1.v21.stats"
V22 = "stats/hipposubfields.{}.T1.v22.stats"


def write(folder, name, subjects=range(10), scale=1):
    for k in subjects:
        for hemi, side, volumes in zip(("lh", "rh"), ("Left", "Right"), VOLUMES[k], strict=True):
            path = folder / IDS[k] / name.format(hemi)
            path.parent.mkdir(parents=True, exist_ok=True)
            (folder / IDS[k] / "stats").mkdir(exist_ok=True)
            rows = list(enumerate(zip(PARTS, scale * volumes, strict=True), 1))
            if name.endswith(".stats"):
                lines = ["# Volumes", *(f"{n} {n}  0 {size:f} {part}" for n, (part, size) in rows)]
            else:
                prefix = "" if "{}" in name else f"{side}-"
                lines = [f"{prefix}{part} {size:f}" for _, (part, size) in rows]
            with path.open("a") as file:
                file.writelines(f"{line}\n" for line in lines)


@pytest.fixture
def cohort(tmp_path):
    pd.DataFrame({"subject": IDS, "dx": ["a", "b"] * 5}).to_csv(tmp_path / "p.csv", index=False)
    return tmp_path / "p.csv"


def read(cohort, measure, **more):
    options = {"label": "dx", "positive": "b", "subjects_dir": cohort.parent, "measure": measure}
    return read_cohort(cohort, Options.among(options | more))


def arguments(cohort, measure="hipposubfields"):
    source = ("--subjects-dir", cohort.parent, "--measure", measure)
    return cohort, "--label", "dx", "--positive", "b", *source


@pytest.mark.parametrize(
    ("measure", "version", "names"),
    [
        ("hipposubfields", "T1.v22", [V22, "mri/{}.hippoSfVolumes-T1.v22.txt"]),
        ("hipposubfields", "T1.v10", ["mri/{}.hippoSfVolumes-T1.v10.txt"]),
        ("hipposubfields", "T1.long.v21", ["mri/{}.hippoSfVolumes-T1.long.v21.txt"]),
        ("hipposubfields", "unversioned", ["mri/{}.hippoSfVolumes.txt"]),
        ("amygdalar-nuclei", "T1.v21", ["stats/amygdalar-nuclei.{}.T1.v21.stats"]),
        ("amygdalar-nuclei", "long", ["mri/{}.amygNucVolumes.long.txt"]),
        ("thalamic-nuclei", "T1.v13", ["stats/thalamic-nuclei.{}.v13.T1.stats"]),
        ("thalamic-nuclei", "unversioned", ["mri/ThalamicNuclei.volumes.txt"]),
    ],
)
def test_each_versions_files_give_their_volumes(cohort, measure, version, names):
    for name in names:
        write(cohort.parent, name)
    inputs = read(cohort, measure)
    assert inputs.layout.table.names == NAMES
    np.testing.assert_allclose(inputs.layout.table.values, VOLUMES.reshape(len(IDS), -1))
    assert inputs.layout.freesurfer.measures == (f"{measure}.{version}",)
    assert cohort.parent / "s03" / names[0].format("rh") in inputs.read_files


def test_versions_are_never_mixed_or_picked_from(cohort):
    write(cohort.parent, V21, range(1, 10), scale=2)
    write(cohort.parent, V22, range(8))
    message = refusal("check", *arguments(cohort))
    assert "hipposubfields.T1.v21 (9 subjects)" in message
    assert "hipposubfields.T1.v22 (8 subjects)" in message
    chosen = "hipposubfields.T1.v22"
    assert "Subject s08 lacks" in refusal("check", *arguments(cohort, chosen))
    values = read(cohort, chosen, skip_missing=True).layout.table.values
    np.testing.assert_allclose(values, VOLUMES[:8].reshape(8, -1))
    assert "no subject has this version" in refusal("check", *arguments(cohort, f"{chosen}0"))
    assert "Run FreeSurfer's" in refusal("check", *arguments(cohort, "thalamic-nuclei"))


@pytest.mark.parametrize("name", [V22, "mri/{}.hippoSfVolumes.txt"])
@pytest.mark.parametrize("end", [0, -3, -12])
def test_a_file_that_is_cut_short_is_refused(cohort, name, end):
    write(cohort.parent, name)
    path = cohort.parent / "s04" / name.format("lh")
    path.write_text(path.read_text()[:end])
    assert f"Subject s04: {path} is not a whole" in refusal("check", *arguments(cohort))


@pytest.mark.slow
def test_a_model_keeps_to_its_version_and_the_report_names_it(cohort, tmp_path):
    write(tmp_path / "new", V21)
    write(tmp_path, V22)
    run("rethreshold", *arguments(cohort), "--out", tmp_path / "out")
    report = (tmp_path / "out" / "report.html").read_text()
    assert "Totals among the regions: lh_Whole_hippocampus, rh_Whole_hippocampus" in report
    assert "(T1.v22)" in report
    assert "surface maps were" not in report

    predict = ("predict", tmp_path / "out" / "model.npz", cohort, "--no-report")
    new = ("--subjects-dir", tmp_path / "new", "--measure", "hipposubfields")
    assert "no subject has this version" in refusal(*predict, *new, "--out", tmp_path / "a")
    write(tmp_path / "new", V22)
    write(tmp_path / "new", "mri/{}.hippoSfVolumes.txt", scale=2)
    run(*predict, *new, "--out", tmp_path / "a")
    run(*predict, "--subjects-dir", tmp_path, "--out", tmp_path / "b")
    np.testing.assert_array_equal(*(predictions(tmp_path / name).score for name in "ab"))

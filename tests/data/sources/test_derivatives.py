"""A pipeline's output folder gives what a hand-written pattern for its files gives."""

import shutil
from html import unescape

import numpy as np
import pandas as pd
import pytest
from nibabel.freesurfer import write_geometry
from nipype import DataSink, Node, Workflow

import svmclass
from svmclass.analyses.inputs.read import read_cohort
from svmclass.interfaces import ReadCohort
from svmclass.options.catalogue import Options
from svmclass.workflows import connect_cohort, init_rethreshold_wf
from tests import thickness
from tests.cohorts import (
    LABEL,
    SIZE,
    apply,
    check,
    read_image,
    save,
    simulate_scans,
    simulate_table,
    train,
    write_image,
    write_label,
    write_template,
)
from tests.pipelines import COUNTS, describe, write_confounds, write_files, write_own_mesh
from tests.support import metrics, predictions, refusal, run

TABLE = simulate_table(prefix="sub-")
SCANS = simulate_scans(TABLE)
OTHER_SCANS = simulate_scans(TABLE, seed=1)

ANAT = "{subject}/anat/{subject}_"
FUNC = "{subject}/func/{subject}_task-rest_"
PERF = "{subject}/perf/{subject}_"
MNI = "space-MNI152NLin2009cAsym_"
FSLR = "space-fsLR_den-91k_"
GM = f"{ANAT}{MNI}label-GM_probseg.nii.gz"
ALFF = f"{FUNC}{MNI}stat-alff_boldmap.nii.gz"
RELMAT = f"{FUNC}space-fsLR_atlas-Gordon_stat-pearsoncorrelation_relmat.tsv"
TRACTS = "derivatives/qsirecon-MRtrix3/{subject}/dwi/{subject}_space-ACPC_connectivity.mat"
TANGENT = ("--tangent", "correlation")

# The pipeline, the measure, its files, and files beside them that must not be taken.
TREES = [
    ("fMRIPrep", "gm", GM, [f"{ANAT}label-GM_probseg.nii.gz", GM.replace("-GM", "-WM")]),
    (
        "fMRIPrep",
        "thickness",
        f"{ANAT}{FSLR}thickness.dscalar.nii",
        [f"{ANAT}{FSLR}curv.dscalar.nii"],
    ),
    ("sMRIPrep", "thickness", f"{ANAT}space-fsLR_den-32k_thickness.dscalar.nii", [GM]),
    ("XCP-D", "alff", ALFF, [ALFF.replace("alff", "reho")]),
    ("xcp_d", "alff", f"{FUNC}{MNI}alff.nii.gz", []),
    ("XCP-D", "reho", f"{FUNC}{FSLR}stat-reho_boldmap.dscalar.nii", [ALFF]),
    ("XCP-D", "reho", f"{FUNC}space-fsLR_seg-Gordon_stat-reho_bold.tsv", []),
    ("XCP-D", "thickness", f"{ANAT}atlas-Gordon_stat-mean_desc-thickness_morph.tsv", []),
    ("XCP-D", "connectivity", RELMAT, [f"{FUNC}space-fsLR_atlas-Gordon_stat-coverage_bold.tsv"]),
    ("XCP-D", "connectivity", RELMAT.replace("atlas-", "seg-"), []),
    ("qsirecon", "connectivity", TRACTS, []),
    ("ASLPrep", "cbf", f"{PERF}{MNI}cbf.nii.gz", [f"{PERF}{MNI}desc-timeseries_cbf.nii.gz"]),
    ("ASLPrep", "cbf", f"{PERF}atlas-Gordon_cbf.tsv", [f"{PERF}desc-qualitycontrol_cbf.tsv"]),
    ("CAT12", "gm", "mri/mwp1{subject}_T1w.nii", ["mri/mwp2{subject}_T1w.nii"]),
    ("CAT12", "gm", "{subject}/anat/mri/mwp1{subject}_T1w.nii", []),
    ("CAT12", "thickness", "surf/s12.mesh.thickness.resampled_32k.{subject}_T1w.gii", []),
]


@pytest.fixture
def cohort(tmp_path):
    return save(TABLE, tmp_path / "cohort.csv")


@pytest.fixture
def output(tmp_path):
    """Write a pipeline's files, and return its folder."""

    def write(pipeline, *patterns, scans=SCANS, name="output", version="25.1.0"):
        folder = tmp_path / name
        if pipeline != "CAT12":
            describe(folder, pipeline, version)
        for pattern in patterns:
            write_files(folder, pattern, TABLE.subject[: len(scans)], scans)
        return folder

    return write


def read(cohort, **options):
    return read_cohort(cohort, Options.among({"label": "dx", "positive": "AD", **options}))


def assert_same_scores(first, second):
    pd.testing.assert_frame_equal(predictions(first), predictions(second))


@pytest.mark.parametrize(("pipeline", "measure", "pattern", "others"), TREES)
def test_each_tree_scores_as_its_pattern(
    tmp_path, cohort, output, pipeline, measure, pattern, others
):
    output(pipeline, *others, scans=OTHER_SCANS)
    folder = output(pipeline, pattern)
    common = ("--cv", 2, "--C", 0.01, *("--entity", f"matrix={COUNTS}") * (pattern == TRACTS))
    by_hand = ("--images", folder / pattern, *TANGENT * ("relmat" in pattern))
    expected = train(cohort, *by_hand, *common, out=tmp_path / "hand")
    found = train(
        cohort, "--derivatives", folder, "--measure", measure, *common, out=tmp_path / "out"
    )
    assert_same_scores(found, expected)


@pytest.mark.parametrize("has_cortex", [False, True])
@pytest.mark.parametrize("sphere_name", ["desc-reg", "space-fsaverage_desc-reg"])
def test_own_meshes_score_as_freesurfers_folders(tmp_path, cohort, sphere_name, has_cortex):
    folder = describe(tmp_path / "fmriprep", "fMRIPrep")
    subjects = folder / "sourcedata/freesurfer"
    write_template(subjects / "fsaverage", group_area=20 * SIZE)
    cortex = np.arange(SIZE + 30) > 5 if has_cortex else None
    for subject, scan in zip(TABLE.subject, simulate_scans(TABLE, 2 * (SIZE + 30)), strict=True):
        mesh = write_own_mesh(folder / subject / "anat", subject, scan, sphere_name, cortex)
        for hemi, values in zip(("lh", "rh"), np.split(scan, 2), strict=True):
            write_image(subjects / subject / f"surf/{hemi}.thickness", values, "curv")
            write_geometry(subjects / subject / f"surf/{hemi}.sphere.reg", *mesh)
            if has_cortex:
                write_label(subjects / subject / f"label/{hemi}.cortex.label", cortex.nonzero()[0])
    expected = train(cohort, "--subjects-dir", subjects, "--cv", 2, out=tmp_path / "hand")
    options = ("--derivatives", folder, "--measure", "thickness")
    found = train(cohort, *options, "--cv", 2, out=tmp_path / "out")
    assert_same_scores(found, expected)
    # Either model reads either folder.
    new = apply(expected / "model.npz", cohort, "--derivatives", folder, out=tmp_path / "a")
    assert_same_scores(
        new, apply(found / "model.npz", cohort, "--subjects-dir", subjects, out=tmp_path / "b")
    )
    (folder / f"sub-03/anat/sub-03_hemi-R_{sphere_name}_sphere.surf.gii").unlink()
    assert "sphere registered to fsaverage" in refusal("check", cohort, *LABEL, *options)


@pytest.mark.usefixtures("data")
def test_real_thickness_runs_from_one_command(tmp_path):
    table = thickness.FOLDER / "poster-sized.tsv"
    folder = describe(tmp_path / "smriprep", "sMRIPrep")
    for subject in pd.read_csv(table, sep="\t", dtype=str).iloc[:, 0]:
        for hemi in ("lh", "rh"):
            values = read_image(
                thickness.FOLDER / thickness.IMAGES.format(subject=subject, hemi=hemi)
            )
            name = f"sub-{subject}_hemi-{hemi[0].upper()}_space-fsaverage5_thickness.shape.gii"
            write_image(folder / f"sub-{subject}/anat" / name, values, "gifti")
    label = ("--label", "group", "--positive", "older")
    expected = train(table, *label, "--images", thickness.IMAGES, out=tmp_path / "hand")
    found = train(
        table, *label, "--derivatives", folder, "--measure", "thickness", out=tmp_path / "out"
    )
    assert_same_scores(found, expected)


def test_check_says_what_a_folder_offers(cohort, output):
    folder = output("XCP-D", ALFF, RELMAT, RELMAT.replace("Gordon", "Glasser"))
    for arguments in ((cohort, *LABEL), (cohort,)):
        message = " ".join(refusal("check", *arguments, "--derivatives", folder).split())
        assert "is the output of XCP-D 25.1.0" in message
        assert "--measure alff for 14 subjects" in message
        assert "--entity atlas=Glasser, --entity atlas=Gordon" in message


@pytest.mark.parametrize(
    ("measure", "pattern", "other", "entity", "other_entity"),
    [
        ("connectivity", RELMAT, RELMAT.replace("Gordon", "Tian"), "atlas=Gordon", "atlas=Tian"),
        ("alff", ALFF, ALFF.replace("2009cAsym", "6Asym"), "space=MNI152NLin2009cAsym", "6Asym"),
        ("alff", ALFF, ALFF.replace("alff_", "alff_desc-smooth_"), "desc=none", "desc=smooth"),
        ("alff", ALFF, ALFF.replace("rest", "faces"), "task=rest", "task=faces"),
    ],
)
def test_variants_are_never_picked_or_mixed(
    cohort, output, measure, pattern, other, entity, other_entity
):
    folder = output("XCP-D", pattern, other)
    options = ("--derivatives", folder, "--measure", measure)
    message = refusal("check", cohort, *LABEL, *options)
    assert entity in message
    assert other_entity in message
    chosen = read(cohort, derivatives=folder, measure=measure, entity=entity).scans.in_files
    assert chosen == [[folder / pattern.format(subject=subject)] for subject in TABLE.subject]
    # Now each subject has one file, but not the same variant.
    for k, subject in enumerate(TABLE.subject):
        (folder / (pattern if k == 2 else other).format(subject=subject)).unlink()
    assert "differ" in refusal("check", cohort, *LABEL, *options)
    assert "sub-03" in refusal("check", cohort, *LABEL, *options, "--entity", entity)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (("--measure", "cbf"), "found no file"),
        (("--measure", "thickness"), "own space"),
        (("--measure", "gm", "--entity", "spcae=MNI"), "no file that is read has spcae"),
        (("--measure", "gm", "--entity", "space=MNI"), "space=MNI152NLin2009cAsym"),
        (("--measure", "gm", "--entity", "dsec=none"), "no file that is read has dsec"),
        (("--measure", "gm", "--fwhm", 8), "--smooth"),
    ],
)
def test_what_cannot_be_read_is_refused(cohort, output, options, cause):
    folder = output("fMRIPrep", GM, f"{ANAT}hemi-L_space-T1w_thickness.shape.gii")
    assert cause in refusal("check", cohort, *LABEL, "--derivatives", folder, *options)


def test_a_folder_of_several_pipelines_or_of_none_is_refused(tmp_path, cohort, output):
    output("fMRIPrep", GM, name="study/derivatives/fmriprep")
    describe(tmp_path / "other", "tedana")
    for name, cause in [("study", "derivatives/fmriprep"), ("other", "written by tedana")]:
        options = ("--derivatives", tmp_path / name, "--measure", "gm")
        assert cause in refusal("check", cohort, *LABEL, *options)


def in_session(pattern, session):
    return pattern.replace("{subject}/", f"{{subject}}/ses-{session}/").replace(
        "{subject}_", f"{{subject}}_ses-{session}_"
    )


@pytest.fixture
def visits(tmp_path):
    rows = [TABLE.assign(session_id=f"ses-{k}", years=1.5 * k) for k in (1, 2)]
    table = pd.concat(rows).rename(columns={"subject": "participant_id"})
    return save(table, tmp_path / "visits.csv")


def test_sessions_are_chosen_or_are_rows(tmp_path, cohort, visits, output):
    output("fMRIPrep", in_session(GM, 1))
    folder = output("fMRIPrep", in_session(GM, 2), scans=OTHER_SCANS)
    options = ("--derivatives", folder, "--measure", "gm")
    assert "ses=1, --entity ses=2" in refusal("check", cohort, *LABEL, *options)
    second = read(cohort, derivatives=folder, measure="gm", entity="ses=2")
    assert all("ses-2" in files[0].name for files in second.scans.in_files)
    both = read(visits, derivatives=folder, measure="gm")
    assert [files[0].name[:12] for files in both.scans.in_files] == list(both.layout.subject_ids)
    assert both.groups == [*TABLE.subject] * 2

    rates = (OTHER_SCANS.astype(float) - SCANS) / 1.5
    by_hand = write_files(tmp_path, "rates/{subject}.nii", TABLE.subject, rates)
    expected = train(cohort, "--images", by_hand, out=tmp_path / "hand")
    found = train(visits, *options, "--change-over", "years", out=tmp_path / "out")
    np.testing.assert_allclose(predictions(found).score, predictions(expected).score, atol=1e-5)


@pytest.mark.filterwarnings("ignore:.*far below chance")
def test_read_cohort_brings_it_all_into_a_graph(tmp_path, visits, output):
    output("XCP-D", in_session(RELMAT, 1))
    folder = output("XCP-D", in_session(RELMAT, 2), scans=OTHER_SCANS)
    save(pd.read_csv(visits).drop(columns="dx"), visits)
    options = {"label": "dx", "positive": "AD", "change_over": "years", "where": "age<79"}
    options |= {"derivatives": folder, "measure": "connectivity"}
    options |= {"join": save(TABLE[["subject", "dx"]], tmp_path / "people.csv")}
    graph = Workflow("theirs", tmp_path)
    classify = init_rethreshold_wf(report=False)
    connect_cohort(graph, Node(ReadCohort(table_file=visits, **options), "cohort"), classify)
    sink = Node(DataSink(base_directory=str(tmp_path / "saved")), "save")
    graph.connect(classify, "outputnode.predictions_file", sink, "@predictions")
    graph.run()
    svmclass.rethreshold(visits, **options, no_report=True, out=tmp_path / "out")
    assert metrics(tmp_path / "out")["analysis"]["tangent"]
    assert_same_scores(tmp_path / "saved", tmp_path / "out")


def test_one_anatomy_is_not_taken_for_each_session(visits, output):
    options = ("--derivatives", output("fMRIPrep", GM), "--measure", "gm")
    assert "serves all the sessions" in refusal("check", visits, *LABEL, *options)


@pytest.mark.slow
def test_a_model_finds_its_files_in_another_version(tmp_path, cohort, output):
    old = RELMAT.replace("atlas-", "seg-")
    folder = output("XCP-D", old, old.replace("Gordon", "Tian"), version="0.10.7")
    options = ("--derivatives", folder, "--measure", "connectivity", "--entity", "atlas=Gordon")
    out = tmp_path / "out"
    run("rethreshold", cohort, *LABEL, *options, "--out", out)
    assert "taken from XCP-D 0.10.7 (atlas-Gordon" in (out / "report.html").read_text()
    assert metrics(out)["analysis"]["tangent"] == {"connectivity": "correlation"}
    run("rerun", out / "run.json", "--out", tmp_path / "again")
    assert_same_scores(out, tmp_path / "again")

    expected = apply(out / "model.npz", folder, out=tmp_path / "same")
    output("XCP-D", RELMAT.replace("Gordon", "Tian"), scans=OTHER_SCANS, name="new")
    wrong = ("predict", out / "model.npz", "--derivatives", tmp_path / "new")
    assert "trained on connectivity with atlas=Gordon" in refusal(*wrong, "--out", tmp_path / "x")
    output("XCP-D", RELMAT, name="new")
    assert "25.1.0 in place of XCP-D 0.10.7" in run(*wrong, "--out", tmp_path / "found")
    assert_same_scores(tmp_path / "found", expected)


def test_tangent_space_can_be_declined(tmp_path, cohort, output):
    folder = output("XCP-D", RELMAT)
    options = ("--derivatives", folder, "--measure", "connectivity", "--tangent", "none")
    expected = train(cohort, "--images", folder / RELMAT, out=tmp_path / "hand")
    assert_same_scores(train(cohort, *options, out=tmp_path / "out"), expected)


def test_measures_of_two_pipelines_are_two_sources(cohort, output):
    folders = [output("fMRIPrep", GM, name="fmriprep"), output("XCP-D", ALFF, scans=OTHER_SCANS)]
    options = {"label": "dx", "positive": "AD", "derivatives": folders, "measure": ["gm", "alff"]}
    assert svmclass.check(cohort, **options).features == {"gm": SIZE, "alff": SIZE}


MOTION = np.linspace(0.1, 0.75, len(TABLE))


@pytest.mark.parametrize("pipeline", ["fMRIPrep", "XCP-D"])
def test_head_motion_is_a_filter_and_a_confound(cohort, output, pipeline):
    measure, pattern = ("gm", GM) if pipeline == "fMRIPrep" else ("alff", ALFF)
    folder = output(pipeline, pattern)
    for subject, mean in zip(TABLE.subject, MOTION, strict=True):
        stem = str(folder / FUNC.format(subject=subject))
        if pipeline == "fMRIPrep":
            path = folder / f"{stem}desc-confounds_timeseries.tsv"
            write_confounds(path, [mean - 0.05, mean, mean + 0.05])
        else:
            path = folder / f"{stem}{MNI}desc-linc_qc.tsv"
            path.write_text(f"sub\tmean_fd\n{subject}\t{mean}\n")
            # Another task's motion is not that of the scan that gave the features.
            path.with_name(path.name.replace("rest", "faces")).write_text("mean_fd\n9\n")
    options = {"derivatives": folder, "measure": measure, "confound": "mean_fd"}
    inputs = read(cohort, **options, where="mean_fd<0.67")
    np.testing.assert_allclose(inputs.confounds.values[:, 0], MOTION[:-2])
    path.unlink()
    with pytest.raises(svmclass.InputError, match=r"sub-14.*mean_fd"):
        read(cohort, **options)


def test_a_subject_who_failed_is_named_or_skipped(cohort, output):
    folder = output("fMRIPrep", GM)
    shutil.rmtree(folder / "sub-04")
    options = ("--derivatives", folder, "--measure", "gm")
    assert "sub-04" in refusal("check", cohort, *LABEL, *options)
    assert "Matched: 13 of 14" in check(cohort, *options, "--skip-missing")


def write_motion(folder, task, means=MOTION, acquisitions=None):
    for k, (subject, mean) in enumerate(zip(TABLE.subject, means, strict=True)):
        scan = f"task-{task}" + (f"_acq-{acquisitions[k]}" if acquisitions else "")
        name = f"{subject}/func/{subject}_{scan}_desc-confounds_timeseries.tsv"
        write_confounds(folder / name, [mean])


@pytest.mark.slow
def test_a_model_remembers_whose_motion_it_adjusts_for(tmp_path, cohort, output):
    folder = output("fMRIPrep", GM)
    write_motion(folder, "rest")
    options = ("--derivatives", folder, "--measure", "gm", "--confound", "mean_fd", "--adjust")
    run("rethreshold", cohort, *LABEL, *options, "--where", "mean_fd<0.72", "--out", tmp_path / "a")
    page = unescape((tmp_path / "a/report.html").read_text())
    assert "The criterion mean_fd<0.72 left out 1 (" in page
    assert "The measure mean_fd was the mean framewise displacement" in page
    model = tmp_path / "a/model.npz"
    expected = apply(model, cohort, "--derivatives", folder, out=tmp_path / "b")
    write_motion(folder, "nback", MOTION[::-1])
    assert_same_scores(apply(model, cohort, "--derivatives", folder, out=tmp_path / "c"), expected)
    for path in folder.glob("*/func/*task-rest*"):
        path.unlink()
    new = ("predict", model, cohort, "--derivatives", folder, "--out", tmp_path / "d")
    message = refusal(*new)
    assert "as the model's training subjects had" in message
    run(*new, "--entity", "mean_fd:task=nback", "--no-report")


def test_the_motion_of_different_sequences_is_not_pooled_unasked(cohort, output):
    folder = output("fMRIPrep", GM)
    write_motion(folder, "rest", acquisitions=["mb", "sb"] * 7)
    options = ("--derivatives", folder, "--measure", "gm", "--confound", "mean_fd")
    assert "mean_fd:acq=any" in refusal("check", cohort, *LABEL, *options)
    assert "Matched: 14" in check(cohort, *options, "--entity", "mean_fd:acq=any")


@pytest.mark.parametrize(
    ("scan", "other"),
    [
        ("ses-1_task-rest_run-2", "ses=1"),
        ("ses-2_task-nback_run-2", "task=nback"),
        ("ses-2_task-rest_run-1", "run=1"),
        ("ses-2_task-rest_run-02", None),
    ],
)
@pytest.mark.parametrize("by_pattern", [False, True])
def test_quality_must_be_that_of_the_features_scan(
    tmp_path, cohort, output, scan, other, by_pattern
):
    pattern = in_session(ALFF, 2).replace("rest_", "rest_run-2_")
    folder = output("XCP-D", pattern)
    table = pd.DataFrame({"bids_name": TABLE.subject + f"_{scan}_bold", "fd_mean": MOTION})
    options = ("--join", save(table, tmp_path / "group_bold.csv"), "--where", "fd_mean<1")
    options += ("--images", folder / pattern) * by_pattern or (
        "--derivatives",
        folder,
        "--measure",
        "alff",
    )
    if other:
        assert f"group_bold:{other}" in refusal("check", cohort, *LABEL, *options)
        options += ("--entity", f"group_bold:{other}")
    assert "Matched: 14" in check(cohort, *options)


def test_only_runs_that_differ_between_subjects_are_warned_of(cohort, output):
    folder = output("XCP-D")
    for subject, scan, dx in zip(TABLE.subject, SCANS, TABLE.dx, strict=True):
        pattern = ALFF.replace("rest_", "rest_run-2_") if dx == "AD" else ALFF
        write_files(folder, pattern, [subject], [scan])
    printed = check(cohort, "--derivatives", folder, "--measure", "alff")
    assert "Warning: The subjects' alff is of different runs: 1 (8), 2 (6)" in printed


def test_ids_or_sessions_that_the_folder_lacks_are_shown(tmp_path, cohort, visits, output):
    folder = output("CAT12", "mri/mwp1ADNI_{subject[4]}{subject[5]}_MPRAGE.nii")
    options = ("--derivatives", folder, "--measure", "gm")
    assert "has files of ADNI_01_MPRAGE" in refusal("check", cohort, *LABEL, *options)
    folder = output("fMRIPrep", in_session(GM, "bl"), in_session(GM, "y1"), name="fmriprep")
    options = ("--derivatives", folder, "--measure", "gm")
    assert "sessions are 1, 2, but the files of gm are of bl, y1" in refusal(
        "check", visits, *LABEL, *options
    )


def test_a_filter_that_empties_a_class_is_named(cohort):
    message = refusal("check", cohort, *LABEL, "--columns", "a", "--where", "dx!=AD")
    assert "Every subject with dx = AD is left out, by --where dx!=AD" in message

"""Several classes and a number, through every command."""

import numpy as np
import pandas as pd
import pytest
from nipype import Node, Workflow

import svmclass
from svmclass import InputError, interfaces, workflows
from tests.cohorts import read_image, save, write_scans
from tests.support import metrics, predictions, refusal, run

NAMES = ["CN", "MCI", "AD"]
CLASSES = ("--label", "dx", *(word for name in NAMES for word in ("--class", name)))
TARGETS = {"classes": ("rethreshold", *CLASSES), "number": ("regress", "--target", "mmse")}
QUICK = ("--cv", 3, "--C", 0.02, "--no-report")


@pytest.fixture(scope="module")
def cohort(tmp_path_factory):
    """48 to train on, at two sites, then 12 more there and 12 at a third."""
    folder, rng, n = tmp_path_factory.mktemp("targets"), np.random.default_rng(0), 72
    stage = np.array([0, 0, 0, 1, 1, 2])[np.arange(n) % 6]
    rows = pd.DataFrame(
        {
            "subject": [f"s{k:02}" for k in range(n)],
            "dx": np.array(NAMES)[stage],
            "mmse": (28 - 4 * stage + rng.normal(size=n)).round(1),
            "age": rng.uniform(50, 80, n).round(1),
            "site": np.where(np.arange(n) < 60, np.array(["A", "B"])[np.arange(n) // 6 % 2], "C"),
            "family": np.arange(n) // 2,
            "a": (stage + rng.normal(size=n)).round(3),
        }
    )
    scans = rng.normal(2.5, 0.2, (n, 120)) + 0.3 * (rows.site == "C").to_numpy()[:, None]
    scans[:, :30] -= 0.25 * stage[:, None]
    rows.attrs = {"folder": folder, "images": ("--images", write_scans(folder, rows, scans))}
    for name, part in {"train": rows[:48], "new": rows[48:60], "away": rows[60:]}.items():
        save(part, folder / f"{name}.csv")
    return rows


def train(cohort, target, out, *options):
    command, *named = TARGETS[target]
    return run(command, cohort.attrs["folder"] / "train.csv", *named, *options, "--out", out)


def apply(cohort, model, table, out, *options, command="predict"):
    table = cohort.attrs["folder"] / f"{table}.csv" if isinstance(table, str) else table
    return run(command, model / "model.npz", table, *cohort.attrs["images"], *options, "--out", out)


@pytest.fixture(scope="module", params=TARGETS)
def whole(request, cohort, tmp_path_factory):
    """A run with a report, two sources, a confound and permutations."""
    out = tmp_path_factory.mktemp(request.param) / "out"
    options = ("--columns", "a", "--confound", "age", "--adjust", "--group", "family")
    train(
        cohort,
        request.param,
        out,
        *cohort.attrs["images"],
        *options,
        *QUICK[:4],
        "--permutations",
        19,
    )
    return request.param, out


@pytest.mark.slow
def test_a_run_writes_its_targets_figures_columns_and_words(whole):
    target, out = whole
    found, table, page = metrics(out), predictions(out), (out / "report.html").read_text()
    assert set(found["permutation"].values()) == {0.05}
    assert "It beat chance" in page
    assert "positive class" not in page
    assert "ensitivity of" not in page
    if target == "classes":
        assert list(found["model"]["recall"]) == NAMES
        assert found["confusion"] == pd.crosstab(table.truth, table.predicted).to_numpy().tolist()
        assert table.label.tolist() == [NAMES[k] for k in table.truth]
        assert table.predicted_label.tolist() == [NAMES[k] for k in table.predicted]
        assert table[[f"score_{n}" for n in NAMES]].to_numpy().argmax(1).tolist() == [
            *table.predicted
        ]
        assert "Hand DJ" in page
    else:
        assert table.gap.tolist() == pytest.approx(
            (table.predicted - table.truth).tolist(), abs=1e-9
        )
        assert found["model"]["mae"]["value"] == pytest.approx(table.gap.abs().mean())
        assert list(found["baselines"]) == [
            "constant",
            "columns_alone",
            "mean",
            "linear_regression",
        ]
        assert found["baselines"]["constant"]["mae_difference"]["high"] < 0
    results = svmclass.load_results(out)
    pd.testing.assert_series_equal(results.predictions.predicted, table.predicted)
    assert "<table>" in results._repr_html_()


def test_the_patterns_point_the_planted_way(whole):
    target, out = whole
    patterns = [read_image(path) for path in sorted(out.glob("maps/**/images/pattern.mgh"))]
    assert len(patterns) == (3 if target == "classes" else 1)
    for pattern in patterns:  # thinner in the later class, and with a lower score
        assert (np.sign(pattern[:30]) == (-1 if target == "classes" else 1)).mean() > 0.9


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_a_saved_model_scores_as_the_estimator_does(cohort, tmp_path, target, kernel):
    train(cohort, target, tmp_path / "m", *cohort.attrs["images"], "--kernel", kernel, *QUICK)
    apply(cohort, tmp_path / "m", "new", tmp_path / "p", "--no-report")
    files = [cohort.attrs["folder"] / f"{subject}.mgh" for subject in cohort.subject]
    X, found = np.array(list(map(read_image, files))), predictions(tmp_path / "p")
    model = svmclass.load_model(tmp_path / "m/model.npz")
    if target == "classes":
        fitted = svmclass.RethresholdedSVC(kernel, [0.02]).fit(
            X[:48], cohort.dx[:48].map(NAMES.index)
        )
        expected = fitted.decision_function(X[48:60])
        np.testing.assert_allclose(found.filter(like="score_"), expected, atol=1e-6)
        np.testing.assert_allclose(model.decision_function(files[48:60]), expected, atol=1e-6)
        assert model.classes == tuple(NAMES)
    else:
        fitted = svmclass.LeastSquaresSVR(kernel, [0.02]).fit(X[:48], cohort.mmse[:48])
        expected = fitted.corrected_gap(X[48:60], cohort.mmse[48:60])
        np.testing.assert_allclose(found.corrected_gap, expected, atol=1e-6)
        np.testing.assert_allclose(
            model.corrected_gap(files[48:60], found.truth), expected, atol=1e-6
        )
    np.testing.assert_allclose(model.predict(files[48:60]), fitted.predict(X[48:60]), atol=1e-6)


def test_new_subjects_get_a_report_with_all_some_or_none_of_the_truth(cohort, whole, tmp_path):
    new, scored = cohort[48:60], []
    tables = (
        new,
        new.assign(dx=["CN", *[None] * 11], mmse=[99.0, *[None] * 11]),
        new.drop(columns=["dx", "mmse"]),
    )
    for k, rows in enumerate(tables):
        said = apply(cohort, whole[1], save(rows, tmp_path / f"{k}.csv"), tmp_path / str(k))
        scored.append(predictions(tmp_path / str(k)))
        assert ("not validated" in said) == (k == 1)
        assert ("outside the training range (" in said) == (k == 1 and whole[0] == "number")
    assert (
        scored[0].predicted.tolist() == scored[1].predicted.tolist() == scored[2].predicted.tolist()
    )
    assert not {"truth", "gap", "corrected_gap"} & {*scored[2]}
    assert "model" not in metrics(tmp_path / "2")


@pytest.mark.parametrize("target", TARGETS)
def test_a_harmonised_shareable_model_is_adapted_to_a_new_site(cohort, tmp_path, target):
    train(
        cohort,
        target,
        tmp_path / "m",
        *cohort.attrs["images"],
        "--harmonise",
        "site",
        "--shareable",
        *QUICK,
    )
    assert b"s07" not in (tmp_path / "m/model.npz").read_bytes()
    options = ("--reference", "site==C", "--no-report")
    apply(cohort, tmp_path / "m", "away", tmp_path / "a", *options, command="adapt")
    found = metrics(tmp_path / "a")["model"]
    if target == "classes":
        assert found["accuracy"]["value"] > 0.6
    else:
        assert abs(found["mean_gap"]["value"]) < 1 < 2 * found["r2"]["value"]


def test_compare_takes_both_targets_but_not_one_of_each(cohort, tmp_path):
    for target in TARGETS:
        train(cohort, target, tmp_path / target, *cohort.attrs["images"], *QUICK)
        train(cohort, target, tmp_path / "age", "--columns", "age", *QUICK, "--overwrite")
        said = run(
            "compare", tmp_path / target, tmp_path / "age", "--out", tmp_path / "c", "--overwrite"
        )
        key, claim = ("auc", "higher mean AUC") if target == "classes" else ("mae", "lower MAE")
        ours, theirs = (metrics(tmp_path / name)["model"][key]["value"] for name in (target, "age"))
        assert metrics(tmp_path / "c")["difference"][key]["value"] == pytest.approx(ours - theirs)
        assert f"A has the {claim}" in said
    assert "targets differ" in refusal(
        "compare", tmp_path / "classes", tmp_path / "number", "--out", tmp_path / "d"
    )


def test_another_tables_codes_stand_for_the_models_classes(cohort, tmp_path):
    train(cohort, "classes", tmp_path / "m", *cohort.attrs["images"], *QUICK, "--rename", "CN=well")
    coded = cohort[48:60].assign(dx=lambda rows: rows.dx.map({"CN": 7, "MCI": 5, "AD": 6}))
    codes = ("--class", 7, "--class", 5, "--class", 6, "--no-report")
    apply(cohort, tmp_path / "m", save(coded, tmp_path / "coded.csv"), tmp_path / "p", *codes)
    backwards = ("--class", "AD", "--class", "MCI", "--class", "CN", "--no-report")
    apply(cohort, tmp_path / "m", "new", tmp_path / "q", *backwards)
    assert metrics(tmp_path / "p")["model"] == metrics(tmp_path / "q")["model"]
    assert list(metrics(tmp_path / "p")["model"]["recall"]) == ["well", "MCI", "AD"]


@pytest.mark.parametrize("target", TARGETS)
def test_the_function_the_workflow_and_a_bare_node_agree(cohort, tmp_path, target, monkeypatch):
    monkeypatch.chdir(tmp_path)
    is_number, rows = target == "number", cohort[:48]
    asked = {"target": "mmse"} if is_number else {"label": "dx", "classes": NAMES}
    function = svmclass.regress if is_number else svmclass.rethreshold
    expected = function(rows, **asked, columns=["a", "age"], cv=3).predictions.predicted.tolist()
    build = workflows.init_regress_wf if is_number else workflows.init_rethreshold_wf
    read = interfaces.ReadCohort(
        table_file=save(rows, tmp_path / "t.csv"), **asked, columns=["a", "age"]
    )
    study, bare = Workflow(name="study", base_dir=tmp_path), build(cv=3, report=False, name="bare")
    workflows.connect_cohort(study, Node(read, name="read"), build(cv=3, report=False))
    bare.base_dir, given = tmp_path, bare.inputs.inputnode
    given.subject_ids, given.labels = (
        rows.subject,
        rows.mmse if is_number else rows.dx.map(NAMES.index),
    )
    given.table_files = str(save(rows[["subject", "a", "age"]], tmp_path / "f.csv"))
    for graph in (study, bare):
        graph.run()
        (file,) = (tmp_path / graph.name).rglob("predictions.tsv")
        assert predictions(file.parent).predicted.tolist() == pytest.approx(expected)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (("rethreshold", "--label", "dx"), "--positive, and the other with --negative"),
        (("rethreshold", "--label", "dx"), "--class 'AD' --class 'CN' --class 'MCI'"),
        (("rethreshold", "--label", "mmse"), "`svmclass regress` and --target 'mmse'"),
        (("rethreshold", *CLASSES[:6]), "For two, use --positive and --negative"),
        (("rethreshold", *CLASSES, "--class", "ad"), "names a class twice"),
        (("rethreshold", *CLASSES, "--class", "FTD"), "--class 'FTD' is not in the column"),
        (("rethreshold", *CLASSES[2:]), "--class needs --label"),
        (("rethreshold", *CLASSES, "--positive", "AD"), "--positive has no meaning with --class"),
        (("rethreshold", *CLASSES, "--horizon", 2), "--horizon has no meaning with --class"),
        (("rethreshold", *CLASSES, "--criterion", "sensitivity=0.9"), "no meaning for several"),
        (("rethreshold", *CLASSES, "--where", "family<7"), "The class AD has 2 subjects"),
        (("rethreshold", *CLASSES, "--cv", "by:dx"), "fewer than 2 subjects of the class CN"),
        (("rethreshold", "--target", "mmse"), "It belongs to `svmclass regress`"),
        (("ensemble", *CLASSES), "no option --class here. It belongs to `svmclass rethreshold`"),
        (("regress",), "--target COLUMN"),
        (("regress", "--target", "dx"), "'CN'"),
        (("regress", "--target", "family", "--where", "family<2"), "needs at least 5"),
        (("regress", "--target", "mmse", "--criterion", "youden"), "no option --criterion here"),
        (("regress", "--target", "mmse", "--confound", "mmse"), "is the label's own column"),
        (("check", "--target", "mmse", "--label", "dx"), "--label has no meaning with --target"),
    ],
)
def test_what_has_no_meaning_is_refused_by_name(cohort, tmp_path, arguments, words):
    command, *options = arguments
    out = () if command == "check" else ("--out", tmp_path / "out")
    assert words in refusal(
        command, cohort.attrs["folder"] / "train.csv", *options, "--columns", "a", *out
    )


def test_python_is_told_of_keywords_and_may_spell_classes_three_ways(cohort):
    with pytest.raises(InputError, match=r"classes=\['AD', 'CN', 'MCI'\]"):
        svmclass.check(cohort, label="dx", columns="a")
    for name in ("classes", "class_", "class"):
        checked = svmclass.check(cohort, label="dx", columns="a", **{name: NAMES})
        assert checked.cohort.classes == {"CN": 36, "MCI": 24, "AD": 12}


def test_the_audit_knows_both_targets(cohort):
    rows = cohort.assign(months=(12 * cohort.age).round(), treated=1.0 * (cohort.dx == "AD"))
    columns = ["a", "months", "treated"]
    (warning,) = svmclass.check(rows, target="age", columns=columns).warnings
    assert "nearly are the label: months." in warning
    (warning,) = svmclass.check(rows, label="dx", classes=NAMES, columns=columns).warnings
    assert "nearly are the label: treated." in warning
    rows.loc[3, "age"] = -9999
    (warning,) = svmclass.check(rows, target="age", columns="a").warnings
    assert "-9999 looks like a missing-value code in age (s03)" in warning
    with pytest.raises(InputError, match="three or more values of treated"):
        svmclass.check(rows, target="treated", columns="a")

"""Each option reaches the analysis, and the terminal says what was done."""

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from svmclass import nested_cv
from tests.runs import contents, simulate_study
from tests.support import metrics, predictions, refusal, run


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    return simulate_study(tmp_path_factory.mktemp("study"))


def row_of(name, printed):
    return next(line for line in printed.splitlines() if line.startswith(name))


@pytest.mark.parametrize(
    ("options", "arguments", "wording"),
    [
        ("", {}, "leave-one-out"),
        ("--cv 10", {"cv": 10}, "10-fold"),
        ("--cv 10X5", {"cv": "10x5"}, "10-fold cross-validation repeated 5 times"),
        ("--cv by:site", {"cv": "site"}, "cross-validation that left out one level of site"),
        ("--group family", {"groups": "family"}, "leave-one-group-out"),
        (
            "--cv 3 --group family",
            {"cv": 3, "groups": "family"},
            "3-fold",
        ),
        (
            "--kernel rbf --C 2 --C 8 --gamma 0.1 --criterion youden",
            {"kernel": "rbf", "Cs": [2, 8], "gammas": [0.1], "criterion": "youden"},
            "leave-one-out",
        ),
    ],
)
def test_a_design_gives_the_scores_of_nested_cv(study, tmp_path, options, arguments, wording):
    printed = run(*study.command("rethreshold", tmp_path, *options.split()))
    columns = {k: study.rows[v].values for k, v in arguments.items() if v in ("site", "family")}
    expected = nested_cv(study.gram, study.labels, **arguments | columns)
    table = predictions(tmp_path)
    assert table.subject.tolist() == [study.ids[k] for k in expected.subject]
    np.testing.assert_array_equal(table.fold, expected.fold)
    np.testing.assert_allclose(table.score, expected.score, atol=1e-6)
    assert f"In nested {wording}" in printed


def test_the_printed_table_is_that_of_the_predictions(study, tmp_path):
    printed, table = run(*study.command("rethreshold", tmp_path)), predictions(tmp_path)
    for name, prefix in (("Plain SVM", "plain_"), ("Re-thresholded SVM", "")):
        right = table[f"{prefix}predicted"] == table.truth
        shares = (right, right[table.truth == 1], right[table.truth == 0])
        score = table[f"{prefix}score"].values
        auc = np.greater.outer(score[table.truth == 1], score[table.truth == 0]).mean()
        rates = [100 * share.mean() for share in shares]
        expected = [*(f"{rate:.1f}" for rate in (*rates, np.mean(rates[1:]))), f"{auc:.2f}"]
        assert row_of(name, printed).removeprefix(name).split()[::2] == expected
    assert "positive class is “diagnosis = AD” (10 subjects)" in printed
    assert "not tested against chance" in printed


def test_each_site_has_its_own_row(study, tmp_path):
    printed = run(*study.command("rethreshold", tmp_path, "--cv", "by:site")).lower()
    table = predictions(tmp_path)
    for site in ("Leeds", "York"):
        patients = table[(study.rows.site == site) & (table.truth == 1)]
        cells = row_of(site.lower(), printed).split()
        assert (cells[1], cells[3]) == (
            str(len(patients)),
            f"{100 * patients.predicted.mean():.1f}",
        )


def test_subjects_left_out_are_counted(study, tmp_path):
    printed = run(*study.command("rethreshold", tmp_path, "--exclude", study.ids[0]))
    assert "Left out: 1 of 30 rows" in printed
    assert predictions(tmp_path).subject.tolist() == study.ids[1:]


def test_a_confound_is_reported_and_changes_no_score(study, tmp_path):
    printed = run(*study.command("rethreshold", tmp_path, "--confound", "age"))
    expected = nested_cv(study.gram, study.labels).score
    np.testing.assert_allclose(predictions(tmp_path).score, expected, atol=1e-6)
    alone = metrics(tmp_path)["confounds"]["age"]["alone"]["auc"]["value"]
    assert f"{alone:.2f} (" in row_of("age alone", printed)
    assert "adjusted" not in printed


def test_adjusting_removes_whatever_follows_the_confound(study, tmp_path):
    aged = simulate_study(tmp_path / "aged")
    slopes = np.random.default_rng(1).normal(0, 0.05, study.features.shape[1])
    aged.write_images(study.features + np.outer(study.rows.age - 70, slopes))
    options = ("--confound", "age", "--adjust", "--C", 1)
    printed = run(*study.command("rethreshold", tmp_path / "a", *options))
    run(*aged.command("rethreshold", tmp_path / "b", *options))
    scores = [predictions(tmp_path / name).score for name in "ab"]
    np.testing.assert_allclose(*scores, atol=1e-4)  # the images are float32
    assert "Features: 84 (images)." in printed
    assert "SVM, adjusted for age, had" in printed


def test_labels_are_permuted_only_within_a_column(study, tmp_path):
    # Only one patient and one control share a value, so there are just two labellings.
    rows = study.rows.assign(block=[f"b{k}" for k in (0, 1, 0, *range(3, 30))])
    rows.to_csv(tmp_path / "blocks.tsv", sep="\t", index=False)
    command = list(study.command("rethreshold", tmp_path / "out", "--permutations", 19))
    command[1] = tmp_path / "blocks.tsv"
    printed = run(*command, "--permute-within", "block")
    swapped = np.array(study.labels)
    swapped[[0, 2]] = swapped[[2, 0]]
    real, other = (
        roc_auc_score(labels, nested_cv(study.gram, labels).score)
        for labels in (study.labels, swapped)
    )
    null = np.load(tmp_path / "out" / "null.npz")["auc"]
    assert set(null.round(9)) == {round(real, 9), round(other, 9)}
    assert "19 permutations within block" in printed
    assert f"p = {(1 + (null >= real - 1e-9).sum()) / 20:.3f} for AUC" in printed


def test_the_size_study_is_printed(study, tmp_path):
    options = ("--columns", "memory", "--no-selection", "--members", 2, "--cv", 3)
    printed = run(
        "ensemble", *study.cohort, *options, "--size-study", 3, "--no-report", "--out", tmp_path
    )
    sizes = metrics(tmp_path)["size_study"]["sizes"]
    assert [(size["members"], len(size["aucs"])) for size in sizes] == [
        (members, 3) for members in (1, 3, 5, 10)
    ]
    table = printed.partition("AUC by ensemble size.")[2]
    expected = [f"{f(sizes[-1]['aucs']):.3f}" for f in (np.min, np.mean, np.max)]
    assert row_of("10 ", table).split()[1:] == expected
    assert "not independent" in table


@pytest.mark.parametrize(
    ("method", "options"),
    [
        ("rethreshold", "--cv loo"),
        ("rethreshold", "--cv 3x2 --kernel rbf --columns memory"),
        ("ensemble", "--cv 3 --members 2"),
    ],
)
def test_one_seed_gives_the_same_files_at_any_jobs_and_split(study, tmp_path, method, options):
    def files(name, *more):
        run(*study.command(method, tmp_path / name, "--permutations", 5, *options.split(), *more))
        return contents(tmp_path / name)

    alone = files("a", "--seed", 7)
    split = ("--plugin-arg", "permutation_jobs=3", "--plugin-arg", "fold_jobs=4")
    assert files("b", "--seed", 7, "--jobs", 3, *split) == alone
    assert files("c", "--seed", 8)["null.npz"] != alone["null.npz"]


def test_predict_says_that_it_validates(study, tmp_path):
    run(*study.command("rethreshold", tmp_path / "model"))
    new = simulate_study(tmp_path / "new", n=12, seed=1)
    model = tmp_path / "model" / "model.npz"
    printed = run("predict", model, new.table, *new.images, "--no-report", "--out", tmp_path / "p")
    assert "Performance on the labelled subjects" in printed
    assert "Applied unchanged, the re-thresholded SVM trained on 30 subjects" in printed
    assert "cross-validation" not in printed.lower()


@pytest.mark.parametrize(
    ("options", "way_out"),
    [
        ("--gamma 1", "--kernel rbf"),
        ("--permute-within site", "--permutations"),
        ("--adjust", "--confound"),
        ("--cv ten", "10x5"),
        ("--cv by:scanner", "scanner"),
        ("--C nan", "finite"),
        ("--plugin Spark", "MultiProc"),
        ("--plugin-arg permutation_jobs", "KEY=VALUE"),
        ("--plugin-arg permutation_jobs=0", "from 1 up"),
        ("--plugin MultiProc --plugin-arg mem=8", "mem_gb"),
        ("--plugin MultiProc --plugin-arg mem_gb=-1", "above 0"),
        ("--plugin SLURM --plugin-arg sbatch_args=--mem=8G", "mem_gb"),
        ("--plugin SLURM --plugin-arg template=absent.sh", "absent.sh does not exist"),
    ],
)
def test_a_bad_option_is_refused_and_leaves_no_folder(study, tmp_path, options, way_out):
    assert way_out in refusal(*study.command("rethreshold", tmp_path / "a/b", *options.split()))
    assert not list(tmp_path.iterdir())


def test_faults_of_the_options_and_the_cohort_are_listed_at_once(study, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    options = ("--gamma", 1, "--group", "twin", "--plugin", "slurm")
    message = refusal(*study.command("rethreshold", tmp_path / "my results", *options))
    for part in ("4 faults", "--kernel rbf", "twin", "needs sbatch", "without spaces"):
        assert part in message

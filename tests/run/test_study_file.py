"""Reading a study file, and its faults."""

import pytest

from svmclass.run.batch.study_file import StudyFile
from tests.runs import simulate_study
from tests.study_files import STUDY, write_study
from tests.support import refusal


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    return simulate_study(tmp_path_factory.mktemp("study"))


def test_shared_keys_go_to_the_commands_that_take_them_and_each_is_crossed(tmp_path):
    text = """
        table_file = "t.tsv"
        harmonize = "site"
        kernel = "rbf"
        each = { table = ["a/left.tsv", "a/right.tsv"] }
        [analyses.dx]
        command = "ensemble"
        harmonise = false
        each = { positive = ["AD", ["AD", "MCI"]] }
        [analyses."âge"]
        command = "regress"
        each = { table = ["a/x.tsv", "b/x.tsv"] }
    """
    (path := tmp_path / "study.toml").write_bytes(text.replace("\n", "\r\n").encode("utf-8-sig"))
    study = StudyFile(path)
    study.faults.raise_any()
    options = {entry.name: entry.options for entry in study.entries}
    assert list(options) == [
        *("dx-AD-left", "dx-AD-right", "dx-AD_MCI-left", "dx-AD_MCI-right", "âge-1", "âge-2")
    ]
    pooled, age = options["dx-AD_MCI-right"], options["âge-2"]
    assert (pooled.positive, pooled.table) == (("AD", "MCI"), ("a/right.tsv",))
    assert (pooled.harmonise, pooled.kernel) == (None, "linear")
    assert (age.harmonise, age.kernel, age.table) == ("site", "rbf", ("b/x.tsv",))


def test_every_fault_is_listed_at_once_in_the_files_spelling(study, tmp_path):
    text = STUDY.replace("permutations", "permutatons").replace('"memory"', '"memry"')
    text = text.replace('positive = "AD"', 'positive = "AD"\ncv = 1\nskip-missing = true\njobs = 2')
    text = text.replace('where = "site==Leeds"', "gamma = 2") + 'table_file = "new.tsv"'
    message = refusal("batch", write_study(study, text), "--out", tmp_path / "out")
    for fault in (
        "There is no option `permutatons` here. Did you mean `permutations`?",
        "[analyses.dx]: cv = 1: give loo",
        "[analyses.dx]: There is no option `skip-missing` here. Did you mean `skip_missing`?",
        "[analyses.dx]: `jobs` is for the whole study.",
        '[analyses.score] with target = "memry": ',
        '[analyses.leeds]: `gamma` needs kernel = "rbf".',
        '[analyses.again]: table_file = "new.tsv" does not exist.',
    ):
        assert fault in message
    assert "--" not in message.replace(str(study.folder), "")
    assert not list((tmp_path / "out").glob("[!.]*"))


@pytest.mark.parametrize(
    ("old", "new", "fault"),
    [
        ('"diagnosis"', "diagnosis", "not valid TOML: Invalid value (at line 9"),
        (STUDY, "seed = 1", "has no analyses"),
        ("analyses.dx", 'analyses."../dx"', "is to be a folder's"),
        ("analyses.leeds", "analyses.figures", "is to be a folder's"),
        ("analyses.leeds", "analyses.Score-Age", "would share the folder score-age"),
        ('"predict"', '"check"', 'command = "check": choose one of'),
        ('model_file = "dx"', 'model_file = "score"', "Name one: score-age, score-memory."),
        ('model_file = "dx"', 'model_file = "again"', "must come earlier"),
        ('model_file = "dx"', 'model_file = "OUT/dx/model.npz"', 'Give model_file = "dx".'),
        ('model_file = "dx"', "", "Give `model_file`."),
        ('["age", "memory"]', '"age"', "give a list of values"),
        ("cv = 3", 'target = "age"', "both in `each` and beside it"),
        ("cv = 3", "each.seed = 1", "not valid TOML"),
        ("no_report", 'out = "x"\nno_report', "`out` is not for the file"),
        ("no_report", "members = 3\nno_report", "No analysis takes `members`"),
        ("no_report", "jobs = 0\nno_report", "jobs = 0: give a whole number"),
        ('"memory"]', f'"memory"], seed = {list(range(600))}', "the limit is 1,000"),
    ],
)
def test_a_wrong_file_is_refused_with_its_cause(study, tmp_path, old, new, fault):
    path = write_study(study, STUDY.replace(old, new.replace("OUT", str(tmp_path / "out"))))
    assert fault in refusal("batch", path, "--out", tmp_path / "out")

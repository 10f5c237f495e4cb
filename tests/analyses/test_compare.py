import numpy as np
import pytest
from sklearn.metrics import balanced_accuracy_score, roc_auc_score

import svmclass
from svmclass import InputError
from tests.cohorts import simulate_table
from tests.support import ROOT, metrics, refusal, run

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
TABLE = simulate_table(60).assign(family=np.arange(60) // 2)
TABLE = TABLE.assign(a=TABLE.a + 3 * (TABLE.dx == "AD"))
RELEASE = ROOT / "tests/release/0.1.0/results"


def analyse(columns="a", table=TABLE, **options):
    asked = {"label": "dx", "positive": "AD", "cv": 4, "C": 1, "no_report": True} | options
    return svmclass.rethreshold(table, columns=columns, **asked)


def test_the_command_finds_a_real_gap_and_draws_both_curves(tmp_path):
    a, b = (analyse(name, out=tmp_path / f"<{name}>").predictions for name in "ac")
    printed = run("compare", tmp_path / "<a>", tmp_path / "<c>", "--out", tmp_path / "out")
    found = metrics(tmp_path / "out")["difference"]
    for name, score, column in (
        ("auc", roc_auc_score, "score"),
        ("balanced_accuracy", balanced_accuracy_score, "predicted"),
    ):
        assert found[name]["value"] == pytest.approx(
            score(a.truth, a[column]) - score(b.truth, b[column])
        )
        assert 0 < found[name]["low"] < found[name]["value"] < found[name]["high"]
        assert found[name]["p"] < 0.05
    page = (tmp_path / "out/report.html").read_text()
    assert "A has the higher AUC" in printed
    assert "A has the higher AUC" in page
    assert "<a>" not in page
    assert (tmp_path / "out/figures/roc.svg").exists()
    assert svmclass.rerun(tmp_path / "out").metrics.difference.auc.p == found["auc"]["p"]
    again = ("compare", tmp_path / "<a>", tmp_path / "out", "--out")
    assert "is of a comparison" in refusal(*again, tmp_path / "x")
    assert "would replace the input" in refusal(*again, tmp_path / "<a>", "--overwrite")
    assert "holds no results" in refusal(
        "compare", tmp_path, tmp_path / "<a>", "--out", tmp_path / "x"
    )


def test_results_with_no_folder_are_compared_and_kept(tmp_path):
    a, b = analyse(cv="3x2"), analyse("b", cv="3x2")
    forward, back = svmclass.compare(a, b, out=tmp_path), svmclass.compare(b, a)
    assert forward.metrics.difference.auc.low == pytest.approx(-back.metrics.difference.auc.high)
    assert forward.metrics.a.model == svmclass.load_results(tmp_path).metrics.a.model
    assert forward.metrics.a.model.auc.low == pytest.approx(a.metrics.model.auc.low)
    assert svmclass.rerun(tmp_path).metrics.difference == forward.metrics.difference
    assert "A minus B" in back._repr_html_()


def test_the_order_of_the_rows_does_not_matter():
    a, b = analyse(cv="by:site"), analyse(table=TABLE[::-1], cv="by:site")
    found = svmclass.compare(a, b).metrics.difference
    assert (found.auc.value, found.auc.p, found.balanced_accuracy.p) == (0, 1, 1)


def test_groups_are_allowed_for():
    twice = TABLE.loc[TABLE.index.repeat(2)].assign(person=lambda t: t.subject, subject=range(120))
    widths = []
    for table, options in ((TABLE, {}), (twice, {"group": "person"})):
        runs = (analyse(name, table, cv="by:site", **options) for name in "bc")
        found = svmclass.compare(*runs).metrics.difference.auc
        widths.append(found.high - found.low)
    assert widths[1] == pytest.approx(widths[0], rel=0.1)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"exclude": "s07"}, "subjects differ: only A has s07"),
        ({"positive": "CN"}, "labels differ for 60 subjects.*A predicts dx = AD.* and B dx = CN"),
        ({"seed": 1}, r"folds differ: A used 4-fold cross-validation \(seed 0\), and B .*seed 1"),
        ({"cv": "4x2"}, "folds differ.*repeated 2 times"),
        ({"group": "family"}, "folds differ.*family"),
        ({"table": TABLE[::-1]}, "folds differ: both used .* another order of rows"),
    ],
)
def test_runs_that_differ_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        svmclass.compare(analyse(), analyse(**options))


def test_validations_need_no_correction_and_do_not_mix_with_cross_validation():
    new, trained = simulate_table(60, seed=1), [analyse(name) for name in "ab"]
    a, b = (svmclass.predict(model, new) for model in trained)
    found = svmclass.compare(a, b).metrics.a.model.sensitivity
    assert (found.low, found.high) == (found.exact_low, found.exact_high)
    with pytest.raises(InputError, match="B a saved model, with no folds"):
        svmclass.compare(trained[0], b)


def test_a_released_folder_is_measured_again_for_a_comparison():
    old = svmclass.load_results(RELEASE / "ensemble")
    assert "can be too narrow" in repr(old)
    found = svmclass.compare(old, RELEASE / "ensemble").metrics.a.model.auc
    # That run left out sites, and its own AUC was across them.
    sites = [own for _, own in old.predictions.groupby("fold")]
    aucs = [roc_auc_score(own.truth, own.score) for own in sites]
    pairs = [own.truth.sum() * (1 - own.truth).sum() for own in sites]
    assert found.value == pytest.approx(np.average(aucs, weights=pairs))
    assert found.low < found.value < found.high == 1

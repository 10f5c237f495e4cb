"""Data frames keep their values, and a results folder keeps only what it needs of them."""

import numpy as np
import pandas as pd
import pytest

import svmclass
from svmclass.errors import InputError
from tests.cohorts import simulate_table

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
TABLE = simulate_table(n=30)
LABEL = {"label": "dx", "positive": "AD"}


@pytest.mark.parametrize("word", ["NA", "None", "null", "n/a", "."])
def test_a_category_that_a_file_would_take_for_missing(tmp_path, word):
    options = {**LABEL, "columns": ["a", "site"], "cv": 3, "no_report": True}
    table = TABLE.replace({"site": {"UCL": word}})
    found = svmclass.rethreshold(table, out=tmp_path / "out", **options)
    plain = svmclass.rethreshold(TABLE, **options)
    np.testing.assert_allclose(found.predictions.score, plain.predictions.score, atol=1e-7)
    again = svmclass.rerun(tmp_path / "out", no_report=True)
    assert again.predictions.equals(found.predictions)
    scores = found.model.decision_function(table)
    np.testing.assert_allclose(scores, plain.model.decision_function(TABLE), atol=1e-7)
    np.testing.assert_allclose(svmclass.predict(found, table).predictions.score, scores)
    assert svmclass.check(table, **LABEL, columns="a", where=f"site=={word}").cohort.subjects == 10


def test_a_class_called_na_beside_values_that_are_missing():
    table = TABLE.assign(dx=TABLE.dx.replace("CN", "NA").mask(TABLE.index == 2))
    table["a"] = ["NA", *TABLE.a[1:].astype(str)]
    checked = svmclass.check(table, **LABEL, columns="a", skip_missing=True)
    assert checked.cohort.sizes == (17, 12)
    assert any("filled in from each fold's training set: a (1)" in note for note in checked.notes)


def test_errors_name_rows_by_their_labels():
    table = TABLE.set_axis(range(100, 130)).astype({"a": object})
    table.loc[107, "a"] = "high"
    with pytest.raises(InputError, match=r"^the data frame: column 'a' .* 'high' \(row 107\)"):
        svmclass.check(table, **LABEL, columns="a")
    with pytest.raises(InputError, match="on rows 100, 101"):
        svmclass.check(table.replace("s02", "s01"), **LABEL, columns="b")


def test_the_copies_hold_only_the_used_columns_and_no_formula(tmp_path):
    cohort = TABLE.assign(name="Ada", mrn=range(7000, 7030), site=TABLE.site.replace("UCL", "=A1"))
    features = TABLE[["subject", "b", "c"]].assign(address="Leeds")
    options = {"columns": "a", "confound": "site", "drop_columns": "address", "na": "mrn=0"}
    options |= {"cv": 3, "no_report": True}
    found = svmclass.rethreshold(cohort, table=features, out=tmp_path / "out", **LABEL, **options)
    copies = {f.stem: pd.read_csv(f, sep="\t") for f in (tmp_path / "out/frames").iterdir()}
    assert list(copies["cohort"]) == ["subject", "dx", "site", "a"]
    assert list(copies["table1"]) == ["subject", "b", "c"]
    assert "'=A1" in set(copies["cohort"].site)
    again = svmclass.rerun(tmp_path / "out", out=tmp_path / "again", no_report=True)
    assert again.predictions.equals(found.predictions)
    assert again.warnings == found.warnings
    assert svmclass.rerun(tmp_path / "again").predictions.equals(found.predictions)

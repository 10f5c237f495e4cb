import numpy as np
import pandas as pd
import pytest
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler

from svmclass import RethresholdedSVC
from svmclass.analyses.inputs.read import read_cohort
from svmclass.data.cohort.columns import read_confounds
from svmclass.errors import InputError
from svmclass.options.catalogue import Options
from svmclass.svm.preprocessing.coding import Coder, Columns
from tests.cohorts import (
    LABEL,
    read_maps_table,
    save,
    simulate_scans,
    simulate_table,
    train,
    write_image,
)
from tests.support import metrics, predictions, refusal

TABLE = simulate_table()


def read(path, **given):
    given = {"label": "dx", "positive": "AD", **given}
    return read_cohort(path, Options.among(given))


def features_of(inputs):
    table = inputs.layout.table
    return pd.DataFrame(table.values, inputs.layout.subject_ids, table.names)


@pytest.mark.parametrize(
    ("given", "kept", "positive"),
    [
        ({"positive": "ad"}, "age > 0", "dx == 'AD'"),
        ({"label": "AGE>=65.5", "positive": None}, "age > 0", "age >= 65.5"),
        ({"label": "site != 'York'", "positive": None}, "age > 0", "site != 'York'"),
        (
            {"label": "site", "positive": "UCL", "negative": "York"},
            "site != 'Leeds'",
            "site=='UCL'",
        ),
        ({"where": ["site!=york", "age>51"]}, "site != 'York' and age > 51", "dx == 'AD'"),
    ],
)
def test_labels_and_conditions_agree_with_pandas(tmp_path, given, kept, positive):
    inputs = read(save(TABLE, tmp_path / "cohort.csv"), columns=["a"], **given)
    expected = TABLE.query(kept)
    assert list(inputs.layout.subject_ids) == list(expected.subject)
    assert inputs.labels == list(expected.eval(positive))


def test_a_comparison_is_never_run_as_code(tmp_path):
    cohort, code = save(TABLE, tmp_path / "cohort.csv"), f"age>open('{tmp_path}/ran','w')"
    assert "is not a number" in refusal("check", cohort, "--label", code, "--columns", "a")
    assert not (tmp_path / "ran").exists()


def test_a_wildcard_takes_neither_ids_nor_the_label(tmp_path):
    inputs = read(save(TABLE, tmp_path / "cohort.csv"), columns=["*"], drop_columns=["s*"])
    assert inputs.layout.table.names == ("age", "a", "b", "c")


@pytest.mark.parametrize(
    "shape",
    [
        lambda table: table.rename(columns={"subject": "lh.aparc.thickness"}),
        lambda table: table[["a", "b", "subject"]],
        lambda table: table.assign(X=range(1, 15))[["X", "subject", "a", "b"]],
        lambda table: table.assign(dx=TABLE.dx),
    ],
    ids=["own header", "IDs last", "row numbers first", "label too"],
)
def test_a_feature_table_is_joined_by_id(tmp_path, shape):
    table = TABLE.assign(subject=range(1, 15))
    shuffled = table[["subject", "a", "b"]].sample(frac=1, random_state=0)
    features = save(shape(shuffled), tmp_path / "features.csv")
    found = features_of(read(save(table, tmp_path / "cohort.csv"), table=[features]))
    np.testing.assert_array_equal(found, table[["a", "b"]])


def test_faults_of_a_feature_table(tmp_path):
    cohort = save(TABLE, tmp_path / "cohort.csv")
    twice = save(TABLE.loc[[*range(13), 2], ["subject", "a"]], tmp_path / "twice.csv")
    nameless = save(TABLE[["a", "b"]], tmp_path / "nameless.csv")
    message = refusal("check", cohort, *LABEL, "--table", twice)
    assert "duplicate ID s03, on lines 4, 15" in message
    assert "Subject s14 lacks a row in" in message
    assert "holds none of the cohort's IDs" in refusal("check", cohort, *LABEL, "--table", nameless)


def test_columns_of_one_name_are_kept_once_if_they_agree(tmp_path):
    left = save(TABLE[["subject", "a", "b"]], tmp_path / "left.csv")
    right = save(TABLE[["subject", "a"]].assign(b=TABLE.c), tmp_path / "right.csv")
    inputs = read(save(TABLE, tmp_path / "cohort.csv"), table=[left, right])
    assert inputs.layout.table.names == ("a", "left:b", "right:b")


def test_constant_duplicated_and_partly_missing_columns_work(tmp_path):
    table = TABLE.assign(constant=0.1, again=TABLE.a, c=TABLE.c.mask(TABLE.index % 4 == 1))
    names, ill = ["a", "again", "constant", "c"], (table.dx == "AD").to_numpy()
    columns = [word for name in names for word in ("--columns", name)]
    out = train(save(table, tmp_path / "cohort.csv"), *columns, out=tmp_path / "out")
    values, expected = table[names].to_numpy(), []
    svm = RethresholdedSVC(class_weight="balanced")
    pipeline = make_pipeline(SimpleImputer(), StandardScaler(), svm)
    for held_out in np.eye(len(table), dtype=bool):
        pipeline.fit(values[~held_out], ill[~held_out])
        expected += list(pipeline.decision_function(values[held_out]))
    np.testing.assert_allclose(predictions(out).score, expected, atol=1e-7)
    weights = read_maps_table(out / "maps/weights.tsv")
    np.testing.assert_allclose(weights, pipeline.fit(values, ill)[-1].coef_[0], atol=1e-7)
    assert weights["constant"] == 0


def test_empty_and_id_like_columns_are_refused_by_name(tmp_path):
    table = TABLE.assign(
        blank=None,
        remark=[f"seen by {k}" for k in range(14)],
        dose=[f"{k % 10} mg" for k in range(14)],
    )
    message = refusal("check", save(table, tmp_path / "cohort.csv"), *LABEL, "--columns", "*")
    assert "column 'blank' is empty" in message
    assert "column 'remark' is text with a different value in nearly every row" in message
    assert "column 'dose' has numbers with units" in message


@pytest.mark.parametrize(
    ("scaling", "scaler"), [("standard", StandardScaler), ("range", MinMaxScaler)]
)
def test_coding_agrees_with_scikit_learn(scaling, scaler):
    values = np.array([[1.5, 0, 0], [np.nan, 1, 1], [4, 2, 1], [2, 1, np.nan], [9, 3, 0]])
    table = Columns(("x", "site", "sex"), values, ((), ("A", "B", "C", "new"), ("F", "M")))
    coder = Coder.fit(table.rows(np.arange(4)), scaling)
    site = np.vstack([np.eye(3)[[0, 1, 2, 1]], np.full(3, np.nan)])
    by_hand = np.column_stack([values[:, 0], site, values[:, 2]])
    expected = make_pipeline(SimpleImputer(), scaler()).fit(by_hand[:4]).transform(by_hand)
    np.testing.assert_allclose(coder.transform(values), expected, atol=1e-14)
    assert coder.feature_names(table) == ["x", "site=A", "site=B", "site=C", "sex=M"]


def test_levels_are_shown_as_typed(tmp_path):
    table = simulate_table(n=24)
    table.loc[1, "site"] = "ucl"
    options = ("--columns", "a", "--columns", "site", "--confound", "site", "--cv", "by:site")
    out = train(save(table, tmp_path / "cohort.csv"), *options, out=tmp_path / "out")
    assert "site=UCL" in read_maps_table(out / "maps/weights.tsv").index
    strata = metrics(out)["confounds"]["site"]["strata"]
    assert [stratum["name"] for stratum in strata] == ["Leeds", "UCL", "York"]
    assert read(tmp_path / "cohort.csv", columns=["a"], cv="by:site").folds[1] == "UCL"


def test_numbers_can_be_categories(tmp_path):
    cohort = save(TABLE.assign(scanner=[1, 10, 2] * 4 + [1, 1]), tmp_path / "cohort.csv")
    inputs = read(cohort, columns=["scanner"], categorical=["scanner"])
    assert inputs.layout.table.levels == (("1", "2", "10"),)


def test_the_design_is_checked_only_where_it_is_given(tmp_path):
    cohort = save(TABLE.assign(rare=["x"] * 2 + ["y"] * 12), tmp_path / "cohort.csv")
    given = {"columns": ["a"], "confound": ["rare"], "adjust": True}
    assert read(cohort, **given).confounds.names == ("rare",)
    with pytest.raises(InputError, match="Cannot adjust for rare"):
        read(cohort, cv="loo", **given)
    with pytest.raises(InputError, match="more folds than this cohort allows"):
        read(cohort, columns=["a"], cv="10")


def test_a_confounds_table_is_joined_by_id_and_must_be_whole(tmp_path):
    path = save(TABLE[["subject", "age"]][::-1], tmp_path / "confounds.csv")
    np.testing.assert_array_equal(read_confounds(path, TABLE.subject).values[:, 0], TABLE.age)
    save(TABLE[["subject", "age"]].assign(age=TABLE.age[1:]), path)
    with pytest.raises(InputError, match="lacks age of s01"):
        read_confounds(path, list(TABLE.subject))


def test_the_aomic_tables_run_as_published(data, tmp_path):
    cohort, paths = data / "aomic/participants.tsv", sorted((data / "aomic/tables").iterdir())
    inputs = read(cohort, label="sex", positive="F", table=paths, skip_missing=True)
    both = pd.concat([pd.read_csv(path, sep="\t", index_col=0) for path in paths], axis=1)
    expected = both.loc[:, ~both.columns.duplicated()].drop("sub-0105")  # whose sex is n/a
    pd.testing.assert_frame_equal(features_of(inputs), expected, check_names=False, rtol=1e-13)
    options = ("--label", "sex", "--positive", "F", "--skip-missing", "--cv", 3)
    out = train(cohort, *options, "--table", paths[0], "--table", paths[1], out=tmp_path / "out")
    assert metrics(out)["model"]["auc"]["low"] > 0.5  # head size tells the sexes apart


def test_the_enigma_tables_run_as_published(data, tmp_path):
    cohort, paths = data / "enigma/cov.csv", sorted(data.glob("enigma/metr*.csv"))
    tables = [word for path in paths for word in ("--table", path)]
    out = train(cohort, "--label", "Dx", "--positive", 1, *tables, out=tmp_path / "out")
    covariates = pd.read_csv(cohort, index_col=0)
    assert list(predictions(out).truth) == list(covariates.Dx)
    every = pd.concat([pd.read_csv(path, index_col=0) for path in paths], axis=1)
    expected = every.loc[covariates.index, ~every.columns.duplicated()]
    pipeline = make_pipeline(StandardScaler(), RethresholdedSVC()).fit(expected, covariates.Dx)
    weights = read_maps_table(out / "maps/weights.tsv")
    assert list(weights.index) == list(expected)
    np.testing.assert_allclose(weights, pipeline[-1].coef_[0], atol=1e-7)


def with_lines(folder, above="", below="", table=TABLE):
    header, body = table[["subject", "dx", "age", "a"]].to_csv(index=False).split("\n", 1)
    (folder / "cohort.csv").write_text(f"{header}\n{above}\n{body}{below}")
    return read(folder / "cohort.csv", label="age>=65", positive=None, columns=["a"])


@pytest.mark.parametrize(
    "names",
    [["Mean"], ["TOTAL:"], ["AD average", "Mean (n=24)"], ["SD"], ["count", "mean", "25%", "max"]],
)
def test_summary_rows_are_left_out_by_name(tmp_path, names):
    inputs = with_lines(tmp_path, below="".join(f"{name},,66,0.5\n" for name in names))
    assert list(inputs.layout.subject_ids) == list(TABLE.subject)
    assert all(f"{name} (line" in inputs.cohort.warnings[0] for name in names)
    assert inputs.cohort.entries[-1].reason == "a summary of other rows"


@pytest.mark.parametrize("last", ["Max", "SD", "total-07", "Summer"])
def test_a_subject_may_be_named_like_a_summary(tmp_path, last):
    names = ["Rex" + "y" * k for k in range(len(TABLE) - 1)] + [last]
    assert list(with_lines(tmp_path, table=TABLE.assign(subject=names)).layout.subject_ids) == names


@pytest.mark.parametrize("units", [",,years,mm3", "-,-,years,-", "Code,Diagnosis,Age (y),Volume"])
def test_a_row_of_units_is_no_subject(tmp_path, units):
    inputs = with_lines(tmp_path, above=units)
    assert list(inputs.layout.subject_ids) == list(TABLE.subject)
    np.testing.assert_allclose(features_of(inputs).a, TABLE.a)
    assert "Line 2 of cohort.csv holds units" in inputs.cohort.notes[0]


def test_a_first_subject_with_words_for_numbers_is_no_row_of_units(tmp_path):
    with pytest.raises(InputError, match=r"'unknown' \(line 2\)"):
        with_lines(tmp_path, above="s99,AD,unknown,unknown")


def test_a_table_of_visits_is_one_fault_whose_advice_works(tmp_path):
    visits = pd.concat([TABLE.assign(visit="bl"), TABLE.assign(visit="m12", a=-TABLE.a)])
    given = {"table": [save(visits[["subject", "visit", "a"]], tmp_path / "visits.csv")]}
    cohort = save(TABLE[["subject", "dx"]].assign(visit="m12"), tmp_path / "cohort.csv")
    with pytest.raises(InputError, match="a second --id") as refused:
        read(cohort, **given)
    assert str(refused.value).count("duplicate ID") == 1
    np.testing.assert_allclose(
        features_of(read(cohort, id=["subject", "visit"], **given)).a, -TABLE.a
    )


def test_a_confound_is_no_feature_of_a_table_though_the_cohort_has_it_too(tmp_path):
    cohort = save(TABLE, tmp_path / "cohort.csv")
    table = save(TABLE[["subject", "age", "a"]], tmp_path / "features.csv")
    assert list(features_of(read(cohort, table=[table], confound=["age"]))) == ["a"]


def test_markers_by_column_may_be_a_tuple_and_a_misspelt_column_is_warned_of(tmp_path):
    path = save(TABLE.assign(a=[-1, -2, *TABLE.a[2:]]), tmp_path / "cohort.csv")
    inputs = read(path, columns=["a"], na={"a": (-1, -2), "dosis": -1})
    assert features_of(inputs).a.isna().tolist() == [True] * 2 + [False] * 12
    (warning,) = (one for one in inputs.cohort.warnings if "matches no column" in one)
    assert "dosis" in warning


def test_a_subject_commented_out_is_warned_of(tmp_path):
    path = save(TABLE.replace("s03", "#s03"), tmp_path / "cohort.csv")
    assert "line 4 starts with #" in " ".join(read(path, columns=["a"]).cohort.warnings)


@pytest.mark.parametrize("spare", [0, 1])
def test_a_stack_may_have_frames_for_rows_of_units_or_means(tmp_path, spare):
    units, means = ({"subject": name, "age": age} for name, age in (("", "years"), ("Mean", 65)))
    padded = pd.concat([pd.DataFrame([units]), TABLE, pd.DataFrame([means])])[TABLE.columns]
    scans = simulate_scans(TABLE)
    stacks = (
        write_image(tmp_path / "clean.mgh", scans),
        write_image(tmp_path / "padded.mgh", np.pad(scans, ((spare, spare), (0, 0)))),
    )
    clean, found = (
        train(save(table, tmp_path / f"{k}.csv"), "--stack", stack, out=tmp_path / str(k))
        for k, (table, stack) in enumerate(zip((TABLE, padded), stacks, strict=True))
    )
    pd.testing.assert_frame_equal(predictions(found), predictions(clean))


def test_an_id_with_a_slash_is_refused_by_name(tmp_path):
    for subject in TABLE.subject:
        (tmp_path / "fs" / subject / "stats").mkdir(parents=True)
    path = save(TABLE.replace("s03", "12/345"), tmp_path / "cohort.csv")
    with pytest.raises(InputError, match="'12/345' would lead to another folder"):
        read(path, subjects_dir=tmp_path / "fs", measure=["aseg"])

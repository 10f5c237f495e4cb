"""Harmonisation from the table to the saved model, and at sites that it has never seen."""

import numpy as np
import pandas as pd
import pytest

import svmclass
from svmclass import ComBat, InputError
from svmclass.interfaces import ReadCohort
from svmclass.workflows import connect_cohort, init_rethreshold_wf
from tests.cohorts import LABEL, read_image, save, simulate_scans, simulate_table, write_scans
from tests.oracles import reference
from tests.simulators import sites
from tests.support import metrics, refusal, run

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
ASKED = {"label": "dx", "positive": "AD", "harmonise": "site"}
TABLE = simulate_table(45)
SITE = np.arange(45) % 3
SCANS = (
    (simulate_scans(TABLE) - 2.3) * (1 + 0.4 * SITE[:, None])
    + 2
    + np.sin(np.outer(SITE, range(120)))
)
SCANS = SCANS.astype(np.float32)
TABLE = TABLE.assign(
    a=(TABLE.a * (1 + SITE)).where(np.arange(45) % 11 > 0), sex=np.where(TABLE.c > 0.3, "F", "M")
)
IS_NEW = (TABLE.site == "York").to_numpy()
# So that a spline has the same knots with York as without.
TABLE.loc[IS_NEW, "age"] = TABLE.age[~IS_NEW].median() + np.arange(-7, 8) / 2


@pytest.fixture(scope="module")
def images(tmp_path_factory):
    return write_scans(tmp_path_factory.mktemp("scans"), TABLE, SCANS)


@pytest.mark.parametrize("adjust", [False, True])
def test_a_fold_equals_combat_then_regression_then_libsvm(images, adjust):
    found = svmclass.rethreshold(
        TABLE, **ASKED, images=images, confound="age", adjust=adjust, cv=3, C=0.1
    ).predictions
    held_out, y, age = (found.fold == 0).to_numpy(), found.truth.to_numpy() == 1, TABLE.age
    kept = age[~held_out] if adjust else None
    combat = ComBat().fit(SCANS[~held_out], sites=SITE[~held_out], covariates=kept)
    X = combat.transform(SCANS, SITE, age if adjust else None)
    confounds = np.column_stack([np.eye(3)[SITE], age]) if adjust else np.eye(3)[SITE]
    expected = reference.outer_fold(
        reference.centre(X @ X.T), y, held_out, [0.1], confounds=confounds
    )
    np.testing.assert_allclose(found.score[held_out], expected.score, atol=1e-5)


@pytest.mark.parametrize("cv", [3, "by:site"])
@pytest.mark.parametrize("source", ["images", "columns"])
@pytest.mark.parametrize("target", ["classes", "number"])
def test_without_adjusting_nobodys_confounds_change_any_score(images, target, source, cv):
    scans = {"images": images} if source == "images" else {}
    options = {"confound": ["age", "sex"], "cv": cv} | (scans or {"columns": ["a", "b"]})
    if target == "classes":
        train, options = svmclass.rethreshold, options | ASKED
    else:
        train, options = svmclass.regress, options | {"target": "c", "harmonise": "site"}
    changed = TABLE.assign(age=TABLE.age.to_numpy()[::-1], sex=np.roll(TABLE.sex, 1))
    first, second = (train(table, **options) for table in (TABLE, changed))
    assert first.predictions.score.equals(second.predictions.score)

    assert first.model.confound_names == ("site",)
    expected = svmclass.predict(first, TABLE, **scans).predictions.score
    for model, table in ((first, changed), (second, TABLE.drop(columns=["age", "sex"]))):
        assert svmclass.predict(model, table, **scans).predictions.score.equals(expected)


@pytest.mark.slow
@pytest.mark.parametrize("cv", [5, "by:site"])
def test_with_adjusting_noise_says_nothing_of_a_target_that_follows_the_confound(cv):
    correlation, auc = sites.noise_beside_age(adjust=True, cv=cv, cohorts=40, features=1024)
    assert correlation == pytest.approx(0, abs=0.07)
    assert auc == pytest.approx(0.5, abs=0.05)


@pytest.mark.slow
@pytest.mark.parametrize("adjust", [False, True])
def test_the_methods_say_what_combat_kept(tmp_path, adjust):
    options = {"columns": "b", "confound": "age", "adjust": adjust, "cv": 2}
    svmclass.rethreshold(TABLE, **ASKED, **options, out=tmp_path)
    assert ("keeping the effects of age" in (tmp_path / "report.html").read_text()) == adjust


@pytest.mark.slow
@pytest.mark.parametrize(
    ("method", "options"),
    [
        ("rethreshold", {"images": True}),
        ("rethreshold", {"images": True, "columns": ["a", "b", "sex"], "confound": "age"}),
        (
            "rethreshold",
            {"images": True, "kernel": "rbf", "C": 1, "confound": "age", "adjust": True},
        ),
        (
            "rethreshold",
            {"columns": ["a", "b", "sex"], "confound": "age", "spline": "age", "adjust": True},
        ),
        ("ensemble", {"columns": ["a", "b", "sex"], "members": 2, "no_selection": True}),
        ("ensemble", {"images": True, "members": 2, "confound": "age", "spline": "age"}),
    ],
)
def test_centring_a_site_scores_it_as_leaving_it_out_does(images, method, options):
    sources = {"images": images} if "images" in options else {}
    train, options = getattr(svmclass, method), ASKED | options | sources
    left_out = train(TABLE, **options, cv="by:site").predictions[IS_NEW]
    trained = train(TABLE[~IS_NEW], **options, cv=3)
    adapted = svmclass.adapt(trained, TABLE[IS_NEW].drop(columns="dx"), **sources, reference="all")
    np.testing.assert_allclose(adapted.predictions.score, left_out.score, atol=1e-5)

    assert adapted.model.sites == ("Leeds", "UCL", "York")
    everyone = svmclass.predict(adapted, TABLE, **sources).predictions.score
    np.testing.assert_allclose(everyone[IS_NEW], adapted.predictions.score, atol=1e-9)
    before = svmclass.predict(trained, TABLE[~IS_NEW], **sources).predictions.score
    np.testing.assert_allclose(everyone[~IS_NEW], before, atol=1e-9)
    alone = (SCANS[2:3], TABLE[2:3]) if sources else (TABLE[2:3],)
    assert adapted.model.decision_function(*alone) == pytest.approx(everyone[2], abs=1e-6)


def test_the_commands_from_training_to_a_new_site(images, tmp_path):
    table, model = save(TABLE, tmp_path / "all.csv"), tmp_path / "trained/model.npz"
    printed = run(
        "rethreshold", table, *LABEL, "--images", images, "--harmonize", "site", "--cv", 3,
        "--where", "site!=York", "--permutations", 19, "--out", model.parent,
    )  # fmt: skip
    found, page = metrics(model.parent), (model.parent / "report.html").read_text()
    assert "harmonised over site" in printed
    assert list(found["confounds"]) == ["site"]
    assert found["permutation"]["beyond_confounds"] == 0.05
    for words in ("is more than the effect of site", "ComBat (Johnson", "Berrett TB"):
        assert words in page

    trained, new = model.read_bytes(), (table, "--images", images, "--where", "site==York")
    assert (
        "not York. Check the spelling or, for a new site, make a model for it with `svmclass adapt`"
        in refusal("predict", model, *new, "--out", tmp_path / "refused")
    )
    run("adapt", model, *new, "--out", tmp_path / "york")
    assert model.read_bytes() == trained
    assert "Adapted to York" in (tmp_path / "york/report.html").read_text()
    again = svmclass.rerun(tmp_path / "york")
    assert (
        again.metrics.model.auc.value == metrics(tmp_path / "york")["model"]["auc"]["value"] > 0.8
    )
    assert "would replace the input" in refusal(
        "adapt", model, *new, "--out", model.parent, "--overwrite"
    )


def test_the_maps_are_of_the_harmonised_features(images, tmp_path):
    results = svmclass.rethreshold(
        TABLE, **ASKED, images=images, cv=3, out=tmp_path, no_report=True
    )
    X, scores = (
        ComBat().fit_transform(SCANS, sites=SITE),
        results.model.decision_function(SCANS, TABLE),
    )
    X -= pd.DataFrame(X).groupby(SITE).transform("mean").to_numpy()
    pattern, weights = (
        read_image(tmp_path / f"maps/{name}.mgh") for name in ("pattern", "weights")
    )
    np.testing.assert_allclose(pattern, np.cov(scores, X.T)[0, 1:], atol=1e-6)
    np.testing.assert_allclose(X @ weights, scores - scores.mean(), atol=1e-5)


def test_a_ranked_ensemble_keeps_only_its_own_columns_transforms():
    results = svmclass.ensemble(
        TABLE, **ASKED, columns=["c", "a", "b"], cv=3, members=2, features_per_subset=1
    )
    needed = TABLE[["site", *results.model.feature_names]]
    risks = results.model.predict_proba(needed)[:, 1]
    assert np.ptp(pd.Series(risks).groupby(SITE).mean()) < 0.15


def test_odd_columns_and_numbered_sites_give_finite_scores():
    table = TABLE.assign(
        site=SITE + 1, flat=1.5, local=np.where(SITE, TABLE.b, 0), absent=TABLE.c.where(SITE > 0)
    )
    for columns in (["b"], ["a", "b", "flat", "local", "absent", "sex"]):
        for cv in (3, "by:site"):
            results = svmclass.rethreshold(table, **ASKED, columns=columns, cv=cv)
            assert np.isfinite(results.predictions.score).all()
    assert results.model.sites == ("1", "2", "3")


@pytest.mark.parametrize(
    ("size", "options", "message"),
    [
        (1, {}, "'Tiny' has 1 subject"),
        (2, {}, "'Tiny' has 2 subjects"),
        (4, {"cv": "by:site"}, "if it is left out whole, 5 subjects.*where='site!=Tiny'"),
        (45, {}, "Every subject has the same site"),
        (0, {"harmonise": "dx"}, "is the label's own column"),
        (0, {"spline": "age"}, "spline='age' needs confound='age'"),
        (0, {"spline": "sex", "confound": "sex"}, "needs a number"),
    ],
)
def test_what_cannot_be_done_is_refused_by_name(size, options, message):
    table = TABLE.assign(site=TABLE.site.where(TABLE.index >= size, "Tiny"))
    with pytest.raises(InputError, match=message):
        svmclass.rethreshold(table, **ASKED | options, columns="b")


def test_adapt_refuses_a_small_site_a_known_one_and_a_plain_model():
    trained = svmclass.rethreshold(TABLE[~IS_NEW], **ASKED, columns="b", cv=3)
    plain = svmclass.rethreshold(TABLE, label="dx", positive="AD", columns="b", cv=3)
    for model, table, message in (
        (trained, TABLE[:12], "'York' has 4 subjects"),
        (trained, TABLE[~IS_NEW], "knows these subjects' site already"),
        (plain, TABLE, "not harmonised"),
    ):
        with pytest.raises(InputError, match=message):
            svmclass.adapt(model, table.drop(columns="dx"))


@pytest.mark.parametrize("told", ["cohort", "workflow"])
def test_either_the_cohort_or_the_workflow_may_be_told(images, tmp_path, told):
    from nipype import Node, Workflow

    asked = {"harmonise": "site", "spline": "age"}
    read = ReadCohort(
        table_file=save(TABLE.assign(site=SITE), tmp_path / "all.csv"),
        label="dx",
        positive="AD",
        images=images,
        **({"confound": "age", **asked} if told == "cohort" else {"confound": ["age", "site"]}),
    )
    classify = init_rethreshold_wf(cv=3, report=False, **(asked if told == "workflow" else {}))
    connect_cohort(graph := Workflow("study", tmp_path), Node(read, "cohort"), classify)
    graph.run()
    found = pd.read_csv(tmp_path / "study/rethreshold_wf/rethreshold/predictions.tsv", sep="\t")
    expected = svmclass.rethreshold(
        TABLE, **ASKED, confound="age", spline="age", images=images, cv=3
    )
    np.testing.assert_allclose(found.score, expected.predictions.score, atol=1e-8)


def test_a_spline_removes_a_curved_effect_and_is_saved(tmp_path):
    rng = np.random.default_rng(0)
    age = rng.uniform(20, 80, 150)
    bend = ((age - 50) / 15) ** 2
    table = pd.DataFrame(
        rng.normal(size=(150, 200)) + np.outer(bend, rng.normal(size=200))
    ).add_prefix("x")
    table = table.assign(age=age, ill=1 * (rng.random(150) < 0.05 + 0.2 * bend))
    asked = {
        "label": "ill",
        "positive": 1,
        "columns": "x*",
        "confound": "age",
        "adjust": True,
        "cv": 5,
    }
    straight, curved = (
        svmclass.rethreshold(table, **asked, spline=name, out=tmp_path / str(name), no_report=True)
        for name in (None, "age")
    )
    assert straight.metrics.model.auc.value > 0.65 > curved.metrics.model.auc.value
    assert curved.metrics.confounds["age"].alone.auc.value > 0.65
    assert abs(np.corrcoef(curved.model.decision_function(table), bend)[0, 1]) < 1e-6


@pytest.mark.slow
@pytest.mark.parametrize("method", ["linear", "rbf"])
def test_sites_that_differ_in_everything_are_at_chance_once_harmonised(method):
    assert sites.mean_auc(method, "raw", 3)[0] > 0.6
    assert sites.mean_auc(method, "harmonised", 16)[0] == pytest.approx(0.5, abs=0.05)


def test_a_real_effect_is_kept_at_sites_left_out_and_noise_is_not():
    assert sites.mean_auc("linear", "harmonised", 4, "by:site", effect=0.2)[1] > 0.7
    np.testing.assert_allclose(
        sites.mean_auc("linear", "harmonised", 30, "by:site"), 0.5, atol=0.05
    )


@pytest.mark.slow
def test_ixis_hospitals_are_no_longer_told_apart_and_age_still_is(data):
    people = pd.read_csv(data / "ixi/participants.tsv", sep="\t")
    tables = [data / f"ixi/{hemi}.aparc.thickness.tsv" for hemi in ("lh", "rh")]
    two = people[people.site != "IOP"].assign(hospital=lambda frame: frame.site)
    asked = {"label": "hospital", "positive": "HH", "table": tables, "cv": 3, "C": 0.01}
    assert svmclass.rethreshold(two, **asked).metrics.model.auc.low > 0.75
    harmonised = svmclass.rethreshold(two, **asked, harmonise="site")
    assert harmonised.metrics.model.auc.value == pytest.approx(0.5, abs=0.1)
    curved = svmclass.rethreshold(two, **asked, harmonise="site", kernel="rbf")
    assert "Too few subjects of the two classes are alike in site" in repr(curved)
    age = svmclass.rethreshold(
        people, label="age>=50", table=tables, cv="by:site", harmonise="site"
    )
    assert min(fold.metrics.auc.value for fold in age.metrics.folds) > 0.75


def test_groups_that_are_whole_sites_give_one_result_in_any_order():
    X, y, site = sites.multi_site_cohort(np.random.default_rng(0), features=6, effect=0.5)
    table = pd.DataFrame(X).add_prefix("x").assign(ill=1 * y, place=site).rename_axis("subject")
    asked = {"label": "ill", "positive": 1, "columns": "x*", "harmonise": "place", "group": "place"}
    first, second = (
        svmclass.rethreshold(rows, **asked, cv="by:place").predictions.set_index("subject")
        for rows in (table, table.sample(frac=1, random_state=0))
    )
    assert second.score[first.index].to_numpy() == pytest.approx(first.score.to_numpy(), abs=1e-6)
    assert (first.offset.abs() < 2 * first.score.std()).all()


def test_a_comparison_says_when_only_one_run_lost_the_sites_prevalence():
    X, y, site = sites.multi_site_cohort(np.random.default_rng(0), features=6, effect=0.5)
    table = pd.DataFrame(X).add_prefix("x").assign(ill=1 * y, place=site)
    table = table.assign(make=np.array(["GE", "GE", "Philips"])[site]).rename_axis("subject")
    asked = {"label": "ill", "positive": 1, "columns": "x*", "cv": 2, "categorical": "place"}
    a, b = (svmclass.rethreshold(table, **asked, **{k: "place"}) for k in ("harmonise", "confound"))
    said = repr(svmclass.compare(a, b))
    assert "Only A had the effect of place removed" in said
    assert f"the AUC was {a.metrics.model.matched_auc.value:.2f}" in said
    with pytest.raises(svmclass.InputError, match="needs a column of sites"):
        svmclass.rethreshold(table, **asked, harmonise="x0")
    # A new site may have a scanner that training lacked.
    model = svmclass.rethreshold(table, **asked, harmonise="place", confound="make")
    new = table[site == 0].assign(place=9, make="Siemens").drop(columns="ill")
    assert svmclass.adapt(model, new, reference="all").predictions.score.mean() == pytest.approx(
        -model.model.threshold
    )

"""Matching a new site to the training subjects keeps what its own subjects' classes or ages do."""

import numpy as np
import pandas as pd
import pytest

import svmclass
from svmclass import InputError
from svmclass.interfaces import ReadCohort
from svmclass.workflows import connect_cohort, init_adapt_wf
from tests.cohorts import save
from tests.simulators.adaptation import Population, Setting, outcome, patients_gap, unusual_sites
from tests.support import metrics, predictions, run

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@pytest.fixture(scope="module")
def clinic(tmp_path_factory):
    """A population of two classes, its model, and a new site of 8 controls and 24 patients."""
    people = Population(Setting(), 0, tmp_path_factory.mktemp("clinic"))
    return people, people.train(), people.draw("C", [0] * 8 + [1] * 24)


@pytest.fixture(scope="module")
def ageing(tmp_path_factory):
    """A population with ages, its model, and a new site of people aged 60 to 80."""
    people = Population(Setting("age"), 0, tmp_path_factory.mktemp("ageing"))
    return people, people.train(), people.unusual_sites()


def test_a_site_of_patients_only_keeps_its_patients(clinic, tmp_path):
    people, model, _ = clinic
    table = people.draw("C", [1] * 40)
    known = svmclass.predict(model, table.assign(site="A")).metrics.model.sensitivity.value
    model_file = model._file(tmp_path / "model.npz")
    printed = run("adapt", model_file, save(table, tmp_path / "c.csv"), "--out", tmp_path / "out")
    assert metrics(tmp_path / "out")["model"]["sensitivity"]["value"] > known - 0.2 > 0.5
    page = (tmp_path / "out/report.html").read_text()
    for text in (printed, page):
        assert "by construction. It is no test of the model" in text
    assert "The site C was new, and was matched on 40 subjects there (40 of dx = patient)" in page
    assert "without their labels" not in page


def test_a_site_of_older_people_keeps_their_age(ageing):
    _, model, older = ageing
    adapted = svmclass.adapt(model, older)
    assert adapted.model.corrected_gap(older, older.age).mean() == pytest.approx(0, abs=1e-8)
    assert adapted.predictions.predicted.mean() == pytest.approx(older.age.mean(), abs=6)
    assert "mean gap is set by construction" in repr(adapted)
    centred = svmclass.adapt(model, older, reference="all")
    assert centred.metrics.model.mean_corrected_gap.value < -10
    assert "was said to have the training cohort's mix" in repr(centred)


@pytest.mark.slow
@pytest.mark.parametrize(
    "setting",
    [
        Setting("two", "linear", images=True, shareable=True),
        Setting("two", "ensemble"),
        Setting("three", "rbf"),
        Setting("age", "rbf", images=True),
    ],
    ids=str,
)
def test_an_unusual_site_gets_what_a_known_site_does_on_any_scanner(setting):
    found = pd.concat(unusual_sites(setting, seed, with_centring=False) for seed in range(4))
    # Centring is off by 0.3 or more in the share that is classed rightly, and by about 17 years.
    bound = 5 if setting.target == "age" else 0.12
    assert found.matched.mean() == pytest.approx(found.known.mean(), abs=bound)
    assert found.rescanned.to_numpy() == pytest.approx(found.matched.to_numpy(), abs=1e-3)


@pytest.mark.slow
def test_patients_who_look_older_keep_their_gap():
    gaps = [patients_gap(Setting("age"), seed) for seed in range(4)]
    known, centred, matched = np.mean(gaps, axis=0)
    assert centred < 2
    assert matched == pytest.approx(known, abs=4)
    assert matched > 5


@pytest.mark.parametrize("setting", [Setting(), Setting(images=True)], ids=str)
def test_a_model_matched_on_patients_alone_serves_that_sites_controls(setting, tmp_path):
    people = Population(setting, 0, tmp_path)
    model = people.train()
    patients = people.rescanned(people.draw("C", [1] * 100))
    adapted = people.run(svmclass.adapt, model, table=patients)
    later = people.as_in_training("C", 200)
    known = people.run(svmclass.predict, model, table=later.assign(site="A"))
    found = people.run(svmclass.predict, adapted, table=people.rescanned(later))
    assert outcome(found).mean() > outcome(known).mean() - 0.12
    # A scale from the patients' spread alone would be too large, unless the model allowed for it.
    spreads = [results.predictions.score.std() for results in (found, known)]
    assert spreads[0] == pytest.approx(spreads[1], rel=0.15)


def test_a_narrow_range_of_ages_is_not_stretched(ageing):
    people, model, _ = ageing
    older = people.draw("C", people.rng.uniform(65, 75, 300))
    adapted = svmclass.adapt(model, older).model
    assert adapted.predict(older).std() == pytest.approx(
        model.predict(older.assign(site="A")).std(), rel=0.15
    )


def test_an_adjusted_model_expects_only_what_its_confounds_leave_of_the_target(ageing):
    people, *_ = ageing

    def with_proxy(table):
        return table.assign(proxy=table.age + people.rng.normal(0, 8, len(table)))

    training = with_proxy(pd.concat([people.as_in_training(site, 150) for site in "AB"]))
    model = people.train(training, confound="proxy", adjust=True)
    older = with_proxy(people.draw("C", people.rng.uniform(65, 80, 100)))
    older["proxy"] += 5
    known = model.predict(older.assign(site="A")).mean()
    assert svmclass.adapt(model, older).model.predict(older).mean() == pytest.approx(known, abs=2.5)


@pytest.mark.parametrize(
    ("setting", "reference"),
    [
        (Setting("two", "linear", images=True), None),
        (Setting("two", "ensemble"), None),
        (Setting("three", "rbf"), None),
        (Setting("age", "rbf", images=True), None),
        (Setting("two", "rbf", images=True), "dx==control"),
    ],
    ids=str,
)
def test_who_has_which_label_changes_no_comparison_within_the_site(setting, reference, tmp_path):
    people = Population(setting, 0, tmp_path)
    model = people.train()
    table = people.as_in_training("C", 18)
    column = "age" if setting.target == "age" else "dx"
    shuffled = table.assign(**{column: people.rng.permutation(table[column])})
    first, second = (
        people.run(svmclass.adapt, model, table=rows, reference=reference)
        .predictions.filter(regex="^score")
        .to_numpy()
        for rows in (table, shuffled)
    )
    if reference:  # other subjects set the offset
        first, second = first - first.mean(), second - second.mean()
    np.testing.assert_allclose(first, second, atol=1e-8)


@pytest.mark.parametrize("group", [None, "family"])
def test_each_subject_is_predicted_with_the_offset_of_the_others(ageing, group):
    _, model, older = ageing
    older = older.assign(family=np.arange(len(older)) // 3)
    adapted = svmclass.adapt(model, older, group=group)
    gaps = adapted.model.corrected_gap(older, older.age)
    blocks = older[group or "subject"]
    others = [(blocks != block).to_numpy() for block in blocks]
    expected = [gap - gaps[rows].mean() for gap, rows in zip(gaps, others, strict=True)]
    np.testing.assert_allclose(adapted.predictions.corrected_gap, expected, atol=1e-6)
    constant = np.array([older.age[rows].mean() for rows in others])
    assert adapted.metrics.baselines["constant"].mae.value == pytest.approx(
        np.abs(constant - older.age).mean()
    )

    assert not adapted.metrics.analysis.also_in_training
    assert len(svmclass.predict(adapted, older).metrics.analysis.also_in_training) == len(older)


def test_features_of_noise_gain_nothing_from_the_sites_ages(ageing):
    people, model, _ = ageing
    noise = people.draw("C", np.full(100, 50.0)).assign(age=people.rng.uniform(70, 80, 100))
    assert svmclass.adapt(model, noise).metrics.model.r2.value < 0


def test_sites_are_not_compared_with_each_other_where_their_labels_set_their_scores(
    clinic, tmp_path
):
    people, model, _ = clinic
    sites = [people.draw(site, [0] * 200) for site in "CD"]
    is_patient = np.r_[np.arange(200) < 40, np.arange(200) < 160]
    noise = pd.concat(sites, ignore_index=True).assign(
        dx=np.where(is_patient, "patient", "control")
    )
    adapted = svmclass.adapt(model, noise, out=tmp_path)
    found = adapted.metrics.model
    assert found.pooled_auc.value > 0.65
    assert found.auc.value == pytest.approx(0.5, abs=0.11)  # three standard errors
    assert found.balanced_accuracy.value == pytest.approx(0.5, abs=0.11)
    assert "only within a level of site" in (tmp_path / "report.html").read_text()
    centred = svmclass.adapt(model, noise, reference="all")
    compared = svmclass.compare(centred, adapted, out=tmp_path / "compared")
    assert compared.metrics.b.model.auc.value == found.auc.value
    assert svmclass.predict(adapted, noise).metrics.model.auc == found.auc

    apart = noise.assign(dx=np.where(noise.site == "C", "patient", "control"))
    with pytest.raises(InputError, match=r"No site here has all the classes.*where='site==C'"):
        svmclass.adapt(model, apart)


def test_a_model_with_a_horizon_is_matched_on_the_known_outcomes(clinic):
    people, *_ = clinic

    def followed(table):
        is_censored = np.arange(len(table)) % 5 == 0
        has_event = (table.dx == "patient") & ~is_censored
        years = np.where(is_censored, 0.5, np.where(has_event, 1.0, 3.0))
        return table.assign(event=1 * has_event, years=years)

    training = followed(pd.concat([people.as_in_training(site) for site in "AB"]))
    outcomes = {"label": "event", "positive": 1, "time": "years", "horizon": 2}
    model = svmclass.rethreshold(training, **outcomes, columns="x*", harmonise="site", cv=2)
    table = followed(people.draw("C", [0] * 10 + [1] * 30))
    adapted = svmclass.adapt(model, table)
    assert adapted.metrics.analysis.adaptations[0].class_sizes == (8, 24)
    expected = svmclass.adapt(model, table[table.years > 0.5]).model.decision_function(table)
    np.testing.assert_allclose(adapted.predictions.score, expected, atol=1e-8)


def test_a_later_gap_carries_the_error_of_the_sites_offset(ageing):
    people, model, older = ageing
    adapted = svmclass.adapt(model, older[:5])
    later = people.draw("older", people.rng.uniform(60, 80, 400))
    gap = svmclass.predict(adapted, later).metrics.model.mean_corrected_gap
    scatter = model._saved.rule.line.scatter
    assert gap.high - gap.value > 1.96 * scatter / np.sqrt(5)


def test_only_the_reference_subjects_estimate_the_site(clinic):
    _, model, table = clinic
    expected = svmclass.adapt(model, table[table.dx == "control"]).model.decision_function(table)
    for rows, reference in (
        (table, "dx==control"),
        (table.rename(columns={"dx": "arm"}), "arm==Control"),
        (table.assign(dx=table.dx.where(table.dx == "control")), None),
    ):
        found = svmclass.adapt(model, rows, reference=reference)
        np.testing.assert_allclose(found.predictions.score, expected, atol=1e-8)


def test_a_yes_is_not_taken_for_the_name_of_a_class(clinic):
    people, _, table = clinic
    training = pd.concat([people.as_in_training(site) for site in "AB"])
    training["ill"] = np.where(training.dx == "patient", "yes", "no")
    options = {"label": "ill", "positive": "yes", "columns": "x*", "harmonise": "site", "cv": 2}
    model = svmclass.rethreshold(training, **options)
    table = table.assign(healthy=np.where(table.dx == "control", "yes", "no"))
    with pytest.raises(InputError, match="0 subjects with a known class and healthy==yes"):
        svmclass.adapt(model, table, reference="healthy==yes")


@pytest.mark.parametrize("where", [["dx==control", "site!=C", "age>0"], []])
def test_a_model_of_healthy_people_is_matched_on_the_healthy(ageing, where):
    people, _, older = ageing
    training = pd.concat([people.as_in_training(site) for site in "AB"]).assign(dx="control")
    if where:
        training = pd.concat([training, people.as_in_training("A").assign(dx="patient")])
    model = people.train(training, where=where)
    table = older.assign(dx=["control", "patient"] * 10)
    adapted = svmclass.adapt(model, table)
    assert adapted.metrics.analysis.adaptations[0].conditions == ("dx==control",)
    assert outcome(adapted)[table.dx == "control"].mean() == pytest.approx(0, abs=1e-6)
    with pytest.raises(InputError, match=r"only on subjects with dx==control.*'site==older'"):
        svmclass.adapt(model, older)
    with pytest.raises(InputError, match="dx==control holds for 0 subjects, as the training"):
        svmclass.adapt(model, older.assign(dx="patient"))
    assert len(svmclass.predict(model, older.assign(site="A")).predictions) == len(older)


def test_a_regression_asks_who_is_healthy_where_there_is_a_diagnosis(ageing):
    _, model, older = ageing
    table = older.assign(Diagnosis="AD")
    with pytest.raises(InputError, match="matching a site on patients would remove their gap"):
        svmclass.adapt(model, table)
    assert svmclass.adapt(model, table, reference="site==older").model.sites[-1] == "older"


@pytest.mark.parametrize(
    ("change", "reference", "words"),
    [
        ({"dx": None}, None, "mix of subjects at the new site 'C' is unknown.*reference='all'"),
        ({}, "subject==s90", "subject==s90 holds for 1 subject,"),
        ({}, "control", "give a comparison"),
        ({}, "arm==control", "arm"),
        ({"site": "A"}, "dx==control", "knows these subjects' site already.*Leave out reference"),
        ({"site": "A"}, "all", "Leave out reference"),
    ],
)
def test_what_cannot_be_matched_is_refused(clinic, change, reference, words):
    _, model, table = clinic
    with pytest.raises(InputError, match=words):
        svmclass.adapt(model, table.assign(**change).dropna(axis=1), reference=reference)


@pytest.mark.parametrize("references", [(None, "all"), ("all", None)])
def test_each_site_keeps_its_scores_when_another_is_added(clinic, references):
    people, model, table = clinic
    old = people.as_in_training("B")
    first = svmclass.adapt(model, table, reference=references[0])
    second = svmclass.adapt(first, people.as_in_training("D"), reference=references[1])
    assert second.model.predict_proba(table) == pytest.approx(first.model.predict_proba(table))
    assert second.model.predict_proba(old) == pytest.approx(model.predict_proba(old))
    assert [one.on_these_subjects for one in second.metrics.analysis.adaptations] == [False, True]


@pytest.mark.slow
def test_a_ranked_ensemble_is_matched_with_gaps_and_categories(clinic):
    people, *_ = clinic

    def untidy(table):
        hand = people.rng.choice(["left", "right"], len(table))
        return table.assign(x0=table.x0.mask(table.index % 7 == 0), xhand=hand)

    training = untidy(pd.concat([people.as_in_training(site) for site in "AB"]))
    options = {"columns": "x*", "harmonise": "site", "cv": 2, "members": 2}
    options |= {"keep": ["x0", "xhand"], "features_per_subset": 2}
    model = svmclass.ensemble(training, label="dx", positive="patient", **options)
    adapted = svmclass.adapt(model, untidy(people.draw("C", [1] * 60)))
    assert outcome(adapted).mean() > 0.65


def test_explanations_add_up_at_a_matched_site(clinic, tmp_path):
    _, model, table = clinic
    adapted = svmclass.adapt(model, table)
    found = svmclass.predict(adapted, table, explain=True, out=tmp_path, no_report=True)
    terms = pd.read_csv(tmp_path / "explanations/contributions.tsv", sep="\t")
    totals = terms.groupby("subject", sort=False).contribution.sum()
    np.testing.assert_allclose(totals, found.predictions.score, atol=1e-5)


def test_the_flag_the_record_and_the_workflow_agree(clinic, tmp_path):
    from nipype import Node, Workflow

    _, model, table = clinic
    files = model._file(tmp_path / "model.npz"), save(table, tmp_path / "c.csv")
    run("adapt", *files, "--reference", "dx==control", "--no-report", "--out", tmp_path / "out")
    expected = predictions(tmp_path / "out").score
    assert svmclass.rerun(tmp_path / "out").predictions.score.equals(expected)

    def workflow_scores(name, to_cohort, to_workflow):
        read = ReadCohort(model_file=files[0], table_file=files[1], reference=to_cohort)
        adapting = init_adapt_wf(report=False, reference=to_workflow)
        adapting.inputs.inputnode.model_file = str(files[0])
        connect_cohort(graph := Workflow(name, tmp_path), Node(read, "cohort"), adapting)
        graph.config["execution"]["crashdump_dir"] = str(tmp_path)
        graph.run()
        return predictions(tmp_path / name / "adapt_wf/apply").score

    assert workflow_scores("told", "dx==control", None).equals(expected)
    assert workflow_scores("centred", None, "all").mean() == pytest.approx(-model.threshold)
    with pytest.raises(RuntimeError, match="give it to ReadCohort"):
        workflow_scores("untold", None, "dx==control")

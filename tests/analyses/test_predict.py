"""A saved model scores a subject as the estimator in memory does, whoever else is there."""

import numpy as np
import pandas as pd
import pytest
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression
from sklearn.metrics import brier_score_loss, recall_score, roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from svmclass import BalancedEnsembleSVC, RethresholdedSVC, load_model
from svmclass.svm.kernels.gram import double_centre
from svmclass.svm.preprocessing.coding import Columns
from svmclass.svm.preprocessing.fold import Fold, Sample
from svmclass.targets.binary.ensemble import EnsembleMethod
from svmclass.targets.binary.outcome import BinaryOutcome
from tests.cohorts import (
    SIZE,
    apply,
    read_maps_table,
    save,
    simulate_scans,
    simulate_table,
    train,
    write_image,
    write_scans,
)
from tests.oracles.reference import fit_scores, kernel_for, power_of_two
from tests.support import metrics, predictions, refusal

EVERYONE = simulate_table(n=38)
EVERYONE.loc[[2, 33], "c"] = np.nan
SCANS, ILL = simulate_scans(EVERYONE), (EVERYONE.dx == "AD").to_numpy()
OLD, INSIDE = np.arange(38) < 30, np.arange(SIZE) % 7 > 0
NEW = EVERYONE[~OLD]
COLUMNS = ("--columns", "?")
METHODS = {
    "linear": ("rethreshold", ()),
    "rbf": ("rethreshold", ("--kernel", "rbf")),
    "ensemble": ("ensemble", ("--members", 3)),
}


class Fitted:
    """A model of the first thirty subjects, from the command line."""

    def __init__(self, folder, kind, source, *more):
        self.folder, self.images, (method, options) = folder, (), METHODS[kind]
        if source != "images":
            options += (*COLUMNS, "--no-selection") if kind == "ensemble" else COLUMNS
        if source != "table":
            self.images = ("--images", write_scans(folder / "scans", EVERYONE, SCANS, "nifti"))
            options += (*self.images, "--mask", write_image(folder / "mask.nii", INSIDE, "nifti"))
        cohort = save(EVERYONE[OLD], folder / "old.csv")
        self.out = train(cohort, *options, *more, "--cv", 2, out=folder / "out", method=method)
        self.file = self.out / "model.npz"

    def apply(self, table, *options):
        cohort = save(table, self.folder / "new.csv")
        return apply(
            self.file, cohort, *self.images, *options, "--overwrite", out=self.folder / "new"
        )

    def assert_scores(self, expected, atol, filled=False):
        """Together, shuffled with the columns reversed, alone, and from Python.

        ``filled``: a gap had the mean in ``expected``, which is right only for a linear model.
        """
        together = predictions(self.apply(NEW)).set_index("subject").score
        is_linear = metrics(self.out)["analysis"].get("kernel") == "linear"
        rows = NEW.c.notna().to_numpy() | is_linear | (not filled)
        np.testing.assert_allclose(together[rows], np.asarray(expected)[rows], atol=atol)
        for batch in (NEW.iloc[[5, 0, 3], ::-1], NEW.iloc[[3]]):
            found = predictions(self.apply(batch)).score
            np.testing.assert_allclose(found, together[batch.subject], atol=1e-10)
        given = (SCANS[~OLD], NEW) if self.images else (NEW.iloc[:, ::-1],)
        np.testing.assert_allclose(
            load_model(self.file).decision_function(*given), together, atol=1e-10
        )


def features_of(source):
    return (
        SCANS[:, INSIDE].astype(float)
        if source == "images"
        else EVERYONE[["a", "b", "c"]].to_numpy()
    )


@pytest.mark.parametrize("source", ["table", "images"])
@pytest.mark.parametrize("kind", METHODS)
def test_scores_equal_the_estimators(tmp_path, kind, source):
    if kind == "ensemble":
        estimator = BalancedEnsembleSVC(members=3, scale=source == "table")
    else:
        steps = (SimpleImputer(), StandardScaler()) if source == "table" else ()
        weight = "balanced" if source == "table" else None  # as --class-weight auto chooses
        estimator = make_pipeline(*steps, RethresholdedSVC(kind, class_weight=weight))
    features, fitted = features_of(source), Fitted(tmp_path, kind, source)
    estimator.fit(features[OLD], ILL[OLD])
    filled = (kind, source) == ("rbf", "table")
    fitted.assert_scores(estimator.decision_function(features[~OLD]), 1e-6, filled)
    if kind == "ensemble":
        risks = estimator.predict_proba(features[~OLD])
        np.testing.assert_allclose(
            predictions(fitted.apply(NEW)).probability, risks[:, 1], atol=1e-6
        )


def libsvm(fitted, features):
    """With the C, gamma and class weights that the run reports."""
    final, analysis = map(metrics(fitted.out).get, ("final_model", "analysis"))
    kernel = {"kernel": "rbf", "gamma": final["gamma"]} if final["gamma"] else {"kernel": "linear"}
    weight = None if analysis["class_weight"] == "none" else "balanced"
    return SVC(C=final["C"], tol=1e-10, class_weight=weight, **kernel).fit(features[OLD], ILL[OLD])


def libsvm_scores(fitted, features):
    sums = libsvm(fitted, features).decision_function(features)
    return sums[~OLD] - sums[OLD].mean() - metrics(fitted.out)["final_model"]["threshold"]


def prepared(source, adjusted=False):
    if source == "both":  # each is divided by its kernel's unit, which is a power of two
        parts = [prepared(one, adjusted) for one in ("images", "table")]
        return np.hstack(
            [part / power_of_two(part[OLD].var(axis=0).sum()) ** 0.5 for part in parts]
        )
    values = features_of(source).copy()
    if adjusted and source == "table":
        gaps = np.isnan(values[:, 2])
        regression = LinearRegression().fit(CONFOUNDS[OLD & ~gaps], values[OLD & ~gaps, 2])
        values[gaps, 2] = regression.predict(CONFOUNDS[gaps])
    steps = (SimpleImputer(), StandardScaler(with_std=source == "table"))
    return make_pipeline(*steps).fit(values[OLD]).transform(values)


ADJUST = ("--confound", "age", "--confound", "site", "--adjust")
CONFOUNDS = pd.get_dummies(EVERYONE[["age", "site"]], drop_first=True).to_numpy(float)


def adjusted_rbf_scores(fitted, features):
    final, analysis = map(metrics(fitted.out).get, ("final_model", "analysis"))
    kernel = kernel_for(features @ features.T, OLD, final["gamma"], CONFOUNDS)
    weight = None if analysis["class_weight"] == "none" else "balanced"
    return (
        fit_scores(kernel, ILL, OLD, final["C"], 1e-7, costs=weight)[0][~OLD] - final["threshold"]
    )


@pytest.mark.parametrize("source", ["table", "images", "both"])
@pytest.mark.parametrize("kind", ["linear", "rbf"])
def test_an_adjusted_model_equals_libsvm_on_residuals(tmp_path, kind, source):
    features, fitted = prepared(source, True), Fitted(tmp_path, kind, source, *ADJUST)
    features -= LinearRegression().fit(CONFOUNDS[OLD], features[OLD]).predict(CONFOUNDS)
    scores = adjusted_rbf_scores if kind == "rbf" else libsvm_scores
    fitted.assert_scores(scores(fitted, features), 1e-5, source != "images")
    if (kind, source) == ("linear", "table"):
        weights = read_maps_table(fitted.out / "maps/weights.tsv")
        np.testing.assert_allclose(weights, libsvm(fitted, features).coef_[0], atol=1e-5)


def test_an_adjusted_model_asks_for_a_table(tmp_path):
    fitted = Fitted(tmp_path, "linear", "images", *ADJUST)
    message = refusal("predict", fitted.file, *fitted.images, "--out", tmp_path / "new")
    assert "adjusted for age, site. Give a TABLE" in message


@pytest.mark.parametrize("kind", ["linear", "rbf"])
def test_a_model_of_repeated_scans_is_centred_on_people(tmp_path, kind):
    person = np.repeat(np.arange(30), np.where(ILL[OLD], 2, 1))
    table = EVERYONE.iloc[person].assign(person=person, subject=np.arange(person.size))
    images = write_scans(tmp_path, table, SCANS[person])
    options = ("--images", images, "--group", "person", "--kernel", kind, "--cv", 2)
    out = train(save(table, tmp_path / "old.csv"), *options, out=tmp_path / "out")
    estimator = RethresholdedSVC(kind).fit(SCANS[person], ILL[person], groups=person)
    scores = load_model(out / "model.npz").decision_function(SCANS)
    np.testing.assert_allclose(scores, estimator.decision_function(SCANS), atol=1e-5)
    assert scores[OLD].mean() == pytest.approx(-estimator.threshold_, abs=1e-8)


@pytest.mark.parametrize("kind", ["linear", "rbf"])
def test_a_model_of_images_and_columns_equals_libsvm(tmp_path, kind):
    fitted = Fitted(tmp_path, kind, "both")
    fitted.assert_scores(libsvm_scores(fitted, prepared("both")), 1e-5, filled=True)


@pytest.mark.slow
@pytest.mark.parametrize("source", ["table", "images"])
def test_an_adjusted_ensemble_scores_as_a_fold_would(tmp_path, source):
    features, design = features_of(source), np.column_stack([np.ones(38), CONFOUNDS])
    if source == "table":
        sample = Sample(table=Columns.numeric(features), design=design)
    else:
        sample = Sample(gram=double_centre(features @ features.T), design=design)
    fit = EnsembleMethod(3, selection=False).fit(
        Fold(sample, OLD, scaling="range"), BinaryOutcome(ILL[OLD])
    )
    expected = fit.held_out(~OLD)["score"]
    Fitted(tmp_path, "ensemble", source, *ADJUST).assert_scores(expected, atol=1e-6)


def test_a_ranked_ensemble_needs_only_the_columns_that_it_kept(tmp_path):
    names = ["age", "site", "a", "b", "c"]
    options = ("--columns", "*", "--members", 3, "--features-per-subset", 1, "--keep", "site")
    cohort = save(EVERYONE[OLD], tmp_path / "old.csv")
    out = train(cohort, *options, "--cv", 2, out=tmp_path / "out", method="ensemble")
    values = EVERYONE[names].assign(site=np.arange(38) % 3).to_numpy()
    table = Columns(tuple(names), values, ((), ("Leeds", "UCL", "York"), (), (), ()))
    ensemble = EnsembleMethod(members=3, features_per_subset=1, keep=(1,))
    fit = ensemble.fit(Fold(Sample(table=table), OLD, scaling="range"), BinaryOutcome(ILL[OLD]))
    kept = list(np.array(names)[fit.columns])
    assert len(kept) < len(names)
    new = save(NEW[["subject", *kept]].assign(site=NEW.site.str.upper()), tmp_path / "new.csv")
    found = predictions(apply(out / "model.npz", new, out=tmp_path / "new")).score
    np.testing.assert_allclose(found, fit.held_out(~OLD)["score"], atol=1e-8)


@pytest.fixture(scope="module")
def of_columns(tmp_path_factory):
    options = ("--columns", "site", "--na", "-9999")
    return Fitted(tmp_path_factory.mktemp("columns"), "linear", "table", *options)


@pytest.fixture(scope="module")
def of_images(tmp_path_factory):
    return Fitted(
        tmp_path_factory.mktemp("images"), "linear", "images", "--intensity", "global-mean"
    )


def test_only_labelled_subjects_are_validated(of_columns):
    out = of_columns.apply(NEW.assign(dx=["MCI", None, *NEW.dx[2:]]))
    scores, truth, found = predictions(out).score[2:], ILL[~OLD][2:], metrics(out)
    assert found["model"]["auc"]["value"] == pytest.approx(roc_auc_score(truth, scores))
    assert found["model"]["specificity"]["value"] == pytest.approx(
        recall_score(~truth, scores <= 0)
    )
    assert "neither dx = AD nor dx = CN: s31, s32" in found["warnings"][0]
    assert "model" not in metrics(of_columns.apply(NEW.drop(columns="dx")))
    assert metrics(of_columns.apply(NEW[NEW.dx == "CN"]))["model"]["sensitivity"]["value"] is None


def test_the_label_may_be_coded_otherwise(of_columns):
    out = of_columns.apply(NEW.replace({"CN": "control"}), "--negative", "control")
    assert list(predictions(out).truth) == list(ILL[~OLD])


@pytest.mark.parametrize(
    "reversal", [("--positive", "cn"), ("--label", "DX==CN"), ("--label", "dx!=AD")]
)
def test_the_classes_cannot_be_swapped(of_columns, tmp_path, reversal):
    cohort = save(NEW, tmp_path / "new.csv")
    message = refusal("predict", of_columns.file, cohort, *reversal, "--out", tmp_path / "out")
    assert "positive class is dx = AD, so " in message
    assert "would reverse every result" in message


def test_the_same_label_in_other_words_is_no_cause_for_warning(of_columns):
    found = metrics(of_columns.apply(NEW, "--label", "DX==ad"))
    assert found["cohort"]["positive"] == "dx = AD"
    assert not any("judged here" in warning for warning in found["warnings"])


def test_a_third_class_may_be_the_positive_one(of_columns):
    out = of_columns.apply(NEW.replace({"CN": "FTD"}), "--positive", "FTD", "--negative", "AD")
    assert "judged here against dx = FTD" in metrics(out)["warnings"][0]


def test_another_label_does_not_rename_the_models_calls(of_columns):
    found = metrics(of_columns.apply(NEW, "--label", "age>=65"))
    assert found["analysis"]["trained_classes"] == ["dx = CN", "dx = AD"]
    assert "trained to find dx = AD, and is judged here against age >= 65" in found["warnings"][0]


def test_the_missing_value_markers_of_training_are_reused(of_columns):
    expected, coded = predictions(of_columns.apply(NEW)).score, NEW.fillna(-9999)
    np.testing.assert_array_equal(predictions(of_columns.apply(coded)).score, expected)
    np.testing.assert_allclose(load_model(of_columns.file).decision_function(coded), expected)


@pytest.mark.parametrize(
    ("table", "words"),
    [
        (NEW.assign(b=NEW.b / 1000), "Columns that look recoded since training: b ("),
        (NEW.assign(a=[99.5, *NEW.a[1:]]), "far outside the training range: a (s31)"),
        (
            NEW.assign(site=["Hull", *NEW.site[1:]]),
            "never saw, taken as missing: site (of subject s31)",
        ),
        (NEW, "averages over the training set's: c (s34)"),
        (EVERYONE[29:], "Also in the model's training set: s30 ("),
        (EVERYONE[29:].replace("s30", "s30_ses-2"), "training set: s30_ses-2 ("),
    ],
)
def test_what_differs_from_training_is_pointed_out(of_columns, table, words):
    assert any(words in warning for warning in metrics(of_columns.apply(table))["warnings"])


def test_absent_columns_and_words_for_numbers_are_refused(of_columns, tmp_path):
    table = save(NEW.drop(columns=["a", "site"]).assign(b="high"), tmp_path / "new.csv")
    message = refusal("predict", of_columns.file, table, "--out", tmp_path / "out")
    assert "columns that were not found: a, site" in message
    assert "column 'b' should hold numbers but has 'high'" in message


def test_new_images_get_the_models_mask_and_intensity(of_images, tmp_path):
    scans = np.where(INSIDE, SCANS[~OLD] * 4, np.nan)
    scans[1, 1:40] *= 5
    images = ("--images", write_scans(tmp_path, NEW, scans, "analyze"))
    out = apply(of_images.file, *images, out=tmp_path / "out")
    training, new = (
        x / x.mean(axis=1)[:, None] for x in (features_of("images")[OLD], scans[:, INSIDE])
    )
    expected = RethresholdedSVC().fit(training, ILL[OLD]).decision_function(new)
    np.testing.assert_allclose(predictions(out).score, expected, rtol=1e-4, atol=1e-4)  # float32
    model = load_model(of_images.file)
    np.testing.assert_allclose(model.decision_function(scans), expected, rtol=1e-4, atol=1e-4)
    assert any("training range: s32." in warning for warning in metrics(out)["warnings"])


def test_images_of_another_space_are_refused(of_images, tmp_path):
    images = ("--images", write_scans(tmp_path, NEW, SCANS[~OLD], "mgh"))
    message = refusal("predict", of_images.file, *images, "--out", tmp_path / "out")
    assert "has 120 vertices, not a grid of 4 x 5 x 6 voxels, unlike the model's images" in message
    table = save(NEW, tmp_path / "new.csv")
    message = refusal("predict", of_images.file, table, "--out", tmp_path / "out")
    assert "The model needs these images" in message


def test_an_adjusted_model_refuses_a_new_site(tmp_path):
    fitted = Fitted(tmp_path, "linear", "table", *ADJUST)
    table = save(NEW.assign(site="Hull"), tmp_path / "new.csv")
    message = refusal("predict", fitted.file, table, "--out", tmp_path / "new")
    assert (
        "adjusted for site, so every subject needs a value of it among Leeds, UCL, York" in message
    )


@pytest.mark.parametrize("chemotherapy", [(), ("Induction", "Concurrent")])
def test_the_hypothyroidism_model_validates_on_the_external_cohort(data, tmp_path, chemotherapy):
    old, new = (data / f"hypothyroidism/data_{name}.csv" for name in ("training", "validation"))
    names = ["Sex", "Age", *chemotherapy, "Thyroid_volume", "Thyroid_mean"]
    options = [word for name in names for word in ("--columns", name)]
    options += ["--label", "g2_event", "--positive", 1, "--no-selection", "--members", 2, "--cv", 2]
    model = train(old, *options, out=tmp_path / "out", method="ensemble") / "model.npz"
    out = apply(model, new, out=tmp_path / "new")
    training, external, found = pd.read_csv(old), pd.read_csv(new), metrics(out)
    estimator = BalancedEnsembleSVC(members=2).fit(training[names], training.g2_event)
    risks, scores = (
        estimator.predict_proba(external[names])[:, 1],
        estimator.decision_function(external[names]),
    )
    assert found["model"]["auc"]["value"] == pytest.approx(roc_auc_score(external.g2_event, scores))
    assert found["model"]["brier"]["value"] == pytest.approx(
        brier_score_loss(external.g2_event, risks)
    )
    recoded = "".join(warning for warning in found["warnings"] if "recoded" in warning)
    assert tuple(name for name in names if name in recoded) == chemotherapy

"""Each node alone, in a graph of Nipype's own nodes."""

import json
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from nipype import IdentityInterface, Node, Select, Workflow
from sklearn.metrics import roc_auc_score
from sklearn.svm import SVC

from svmclass import InputError, RethresholdedSVC, interfaces, nested_cv
from tests.runs import VERTICES, read_overlays, simulate_study, write_overlay
from tests.support import predictions, run


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    return simulate_study(tmp_path_factory.mktemp("study"))


@pytest.fixture(scope="module")
def alone(tmp_path_factory):
    """Feeds an interface from a foreign node, and returns what others receive from it."""

    def alone(interface, wanted, **inputs):
        source = Node(IdentityInterface(fields=list(inputs)), "source")
        source.inputs.trait_set(**inputs)
        node, graph = Node(interface, "node"), Workflow("theirs", tmp_path_factory.mktemp("graph"))
        graph.config["execution"] |= {"crashdump_dir": graph.base_dir, "create_report": False}
        graph.connect([(source, node, [(name, name) for name in inputs])])
        for name in wanted.split():
            graph.connect(node, name, Node(Select(index=0), name), "inlist")
        done = {node.name: node for node in graph.run().nodes}
        received = [done["node"].get_output(name) for name in wanted.split()]
        return received if len(received) > 1 else received[0]

    return alone


@pytest.fixture(scope="module")
def gather(alone):
    return lambda **inputs: alone(interfaces.GatherFeatures(), "features_file", **inputs)


@pytest.fixture(scope="module")
def features_file(study, gather):
    return gather(in_files=study.in_files, subject_ids=study.ids)


@pytest.fixture(scope="module")
def kernel_file(alone, features_file):
    return alone(interfaces.ComputeKernel(), "kernel_file", features_file=features_file)


@pytest.fixture(scope="module")
def model_file(study, alone, features_file):
    node = interfaces.NestedRethreshold(C=0.5)
    return alone(node, "model_file", features_file=features_file, labels=study.labels)


def table_in(file):
    return predictions(Path(file).parent)


def centred_gram(gram):
    centring = np.eye(len(gram)) - 1 / len(gram)
    return centring @ gram @ centring


def test_read_cohort_joins_by_id_from_relative_paths(study, alone, monkeypatch):
    monkeypatch.chdir(study.folder)
    node = interfaces.ReadCohort(
        label="diagnosis", positive="AD", images="{subject}_{hemi}.mgh", exclude=study.ids[0]
    )
    ids, labels, in_files, cohort_file = alone(
        node, "subject_ids labels in_files cohort_file", table_file="participants.tsv"
    )
    assert (ids, labels, in_files) == (study.ids[1:], study.labels[1:], study.in_files[1:])
    assert Path(cohort_file).is_file()


@pytest.mark.parametrize("form", ["right first", "a file each", "stacks", "masked"])
def test_the_kernel_is_that_of_the_files(study, alone, gather, tmp_path, form):
    left, right = np.split(study.features, 2, axis=1)
    features = study.features
    if form == "right first":
        inputs = {"in_files": [own[:: (-1) ** k] for k, own in enumerate(study.in_files)]}
    elif form == "a file each":
        inputs, features = {"in_files": [Path(own[0]) for own in study.in_files]}, left
    elif form == "stacks":
        inputs = {"stack_files": [tmp_path / "rh.all.mgz", tmp_path / "lh.all.mgz"]}
        for file, values in zip(inputs["stack_files"], (right, left), strict=True):
            write_overlay(file, values)
    else:
        masks = [tmp_path / "rh.mask.mgh", tmp_path / "lh.mask.mgh"]
        write_overlay(masks[0], np.arange(VERTICES) < 5)
        write_overlay(masks[1], np.arange(VERTICES) >= 5)
        inputs = {"in_files": study.in_files, "mask_files": masks}
        features = np.hstack([left[:, 5:], right[:, :5]])
    store = gather(subject_ids=study.ids, **inputs)
    kernel = np.load(alone(interfaces.ComputeKernel(), "kernel_file", features_file=store))
    assert kernel["subject_ids"].tolist() == study.ids
    expected = centred_gram(features @ features.T)
    np.testing.assert_allclose(centred_gram(kernel["gram"]), expected, atol=1e-9)


def test_nested_rethreshold_takes_a_kernel_alone_and_columns_of_a_frame(study, alone, kernel_file):
    file, metrics_file = alone(
        interfaces.NestedRethreshold(cv=3, seed=4),
        "predictions_file metrics_file",
        kernel_file=kernel_file,
        labels=study.rows.diagnosis == "AD",
        groups=tuple(study.rows.family),
    )
    expected = nested_cv(study.gram, study.labels, cv=table_in(file).fold, groups=study.rows.family)
    np.testing.assert_allclose(table_in(file).score, expected.score, atol=1e-6)
    assert (table_in(file).groupby(study.rows.family).fold.nunique() == 1).all()
    auc = json.loads(Path(metrics_file).read_text())["model"]["auc"]["value"]
    assert auc == pytest.approx(roc_auc_score(study.labels, expected.score))


def test_the_report_of_a_kernel_alone_names_its_images(study, alone, kernel_file):
    predictions_file, metrics_file = alone(
        interfaces.NestedRethreshold(),
        "predictions_file metrics_file",
        kernel_file=kernel_file,
        labels=study.labels,
    )
    count = study.features.shape[1]
    assert json.loads(Path(metrics_file).read_text())["analysis"]["features"] == {"images": count}
    page = alone(
        interfaces.WriteReport(),
        "report_file",
        predictions_file=predictions_file,
        metrics_file=metrics_file,
    )
    assert f"from {count} image values" in Path(page).read_text()


def test_confounds_come_from_a_table_in_any_order(study, alone, kernel_file, tmp_path):
    study.rows[["participant_id", "age"]][::-1].to_csv(tmp_path / "age.csv", index=False)
    inputs = {"labels": study.labels, "confounds_file": tmp_path / "age.csv"}
    node = interfaces.NestedRethreshold(adjust=True)
    file = alone(node, "predictions_file", kernel_file=kernel_file, **inputs)
    run(*study.command("rethreshold", tmp_path / "out", "--confound", "age", "--adjust"))
    np.testing.assert_array_equal(table_in(file).score, predictions(tmp_path / "out").score)


def test_platt_ensemble_equals_the_command(study, alone, features_file, tmp_path):
    node = interfaces.PlattEnsemble(members=2, cv=3)
    file = alone(node, "predictions_file", features_file=features_file, labels=study.labels)
    run(*study.command("ensemble", tmp_path, "--members", 2, "--cv", 3))
    pd.testing.assert_frame_equal(
        *(t.drop(columns="label") for t in (table_in(file), predictions(tmp_path)))
    )


def test_shares_of_a_permutation_test_join_into_the_whole(study, alone, kernel_file):
    inputs = {"kernel_file": kernel_file, "labels": study.labels}
    whole, *shares = (
        alone(interfaces.PermutationTest(first=first), "null_file", n_permutations=n, **inputs)
        for first, n in ((0, 9), (4, 5), (0, 4))
    )
    before = alone(interfaces.NestedRethreshold(), "metrics_file", **inputs)
    joined, after = alone(
        interfaces.SummarisePermutations(),
        "null_file metrics_file",
        null_files=shares,
        metrics_file=before,
    )
    null, metrics = np.load(whole)["auc"], json.loads(Path(after).read_text())
    np.testing.assert_array_equal(np.load(joined)["auc"], null)
    assert metrics["permutation"]["auc"] == (1 + sum(null >= metrics["model"]["auc"]["value"])) / 10


def test_fold_files_must_be_all_of_one_analysis(study, alone, kernel_file, tmp_path):
    inputs = {"kernel_file": kernel_file, "labels": study.labels, "cv": "3"}
    first, second, other = (
        alone(interfaces.ScoreFolds(job=job, seed=seed), "fold_file", fold_jobs=2, **inputs)
        for job, seed in ((0, 0), (1, 0), (1, 1))
    )
    whole, joined = (
        table_in(alone(interfaces.NestedRethreshold(**more), "predictions_file", **inputs))
        for more in ({}, {"fold_files": [second, first]})
    )
    assert joined.equals(whole)
    for files, message in (([first], "every job"), ([first, other], "another analysis")):
        with pytest.raises(InputError, match=message):
            interfaces.NestedRethreshold(fold_files=files, **inputs).run(tmp_path)


@pytest.mark.parametrize("other", [{"cv": "3"}, {"kernel": "rbf"}, {"groups": np.arange(30) // 2}])
def test_a_null_serves_only_its_own_analysis(study, alone, kernel_file, tmp_path, other):
    inputs = {"kernel_file": kernel_file, "labels": study.labels}
    null = alone(interfaces.PermutationTest(**other), "null_file", n_permutations=1, **inputs)
    metrics_file = alone(interfaces.NestedRethreshold(), "metrics_file", **inputs)
    with pytest.raises(InputError, match="another analysis"):
        interfaces.SummarisePermutations(null_files=null, metrics_file=metrics_file).run(tmp_path)


def test_a_null_of_other_features_is_refused(study, alone, gather, kernel_file, tmp_path):
    other = gather(subject_ids=study.ids, in_files=study.in_files, intensity="global-mean")
    test = interfaces.PermutationTest(n_permutations=1, labels=study.labels)
    null = alone(test, "null_file", features_file=other)
    method = interfaces.NestedRethreshold(labels=study.labels)
    metrics_file = alone(method, "metrics_file", kernel_file=kernel_file)
    with pytest.raises(InputError, match="another analysis"):
        interfaces.SummarisePermutations(null_files=null, metrics_file=metrics_file).run(tmp_path)


def test_groups_and_strata_are_recorded_without_a_cohort_file(study, alone, kernel_file):
    inputs = {"kernel_file": kernel_file, "labels": study.labels, "groups": study.rows.family}
    test = interfaces.PermutationTest(n_permutations=1, strata=study.rows.site)
    file = alone(
        interfaces.SummarisePermutations(),
        "metrics_file",
        null_files=alone(test, "null_file", **inputs),
        metrics_file=alone(interfaces.NestedRethreshold(), "metrics_file", **inputs),
    )
    analysis = json.loads(Path(file).read_text())["analysis"]
    assert (analysis["group"], analysis["permute_within"]) == ("group", "the given strata")


def test_files_named_for_other_subjects_are_refused(study, tmp_path):
    node = interfaces.GatherFeatures(subject_ids=study.ids[::-1], in_files=study.in_files)
    with pytest.raises(InputError, match="not in the order of subject_ids"):
        node.run(tmp_path)


def test_exported_weights_are_libsvms(study, alone, features_file, model_file):
    inputs = {"model_file": model_file, "features_file": features_file}
    weights, patterns = alone(interfaces.ExportMaps(), "weight_files pattern_files", **inputs)
    centred = study.features - study.features.mean(axis=0)
    expected = SVC(kernel="linear", C=0.5, tol=1e-9).fit(centred, study.labels).coef_[0]
    weights, pattern = (
        read_overlays(file for file in files if file.endswith(".mgh"))
        for files in (weights, patterns)
    )
    np.testing.assert_allclose(weights, expected, atol=1e-5)
    assert np.corrcoef(pattern, centred.T @ centred @ expected)[0, 1] == pytest.approx(1)


def test_apply_model_equals_the_estimator(study, alone, gather, model_file, tmp_path):
    new = simulate_study(tmp_path, n=6, seed=1)
    store = gather(in_files=new.in_files, subject_ids=new.ids, model_file=model_file)
    inputs = {"model_file": model_file, "features_file": store}
    file = alone(interfaces.ApplyModel(), "predictions_file", **inputs)
    fitted = RethresholdedSVC(Cs=[0.5]).fit(study.features, study.labels)
    np.testing.assert_allclose(
        table_in(file).score, fitted.decision_function(new.features), atol=1e-5
    )


def test_the_audit_names_identical_scans(study, alone, gather):
    store = gather(in_files=[*study.in_files, study.in_files[2]], subject_ids=[*study.ids, "twin"])
    inputs = {"features_file": store, "labels": [*study.labels, 0]}
    cohort_file = alone(interfaces.AuditInputs(), "cohort_file", **inputs)
    file = alone(interfaces.NestedRethreshold(), "metrics_file", cohort_file=cohort_file, **inputs)
    warnings = json.loads(Path(file).read_text())["warnings"]
    assert any("twin" in warning and study.ids[2] in warning for warning in warnings)


@pytest.mark.parametrize(
    ("node", "option", "field"),
    [
        (interfaces.NestedRethreshold, "group", "groups"),
        (
            lambda **given: interfaces.PermutationTest(n_permutations=1, **given),
            "permute_within",
            "strata",
        ),
    ],
)
def test_a_grouping_that_was_read_may_not_be_left_unconnected(
    study, alone, kernel_file, tmp_path, node, option, field
):
    images = study.images[1]
    read = interfaces.ReadCohort(label="diagnosis", positive="AD", images=images)
    column = {option: "family" if option == "group" else "site"}
    cohort_file = alone(read, "cohort_file", table_file=study.table, **column)
    with pytest.raises(InputError, match=f"connect {field}"):
        node(kernel_file=kernel_file, labels=study.labels, cohort_file=cohort_file).run(tmp_path)


@pytest.mark.parametrize(
    ("inputs", "message"),
    [
        ({"labels": [0, 1] * 5}, "10 labels for 30 subjects"),
        ({"gamma": 0.1}, "needs kernel='rbf'"),
        ({"adjust": True}, "confounds_file"),
        ({"cv": "by:site"}, "folds"),
    ],
)
def test_inputs_that_do_not_fit_together_are_refused(study, kernel_file, tmp_path, inputs, message):
    node = interfaces.NestedRethreshold(**{"labels": study.labels} | inputs)
    with pytest.raises(InputError, match=message):
        node.run(tmp_path, kernel_file=kernel_file)


def test_a_node_whose_cached_file_was_deleted_runs_again(features_file, kernel_file, tmp_path):
    def compute():
        node = Node(interfaces.ComputeKernel(features_file=features_file), "k", base_dir=tmp_path)
        return Path(node.run().outputs.kernel_file)

    compute().unlink()
    assert compute().read_bytes() == Path(kernel_file).read_bytes()


def test_traits_survive_the_trip_to_a_worker(study):
    node = interfaces.GatherFeatures(in_files=study.in_files, subject_ids=np.arange(30))
    assert pickle.loads(pickle.dumps(node)).inputs.subject_ids == [str(k) for k in range(30)]

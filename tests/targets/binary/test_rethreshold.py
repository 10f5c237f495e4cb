import joblib
import numpy as np
import pytest
from sklearn.impute import SimpleImputer
from sklearn.model_selection import (
    LeaveOneGroupOut,
    LeaveOneOut,
    RepeatedStratifiedKFold,
    StratifiedGroupKFold,
    StratifiedKFold,
    StratifiedShuffleSplit,
    cross_val_predict,
)
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from svmclass import InputError, RethresholdedSVC, nested_cv
from svmclass.stats.folds import Splitting
from svmclass.svm.preprocessing.coding import Columns
from svmclass.svm.preprocessing.fold import Sample
from svmclass.targets.binary.outcome import BinaryOutcome
from svmclass.threads import thread_count
from tests.oracles import reference
from tests.simulators.arrays import cross_validate, rethresholding
from tests.simulators.cohorts import age_cohort, image_features, image_gram, labels

Y = labels(6, 10)
GRAM = image_gram(np.random.default_rng(0), Y)


def assert_equal_folds(result, folds, held_out):
    for fold, subjects in zip(folds, held_out, strict=True):
        assert result.C[subjects] == pytest.approx(fold.C)
        assert result.offset[subjects] == pytest.approx(fold.offset, abs=1e-5)
        assert result.score[subjects] == pytest.approx(fold.score, abs=1e-5)
        assert result.plain_score[subjects] == pytest.approx(fold.plain_score, abs=1e-5)


@pytest.mark.parametrize(
    ("gamma", "criterion"), [(None, "balance"), (None, "youden"), (0.05, "balance")]
)
def test_leave_one_out_equals_a_loop_over_libsvm(gamma, criterion):
    options = {"kernel": "rbf", "gammas": [gamma]} if gamma else {}
    result = nested_cv(GRAM, Y, criterion=criterion, **options)
    Cs = reference.default_Cs(reference.kernel_for(GRAM, None, gamma))
    folds = reference.leave_one_out(GRAM, Y, Cs, gamma=gamma, criterion=criterion)
    assert_equal_folds(result, folds, range(Y.size))


@pytest.mark.parametrize("cv", ["loo", 4])
def test_groups_leave_together_in_both_loops(cv):
    groups, Cs = np.array([0, 0, 1, 2, 3, 4, 4, 5, 5, 5, 6, 7, 7, 8, 9, 9]), [0.02, 1.0]
    result = nested_cv(GRAM, Y, Cs=Cs, groups=groups, cv=cv)
    assert all(np.ptp(result.fold[groups == group]) == 0 for group in groups)
    held_out = [result.fold == fold for fold in np.unique(result.fold)]
    folds = [reference.outer_fold(GRAM, Y, own, Cs, groups=groups) for own in held_out]
    assert_equal_folds(result, folds, held_out)


@pytest.mark.parametrize("cv", ["loo", 4])
@pytest.mark.parametrize("adjusted", [False, True])
def test_copies_of_a_scan_count_once_in_the_centre(cv, adjusted, monkeypatch):
    # With noise added for the regression's sake, copies would no longer be alike.
    monkeypatch.setattr("svmclass.svm.preprocessing.fold.equalising_noise", lambda *given: None)
    groups = np.repeat(np.arange(Y.size), [3, 2, 2, 2, 1, 2, *[1] * 9, 2])
    gram, y, Cs = GRAM[np.ix_(groups, groups)], Y[groups], [0.02, 1.0]
    age = np.random.default_rng(1).normal(size=Y.size)[groups]
    sample = Sample(gram, design=np.column_stack([age**0, age]) if adjusted else None)
    result = cross_validate(sample, y, rethresholding(Cs=Cs), Splitting.parse(cv, groups))
    held_out = [result.fold == fold for fold in np.unique(result.fold)]
    options = {"groups": groups, "weights": 1 / np.bincount(groups)[groups]}
    options["confounds"] = age if adjusted else None
    for own in held_out:
        expected = reference.outer_fold(gram, y, own, Cs, **options).score
        assert result.score[own] == pytest.approx(expected, abs=1e-5)


def test_features_that_the_confounds_explain_leave_no_rounding_to_fit():
    age = np.random.default_rng(0).normal(70, 8, Y.size)
    sample = Sample(None, Columns.numeric(age[:, None]), np.column_stack([age**0, age]))
    result = cross_validate(sample, Y, rethresholding(), Splitting())
    assert result.all_tied.all()
    assert not result.score.any()


@pytest.mark.parametrize("cv", ["loo", 4])
@pytest.mark.parametrize("gamma", [None, 0.001])
def test_confound_regression_is_refitted_for_every_inner_model(gamma, cv):
    X, y, age = age_cohort(np.random.default_rng(0), 0.1, 6, 10)
    confounds, gram = np.column_stack([age, np.arange(y.size) % 2]), X @ X.T
    method = (
        rethresholding("rbf", [0.5, 8.0], [gamma]) if gamma else rethresholding(Cs=[0.001, 0.1])
    )
    sample = Sample(gram, design=np.column_stack([np.ones(y.size), confounds]))
    result = cross_validate(sample, y, method, Splitting.parse(cv))
    held_out = [result.fold == fold for fold in np.unique(result.fold)]
    options = {"gamma": gamma, "confounds": confounds}
    folds = [reference.outer_fold(gram, y, own, method.grid.Cs, **options) for own in held_out]
    assert_equal_folds(result, folds, held_out)


def test_the_default_gammas_follow_the_median_distance():
    gammas = reference.default_gammas(GRAM)
    default, given = (nested_cv(GRAM, Y, kernel="rbf", gammas=own) for own in (None, gammas))
    assert np.array_equal(default.score, given.score)


def test_the_estimator_in_a_loop_gives_the_same_scores():
    X, Cs = image_features(np.random.default_rng(0), Y), [0.02, 0.2, 2.0]
    expected = cross_val_predict(
        RethresholdedSVC(Cs=Cs), X, Y, cv=LeaveOneOut(), method="decision_function"
    )
    assert nested_cv(X @ X.T, Y, Cs=Cs).score == pytest.approx(expected, abs=1e-8)


def test_table_columns_are_imputed_and_scaled_inside_each_fold():
    rng = np.random.default_rng(0)
    X = np.where(rng.random((Y.size, 20)) < 0.1, np.nan, rng.normal(size=(Y.size, 20)) + Y[:, None])
    pipeline = make_pipeline(SimpleImputer(), StandardScaler(), RethresholdedSVC())
    expected = cross_val_predict(pipeline, X, Y, cv=LeaveOneOut(), method="decision_function")
    result = cross_validate(Sample(table=Columns.numeric(X)), Y, rethresholding(), Splitting())
    assert result.score == pytest.approx(expected, abs=1e-8)


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_a_subjects_own_label_does_not_move_its_score(kernel):
    y = labels(11, 23)
    gram = image_gram(np.random.default_rng(0), y)
    result = nested_cv(gram, y, kernel=kernel)
    for subject in range(y.size):
        flipped = nested_cv(gram, y ^ (np.arange(y.size) == subject), kernel=kernel)
        assert flipped.score[subject] == pytest.approx(result.score[subject], abs=1e-7)
        assert flipped.plain_score[subject] == pytest.approx(result.plain_score[subject], abs=1e-7)


def test_leave_pair_out_wins_come_from_models_that_saw_neither_subject():
    wins = nested_cv(GRAM, Y, Cs=[0.1]).pair_wins
    for i, j in np.ndindex(wins.shape):
        pair = [i, Y.sum() + j]
        scores, _ = reference.fit_scores(GRAM, Y, ~np.isin(np.arange(Y.size), pair), 0.1)
        assert wins[i, j] == (scores[pair[0]] > scores[pair[1]])


def test_the_features_units_and_origin_change_nothing():
    X = image_features(np.random.default_rng(0), Y)
    moved = 1024 * (X + 3)
    assert nested_cv(moved @ moved.T, Y).score == pytest.approx(nested_cv(GRAM, Y).score, abs=1e-7)


def test_repeats_refold_and_score_everyone_once_each():
    result = nested_cv(GRAM, Y, cv="4x3")
    folds = result.by_repeat(result.fold)
    assert result.subject.tolist() == list(range(Y.size)) * 3
    assert len({tuple(row) for row in folds}) == 3
    assert np.array_equal(result.score, nested_cv(GRAM, Y, cv="4x3", n_jobs=2).score)


def test_grouped_folds_are_stratified_and_differ_between_repeats():
    y = labels(12, 24)
    folds = Splitting(3, 5, groups=np.arange(36) // 2).folds(BinaryOutcome(y))
    assert all(np.bincount(row[y]).tolist() == [4, 4, 4] for row in folds)
    assert len({tuple(row) for row in folds}) == 5


def test_a_flat_model_is_reported_and_calls_nobody_positive():
    with pytest.warns(UserWarning, match="w = 0"):
        result = nested_cv(np.ones((Y.size, Y.size)), Y)
    assert not result.score.any()


@pytest.mark.parametrize(
    ("gram", "y", "options", "message"),
    [
        (GRAM, Y + 1, {}, "must be booleans"),
        (GRAM, np.where(Y, "AD", "HC"), {}, "must be booleans"),
        (GRAM, labels(2, 14), {}, "at least 3"),
        (GRAM[:, 1:], Y, {}, "16 x 16"),
        (GRAM * np.nan, Y, {}, "NaN"),
        (reference.distances(GRAM), Y, {}, "not distances"),
        (GRAM, Y, {"cv": 11}, "more folds"),
        (GRAM, Y, {"cv": "by:site"}, "pass that column's values"),
        (GRAM, Y, {"cv": Y}, "Without fold"),
        (GRAM, Y, {"cv": np.arange(16) % 4, "groups": np.arange(16) // 2}, "more than one fold"),
        (GRAM, Y, {"groups": [1, 2]}, "2 values of groups"),
    ],
)
def test_bad_input_is_refused(gram, y, options, message):
    with pytest.raises(InputError, match=message):
        nested_cv(gram, y, **options)


@pytest.mark.parametrize(
    "splitter",
    [
        StratifiedKFold(4, shuffle=True, random_state=1),
        RepeatedStratifiedKFold(n_splits=3, n_repeats=2, random_state=0),
        StratifiedShuffleSplit(3, test_size=4, train_size=10, random_state=0),
        StratifiedGroupKFold(3),
        LeaveOneGroupOut(),
    ],
    ids=lambda splitter: type(splitter).__name__,
)
def test_a_splitter_gives_the_scores_of_libsvm_on_its_splits(splitter):
    groups = np.arange(Y.size) // 2 if "Group" in repr(splitter) else None
    splits, Cs = list(splitter.split(GRAM, Y, groups)), [0.02, 1.0]
    found = nested_cv(GRAM, Y, Cs=Cs, cv=splitter, groups=groups).to_frame()
    folds = [fold for _, fold in found.groupby(["repeat", "fold"])]
    for fold, (training, test) in zip(folds, splits, strict=True):
        rows = np.union1d(training, test)
        among = None if groups is None else groups[rows]
        expected = reference.outer_fold(
            GRAM[np.ix_(rows, rows)], Y[rows], np.isin(rows, test), Cs, groups=among
        )
        assert fold.subject.tolist() == sorted(test)
        assert fold.score.tolist() == pytest.approx(expected.score, abs=1e-5)
    assert nested_cv(GRAM, Y, Cs=Cs, cv=splits, groups=groups).to_frame().equals(found)


def test_leave_one_out_as_a_splitter_shares_its_pairs():
    found = nested_cv(GRAM, Y, cv=LeaveOneOut())
    assert found.pair_wins is not None
    assert found.to_frame().equals(nested_cv(GRAM, Y).to_frame())


def test_a_splitter_may_not_split_a_group():
    with pytest.raises(InputError, match="group on both sides"):
        nested_cv(GRAM, Y, cv=StratifiedKFold(4), groups=np.arange(Y.size) % 8)


@pytest.mark.parametrize("n_jobs", [None, -1, -2, np.int64(2)])
def test_n_jobs_means_what_it_does_in_scikit_learn(n_jobs):
    assert np.array_equal(nested_cv(GRAM, Y, n_jobs=n_jobs).score, nested_cv(GRAM, Y).score)
    assert thread_count(n_jobs) == joblib.effective_n_jobs(n_jobs)

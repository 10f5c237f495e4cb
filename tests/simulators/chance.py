"""Analyses of simulated cohorts in which there is nothing to find.

Unless it says otherwise, each function returns the mean sensitivity, specificity and AUC over
``cohorts`` cohorts. ``sizes`` is the number of positives and of negatives.
"""

import numpy as np

from svmclass import binary_metrics, nested_cv
from svmclass.stats.baselines import cross_validate_baseline
from svmclass.stats.folds import Splitting
from svmclass.stats.metrics.binary import auc_value, balanced_accuracy_value
from svmclass.stats.permutation import Shuffler, p_value
from svmclass.svm.preprocessing.coding import Columns
from svmclass.svm.preprocessing.fold import Sample
from svmclass.targets.binary.ensemble import EnsembleMethod
from svmclass.targets.binary.outcome import BinaryOutcome
from tests.oracles import reference
from tests.simulators.arrays import cross_validate, rethresholding
from tests.simulators.cohorts import age_cohort, clinical_table, image_features, labels, noise_gram


def generators(cohorts):
    """Return a random generator for each cohort, seeded with the cohort's number."""
    return map(np.random.default_rng, range(cohorts))


def mean_rates(cohorts, analyse):
    """Return the mean sensitivity, specificity and AUC over simulated cohorts.

    ``analyse`` takes a random generator, and returns one cohort's labels and held-out scores.
    """
    found = [binary_metrics(y, score > 0, score) for y, score in map(analyse, generators(cohorts))]
    return np.mean([[m.sensitivity.value, m.specificity.value, m.auc.value] for m in found], axis=0)


def rethreshold_on_noise(sizes, C_per_unit=None, cohorts=100, **options):
    """Return the re-thresholded SVM's mean sensitivity, specificity and AUC on images of noise.

    C is tuned, unless ``C_per_unit`` fixes it relative to the scale of the kernel.
    """

    def analyse(rng):
        y, gram = labels(*sizes), noise_gram(rng, sum(sizes))
        Cs = None if C_per_unit is None else [C_per_unit * reference.default_Cs(gram)[1]]
        return y, nested_cv(gram, y, Cs=Cs, **options).score

    return mean_rates(cohorts, analyse)


def weighted_on_noise(sizes, cohorts=100):
    """Return the mean sensitivity, specificity and AUC on noise, with balanced class weights."""

    def analyse(rng):
        y, X = labels(*sizes), rng.normal(size=(sum(sizes), 4))
        return y, nested_cv(X @ X.T, y, class_weight="balanced").score

    return mean_rates(cohorts, analyse)


def uncentred_on_noise(sizes, cohorts=15):
    """Return the mean sensitivity, specificity and AUC on noise when scores are not centred.

    This is the poster's method as printed, run with libsvm at C = 1/4 per unit of the kernel.
    """

    def analyse(rng):
        y, gram = labels(*sizes), reference.centre(noise_gram(rng, sum(sizes)))
        folds = reference.leave_one_out(gram, y, reference.default_Cs(gram)[:1], centred=False)
        return y, np.concatenate([fold.score for fold in folds])

    return mean_rates(cohorts, analyse)


def ensemble_on_noise(sizes, cv, columns=None, cohorts=100, members=3):
    """Return the ensemble's mean sensitivity, specificity and AUC on noise.

    The features are a table of so many ``columns`` or, with None, images.
    """

    def analyse(rng):
        y = labels(*sizes)
        sample = (
            Sample(reference.centre(noise_gram(rng, y.size)))
            if columns is None
            else Sample(table=Columns.numeric(rng.normal(size=(y.size, columns))))
        )
        ensemble = EnsembleMethod(members, selection=False)
        return y, cross_validate(sample, y, ensemble, Splitting.parse(cv)).score

    return mean_rates(cohorts, analyse)


def ranking_on_shuffled_labels(cohorts=20, patients=209, events=48, features=30, cv=10):
    """Return the ranked ensemble's mean sensitivity, specificity and AUC on shuffled labels."""

    def analyse(rng):
        X, y = clinical_table(rng, patients, events, features)
        y, sample = rng.permutation(y), Sample(table=Columns.numeric(X))
        ensemble = EnsembleMethod(members=3, features_per_subset=2)
        return y, cross_validate(sample, y, ensemble, Splitting.parse(cv)).score

    return mean_rates(cohorts, analyse)


def baseline_on_noise(columns, cohorts=100):
    """Return the logistic baseline's mean sensitivity, specificity and AUC on columns of noise."""

    def analyse(rng):
        y = labels(11, 23)
        table = Columns.numeric(rng.normal(size=(y.size, columns)))
        return y, cross_validate_baseline(
            Sample(table=table), BinaryOutcome(y), Splitting(), "balance"
        ).score[0]

    return mean_rates(cohorts, analyse)


def scanned_twice(rng, y):
    """Draw two similar scans of noise a subject; return the Gram matrix, labels and groups."""
    subject = np.repeat(np.arange(y.size), 2)
    X = image_features(rng, y, 0.0)[subject] + 0.2 * image_features(rng, y[subject], 0.0)
    return X @ X.T, y[subject], subject


def repeated_scans(grouped, cohorts=100):
    """Return the mean sensitivity, specificity and AUC on noise with two scans of each subject.

    Unless they are ``grouped``, one scan is trained on while the other is held out, which leaks.
    """

    def analyse(rng):
        gram, y, subject = scanned_twice(rng, labels(8, 12))
        return y, nested_cv(gram, y, groups=subject if grouped else None).score

    return mean_rates(cohorts, analyse)


def patients_scanned_twice(kernel, cohorts=100):
    """Return the mean sensitivity, specificity and AUC on noise if only patients have two scans."""

    def analyse(rng):
        subject = np.repeat(np.arange(34), np.where(labels(11, 23), 2, 1))
        gram = 4 * noise_gram(rng, 34)[np.ix_(subject, subject)] + noise_gram(rng, subject.size)
        return subject < 11, nested_cv(gram, subject < 11, kernel=kernel, groups=subject).score

    return mean_rates(cohorts, analyse)


def adjusted_scores(sample, y, method):
    """Return five-fold held-out scores from ``method``, which is "ensemble", "linear" or "rbf"."""
    if method == "ensemble":
        ensemble = EnsembleMethod(3, selection=False)
        return cross_validate(sample, y, ensemble, Splitting(5)).score
    return cross_validate(sample, y, rethresholding(method), Splitting(5)).score


def gaps_in_columns_that_follow_age(method, cohorts=100):
    """Return the mean sensitivity, specificity and AUC, adjusted for age, with missing values.

    Age alone decides the label. The columns follow age, and a fifth of their values are missing.
    """

    def analyse(rng):
        X, y, age = age_cohort(rng, 0.0, 17, 43, features=30)
        table = Columns.numeric(np.where(rng.random(X.shape) < 0.2, np.nan, X + 2 * age[:, None]))
        return y, adjusted_scores(Sample(None, table, np.column_stack([age**0, age])), y, method)

    return mean_rates(cohorts, analyse)


def label_from_age(adjust, effect=0.0, kernel="linear", cohorts=100):
    """Return the mean sensitivity, specificity and AUC when both label and features follow age.

    ``adjust`` regresses age out, and ``effect`` adds a real difference between the classes.
    """

    def analyse(rng):
        X, y, age = age_cohort(rng, effect)
        sample = Sample(X @ X.T, design=np.column_stack([age**0, age]) if adjust else None)
        return y, cross_validate(sample, y, rethresholding(kernel), Splitting()).score

    return mean_rates(cohorts, analyse)


def false_positive_rates(grouped, cohorts=400, permutations=39):
    """Return how often noise gives a permutation p <= 0.05, for balanced accuracy and AUC."""

    def p_values(rng):
        y, groups = labels(8, 12), None
        if grouped:
            gram, y, groups = scanned_twice(rng, y)
        else:
            X = image_features(rng, y, 0.0)
            gram = X @ X.T
        shuffler = Shuffler(
            BinaryOutcome(y), Splitting(groups=groups, seed=rng.integers(2**31)), None
        )
        runs = [
            (own, nested_cv(gram, own, groups=groups).score)
            for own in (y, *(shuffler.draw(k).values for k in range(permutations)))
        ]
        found = np.array([[balanced_accuracy_value(*run), auc_value(*run)] for run in runs])
        return [p_value(statistic[0], statistic[1:]) for statistic in found.T]

    return (np.array([p_values(rng) for rng in generators(cohorts)]) <= 0.05).mean(axis=0)

"""Accuracy and false positive rates on simulated cohorts in which there is nothing to find."""

import numpy as np

from svmclass.svm.preprocessing.fold import Sample
from tests.oracles import reference
from tests.simulators.chance import (
    adjusted_scores,
    baseline_on_noise,
    ensemble_on_noise,
    false_positive_rates,
    gaps_in_columns_that_follow_age,
    label_from_age,
    mean_rates,
    patients_scanned_twice,
    ranking_on_shuffled_labels,
    repeated_scans,
    rethreshold_on_noise,
    uncentred_on_noise,
    weighted_on_noise,
)
from tests.simulators.cohorts import CLASS_SIZES, labels, noise_gram
from validation.studies.running import print_table


def noise_at_uneven_sites(method, cohorts=100):
    """Return the mean sensitivity, specificity and AUC on noise, adjusted for two uneven sites.

    One site has 8 patients and 2 controls, and the other has 3 and 21.
    """

    def analyse(rng):
        y, design = labels(11, 23), np.ones((34, 2))
        design[8:32, 1] = 0
        return y, adjusted_scores(
            Sample(reference.centre(noise_gram(rng, 34)), None, design), y, method
        )

    return mean_rates(cohorts, analyse)


def main():
    """Run the study and print its results in Markdown."""

    def cell(rates):
        return " / ".join(f"{rate:.2f}" for rate in rates)

    by_size = {
        "Uncentred, libsvm, C = 1/4 per unit (15 cohorts)": uncentred_on_noise,
        "Centred, C = 1/4 per unit": lambda sizes: rethreshold_on_noise(sizes, 0.25),
        "Centred, C = 1/1024 per unit": lambda sizes: rethreshold_on_noise(sizes, 2**-10),
        "Centred, C tuned": rethreshold_on_noise,
        "Centred, RBF, tuned": lambda sizes: rethreshold_on_noise(sizes, kernel="rbf"),
        "Balanced class weights, 4 features": weighted_on_noise,
        "Ensemble, images, leave-one-out": lambda sizes: ensemble_on_noise(sizes, "loo"),
        "Ensemble, images, 10 folds": lambda sizes: ensemble_on_noise(sizes, 10),
        "Ensemble, 4 columns, leave-one-out": lambda sizes: ensemble_on_noise(sizes, "loo", 4),
        "Ensemble, 4 columns, 10 folds": lambda sizes: ensemble_on_noise(sizes, 10, 4),
        "Ensemble, 20 columns, 10 folds": lambda sizes: ensemble_on_noise(sizes, 10, 20),
    }
    print_table(
        ["Noise: sensitivity / specificity / AUC", *(f"{a} v {b}" for a, b in CLASS_SIZES)],
        ([name, *(cell(run(sizes)) for sizes in CLASS_SIZES)] for name, run in by_size.items()),
    )
    others = {
        "Ensemble with ranking, shuffled labels (20 cohorts)": ranking_on_shuffled_labels,
        "Image-mean baseline on noise": lambda: baseline_on_noise(1),
        "Logistic baseline on 4 noise columns": lambda: baseline_on_noise(4),
        "Two scans a subject, random labels, ungrouped": lambda: repeated_scans(False),
        "The same, grouped": lambda: repeated_scans(True),
        "Noise, only patients scanned twice, grouped": lambda: patients_scanned_twice("linear"),
        "The same, RBF": lambda: patients_scanned_twice("rbf"),
        "Label from age alone, unadjusted": lambda: label_from_age(False),
        "The same, adjusted": lambda: label_from_age(True),
        "The same, adjusted, RBF (20 cohorts)": lambda: label_from_age(True, 0, "rbf", 20),
        "A real effect beside age, adjusted": lambda: label_from_age(True, 0.3),
        "Label from age, columns a fifth missing, adjusted, ensemble": (
            lambda: gaps_in_columns_that_follow_age("ensemble")
        ),
        "Noise at two uneven sites, adjusted, linear": lambda: noise_at_uneven_sites("linear"),
        "The same, RBF (20 cohorts)": lambda: noise_at_uneven_sites("rbf", 20),
        "The same, ensemble": lambda: noise_at_uneven_sites("ensemble"),
    }
    print_table(
        ["Simulation", "Sensitivity / specificity / AUC"],
        ([name, cell(run())] for name, run in others.items()),
    )
    print_table(
        ["400 null cohorts, 39 permutations", "p <= 0.05: balanced accuracy", "AUC"],
        (
            [name, *(f"{rate:.1%}" for rate in false_positive_rates(grouped))]
            for name, grouped in (("Independent subjects", False), ("Two scans, grouped", True))
        ),
    )

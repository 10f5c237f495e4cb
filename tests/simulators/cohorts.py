"""Simulated labels, features and Gram matrices, for the tests, the studies and the benchmarks."""

import numpy as np
import pandas as pd
from scipy.stats import wishart

VERTICES = 327_684
CLASS_SIZES = ((11, 23), (16, 18), (17, 17))


def labels(positives, negatives):
    """Return boolean labels for so many subjects of each class, the positives first."""
    return np.arange(positives + negatives) < positives


def noise_gram(rng, n, features=VERTICES):
    """Draw the (n, n) Gram matrix of independent normal features, without drawing the features."""
    return wishart.rvs(features, np.eye(n), random_state=rng)


def image_features(rng, y, effect=1.0, features=2000):
    """Draw centred features of shape (subjects, features) that resemble smoothed images.

    Their variances fall slowly from first to last, and the first 20 follow ``y`` by ``effect``.
    """
    values = rng.normal(size=(y.size, features)) / np.sqrt(np.arange(1, features + 1))
    values[:, :20] += effect * 0.25 * y[:, None]
    return values - values.mean(axis=0)


def image_gram(rng, y, effect=1.0):
    """Draw image-like features that follow ``y`` by ``effect``, and return their Gram matrix."""
    values = image_features(rng, y, effect)
    return values @ values.T


def clinical_table(rng, patients=209, events=48, features=30):
    """Draw a table of predictors and a binary outcome that has exactly ``events`` positives.

    Columns 0 to 2 raise the risk, column 3 raises it at both ends, and the rest are noise.
    """
    X = rng.normal(size=(patients, features))
    liability = X[:, :3].sum(axis=1) + X[:, 3] ** 2 + 0.5 * rng.normal(size=patients)
    return X, liability >= np.sort(liability)[-events]


def correlated_table(rng, subjects, columns):
    """Draw columns that share three factors, and a binary label.

    The positives are the third of subjects who are highest in a noisy sum of the first four
    columns.
    """
    X = rng.normal(size=(subjects, columns))
    X += rng.normal(size=(subjects, 3)) @ rng.normal(0, 0.5, (3, columns))
    liability = X[:, :4].sum(axis=1) + 2 * rng.normal(size=subjects)
    return X, liability > np.quantile(liability, 2 / 3)


def age_cohort(rng, effect=0.0, positives=11, negatives=23, features=500):
    """Draw centred features that follow age, and return them with the labels and the ages.

    Without an ``effect``, age alone decides the label. With one, the positives are older on
    average, and the features also follow the label.
    """
    n = positives + negatives
    y = labels(positives, negatives)
    age = rng.normal(size=n) + y if effect else -np.sort(rng.normal(size=n))
    X = rng.normal(size=(n, features)) + np.outer(age, rng.normal(size=features))
    X += effect * np.outer(y, rng.normal(size=features))
    return X - X.mean(axis=0), y, age


def saved(folder, X, y):
    """Write a CSV table of an ID, the label ``y`` and columns ``x0`` onwards; return its path."""
    table = pd.DataFrame(X).add_prefix("x")
    table.insert(0, "y", y * 1)
    table.rename("s{}".format).to_csv(path := folder / "table.csv", index_label="participant_id")
    return path

"""Simulated cohorts for the tests and the benchmarks."""

import numpy as np
import pandas as pd
from scipy.stats import wishart

VERTICES = 327_684
CLASS_SIZES = ((11, 23), (16, 18), (17, 17))


def labels(positives, negatives):
    return np.arange(positives + negatives) < positives


def noise_gram(rng, n, features=VERTICES):
    """The Gram matrix of independent normal features, drawn without them."""
    return wishart.rvs(features, np.eye(n), random_state=rng)


def image_features(rng, y, effect=1.0, features=2000):
    """Centred features like smoothed images: a slowly falling spectrum, and a class difference."""
    values = rng.normal(size=(y.size, features)) / np.sqrt(np.arange(1, features + 1))
    values[:, :20] += effect * 0.25 * y[:, None]
    return values - values.mean(axis=0)


def image_gram(rng, y, effect=1.0):
    values = image_features(rng, y, effect)
    return values @ values.T


def clinical_table(rng, patients=209, events=48, features=30):
    """Columns 0 to 2 raise the risk, column 3 raises it at both ends, and the rest are noise."""
    X = rng.normal(size=(patients, features))
    liability = X[:, :3].sum(axis=1) + X[:, 3] ** 2 + 0.5 * rng.normal(size=patients)
    return X, liability >= np.sort(liability)[-events]


def correlated_table(rng, subjects, columns):
    """Columns that share three factors. The third who are highest in a noisy sum are ill."""
    X = rng.normal(size=(subjects, columns))
    X += rng.normal(size=(subjects, 3)) @ rng.normal(0, 0.5, (3, columns))
    liability = X[:, :4].sum(axis=1) + 2 * rng.normal(size=subjects)
    return X, liability > np.quantile(liability, 2 / 3)


def age_cohort(rng, effect=0.0, positives=11, negatives=23, features=500):
    """Features that follow age, and a label that age alone decides, or makes likelier."""
    n = positives + negatives
    y = labels(positives, negatives)
    age = rng.normal(size=n) + y if effect else -np.sort(rng.normal(size=n))
    X = rng.normal(size=(n, features)) + np.outer(age, rng.normal(size=features))
    X += effect * np.outer(y, rng.normal(size=features))
    return X - X.mean(axis=0), y, age


def saved(folder, X, y):
    table = pd.DataFrame(X).add_prefix("x")
    table.insert(0, "y", y * 1)
    table.rename("s{}".format).to_csv(path := folder / "table.csv", index_label="participant_id")
    return path

"""Where the public cohorts are kept, and a reader for the hypothyroidism table."""

import os
from pathlib import Path

import pandas as pd

_CHECKOUT = Path(__file__).parent.parent
DATA = Path(os.environ.get("SVMCLASS_TEST_DATA", _CHECKOUT.parent / "shared" / "data"))


def hypothyroidism():
    """Return four predictors, and whether hypothyroidism followed, for the training cohort."""
    table = pd.read_csv(DATA / "hypothyroidism" / "data_training.csv")
    X = table[["Age", "Thyroid_volume", "Thyroid_mean"]].assign(sex=pd.factorize(table.Sex)[0])
    return X.to_numpy(float), table.g2_event.to_numpy() == 1

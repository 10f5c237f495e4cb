"""The default ensemble's accuracy on six radiomics cohorts, beside two peers on the same folds."""

import warnings

import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegressionCV
from sklearn.metrics import brier_score_loss, roc_auc_score
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import svmclass
from tests.oracles.reference import calibration_slope
from tests.real_data import DATA
from validation.studies.running import in_processes, print_table

PEERS = {
    "ridge logistic regression": make_pipeline(
        StandardScaler(), LogisticRegressionCV(scoring="neg_log_loss", max_iter=1000)
    ),
    "random forest": RandomForestClassifier(500, random_state=0),
}


def _figures(y, score, risk):
    return roc_auc_score(y, score), brier_score_loss(y, risk), calibration_slope(y, risk)


def cohort(path):
    """Cross-validate every model on one radiomics table.

    Returns the cohort's name with its class sizes, the Brier score of predicting the prevalence,
    and a (models, 3) array of AUC, Brier score and calibration slope.
    """
    warnings.simplefilter("ignore")
    table, found = pd.read_csv(path).astype({"Target": int}), []
    X, y = table.drop(columns=["ID", "Target"]), table.Target.to_numpy()
    asked = {"id": "ID", "label": "Target", "positive": 1, "columns": "*", "quiet": True}
    for unranked in (False, True):
        ours = svmclass.ensemble(table, **asked, no_selection=unranked).predictions
        found.append(_figures(y, ours.score, ours.probability.to_numpy()))
    for peer in PEERS.values():
        risk = cross_val_predict(peer, X, y, cv=PredefinedSplit(ours.fold), method="predict_proba")
        found.append(_figures(y, risk[:, 1], risk[:, 1]))
    return f"{path.stem}, {y.sum()} v {(1 - y).sum()}", y.var(), np.array(found)


def main():
    """Run the study and print its results in Markdown."""
    paths = sorted((DATA / "radiomics").glob("*.csv"))
    names, constants, found = zip(*in_processes(cohort, paths), strict=True)
    aucs, briers, slopes = np.moveaxis(found, 2, 0)
    rows = {
        **{f"AUC: {name}": row for name, row in zip(names, aucs, strict=True)},
        "mean AUC": aucs.mean(axis=0),
        f"mean Brier score (a constant's: {np.mean(constants):.3f})": briers.mean(axis=0),
        "median calibration slope": np.median(slopes, axis=0),
    }
    print_table(
        ["", "ranked", "unranked", *PEERS],
        ([name, *(f"{figure:.3f}" for figure in row)] for name, row in rows.items()),
    )

"""Plain scikit-learn scripts to time svmclass's commands on tables against.

Usage: ``python -m benchmarks.table_scripts grid|forest TABLE``. The table's first column is the ID,
and its second the label.
"""

import sys

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import StratifiedKFold, cross_val_predict


def grid(X, y, folds):
    """Return held-out scores from a linear SVM whose C is tuned by a grid search in each fold."""
    from sklearn.model_selection import GridSearchCV
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler
    from sklearn.svm import LinearSVC

    Cs = 4.0 ** np.arange(-1, 4) / X.shape[1]
    pipeline = make_pipeline(StandardScaler(), LinearSVC(class_weight="balanced"))
    search = GridSearchCV(pipeline, {"linearsvc__C": Cs}, scoring="balanced_accuracy")
    return cross_val_predict(search, X, y, cv=folds, method="decision_function")


def forest(X, y, folds):
    """Return held-out probabilities from a random forest at its defaults."""
    from sklearn.ensemble import RandomForestClassifier

    model = RandomForestClassifier(random_state=0)
    return cross_val_predict(model, X, y, cv=folds, method="predict_proba")[:, 1]


def main(peer, path):
    """Cross-validate the named peer on a CSV table in ten folds, and print its AUC."""
    table = pd.read_csv(path)
    X, y = table.iloc[:, 2:].to_numpy(), table.iloc[:, 1].to_numpy()
    folds = StratifiedKFold(10, shuffle=True, random_state=0)
    print(roc_auc_score(y, {"grid": grid, "forest": forest}[peer](X, y, folds)))


if __name__ == "__main__":
    main(*sys.argv[1:])

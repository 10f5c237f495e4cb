"""Other tools on real draws of 11 v 23 from the thickness cohort, under outer leave-one-out.

Each runs in its own process, so that its peak memory is its own.
"""

import json
import sys

import numpy as np

from benchmarks.measure import duration, python, timed
from tests import thickness
from validation.studies.running import print_table

DRAWS = 10


def by_svmclass(X, y):
    from svmclass import nested_cv

    return nested_cv(thickness.gram_of(X), y).predicted == 1


def by_tuned_threshold(X, y):
    """A scaler before the SVM; the threshold is tuned for balanced accuracy over five folds."""
    from sklearn.model_selection import LeaveOneOut, TunedThresholdClassifierCV, cross_val_predict
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler
    from sklearn.svm import SVC

    model = TunedThresholdClassifierCV(make_pipeline(StandardScaler(), SVC(kernel="linear")))
    return cross_val_predict(model, X, y, cv=LeaveOneOut())


def by_decoder(X, y):
    """The defaults: a linear SVC, standardised, the best 20% by ANOVA, and C tuned over folds."""
    from nilearn.datasets import load_fsaverage
    from nilearn.decoding import Decoder
    from nilearn.surface import SurfaceImage

    mesh, cortex = load_fsaverage()["pial"], thickness.cortex()
    whole = np.zeros((cortex.size, y.size))
    whole[cortex] = X.T

    def image(values):
        return SurfaceImage(mesh, dict(zip(("left", "right"), np.split(values, 2), strict=True)))

    def predict(left_out):
        decoder = Decoder("svc", mask=image(cortex))
        decoder.fit(image(whole[:, ~left_out]), y[~left_out].astype(int))
        # Its masker standardises each batch on itself, so a subject alone could not be scored.
        return decoder.predict(image(whole))[left_out][0] == 1

    return np.array([predict(left_out) for left_out in np.eye(y.size, dtype=bool)])


TOOLS = {
    "svmclass": by_svmclass,
    "TunedThresholdClassifierCV": by_tuned_threshold,
    "nilearn Decoder": by_decoder,
}


def run(tool):
    """Median seconds a draw, and mean sensitivity and specificity."""
    X, y = thickness.cohort()
    results = []
    for rows in (thickness.draw(np.random.default_rng(draw), y) for draw in range(DRAWS)):
        seconds, predicted = timed(lambda rows=rows: tool(X[rows], y[rows]))
        results.append([seconds, predicted[y[rows]].mean(), 1 - predicted[~y[rows]].mean()])
    return [np.median(results, axis=0)[0], *np.mean(results, axis=0)[1:]]


def row(name):
    megabytes, printed = python("-m", "benchmarks.peers", name)
    seconds, *rates = json.loads(printed[-1])
    return name, duration(seconds), f"{megabytes:.0f} MB", *(f"{rate:.1%}" for rate in rates)


def main():
    print_table(
        ["Tool", "Time a draw", "Peak memory", "Sensitivity", "Specificity"], map(row, TOOLS)
    )


if __name__ == "__main__":
    print(json.dumps(run(TOOLS[sys.argv[1]])))

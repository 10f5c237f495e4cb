"""The sensitivity and specificity of svmclass and two other tools, under leave-one-out.

The cohorts are draws of 11 v 23 from the public thickness cohort. ``python -m benchmarks peers``
measures the same runs' time and memory, which is why each tool imports its libraries only when
it is called.
"""

import numpy as np

from tests import thickness
from validation.studies.running import print_table

DRAWS = 10


def by_svmclass(X, y):
    """Return leave-one-out predictions from svmclass's re-thresholded linear SVM."""
    from svmclass import nested_cv

    return nested_cv(thickness.gram_of(X), y).predicted == 1


def by_tuned_threshold(X, y):
    """Return leave-one-out predictions from scikit-learn's ``TunedThresholdClassifierCV``.

    It scales the features for a linear SVM, and tunes the threshold for balanced accuracy over five
    folds.
    """
    from sklearn.model_selection import LeaveOneOut, TunedThresholdClassifierCV, cross_val_predict
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler
    from sklearn.svm import SVC

    model = TunedThresholdClassifierCV(make_pipeline(StandardScaler(), SVC(kernel="linear")))
    return cross_val_predict(model, X, y, cv=LeaveOneOut())


def by_decoder(X, y):
    """Return leave-one-out predictions from nilearn's ``Decoder`` at its defaults.

    Those are a linear SVC on the best 20% of standardised features by ANOVA, with C tuned.
    """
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


def draws():
    """Yield the features and labels of each draw of 11 older and 23 younger adults."""
    X, y = thickness.cohort()
    for draw in range(DRAWS):
        rows = thickness.draw(np.random.default_rng(draw), y)
        yield X[rows], y[rows]


def _row(name):
    rates = []
    for X, y in draws():
        predicted = TOOLS[name](X, y)
        rates.append([predicted[y].mean(), 1 - predicted[~y].mean()])
    return name, *(f"{rate:.1%}" for rate in np.mean(rates, axis=0))


def main():
    """Run the study and print its results in Markdown."""
    print_table(["Tool", "Sensitivity", "Specificity"], map(_row, TOOLS))

"""The accuracy of svmclass on public cohorts, as the manual quotes it."""

import warnings

import pandas as pd
from sklearn.impute import SimpleImputer
from sklearn.metrics import recall_score
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import svmclass
from tests import thickness
from tests.real_data import DATA
from validation.studies.running import print_table

ADULTS = thickness.FOLDER / "thickness.csv"
CORTEX = {"images": thickness.IMAGES, "mask": thickness.MASK, "exclude": 32319}
FOUR = ["Sex", "Age", "Thyroid_volume", "Thyroid_mean"]
IXI = [DATA / f"ixi/{name}.tsv" for name in ("lh.aparc.thickness", "rh.aparc.thickness", "aseg")]


def print_figures(names, models):
    """Print a table with a row for each model, and each named metric with its interval."""

    def cell(estimate):
        return f"{estimate.value:.3f} ({estimate.low:.3f} to {estimate.high:.3f})"

    rows = ([row, *(cell(getattr(one, name)) for name in names)] for row, one in models.items())
    print_table(["", *names], rows)


def older_adults():
    """Print how well cortical thickness tells adults of 26 or more from younger ones, and where."""
    asked = {"label": "AGE>=26", **CORTEX}
    found = svmclass.rethreshold(ADULTS, **asked).metrics
    models = {"plain": found.plain, "re-thresholded": found.model, "mean": found.baselines["mean"]}
    models["ensemble"] = svmclass.ensemble(ADULTS, **asked).metrics.model
    print_figures(["sensitivity", "specificity", "auc"], models)
    # The difference map owes nothing to the model, so that is kept cheap.
    quick = {"cv": 3, "C": 0.001, "permutations": 999}
    print(f"\n{svmclass.rethreshold(ADULTS, **asked, **quick).metrics.difference_map}")
    regions = svmclass.rethreshold(
        ADULTS, **asked, atlas=thickness.ATLAS, by_region=True
    ).metrics.regions
    print(*sorted(regions, key=lambda region: -region.figure.value)[:3], sep="\n")


def hypothyroidism():
    """Print the hypothyroidism models' results: held out, at a second centre, and recalibrated."""
    old, new = (DATA / f"hypothyroidism/data_{name}.csv" for name in ("training", "validation"))
    event = {"label": "g2_event", "positive": 1}
    first = svmclass.ensemble(old, **event, columns=FOUR, no_selection=True)
    runs = {
        "four columns": first,
        "re-thresholded": svmclass.rethreshold(old, **event, columns=FOUR, cv=10),
        "ranked": svmclass.ensemble(old, **event, columns="*", drop_columns=["g1_*", "g2_time"]),
    }
    print_figures(["auc"], {k: v.metrics.baselines["logistic_regression"] for k, v in runs.items()})
    runs |= {"external": svmclass.predict(first, new), "adapted": svmclass.adapt(first, new)}
    names = ["auc", "mean_risk", "prevalence", "brier", "constant_brier"]
    print_figures(names, {name: run.metrics.model for name, run in runs.items()})


def several_classes():
    """Print multiclass results on the CNP questionnaires, beside scikit-learn's, and on mice."""
    tables, classes = (
        sorted(DATA.glob("cnp/phenotype/*.tsv")),
        ["CONTROL", "SCHZ", "BIPOLAR", "ADHD"],
    )
    cnp = svmclass.rethreshold(
        DATA / "cnp/participants.tsv", label="diagnosis", classes=classes, table=tables, cv=10
    )
    mice = svmclass.rethreshold(
        DATA / "mice/participants.tsv",
        label="genotype",
        classes=["B6", "BTBR", "CAST", "DBA2"],
        images=DATA / "mice/{subject}_connectome.csv",
    )
    ours = cnp.predictions
    items = pd.concat([pd.read_csv(table, sep="\t", index_col=0) for table in tables], axis=1)
    X, calls = items.select_dtypes("number").loc[ours.subject], {"CNP": ours.predicted}
    for kernel in ("linear", "rbf"):
        peer = make_pipeline(SimpleImputer(), StandardScaler(), SVC(kernel=kernel))
        calls[f"{kernel} SVC"] = cross_val_predict(
            peer, X, ours.truth, cv=PredefinedSplit(ours.fold)
        )
    recalls = {name: recall_score(ours.truth, one, average=None) for name, one in calls.items()}
    print_table(
        ["Recall", *classes, "Mean"],
        ([k, *v.round(2), f"{v.mean():.2f}"] for k, v in recalls.items()),
    )
    print_figures(["balanced_accuracy"], {"CNP": cnp.metrics.model, "mice": mice.metrics.model})


def age():
    """Print the error of age regression on IXI and on the thickness cohort."""
    people, asked = DATA / "ixi/participants.tsv", {"target": "age", "table": IXI}
    runs = {
        "IXI": svmclass.regress(people, **asked, cv=10),
        "by site": svmclass.regress(people, **asked, cv="by:site"),
        "harmonised": svmclass.regress(people, **asked, cv="by:site", harmonise="site"),
        "thickness": svmclass.regress(ADULTS, target="AGE", **CORTEX),
    }
    print_figures(["mae", "r2"], {name: run.metrics.model for name, run in runs.items()})
    gaps = runs["IXI"].predictions
    print(f"\n{gaps[['gap', 'corrected_gap']].corrwith(gaps.truth).round(2).to_string()}")


def hospitals():
    """Print the AUC for hospital and for age in IXI, without and with harmonisation."""
    people = pd.read_csv(DATA / "ixi/participants.tsv", sep="\t")
    two = people[people.site != "IOP"].assign(hospital=lambda frame: frame.site)
    for harmonise in (None, "site"):
        asked = {"table": IXI[:2], "harmonise": harmonise}
        apart = {"label": "hospital", "positive": "HH", "cv": 5, **asked}
        runs = {k: svmclass.rethreshold(two, **apart, kernel=k) for k in ("linear", "rbf")}
        models = {name: run.metrics.model for name, run in runs.items()}
        folds = svmclass.rethreshold(people, label="age>=50", cv="by:site", **asked).metrics.folds
        print(f"\nharmonise={harmonise}")
        print_figures(["auc"], models | {f"age, fold {k}": f.metrics for k, f in enumerate(folds)})


def main():
    """Run the study and print its results in Markdown."""
    warnings.simplefilter("ignore")
    for part in (older_adults, hypothyroidism, several_classes, age, hospitals):
        part()

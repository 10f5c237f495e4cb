"""A run's result files, read back, and the words that name what they hold."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from svmclass.arrays import Bools, Floats
from svmclass.errors import InputError
from svmclass.io.null import Null
from svmclass.io.records import load_record
from svmclass.io.results import as_numbers, read_json, read_tsv
from svmclass.words import joined, quoted

Metrics = dict[str, Any]


@dataclass(frozen=True)
class Results:
    metrics: Metrics
    predictions: dict[str, list[str]]
    null: Null | None = None

    @property
    def cohort(self) -> Metrics:
        return dict(self.metrics["cohort"])

    @property
    def analysis(self) -> Metrics:
        return dict(self.metrics["analysis"])

    @property
    def positive_name(self) -> str:
        return quoted(self.cohort["positive"])

    @property
    def calls(self) -> list[str]:
        """What the model means by negative and by positive, whatever it is validated against."""
        own = [self.cohort["negative"], self.cohort["positive"]]
        return list(self.analysis.get("trained_classes", own))

    @property
    def cross_validated(self) -> bool:
        return self.analysis["cv"] is not None

    @property
    def has_both_classes(self) -> bool:
        return bool(self.cohort["positives"] and self.cohort["negatives"])

    @property
    def repeats(self) -> int:
        return len(set(self.predictions.get("repeat", ["0"])))

    @property
    def truth(self) -> Floats:
        """A subject's 1, 0, or NaN where it has no label."""
        if "truth" not in self.predictions:
            return np.full(self.cohort["subjects"], np.nan)
        truth: Floats = self.column("truth")[0]
        return truth

    @property
    def positive(self) -> Bools:
        """Of the subjects with a label."""
        positive: Bools = self.truth[~np.isnan(self.truth)] == 1
        return positive

    def column(self, name: str) -> Floats:
        """(repeats, subjects)."""
        return as_numbers(self.predictions[name]).reshape(self.repeats, -1)

    def labelled(self, name: str) -> Floats:
        """(repeats, subjects with a label)."""
        return self.column(name)[:, ~np.isnan(self.truth)]


def read_results(predictions_file: Path, metrics_file: Path, null_file: Path | None) -> Results:
    null = load_record(null_file, Null) if null_file else None
    results = Results(read_json(metrics_file), read_tsv(predictions_file), null)
    if len(results.predictions["score"]) != results.repeats * results.cohort["subjects"]:
        raise InputError(
            f"{predictions_file} and {metrics_file} hold different numbers of subjects. "
            "Give the files of one run."
        )
    return results


def model_name(analysis: Metrics) -> str:
    return "re-thresholded SVM" if analysis["method"] == "rethreshold" else "SVM ensemble"


def model_title(analysis: Metrics) -> str:
    name = model_name(analysis)
    return name[0].upper() + name[1:]


def general_reason(reason: str) -> str:
    """Without the paths of a subject's own missing files, so that like reasons add up."""
    if not reason.startswith("lacks "):
        return reason
    kinds = (
        re.sub(r"\S*/", "", thing) if thing.startswith(("a ", "an ")) else "a file"
        for thing in reason.removeprefix("lacks ").split(", ")
    )
    return f"lacks {joined(dict.fromkeys(kinds))}"


def rival_notes(metrics: Metrics) -> list[str]:
    """How to read the rows below the model's in a table of results."""
    notes = []
    if confounds := metrics.get("confounds"):
        chance = joined(f"{own['shuffled_auc']:.2f} for {name}" for name, own in confounds.items())
        notes.append(f"*Not cross-validated, so shuffled labels give a mean AUC of {chance}.")
    if any(own["auc"]["value"] < 0.5 for own in metrics.get("baselines", {}).values()):
        notes.append(
            "A baseline with nothing to learn can fall well below chance when it is "
            "cross-validated; that is an artefact, and no standard to beat."
        )
    return notes


def design_name(analysis: Metrics) -> str:
    """The outer cross-validation, as in "10-fold cross-validation repeated 5 times"."""
    cv = analysis["cv"]
    if cv == "loo":
        return f"leave-one-{'group-' if analysis['group'] else ''}out cross-validation"
    if cv.startswith("by:"):
        return f"cross-validation that left out one level of {cv[3:]} at a time"
    folds, _, repeats = cv.partition("x")
    again = f" repeated {repeats} times" if int(repeats or 1) > 1 else ""
    return f"{folds}-fold cross-validation{again}"

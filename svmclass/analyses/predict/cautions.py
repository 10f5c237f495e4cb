"""The warnings and notes about applying a saved model to particular new subjects."""

from collections.abc import Iterator, Sequence

import numpy as np

from svmclass.arrays import Floats
from svmclass.model.saved import SavedModel
from svmclass.options.spelling import option
from svmclass.svm.fitting.predictions import RegressionRule
from svmclass.svm.fitting.rule import Rule
from svmclass.svm.preprocessing.alignment import align_columns
from svmclass.svm.preprocessing.coding import Columns
from svmclass.words import listed


def training_id_notes(model: SavedModel) -> Iterator[str]:
    """Yield a note if the model lacks its training IDs, so that overlap cannot be checked."""
    if not model.subject_ids:
        yield (
            "The model holds no IDs, and its results folder is not beside it, so check yourself "
            "that none of these subjects trained it."
        )


def overlap_warnings(also_in_training: Sequence[str]) -> Iterator[str]:
    """Yield a warning that names the new subjects who also trained the model, if any did."""
    if also_in_training:
        yield (
            f"Also in the model's training set: {listed(also_in_training, 6)} (metrics.json lists "
            "all). If they are the same people, their scores are no test of it: "
            f"{option('exclude')} them."
        )


def missing_value_warnings(
    model: SavedModel, ids: np.ndarray, table: Columns | None
) -> Iterator[str]:
    """Yield a warning that names the model's columns which some new subjects lack, if any do."""
    if model.table is None:
        return
    trained = model.table.summary
    is_missing = np.isnan(align_columns(table, trained))
    incomplete = [
        f"{name} ({listed(ids[lacking], 3)})"
        for name, lacking in zip(trained.names, is_missing.T, strict=True)
        if lacking.any()
    ]
    if incomplete:
        yield (
            "Missing values, for which the results are averages over the training set's: "
            f"{listed(incomplete)}. predictions.tsv lists them all."
        )


def extrapolation_warnings(rule: Rule, truth: Floats, ids: np.ndarray) -> Iterator[str]:
    """Yield a warning if a regression's new subjects have values far outside the training range.

    The line that corrects their gaps holds only over the range that it was fitted on.
    """
    if not isinstance(rule, RegressionRule):
        return
    spread = rule.line.spread
    if rule.extent:
        low, high = rule.extent
        qualifier = ""
    else:
        low = rule.line.centre - 2.5 * spread
        high = rule.line.centre + 2.5 * spread
        qualifier = "about "
    is_far = np.maximum(low - truth, truth - high) > spread / 2
    if is_far.any():
        yield (
            f"True values well outside the training range ({qualifier}{low:.4g} to {high:.4g}): "
            f"{listed(ids[is_far], 6)}. Check their units. Their corrected gaps rest on a line "
            "that training did not test there."
        )

"""A saved model, ready to score new subjects."""

import warnings
from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from svmclass.arrays import Floats
from svmclass.data.cohort.label import BINARY
from svmclass.errors import InputError
from svmclass.io.names import Names, tidy
from svmclass.io.stamps import stamp
from svmclass.io.tables.numerals import MISSING, censoring
from svmclass.io.tables.table import as_levels, blank_missing
from svmclass.model.file import read_usable_model, write_model
from svmclass.model.given_images import ImagesInMemory, masked_images
from svmclass.model.novelty import unlike_training
from svmclass.model.recalibration import recalibrated_scores
from svmclass.model.retraining import retraining_warnings
from svmclass.model.saved import SavedModel
from svmclass.model.scoring import as_points
from svmclass.svm.fitting.predictions import Predictions
from svmclass.svm.fitting.rule import Scores
from svmclass.svm.fitting.voting import class_scores
from svmclass.svm.preprocessing.coding import Columns
from svmclass.svm.preprocessing.step import Features
from svmclass.targets.registry import TARGETS
from svmclass.words import listed


class Model:
    """What `load_model` returns.

    For a model of table columns, ``X`` is a DataFrame or a mapping from names to values, in any
    order; or an array with the columns of ``feature_names``. For a model of images, ``X`` has a
    path or a nibabel image for each subject, or a list of them where it needs several. It may also
    be an array with a row a subject: each file flattened in Fortran order, left before right, whole
    or masked. Any table columns and confounds of an image model go in ``columns``.
    """

    def __init__(self, saved: SavedModel, path: Path) -> None:
        self._saved, self._path, self._stamp = saved, path.absolute(), stamp(path)
        self._target = TARGETS[saved.label.kind]
        self.method = saved.method
        is_binary = saved.label.kind == BINARY
        self.threshold = saved.rule.threshold if is_binary else None
        self.positive_class = saved.label.positive_name if is_binary else None
        self.classes = saved.label.names
        self.feature_names = saved.table.summary.names if saved.table else ()
        self.confound_names = saved.needed_confounds.names if saved.needed_confounds else ()
        self.sites = saved.harmonisation.sites if saved.harmonisation else ()

    def decision_function(self, X: Any, columns: Any = None) -> Floats:
        """The score, above zero for positive. Of several classes, each one's ``score_<class>``.

        Of a number it is the column ``score``, the prediction centred and scaled.
        """
        score = self._scores(X, columns).score
        return score if score.ndim == 1 else class_scores(score)

    def predict(self, X: Any, columns: Any = None) -> np.ndarray:
        """The number, or the place among ``classes``: of two, 1 is ``positive_class``."""
        scores = self._scores(X, columns)
        outcome = self._target.outcome(self._saved.label, [])
        return np.asarray(
            outcome.calls(scores, np.full(len(scores.score), np.nan))["predicted"] * 1
        )

    def predict_proba(self, X: Any, columns: Any = None) -> Floats:
        """A column for the negative class, then one for the positive."""
        if self._target.name != BINARY:
            raise InputError(f"A model of {self._target.noun} gives no probabilities.")
        if not self._saved.rule.sigmoids:
            raise InputError(
                "Only the ensembles of svmclass 0.1.0 gave probabilities. Train this model again, "
                "with `svmclass rerun`."
            )
        return self._scores(X, columns).by_class()

    def corrected_gap(self, X: Any, y: Any, columns: Any = None) -> Floats:
        """Of a number whose true values are ``y``: predicted less true, less training's line."""
        if not isinstance(found := self._scores(X, columns), Predictions):
            raise InputError("Only a model of a number has gaps.")
        if (truth := np.asarray(y, float)).shape != found.score.shape:
            raise InputError("y must have a value for each subject.")
        return np.asarray(found.corrected_gaps(truth))

    def _file(self, spare: Path) -> Path:
        """The file that it came from or, if that has gone or changed, a copy at ``spare``."""
        is_intact = self._path.exists() and stamp(self._path) == self._stamp
        return self._path if is_intact else write_model(spare, self._saved)

    def _scores(self, X: Any, columns: Any) -> Scores:
        saved = self._saved
        images: Floats = np.empty((0, 0))
        named = {} if columns is None else {str(name): cells for name, cells in columns.items()}
        if saved.images:
            images = masked_images(saved, X)
        elif hasattr(X, "items"):
            named |= {str(name): cells for name, cells in X.items()}
        else:
            rows = np.atleast_2d(np.asarray(X, object))
            if rows.shape[1] != len(self.feature_names):
                raise InputError(
                    f"X needs the columns {listed(self.feature_names)}, in that order."
                )
            named |= dict(zip(self.feature_names, rows.T, strict=True))
        table, confounds = (
            _from_named(named, trained, saved.na)
            for trained in (saved.table.summary if saved.table else None, saved.needed_confounds)
        )
        counts = {len(given.values) for given in (table, confounds) if given} | {len(images)} - {0}
        if len(counts) > 1:
            raise InputError("X and columns must have a row for each subject.")
        in_memory = ImagesInMemory(images, saved.space) if saved.images and saved.space else None
        points, distances = as_points(
            saved, max(counts, default=0), Features(in_memory, table, confounds)
        )
        rows = np.array([f"row {row}" for row in range(len(distances))])
        for warning in unlike_training(saved, distances, rows, table, confounds):
            warnings.warn(warning, stacklevel=3)
        return recalibrated_scores(saved, points, confounds)


def _from_named(
    named: Mapping[str, Any], trained: Columns | None, na: Sequence[str]
) -> Columns | None:
    if trained is None:
        return None
    given = Names(map(tidy, named))
    if absent := [name for name in trained.names if len(given.find(name)) != 1]:
        raise InputError(f"The model needs one column of each of these names: {listed(absent)}.")
    typed, cells_of = [], list(named.values())
    for name, levels in zip(trained.names, trained.levels, strict=True):
        raw = np.atleast_1d(np.asarray(cells_of[given.find(name)[0]], object))
        texts = ("" if cell is None else tidy(str(cell)) for cell in raw)
        # A category of training, such as NA for North America, is no missing value.
        usual = {*MISSING} - {level.casefold() for level in levels}
        cells = blank_missing(texts, name, (*na, "<NA>"), usual)  # as pandas prints its own
        typed.append(as_levels(cells) if levels else (_as_numbers(name, raw, cells), ()))
    columns, found_levels = zip(*typed, strict=True)
    if len({len(column) for column in columns}) > 1:
        raise InputError("Every column must have a value for each subject.")
    return Columns(trained.names, np.column_stack(columns), found_levels)


def _as_numbers(name: str, raw: np.ndarray, cells: list[str | None]) -> Floats:
    try:
        limits = [
            np.nan if cell is None else censoring(cell)[1] if isinstance(value, str) else value
            for value, cell in zip(raw, cells, strict=True)
        ]
        values = np.array(limits, object).astype(float)
    except (TypeError, ValueError) as error:
        raise InputError(f"Column {name!r} must hold numbers: {error}.") from error
    if np.isinf(values).any():
        raise InputError(f"Column {name!r} holds infinity.")
    return values


def load_model(path: str | PathLike[str]) -> Model:
    """Open a ``model.npz`` from this or any earlier version. Nothing in it is unpickled."""
    path = Path(path).expanduser()
    saved = read_usable_model(path)
    for warning in retraining_warnings(saved):
        warnings.warn(warning, stacklevel=2)
    return Model(saved, path)

"""``model.npz``. The names in this module are the file's format, whatever the classes are called.

Every model is written in the newest format, and every earlier format is read. A change that an
earlier release would misread needs a new format number.

A key that ends in "?" is left out while it is empty.

Formats 1 to 3 keep a rule of two classes as ``threshold``, ``tie`` and either ``linear`` or
``rbf``. They keep ``sigmoid``, ``class_sizes`` and ``gaps`` in members beside the header, and one
value for each side of the label. Format 4 keeps every rule as ``rule``, has nothing beside the
header, and lists each side's values. It leaves all that belongs to single subjects empty.
"""

import hashlib
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path
from typing import Any
from zipfile import BadZipFile, ZipFile

import numpy as np

from svmclass.arrays import Floats
from svmclass.errors import InputError
from svmclass.io.codec import Schema, from_tree, to_tree
from svmclass.io.geometry import BrainModel, Geometry
from svmclass.io.model import (
    Adaptation,
    Coding,
    Harmonisation,
    Images,
    Label,
    Loadings,
    Recalibration,
    SavedModel,
    TrainingMix,
)
from svmclass.io.model_provenance import MODEL_PROVENANCE, PROVENANCE_KEY, Provenance, anonymous
from svmclass.io.records import open_archive, read_array, read_tree, save_tree
from svmclass.io.results import RECORD, read_json, write_json
from svmclass.io.retraining import reasons_to_retrain
from svmclass.io.space import FeatureSpace, FreeSurferSettings, Part
from svmclass.kernels.cells import CellOffsets, Cells
from svmclass.kernels.coding import TABLE_SOURCE, Coder, Columns
from svmclass.kernels.combat import Combat, TargetEffect
from svmclass.kernels.confounds import Curve
from svmclass.kernels.expansion import Expansion, Hyperplane, Points
from svmclass.selection.predictions import GapLine, NumberRule
from svmclass.selection.rule import Rule
from svmclass.selection.sigmoid import Sigmoid
from svmclass.selection.voting import VotingRule

FORMAT_VERSION = 4
_KIND = "SavedModel"
_BESIDE = ("sigmoid", "class_sizes", "gaps")


@dataclass(frozen=True)
class _Linear:
    """A linear rule of two classes, as formats 1 to 3 hold it."""

    table_weights: Floats
    confound_weights: Floats
    intercept: float


@dataclass(frozen=True)
class _Rbf:
    """An RBF rule or an ensemble of two classes, as formats 1 to 3 hold it."""

    training: Points
    image_axes: Floats | None
    expansions: tuple[Expansion, ...]
    sigmoids: tuple[Sigmoid, ...]


def _keys(unchanged: str, **renamed: str) -> dict[str, str]:
    """Keys of the file. If an attribute is renamed, its key moves to ``renamed``."""
    return {key: key.rstrip("?") for key in unchanged.split()} | renamed


_RULE = "functions threshold tie sigmoids training has_members"
_SCHEMA: Schema = {
    SavedModel: _keys(
        "written_by method label subject_ids rule image_axes loadings table confounds space images "
        "C gamma na harmonisation? class_sizes recalibrations? groups? retrain_because? "
        "trained_on is_shareable"
    ),
    _Linear: _keys("table_weights confound_weights intercept"),
    _Rbf: _keys("training image_axes expansions sigmoids"),
    Label: _keys(
        "label positive negative positive_name negative_name time? horizon? classes? "
        "class_names? is_number?"
    ),
    Rule: _keys(_RULE),
    NumberRule: _keys(f"{_RULE} offset spread line extent"),
    GapLine: _keys("intercept slope scatter subjects centre spread"),
    Hyperplane: _keys("weights confound_weights intercept"),
    Recalibration: _keys("site sigmoid subjects subject_ids"),
    Loadings: _keys("weights pattern source_scales"),
    Images: _keys("centre largest_distance weights scans"),
    Coding: _keys("summary coder curves?"),
    Curve: _keys("column knots"),
    Harmonisation: _keys("column sites covariates images table offsets mix adaptations"),
    TrainingMix: _keys("conditions expected_terms mean_result result_slopes images table"),
    TargetEffect: _keys("slopes spread"),
    Adaptation: _keys(
        "site subjects offsets conditions class_sizes mean_target subject_ids is_latest"
    ),
    Combat: _keys("centre slopes spread shift scale"),
    Columns: _keys("names values levels"),
    Coder: _keys("column level seen fill origin scale fill_slopes"),
    Points: _keys("features design remainder gaps? offsets?"),
    Expansion: _keys("rows beta intercept widths slopes offsets?"),
    CellOffsets: _keys("cells coefficients"),
    Cells: _keys("columns levels"),
    Sigmoid: _keys("slope intercept"),
    FeatureSpace: _keys("parts intensity freesurfer reference_region? smooth?"),
    FreeSurferSettings: _keys("measures fwhm template more_fwhm?"),
    Part: _keys("source hemi geometry mask reference?"),
    Geometry: _keys(
        "kind format shape affine space_code brain_models volume_shape names? scaffold?"
    ),
    BrainModel: _keys("structure indices n_vertices"),
}


def write_model(path: Path, model: SavedModel) -> Path:
    """Write the model in the newest format, with its provenance beside it. Returns the path."""
    if space := model.space:
        # Scoring needs none of what a geometry keeps for writing maps, such as a mesh.
        parts = tuple(
            replace(part, geometry=replace(part.geometry, scaffold=())) for part in space.parts
        )
        model = replace(model, space=replace(space, parts=parts))
    tree = to_tree(anonymous(model), _SCHEMA)
    save_tree(path, _KIND, tree, format_version=np.int64(FORMAT_VERSION))
    with ZipFile(path) as archive:
        content = {"model": _fingerprint(archive), **to_tree(Provenance.of(model))}
    write_json(path.with_name(MODEL_PROVENANCE), {PROVENANCE_KEY: content})
    return path


def _fingerprint(archive: ZipFile) -> str:
    """Identify a model by its members' checksums, which spares reading gigabytes of scans."""
    checksums = [(member.filename, member.CRC) for member in archive.infolist()]
    return hashlib.sha256(repr(checksums).encode()).hexdigest()


def _with_provenance(model: SavedModel, path: Path, archive: ZipFile) -> SavedModel:
    """Add the provenance, if that of this very model is beside it or beside a link's target."""
    for folder, name in product((path.parent, path.resolve().parent), (MODEL_PROVENANCE, RECORD)):
        with suppress(OSError, ValueError, LookupError, TypeError):
            content = read_json(folder / name)[PROVENANCE_KEY]
            if content["model"] == _fingerprint(archive):
                provenance: Provenance = from_tree(content, Provenance)
                return provenance.put_into(model)
    return model


def is_foreign_file(path: Path) -> bool:
    """Return whether there is a file that is not a whole model of any svmclass."""
    try:
        with ZipFile(path) as archive:
            return not {"header.npy", "format_version.npy"} <= {*archive.namelist()}
    except BadZipFile:
        return True
    except OSError:
        return False


def read_model(path: Path, with_scans: bool = True) -> SavedModel:
    """Only scoring needs the training scans, which can run to gigabytes."""
    with open_archive(path, "an svmclass model") as archive:
        version = int(read_array(archive, "format_version"))
        if version > FORMAT_VERSION:
            raise InputError(
                f"{path} has format {version}, from a newer svmclass; this one reads up to format "
                f"{FORMAT_VERSION}. Upgrade svmclass."
            )
        stored = read_tree(archive, _KIND, skip=() if with_scans else ("images.scans",))
        if version <= 3:
            for side in ("positive", "negative"):
                stored["label"][side] = [value] if (value := stored["label"][side]) else []
        if "rule" in stored:
            stored["rule"] = from_tree(stored["rule"], _kind_of_rule(stored["label"]), _SCHEMA)
        else:
            stored["rule"], stored["image_axes"] = _rule_of_two_classes(stored)
        model: SavedModel = from_tree(stored, SavedModel, _SCHEMA)
        if version > 3:
            return _with_provenance(model, path, archive)
        model = _with_members(model, archive)
        return replace(
            model,
            retrain_because=reasons_to_retrain(model),
            trained_on=len(model.subject_ids) or sum(model.class_sizes),
            is_shareable=not model.subject_ids,
        )


def _kind_of_rule(label: dict[str, Any]) -> type[Rule]:
    if label.get("is_number"):
        return NumberRule
    return VotingRule if label.get("classes") else Rule


def _rule_of_two_classes(stored: dict[str, Any]) -> tuple[Rule, Floats | None]:
    rule = Rule((), stored["threshold"], stored["tie"])
    if linear := from_tree(stored["linear"], _Linear, _SCHEMA):
        weights = np.append(1.0, linear.table_weights)
        function = Hyperplane(weights, linear.confound_weights, linear.intercept)
        return replace(rule, functions=(function,)), None
    rbf = from_tree(stored["rbf"], _Rbf, _SCHEMA)
    rule = replace(rule, functions=rbf.expansions, sigmoids=rbf.sigmoids, training=rbf.training)
    return replace(rule, has_members=bool(rbf.sigmoids)), rbf.image_axes


def _with_members(model: SavedModel, archive: ZipFile) -> SavedModel:
    """Add what formats 1 to 3 keep beside the header."""
    names = (name for name in _BESIDE if f"{name}.npy" in archive.namelist())
    beside = {name: read_array(archive, name) for name in names}
    rule = model.rule
    if "sigmoid" in beside:
        rule = replace(rule, sigmoids=(Sigmoid(*beside["sigmoid"].tolist()),))
    if (training := rule.training) and model.table and training.gaps is None:
        gaps = beside.get("gaps")
        if gaps is None:  # 0.1.0 kept no record, but its fills can be told by their value
            coder, blank = model.table.coder, np.full((1, len(model.table.summary.names)), np.nan)
            fills = coder.transform(blank, training.design)
            gaps = np.isclose(training.features[:, -coder.column.size :], fills, 0, 1e-12)
        rule = replace(rule, training=training.with_gaps(gaps))
    return replace(model, rule=rule, class_sizes=tuple(map(int, beside.get("class_sizes", ()))))


def read_usable_model(path: Path, with_scans: bool = True) -> SavedModel:
    """Refuses a model that cannot score new subjects."""
    saved = read_model(path, with_scans)
    if saved.images is None and set(saved.loadings.source_scales) - {TABLE_SOURCE}:
        raise InputError(
            f"{path} was fitted from a kernel alone, so it cannot score new images. "
            "Fit it again with features_file connected."
        )
    return saved

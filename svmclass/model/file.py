"""Writing and reading ``model.npz``.

The keys in this module are the file's format, whatever the classes are called. Each target and each
step of preprocessing adds the keys of its own classes. A key that ends in "?" is left out while its
value is empty.

Every model is written in the newest format, and every earlier format is read. A change that an
earlier release would misread needs a new format number.

Formats 1 to 3 keep a binary rule as ``threshold``, ``tie`` and either ``linear`` or ``rbf``. They
keep ``sigmoid``, ``class_sizes`` and ``gaps`` in members beside the header, and one value for each
side of the label. Format 4 keeps every rule as ``rule``, has nothing beside the header, lists each
side's values and names the target. It leaves empty everything that belongs to single subjects.
"""

import hashlib
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path
from typing import Any
from zipfile import BadZipFile, ZipFile

import numpy as np

from svmclass.arrays import Floats
from svmclass.data.cohort.change import Change
from svmclass.data.cohort.label import BINARY, Label
from svmclass.data.spaces.space import FeatureSpace, FreeSurferSettings, Part, PipelineMeasure
from svmclass.data.spaces.surface_kernel import SurfaceKernel
from svmclass.data.spaces.tangent import Tangent
from svmclass.errors import InputError
from svmclass.io.codec import file_keys, from_tree, to_tree
from svmclass.io.imaging.geometry import BrainModel, Geometry
from svmclass.io.records import open_archive, read_array, read_tree, save_tree
from svmclass.io.result_files import RECORD, read_json, write_json
from svmclass.model.provenance import MODEL_PROVENANCE, PROVENANCE_KEY, Provenance, anonymous
from svmclass.model.retraining import reasons_to_retrain
from svmclass.model.saved import Images, Loadings, Recalibration, SavedModel
from svmclass.svm.fitting.rule import Rule
from svmclass.svm.fitting.sigmoid import Sigmoid
from svmclass.svm.kernels.cells import CellOffsets, Cells
from svmclass.svm.kernels.expansion import Expansion, Hyperplane, Points
from svmclass.svm.preprocessing.coding import TABLE_SOURCE, Coder, Columns
from svmclass.svm.preprocessing.confounds import Coding, Curve
from svmclass.svm.preprocessing.registry import STEPS
from svmclass.targets.multiclass.labels import MULTICLASS
from svmclass.targets.registry import TARGETS
from svmclass.targets.regression.labels import REGRESSION
from svmclass.words import listed

FORMAT_VERSION = 4
_KIND = "SavedModel"
_OLD_MEMBERS = ("sigmoid", "class_sizes", "gaps")


@dataclass(frozen=True)
class _OldLinearRule:
    """A linear binary rule, as formats 1 to 3 hold it."""

    table_weights: Floats
    confound_weights: Floats
    intercept: float


@dataclass(frozen=True)
class _OldRbfRule:
    """A binary RBF rule or ensemble, as formats 1 to 3 hold it."""

    training: Points
    image_axes: Floats | None
    expansions: tuple[Expansion, ...]
    sigmoids: tuple[Sigmoid, ...]


_SCHEMA: dict[type, Mapping[str, str]] = {
    SavedModel: file_keys(
        "written_by method label subject_ids rule image_axes loadings table confounds space images "
        "C gamma na steps class_sizes recalibrations? groups? retrain_because? "
        "trained_on is_shareable change? fact_entities? class_scores?"
    ),
    _OldLinearRule: file_keys("table_weights confound_weights intercept"),
    _OldRbfRule: file_keys("training image_axes expansions sigmoids"),
    Label: file_keys(
        "label positive negative positive_name negative_name time? horizon? classes? "
        "class_names? kind"
    ),
    Rule: file_keys("functions threshold tie sigmoids training has_members"),
    Hyperplane: file_keys("weights confound_weights intercept"),
    Recalibration: file_keys("site sigmoid subjects subject_ids"),
    Loadings: file_keys("weights pattern source_scales"),
    Images: file_keys("centre largest_distance weights scans"),
    Coding: file_keys("summary coder curves?"),
    Curve: file_keys("column knots"),
    Columns: file_keys("names values levels"),
    Coder: file_keys("column level seen fill origin scale fill_slopes"),
    Points: file_keys("features design remainder offsets?") | {"gaps?": "missing"},
    Expansion: file_keys("rows beta intercept widths slopes offsets?"),
    CellOffsets: file_keys("cells coefficients"),
    Cells: file_keys("columns levels"),
    Sigmoid: file_keys("slope intercept"),
    FeatureSpace: file_keys(
        "parts intensity freesurfer reference_region? smooth? derivatives? masked?"
    ),
    PipelineMeasure: file_keys("measure pipeline made_by entities"),
    FreeSurferSettings: file_keys("measures fwhm template more_fwhm?"),
    Part: file_keys("source hemi geometry mask reference? tangent? kernel? matrix?"),
    SurfaceKernel: file_keys("fwhm faces squared_sides within skips_zeros"),
    Tangent: file_keys("kind nodes reference"),
    Change: file_keys("over person from_dates label_visit fixed_columns mean_follow_up"),
    Geometry: file_keys(
        "kind format shape affine space_code brain_models volume_shape names? scaffold?"
    ),
    BrainModel: file_keys("structure indices n_vertices"),
}

for _target in TARGETS.values():
    _SCHEMA |= _target.saved_keys
for _step in STEPS:
    _SCHEMA |= _step.saved_keys()


def write_model(path: Path, model: SavedModel) -> Path:
    """Write a model in the newest format, with its provenance file beside it. Return the path."""
    if space := model.space:
        # Scoring needs none of what a geometry keeps for writing maps, such as a mesh.
        parts = tuple(
            replace(part, geometry=replace(part.geometry, scaffold=())) for part in space.parts
        )
        model = replace(model, space=replace(space, parts=parts))
    tree = to_tree(anonymous(model), _SCHEMA)
    for step, stored_step in zip(model.steps, tree.pop("steps"), strict=True):
        tree[step.saved_as] = stored_step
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
    """Add a model's provenance, if a file for this very model is beside it or its link's target."""
    for folder, name in product((path.parent, path.resolve().parent), (MODEL_PROVENANCE, RECORD)):
        with suppress(OSError, ValueError, LookupError, TypeError):
            content = read_json(folder / name)[PROVENANCE_KEY]
            if content["model"] == _fingerprint(archive):
                provenance: Provenance = from_tree(content, Provenance)
                return provenance.put_into(model)
    return model


def is_foreign_file(path: Path) -> bool:
    """Return whether a file exists at the path and is not a whole svmclass model of any version."""
    try:
        with ZipFile(path) as archive:
            return not {"header.npy", "format_version.npy"} <= {*archive.namelist()}
    except BadZipFile:
        return True
    except OSError:
        return False


def read_model(path: Path, with_scans: bool = True) -> SavedModel:
    """Read a ``model.npz`` of this or any earlier format, with its provenance if that is beside it.

    Without ``with_scans``, the training scans of an RBF model are not loaded. They can run to
    gigabytes, and only scoring needs them.
    """
    with open_archive(path, "an svmclass model") as archive:
        version = int(read_array(archive, "format_version"))
        if version > FORMAT_VERSION:
            raise InputError(
                f"{path} has format {version}, from a newer svmclass; this one reads up to format "
                f"{FORMAT_VERSION}. Upgrade svmclass."
            )
        stored = read_tree(archive, _KIND, skip=() if with_scans else ("images.scans",))
        if version <= 3:
            stored["label"] = _label_of_old_format(stored["label"])
        else:
            _check_known_parts(stored, path)
        stored["steps"] = tuple(
            from_tree(stored[step.saved_as], step, _SCHEMA)
            for step in STEPS
            if stored.get(step.saved_as)
        )
        if "rule" in stored:
            rule_type = TARGETS[stored["label"]["kind"]].rule_type
            stored["rule"] = from_tree(stored["rule"], rule_type, _SCHEMA)
        else:
            stored["rule"], stored["image_axes"] = _binary_rule_of_old_format(stored)
        model: SavedModel = from_tree(stored, SavedModel, _SCHEMA)
        if version > 3:
            return _with_provenance(model, path, archive)
        model = _with_old_members(model, archive)
        return replace(
            model,
            retrain_because=reasons_to_retrain(model),
            trained_on=len(model.subject_ids) or sum(model.class_sizes),
            is_shareable=not model.subject_ids,
        )


def _check_known_parts(stored: dict[str, Any], path: Path) -> None:
    """Refuse a model with a step or a target that this version lacks, and would score wrongly."""
    known = {key.rstrip("?") for key in _SCHEMA[SavedModel]} | {step.saved_as for step in STEPS}
    unknown = sorted(stored.keys() - known)
    if stored["label"]["kind"] not in TARGETS:
        unknown.append(stored["label"]["kind"])
    if unknown:
        raise InputError(
            f"{path} is from a newer svmclass, since it has {listed(unknown)}. Upgrade svmclass."
        )


def _label_of_old_format(stored: dict[str, Any]) -> dict[str, Any]:
    """Upgrade a stored label from formats 1 to 3: add its kind, and list each class's values."""
    kind = BINARY
    if stored.get("is_number"):
        kind = REGRESSION
    elif stored.get("classes"):
        kind = MULTICLASS
    sides = {side: [stored[side]] if stored[side] else [] for side in ("positive", "negative")}
    return stored | sides | {"kind": kind}


def _binary_rule_of_old_format(stored: dict[str, Any]) -> tuple[Rule, Floats | None]:
    """Build the `Rule` of a binary model of formats 1 to 3. Return it and any ``image_axes``."""
    rule = Rule((), stored["threshold"], stored["tie"])
    if linear := from_tree(stored["linear"], _OldLinearRule, _SCHEMA):
        weights = np.append(1.0, linear.table_weights)
        function = Hyperplane(weights, linear.confound_weights, linear.intercept)
        return replace(rule, functions=(function,)), None
    rbf = from_tree(stored["rbf"], _OldRbfRule, _SCHEMA)
    rule = replace(rule, functions=rbf.expansions, sigmoids=rbf.sigmoids, training=rbf.training)
    return replace(rule, has_members=bool(rbf.sigmoids)), rbf.image_axes


def _with_old_members(model: SavedModel, archive: ZipFile) -> SavedModel:
    """Add the sigmoid, class sizes and missing values that formats 1 to 3 keep as extra members."""
    names = (name for name in _OLD_MEMBERS if f"{name}.npy" in archive.namelist())
    beside = {name: read_array(archive, name) for name in names}
    rule = model.rule
    if "sigmoid" in beside:
        rule = replace(rule, sigmoids=(Sigmoid(*beside["sigmoid"].tolist()),))
    training = rule.training
    if training and model.table and training.missing is None:
        missing = beside.get("gaps")
        if missing is None:  # 0.1.0 kept no record, but filled values can be recognised.
            coder = model.table.coder
            blank = np.full((1, len(model.table.summary.names)), np.nan)
            fills = coder.transform(blank, training.design)
            missing = np.isclose(
                training.features[:, -coder.column.size :], fills, rtol=0, atol=1e-12
            )
        rule = replace(rule, training=training.with_missing(missing))
    return replace(model, rule=rule, class_sizes=tuple(map(int, beside.get("class_sizes", ()))))


def read_usable_model(path: Path, with_scans: bool = True) -> SavedModel:
    """Read a model as `read_model` does, but refuse one that cannot score new subjects."""
    saved = read_model(path, with_scans)
    if saved.images is None and set(saved.loadings.source_scales) - {TABLE_SOURCE}:
        raise InputError(
            f"{path} was fitted from a kernel alone, so it cannot score new images. "
            "Fit it again with features_file connected."
        )
    return saved

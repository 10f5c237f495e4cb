"""Things in the input that are allowed but probably wrong. Each warning names its way out."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from svmclass.analyses.inputs.cohort_file import load_cohort
from svmclass.arrays import Floats
from svmclass.data.cohort.odd_values import category_warnings, value_warnings
from svmclass.data.cohort.record import GATHERED, Cohort, as_asked_in
from svmclass.data.features.look_alikes import look_alikes
from svmclass.data.features.store import Contents, ScanSummary
from svmclass.data.spaces.meshes import Meshes
from svmclass.data.spaces.regions import atlases_of, read_regions
from svmclass.errors import Faults, InputError
from svmclass.io.identifiers import ID_NAME
from svmclass.io.imaging.networks import Edges
from svmclass.io.records import load_record, save_record
from svmclass.model.file import read_model
from svmclass.stats.outcome import Outcome
from svmclass.svm.preprocessing.coding import Columns
from svmclass.targets.registry import TARGETS
from svmclass.targets.regression.labels import REGRESSION
from svmclass.words import listed

_FAR = 5.0  # robust standard deviations
_MAX_COPIES = 3  # more scans that are equal are no copies, but blank, as lesion maps can be
_TOTALS = re.compile(
    r"etiv|icv|intracranial|meanthickness|brainseg|whitesurfarea|^[lr](thickness|surfarea)$"
)
_COMMON_WORDS = {"lh", "rh", "left", "right", "mean", "score", "total", "the", "of", "is", "has"}


def audit_store(
    features_file: Path,
    folder: Path,
    labels: Sequence[float | None] | None = None,
    cohort_file: Path | None = None,
    atlas_files: Sequence[Path] = (),
    model_file: Path | None = None,
    layout_file: Path | None = None,
    continuous: bool = False,
    mesh_files: Sequence[Path] = (),
) -> Path:
    """Write the cohort file again, with the audit's findings."""
    contents = load_record(features_file, Contents)
    ids = contents.subject_ids
    target = TARGETS[REGRESSION] if continuous else None
    cohort = load_cohort(cohort_file, ids, labels or [None] * len(ids), target)
    if layout_file and not cohort_file:
        cohort = as_asked_in(layout_file, cohort)
        cohort.check_connected(["cohort_file"], ())
    cohort.check_connected(() if model_file else GATHERED, contents.made_with)
    if model_file and not cohort_file:
        cohort = replace(cohort, label=read_model(model_file, with_scans=False).label)
    audited = audit(cohort, contents, None if model_file else labels, atlas_files, mesh_files)
    return save_record(folder / "cohort.npz", audited)


def audit(
    cohort: Cohort,
    contents: Contents,
    labels: Sequence[float | None] | None,
    atlas_files: Sequence[Path] = (),
    mesh_files: Sequence[Path] = (),
) -> Cohort:
    """The cohort with the features' warnings added. ``labels`` is None when applying a model."""
    _check_atlases(contents, atlas_files)
    Meshes(mesh_files).check(contents.space.parts)
    ids, warnings, notes = (
        np.array(contents.subject_ids),
        list(contents.warnings),
        list(contents.notes),
    )
    group_of = {entry.subject: entry.group or entry.subject for entry in cohort.used}
    copies: list[tuple[str, ...]] = []
    for source, scans in contents.scans.items():
        twins = _twins(scans.checksums, ids)
        copies += twins
        warnings += _twin_warnings(f"Identical scans ({source})", twins, labels is not None)
        warnings += _scan_warnings(source, scans, ids)
        pairs = contents.look_alikes.get(source, ())
        warnings += _alike_warnings(f"Scans ({source})", pairs, scans.checksums, group_of)
    if labels and cohort.label.is_number and not cohort.label.label:  # ReadCohort did not see it
        warnings += value_warnings(Columns(("labels",), np.array([labels], float).T, ((),)), [*ids])
    if (table := contents.table) is not None:
        warnings += _value_warnings(table, ids)
        rows = [row.tobytes() for row in table.values]
        twins = _twins(rows, ids) if _tells_people_apart(table) else []
        copies += twins
        warnings += _twin_warnings("Identical rows of features", twins, labels is not None)
        pairs = tuple((ids[first], ids[second]) for first, second in look_alikes(table.values))
        warnings += _alike_warnings("Rows of features", pairs, rows, group_of)
        if labels is not None and cohort.assessed(labels).all():
            known = table.rows(np.array([label is not None for label in labels]))
            outcome = TARGETS[cohort.label.kind].outcome(cohort.label, labels)
            warnings += _leak_warnings(known, outcome, cohort.label.label or "")
            notes += _column_notes(table)
    return replace(
        cohort,
        warnings=tuple(dict.fromkeys([*cohort.warnings, *warnings])),
        notes=(*cohort.notes, *notes),
        copies=tuple(twins for twins in copies if len(twins) <= _MAX_COPIES),
    )


def _check_atlases(contents: Contents, files: Sequence[Path]) -> None:
    parts, faults = contents.space.parts, Faults()
    for part, paths in zip(parts, atlases_of(parts, files), strict=True):
        with faults.collect():
            if paths and isinstance(part.geometry, Edges):
                raise InputError("--atlas has no meaning for the edges of a matrix. Leave it out.")
            list(read_regions(paths, part.geometry))
    faults.raise_any()


def _twins(keys: Sequence[object], ids: np.ndarray) -> list[tuple[str, ...]]:
    owners = defaultdict(list)
    for key, subject in zip(keys, ids.tolist(), strict=True):
        owners[key].append(subject)
    return [tuple(same) for same in owners.values() if len(same) > 1]


def _twin_warnings(what: str, twins: Sequence[Sequence[str]], is_training: bool) -> Iterator[str]:
    if not twins:
        return
    are_few = max(map(len, twins)) <= _MAX_COPIES
    safeguard = "They stay in one fold. " if is_training and are_few else ""
    yield (
        f"{what}: {listed(' = '.join(same) for same in twins)}. {safeguard}If one is a copy by "
        "mistake, correct it or --exclude it."
    )


def _tells_people_apart(table: Columns) -> bool:
    """Return whether there are enough finely graded columns that no two people would be equal."""
    size = len(table.values)
    distinct = 1 + np.count_nonzero(np.diff(np.sort(table.values, axis=0), axis=0) > 0, axis=0)
    return bool(size > 2 and np.count_nonzero(distinct > size / 2) >= 4)


def _alike_warnings(
    what: str,
    pairs: Sequence[Sequence[str]],
    contents: Sequence[object],
    group_of: Mapping[str, str],
) -> Iterator[str]:
    """Of the pairs that no group keeps together. Identical ones have a warning of their own."""
    content_of = dict(zip(group_of, contents, strict=True))
    apart = [
        f"{first} and {second}"
        for first, second in pairs
        if group_of[first] != group_of[second] and content_of[first] != content_of[second]
    ]
    if apart:
        yield (
            f"{what} that are far more alike than any others: {listed(apart, 6)}. If a pair is one "
            "person or twins, each gives the other away: keep them together with --group, or "
            "--exclude one."
        )


def _deviations(values: Floats) -> tuple[Floats, float]:
    """Each one's distance from the median, and their robust standard deviation."""
    distances = np.abs(values - np.median(values))
    return distances, 1.4826 * float(np.median(distances))


def _scan_warnings(source: str, scans: ScanSummary, ids: np.ndarray) -> Iterator[str]:
    usual, size = float(np.median(scans.means)), float(np.median(scans.magnitudes))
    far = np.zeros(ids.size, bool)
    # Where the scale varies widely, as with PET's dose, it varies by factors.
    folds, spread = _deviations(np.log(np.maximum(scans.magnitudes, 1e-30)))
    rescaled = folds > min(max(_FAR * spread, np.log(2)), max(3 * spread, np.log(5)))
    if spread < 0.1 or abs(usual) < size / 2:
        shifts, spread = _deviations(scans.means)
        far = shifts > max(_FAR * spread, 0.02 * size, 1e-6)
    if far.any() and ids.size >= 5:
        found = listed(
            f"{i} ({mean:.4g})" for i, mean in zip(ids[far], scans.means[far], strict=True)
        )
        yield (
            f"The mean of {source} is far from the cohort's {usual:.4g} in {found}. Look at "
            "those scans, and --exclude any that failed."
        )
    if (rescaled := rescaled & ~far).any() and ids.size >= 5:
        ratios = zip(ids[rescaled], scans.magnitudes[rescaled] / max(size, 1e-30), strict=True)
        yield (
            f"The scale of {source} is far from the cohort's in "
            f"{listed(f'{i} ({ratio:.3g} times)' for i, ratio in ratios)}. Check those scans' "
            "units, or --exclude them."
        )
    usual = float(np.median(scans.zero_shares))
    blank = scans.zero_shares > 2 * usual + 0.005
    if blank.any():
        found = listed(
            f"{i} ({s:.1%})" for i, s in zip(ids[blank], scans.zero_shares[blank], strict=True)
        )
        yield (
            f"Regions of {source} are zero in {found}, against {usual:.1%} of the mask in most "
            "subjects. --exclude them, or give a --mask without those regions."
        )


def _value_warnings(table: Columns, ids: np.ndarray) -> Iterator[str]:
    yield from value_warnings(table, ids.tolist())
    yield from category_warnings(table, ids.tolist())
    missing = np.isnan(table.values)
    if (sparse := missing.mean(axis=1) > 0.5).any():
        yield (
            f"Most columns are missing for {listed(ids[sparse])}, and are filled in from the "
            "training set. Consider --exclude."
        )


def _words(name: str) -> set[str]:
    words = re.findall(r"[a-z]+\d*", re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name).casefold())
    return {word for word in words if len(word) > 1} - _COMMON_WORDS


def _leak_warnings(table: Columns, outcome: Outcome, label: str) -> Iterator[str]:
    label = re.split(r"[<>=!]", label)[0].strip()
    stem = re.sub(r"\d", "", label.casefold())
    alike = [
        name
        for name in table.names
        if _words(name) & _words(label) or (len(stem) > 1 and stem == name.casefold()[1:])
    ]
    # A follow-up time belongs with its event: g1_time with g1_event, which is named like g2_event.
    prefixes = {name.rpartition("_")[0] for name in alike} - {""}
    alike += [n for n in table.names if n.endswith("time") and n.rpartition("_")[0] in prefixes]
    if alike:
        yield (
            f"Features named like the label {label}: {listed(dict.fromkeys(alike))}. If they "
            "follow from the outcome, leave them out of --columns, or use --drop-columns."
        )
    if identifiers := [
        name
        for name, values in zip(table.names, table.values.T, strict=True)
        if ID_NAME.search(name)
        and np.unique(values).size > 0.8 * values.size
        and not (values % 1 > 0).any()
    ]:
        yield (
            f"Features that look like IDs: {listed(identifiers)}. The order of enrolment can give "
            "the class away, so leave them out of --columns, or use --drop-columns."
        )
    near = np.array(table.names)[outcome.given_away_by(table)].tolist()
    if near:
        yield (
            f"Features that nearly are the label: {listed(near)}. Unless they are known before "
            "the outcome, leave them out of --columns, or use --drop-columns."
        )


def _column_notes(table: Columns) -> Iterator[str]:
    names, missing = np.array(table.names), np.isnan(table.values).sum(axis=0)
    if missing.any():
        found = listed((f"{n} ({k})" for n, k in zip(names, missing, strict=True) if k), 6)
        yield f"Missing values, filled in from each fold's training set: {found}."
    if (constant := np.nanmin(table.values, axis=0) == np.nanmax(table.values, axis=0)).any():
        yield f"Constant columns, which get no weight: {listed(names[constant], 6)}."
    coded = zip(names, table.levels, strict=True)
    if text := [f"{name} ({listed(levels, 5)})" for name, levels in coded if levels]:
        yield f"Read as categories: {listed(text, 6)}."
    if len(names) > 10 and (totals := [n for n in names if _TOTALS.search(n.casefold())]):
        yield f"Totals among the regions: {listed(totals)}. --drop-columns leaves them out."

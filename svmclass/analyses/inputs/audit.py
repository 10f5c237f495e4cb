"""Warnings of inputs that are allowed but probably wrong, each with a way to put it right."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from svmclass.analyses.inputs.cohort_file import load_cohort
from svmclass.analyses.unequal_follow_up import follow_up_warnings
from svmclass.arrays import Floats
from svmclass.data.cohort.label import Label
from svmclass.data.cohort.odd_values import category_warnings, value_warnings
from svmclass.data.cohort.record import FEATURE_SHAPING_OUTPUTS, Cohort, with_options_of_layout
from svmclass.data.features.look_alikes import look_alikes
from svmclass.data.features.store import Contents, ScanSummary
from svmclass.data.spaces.meshes import Meshes
from svmclass.data.spaces.regions import atlases_of, read_regions
from svmclass.errors import Faults, InputError
from svmclass.io.identifiers import ID_NAME
from svmclass.io.imaging.networks import Edges
from svmclass.io.records import load_record, save_record
from svmclass.model.file import read_model
from svmclass.options.spelling import option
from svmclass.stats.outcome import Outcome
from svmclass.svm.preprocessing.coding import Columns
from svmclass.targets.registry import TARGETS
from svmclass.targets.regression.labels import REGRESSION
from svmclass.words import listed

_OUTLIER_SDS = 5.0  # robust standard deviations from the median
_MIN_SUBJECTS_FOR_OUTLIERS = 5
_MAX_COPIES = 3  # more scans that are equal are no copies, but blank, as lesion maps can be
_WHOLE_BRAIN_NAME = re.compile(
    r"etiv|icv|intracranial|meanthickness|brainseg|whitesurfarea|^[lr](thickness|surfarea)$"
    r"|whole_(hippocamp|amygdala|thalamus)"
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
    named_label: Label | None = None,
) -> Path:
    """Audit a feature store, and write a cohort file that includes the findings.

    Parameters
    ----------
    features_file : Path
        The feature store.
    folder : Path
        Where to write ``cohort.npz``.
    labels : sequence of float or None, optional
        Each subject's label, in the store's order.
    cohort_file : Path, optional
        The record from `ReadCohort`. Without one, a bare cohort is made of the store's subjects.
    atlas_files, mesh_files : sequence of Path
        Files for the maps, which are checked against the images before the long work starts.
    model_file : Path, optional
        The model that will score these subjects, if they are not for training.
    layout_file : Path, optional
        Without ``cohort_file``, this tells what `ReadCohort` was asked for.
    continuous : bool
        Without ``cohort_file``, this tells that the labels are a regression's.
    named_label : Label, optional
        Without ``cohort_file``, this names the classes.

    Returns
    -------
    Path
        The new cohort file.
    """
    contents = load_record(features_file, Contents)
    ids = contents.subject_ids
    target = TARGETS[REGRESSION] if continuous else None
    cohort = load_cohort(cohort_file, ids, labels or [None] * len(ids), target, named_label)
    if layout_file and not cohort_file:
        cohort = with_options_of_layout(cohort, layout_file)
        cohort.check_connected(["cohort_file"], ())
    cohort.check_connected(() if model_file else FEATURE_SHAPING_OUTPUTS, contents.made_with)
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
    """Look for duplicate subjects, outliers, missing-value codes and features that leak the label.

    Parameters
    ----------
    cohort : Cohort
        The subjects, with the notes and warnings so far.
    contents : Contents
        The feature store's summaries of the scans, and its table columns.
    labels : sequence of float or None, or None
        Each subject's label in training. None when a saved model is being applied.
    atlas_files, mesh_files : sequence of Path
        Files for the maps. One that does not fit the images is refused.

    Returns
    -------
    Cohort
        A copy with the new notes and warnings, and with the subjects whose features are identical.
    """
    _check_atlases(contents, atlas_files)
    Meshes(mesh_files).check(contents.space.parts)
    ids = np.array(contents.subject_ids)
    is_training = labels is not None
    group_of = {entry.subject: entry.group or entry.subject for entry in cohort.used}
    warnings = list(contents.warnings)
    notes = list(contents.notes)
    copies: list[tuple[str, ...]] = []
    visits = contents.visits
    scan_ids = np.array(visits.ids) if visits else ids
    owner_of = dict(
        zip(scan_ids.tolist(), (ids[visits.person] if visits else ids).tolist(), strict=True)
    )
    scan_groups = {scan: group_of[owner] for scan, owner in owner_of.items()}
    for source, scans in (contents.visit_scans or contents.scans).items():
        identical = _identical_subjects(scans.checksums, scan_ids)
        copies += [tuple(dict.fromkeys(map(owner_of.__getitem__, same))) for same in identical]
        warnings += _copy_warnings(f"Identical scans ({source})", identical, is_training)
        warnings += _scan_warnings(source, scans, scan_ids)
        pairs = contents.look_alikes.get(source, ())
        warnings += _look_alike_warnings(f"Scans ({source})", pairs, scans.checksums, scan_groups)
    if visits and labels is not None:
        outcome = TARGETS[cohort.label.kind].outcome(cohort.label, labels)
        groups = np.array([group_of[subject] for subject in contents.subject_ids])
        warnings += follow_up_warnings(visits, outcome, groups)
    if labels and cohort.label.is_number and not cohort.label.label:
        # These labels did not come through ReadCohort, which would have checked them.
        label_column = Columns(("labels",), np.array([labels], float).T, ((),))
        warnings += value_warnings(label_column, list(ids))
    table = contents.table
    if table is not None:
        warnings += _table_warnings(table, ids)
        rows = [row.tobytes() for row in table.values]
        identical = _identical_subjects(rows, ids) if _tells_people_apart(table) else []
        copies += identical
        warnings += _copy_warnings("Identical rows of features", identical, is_training)
        pairs = tuple((ids[first], ids[second]) for first, second in look_alikes(table.values))
        warnings += _look_alike_warnings("Rows of features", pairs, rows, group_of)
        if labels is not None and cohort.assessed(labels).all():
            labelled = table.rows(np.array([label is not None for label in labels]))
            outcome = TARGETS[cohort.label.kind].outcome(cohort.label, labels)
            warnings += _leak_warnings(labelled, outcome, cohort.label.label or "")
            notes += _column_notes(table)
    return replace(
        cohort,
        warnings=tuple(dict.fromkeys([*cohort.warnings, *warnings])),
        notes=(*cohort.notes, *notes),
        copies=tuple(subjects for subjects in copies if len(subjects) <= _MAX_COPIES),
    )


def _check_atlases(contents: Contents, files: Sequence[Path]) -> None:
    """Refuse atlas files that cannot be read, or that do not fit the images."""
    parts = contents.space.parts
    faults = Faults()
    for part, paths in zip(parts, atlases_of(parts, files), strict=True):
        with faults.collect():
            if paths and isinstance(part.geometry, Edges):
                raise InputError(
                    f"{option('atlas')} has no meaning for the edges of a matrix. Leave it out."
                )
            list(read_regions(paths, part.geometry))
    faults.raise_any()


def _identical_subjects(fingerprints: Sequence[object], ids: np.ndarray) -> list[tuple[str, ...]]:
    """Return the IDs of each set of two or more subjects whose fingerprints are equal."""
    owners = defaultdict(list)
    for fingerprint, subject in zip(fingerprints, ids.tolist(), strict=True):
        owners[fingerprint].append(subject)
    return [tuple(subjects) for subjects in owners.values() if len(subjects) > 1]


def _copy_warnings(
    heading: str, identical: Sequence[Sequence[str]], is_training: bool
) -> Iterator[str]:
    """Yield one warning that lists the sets of subjects with identical features, if any."""
    if not identical:
        return
    are_few = max(map(len, identical)) <= _MAX_COPIES
    safeguard = "They stay in one fold. " if is_training and are_few else ""
    yield (
        f"{heading}: {listed(' = '.join(subjects) for subjects in identical)}. {safeguard}If one "
        f"is a copy by mistake, correct it or {option('exclude')} it."
    )


def _tells_people_apart(table: Columns) -> bool:
    """Return whether there are enough finely graded columns that no two people would be equal."""
    n_subjects = len(table.values)
    n_distinct = 1 + np.count_nonzero(np.diff(np.sort(table.values, axis=0), axis=0) > 0, axis=0)
    return bool(n_subjects > 2 and np.count_nonzero(n_distinct > n_subjects / 2) >= 4)


def _look_alike_warnings(
    heading: str,
    pairs: Sequence[Sequence[str]],
    fingerprints: Sequence[object],
    group_of: Mapping[str, str],
) -> Iterator[str]:
    """Yield one warning of the pairs of very similar subjects that are in different groups.

    Identical subjects, whose ``fingerprints`` are equal, have a warning of their own.
    """
    fingerprint_of = dict(zip(group_of, fingerprints, strict=True))
    split_pairs = [
        f"{first} and {second}"
        for first, second in pairs
        if group_of[first] != group_of[second] and fingerprint_of[first] != fingerprint_of[second]
    ]
    if split_pairs:
        yield (
            f"{heading} that are far more alike than any others: {listed(split_pairs, 6)}. If a "
            "pair is one person or twins, each gives the other away: keep them together with "
            f"{option('group')}, or {option('exclude')} one."
        )


def _deviations(values: Floats) -> tuple[Floats, float]:
    """Return each value's distance from the median, and the values' robust standard deviation."""
    distances = np.abs(values - np.median(values))
    return distances, 1.4826 * float(np.median(distances))


def _scan_warnings(source: str, scans: ScanSummary, ids: np.ndarray) -> Iterator[str]:
    """Yield warnings of scans whose mean, scale or share of zeros is far from the cohort's."""
    if ids.size >= _MIN_SUBJECTS_FOR_OUTLIERS:
        yield from _intensity_warnings(source, scans, ids)
    usual_share = float(np.median(scans.zero_shares))
    is_blank = scans.zero_shares > 2 * usual_share + 0.005
    if is_blank.any():
        shares = zip(ids[is_blank], scans.zero_shares[is_blank], strict=True)
        subjects = listed(f"{subject} ({share:.1%})" for subject, share in shares)
        yield (
            f"Regions of {source} are zero in {subjects}, against {usual_share:.1%} of the mask in "
            f"most subjects. {option('exclude')} them, or give a {option('mask')} without those "
            "regions."
        )


def _intensity_warnings(source: str, scans: ScanSummary, ids: np.ndarray) -> Iterator[str]:
    """Yield warnings of scans whose mean or mean absolute value is far from the cohort's."""
    usual_mean = float(np.median(scans.means))
    usual_magnitude = float(np.median(scans.magnitudes))
    # Where the scale varies widely, as with PET's dose, it varies by factors.
    log_ratios, log_spread = _deviations(np.log(np.maximum(scans.magnitudes, 1e-30)))
    max_log_ratio = min(max(_OUTLIER_SDS * log_spread, np.log(2)), max(3 * log_spread, np.log(5)))
    is_shifted = np.zeros(ids.size, bool)
    if log_spread < 0.1 or abs(usual_mean) < usual_magnitude / 2:
        shifts, spread = _deviations(scans.means)
        is_shifted = shifts > max(_OUTLIER_SDS * spread, 0.02 * usual_magnitude, 1e-6)
    is_rescaled = (log_ratios > max_log_ratio) & ~is_shifted
    if is_shifted.any():
        means = zip(ids[is_shifted], scans.means[is_shifted], strict=True)
        subjects = listed(f"{subject} ({mean:.4g})" for subject, mean in means)
        yield (
            f"The mean of {source} is far from the cohort's {usual_mean:.4g} in {subjects}. Look "
            f"at those scans, and {option('exclude')} any that failed."
        )
    if is_rescaled.any():
        ratios = scans.magnitudes[is_rescaled] / max(usual_magnitude, 1e-30)
        subjects = listed(
            f"{subject} ({ratio:.3g} times)"
            for subject, ratio in zip(ids[is_rescaled], ratios, strict=True)
        )
        yield (
            f"The scale of {source} is far from the cohort's in {subjects}. Check those scans' "
            f"units, or {option('exclude')} them."
        )


def _table_warnings(table: Columns, ids: np.ndarray) -> Iterator[str]:
    """Yield warnings of odd values in table features, and of subjects who lack most of them."""
    yield from value_warnings(table, ids.tolist())
    yield from category_warnings(table, ids.tolist())
    is_mostly_missing = np.isnan(table.values).mean(axis=1) > 0.5
    if is_mostly_missing.any():
        yield (
            f"Most columns are missing for {listed(ids[is_mostly_missing])}, and are filled in "
            f"from the training set. Consider {option('exclude')}."
        )


def _telling_words(name: str) -> set[str]:
    """Return the words of a column's name in lower case, without common ones such as "total"."""
    words = re.findall(r"[a-z]+\d*", re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name).casefold())
    return {word for word in words if len(word) > 1} - _COMMON_WORDS


def _named_like_label(names: Sequence[str], label_name: str) -> list[str]:
    """Return the column names that share a word with the label's, or add a letter before it."""
    stem = re.sub(r"\d", "", label_name.casefold())
    alike = [
        name
        for name in names
        if _telling_words(name) & _telling_words(label_name)
        or (len(stem) > 1 and stem == name.casefold()[1:])
    ]
    # A follow-up time belongs with its event: g1_time with g1_event, which is named like g2_event.
    prefixes = {name.rpartition("_")[0] for name in alike} - {""}
    times = [
        name for name in names if name.endswith("time") and name.rpartition("_")[0] in prefixes
    ]
    return list(dict.fromkeys([*alike, *times]))


def _leak_warnings(table: Columns, outcome: Outcome, label: str) -> Iterator[str]:
    """Yield warnings of features that may give the label away, by their names or their values.

    ``label`` is the label's column, or a comparison on it such as ``AGE>=26``.
    """
    label_name = re.split(r"[<>=!]", label)[0].strip()
    way_out = f"leave them out of {option('columns')}, or use {option('drop_columns')}."
    if alike := _named_like_label(table.names, label_name):
        yield (
            f"Features named like the label {label_name}: {listed(alike)}. If they follow from "
            f"the outcome, {way_out}"
        )
    identifiers = [
        name
        for name, values in zip(table.names, table.values.T, strict=True)
        if ID_NAME.search(name)
        and np.unique(values).size > 0.8 * values.size
        and not (values % 1 > 0).any()
    ]
    if identifiers:
        yield (
            f"Features that look like IDs: {listed(identifiers)}. The order of enrolment can give "
            f"the class away, so {way_out}"
        )
    if giveaways := np.array(table.names)[outcome.given_away_by(table)].tolist():
        yield (
            f"Features that nearly are the label: {listed(giveaways)}. Unless they are known "
            f"before the outcome, {way_out}"
        )


def _column_notes(table: Columns) -> Iterator[str]:
    """Yield notes of table features that have missing values, are constant, text or totals."""
    names = np.array(table.names)
    n_missing = np.isnan(table.values).sum(axis=0)
    if n_missing.any():
        counts = [
            f"{name} ({count})" for name, count in zip(names, n_missing, strict=True) if count
        ]
        yield f"Missing values, filled in from each fold's training set: {listed(counts, 6)}."
    is_constant = np.nanmin(table.values, axis=0) == np.nanmax(table.values, axis=0)
    if is_constant.any():
        yield f"Constant columns, which get no weight: {listed(names[is_constant], 6)}."
    categorical = [
        f"{name} ({listed(levels, 5)})"
        for name, levels in zip(names, table.levels, strict=True)
        if levels
    ]
    if categorical:
        yield f"Read as categories: {listed(categorical, 6)}."
    totals = [name for name in names if _WHOLE_BRAIN_NAME.search(name.casefold())]
    if len(names) > 10 and totals:
        yield (
            f"Totals among the regions: {listed(totals)}. {option('drop_columns')} leaves them out."
        )

"""What a model would still tell of single subjects, which ``--shareable`` refuses."""

from collections.abc import Iterable, Iterator
from itertools import compress

import numpy as np

from svmclass.analyses.study import Study
from svmclass.arrays import Bools, Floats
from svmclass.data.features.store import FeatureStore
from svmclass.errors import Faults
from svmclass.svm.preprocessing.coding import Columns
from svmclass.svm.preprocessing.harmonisation import table_chunks
from svmclass.svm.preprocessing.stepped import RawSample
from svmclass.words import counted, listed

MIN_BEHIND = 3  # subjects behind any figure: a mean and an SD would give two away


def check_shareable(study: Study) -> None:
    """Refuse a cohort in which a mean, or a category's name, would be that of one or two."""
    Faults(f"--shareable: {fault}" for fault in _faults(study, study.store)).raise_any()


def sharing_notes(study: Study, is_linear: bool) -> Iterator[str]:
    """Say what the model holds of single subjects, if anything.

    Images are not searched for values that only one or two subjects have, which takes long.
    """
    if not is_linear:
        yield (
            "model.npz holds every training subject's features, since an RBF kernel scores by "
            "them. They are unnamed and shuffled, but share it only as you would the data."
        )
    elif not study.options.shareable and (fault := next(_faults(study, None), None)):
        yield f"Before you share model.npz: {fault}"


def _faults(study: Study, store: FeatureStore | None) -> Iterator[str]:
    confounding = study.confounding
    if confounding and confounding.curved:
        yield "a spline's knots are subjects' own values. Leave out --spline."
    saved = (confounding.adjusted, confounding.kept) if confounding else ()
    table = Columns.joined(study.kernel.table, *saved)
    sample = study.problem.sample
    yield from _given_away(table, store, np.ones(len(study.subject_ids), bool), "")
    if isinstance(sample, RawSample) and sample.sites is not None:
        yield from site_faults(
            study.kernel.table, store, sample.sites == np.unique(sample.sites)[:, None]
        )
        if study.cohort.label.names:
            yield from _class_faults(study, store)


def _class_faults(study: Study, store: FeatureStore | None) -> Iterator[str]:
    """A harmonised model keeps each class's mean of every feature that ComBat transforms."""
    table, classes = study.kernel.table, study.problem.outcome.values
    if table:
        [(_, values)] = table_chunks(table, np.ones(classes.size, bool))
        harmonised = np.flatnonzero(~np.isnan(values).all(axis=0)).tolist()
        table = table.pick(harmonised) if harmonised else None
    for code in np.unique(classes):
        yield from _given_away(table, store, classes == code, " of a class")


def site_faults(
    table: Columns | None, store: FeatureStore | None, sites: Iterable[Bools]
) -> list[str]:
    """ComBat keeps each site's own mean and spread of every number."""
    numeric = [k for k, levels in enumerate(table.levels) if not levels] if table else []
    numbers = table.pick(numeric) if table else None
    found = (fault for site in sites for fault in _given_away(numbers, store, site, " at a site"))
    return list(dict.fromkeys(found))


def _given_away(
    table: Columns | None, store: FeatureStore | None, among: Bools, where: str
) -> Iterator[str]:
    if table and (rare := [*compress(table.names, _have_rare_values(table.rows(among)))]):
        yield (
            f"the model would give away what only one or two subjects{where} have in "
            f"{listed(rare, 6)}. Merge rare categories, or leave out those columns or subjects."
        )
    blocks = (store.read(block)[among] for _, block in store.chunks()) if store else ()
    if count := sum(_stand_out(values).sum() for values in blocks):
        yield (
            f"at {counted(count, 'image value')} only one or two subjects{where} differ from the "
            "rest, and the mean image would give theirs away. Give a tighter --mask."
        )


def _have_rare_values(table: Columns) -> Iterator[bool]:
    for values, levels in zip(table.values.T, table.levels, strict=True):
        known = values[~np.isnan(values)]
        counts = np.unique(known, return_counts=True)[1] if levels else [known.size]
        yield bool(known.size and (min(counts) < MIN_BEHIND or _stand_out(known[:, None])[0]))


def _stand_out(values: Floats) -> Bools:
    others = (values != np.median(values, axis=0)).sum(axis=0)
    return np.asarray((others > 0) & (others < min(MIN_BEHIND, len(values) - 1)))

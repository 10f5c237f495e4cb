"""Privacy checks: what a saved model would reveal of single training subjects.

With ``--shareable`` any such disclosure is refused. Otherwise the run only notes it.
"""

from collections.abc import Iterable, Iterator
from itertools import compress

import numpy as np

from svmclass.analyses.study import Study
from svmclass.arrays import Bools, Floats
from svmclass.data.features.store import FeatureStore
from svmclass.errors import Faults
from svmclass.options.spelling import option
from svmclass.svm.preprocessing.coding import Columns
from svmclass.svm.preprocessing.harmonisation import table_chunks
from svmclass.svm.preprocessing.stepped import RawSample
from svmclass.words import counted, listed

# The fewest subjects that any saved figure may rest on. A mean and an SD would give two away.
MIN_SUBJECTS_PER_FIGURE = 3


def check_shareable(study: Study) -> None:
    """Refuse a cohort whose model would hold a mean, or a category, of only one or two subjects."""
    shareable = option("shareable", True)
    Faults(f"{shareable}: {fault}" for fault in _disclosures(study, study.store)).raise_any()


def sharing_notes(study: Study, is_linear: bool) -> Iterator[str]:
    """Yield a note on what the saved model holds of single subjects, if it holds anything.

    Images are not searched for values that only one or two subjects have, which takes long.
    """
    if not is_linear:
        yield (
            "model.npz holds every training subject's features, since an RBF kernel scores by "
            "them. They are unnamed and shuffled, but share it only as you would the data."
        )
    elif not study.options.shareable:
        disclosure = next(_disclosures(study, None), None)
        if disclosure:
            yield f"Before you share model.npz: {disclosure}"


def _disclosures(study: Study, store: FeatureStore | None) -> Iterator[str]:
    """Yield a message for each way that the model would reveal one or two subjects' values.

    The images are searched only if a ``store`` is given.
    """
    confounding = study.confounding
    if confounding and confounding.curved:
        yield f"a spline's knots are subjects' own values. Leave out {option('spline')}."
    saved_confounds = (confounding.adjusted, confounding.kept) if confounding else ()
    table = Columns.joined(study.kernel.table, *saved_confounds)
    everyone = np.ones(len(study.subject_ids), bool)
    yield from _disclosures_among(table, store, everyone, "")

    sample = study.problem.sample
    if isinstance(sample, RawSample) and sample.sites is not None:
        members_by_site = sample.sites == np.unique(sample.sites)[:, None]
        yield from site_disclosures(study.kernel.table, store, members_by_site)
        if not study.cohort.label.is_number:
            yield from _class_disclosures(study, store)


def _class_disclosures(study: Study, store: FeatureStore | None) -> Iterator[str]:
    """Yield a message for each class whose means would reveal one or two subjects' values.

    A harmonised model keeps each class's mean of every feature that ComBat transforms.
    """
    table = study.kernel.table
    classes = study.problem.outcome.values
    if table:
        [(_, values)] = table_chunks(table, np.ones(classes.size, bool))
        harmonised = np.flatnonzero(~np.isnan(values).all(axis=0)).tolist()
        table = table.pick(harmonised) if harmonised else None
    for code in np.unique(classes):
        yield from _disclosures_among(table, store, classes == code, " of a class")


def site_disclosures(
    table: Columns | None, store: FeatureStore | None, members_by_site: Iterable[Bools]
) -> list[str]:
    """Return a message for each way that sites' parameters would reveal one or two subjects.

    ComBat keeps each site's mean and spread of every numeric feature. ``members_by_site`` holds a
    mask of shape (n_subjects,) for each site.
    """
    numeric = None
    if table:
        numeric = table.pick([k for k, levels in enumerate(table.levels) if not levels])
    messages: list[str] = []
    for members in members_by_site:
        messages += _disclosures_among(numeric, store, members, " at a site")
    return list(dict.fromkeys(messages))


def _disclosures_among(
    table: Columns | None, store: FeatureStore | None, members: Bools, where: str
) -> Iterator[str]:
    """Yield messages on the columns and image values in which one or two ``members`` stand out.

    ``where`` says in the messages who the members are, as in " at a site".
    """
    if table:
        revealing = list(compress(table.names, _have_rare_values(table.rows(members))))
        if revealing:
            yield (
                f"the model would give away what only one or two subjects{where} have in "
                f"{listed(revealing, 6)}. Merge rare categories, or leave out those columns or "
                "subjects."
            )
    if store:
        chunks = (store.read(chunk)[members] for _, chunk in store.chunks())
        count = sum(_few_stand_out(values).sum() for values in chunks)
        if count:
            yield (
                f"at {counted(count, 'image value')} only one or two subjects{where} differ from "
                "the rest, and the mean image would give theirs away. Give a tighter "
                f"{option('mask')}."
            )


def _have_rare_values(table: Columns) -> Iterator[bool]:
    """Yield for each column whether only one or two subjects have some level, or any value."""
    for values, levels in zip(table.values.T, table.levels, strict=True):
        known = values[~np.isnan(values)]
        if not known.size:
            yield False
            continue
        counts = np.unique(known, return_counts=True)[1] if levels else [known.size]
        yield bool(min(counts) < MIN_SUBJECTS_PER_FIGURE or _few_stand_out(known[:, None])[0])


def _few_stand_out(values: Floats) -> Bools:
    """Return for each feature whether all but one or two subjects have the same value.

    ``values`` has the shape (n_subjects, n_features).
    """
    differing = (values != np.median(values, axis=0)).sum(axis=0)
    return np.asarray((differing > 0) & (differing < min(MIN_SUBJECTS_PER_FIGURE, len(values) - 1)))

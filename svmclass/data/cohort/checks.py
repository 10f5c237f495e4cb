"""Checks that the folds, confounds, follow-up and permutations that were asked for make sense."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from svmclass.arrays import Ints
from svmclass.data.cohort.record import Cohort
from svmclass.errors import InputError
from svmclass.options.kinds import CvScheme
from svmclass.options.spelling import advice, echoed, option
from svmclass.stats.folds import Splitting
from svmclass.stats.outcome import ClassOutcome, Outcome
from svmclass.stats.permutation import Shuffler
from svmclass.svm.fitting.subsets import numbered
from svmclass.svm.preprocessing.confounds import Confounding
from svmclass.words import listed

_MAX_CODES = 12  # a confound with more distinct numbers is taken for a quantity without a warning
_QUANTITY_NAME = re.compile(
    r"(?i)mmse|moca|adas|updrs|edss|nihss|panss|score|total|count|dose|year|month|week|day|educ"
    r"|duration|holes|euler|cdr|(?<![a-z])(age|gds|bdi|gcs|bmi|[fpv]?s?iq|n|num)(?![a-z])"
)


def check_confounds(
    confounding: Confounding, label_columns: Sequence[str], only_features: Sequence[str]
) -> None:
    """Refuse a confound that is the label's column, or adjustment that would remove every feature.

    ``only_features`` names the table features of a run with no images, and is otherwise empty.
    """
    for name in set(label_columns) & set(confounding.columns.names):
        option_name = "harmonise" if name == confounding.site else "confound"
        raise InputError(f"{echoed(option_name, name)} is the label's own column. Leave it out.")
    adjusted = confounding.adjusted
    if adjusted and only_features and set(only_features) <= set(adjusted.names):
        culprit = option("adjust", True) if confounding.adjust else option("harmonise")
        raise InputError(
            f"Adjusting {listed(only_features)} for the same columns leaves nothing to learn from. "
            f"Add other features, or leave out {culprit}."
        )


def confound_warnings(confounding: Confounding) -> Iterator[str]:
    """Yield a warning for each numeric confound whose few whole numbers may be category codes."""
    confounds = confounding.columns
    for name, values, levels in zip(
        confounds.names, confounds.values.T, confounds.levels, strict=True
    ):
        if name in confounding.curved:
            continue
        distinct = np.unique(values)
        if levels or not 2 < distinct.size <= min(_MAX_CODES, values.size / 3):
            continue
        # Codes start near 0, or run to hundreds. A narrow run such as 24 to 30 is a scale's end.
        is_scale = distinct[0] > 3 and distinct[-1] < 100 and np.median(np.diff(distinct)) <= 2
        is_quantity = is_scale or _QUANTITY_NAME.search(name)
        if (distinct % 1 == 0).all() and not is_quantity:
            yield (
                f"The confound {name} is taken as a quantity, with a straight-line effect. If "
                f"{listed((f'{value:.0f}' for value in distinct), 4)} are codes, as for sites, "
                f"that misses their effect: add {advice('categorical', name)}."
            )


def sparse_fold_notes(outcome: Outcome, splitting: Splitting) -> Iterator[str]:
    """Yield a note for each class that some test folds lack.

    Dealing the folds also refuses any that leave too few subjects to train on.
    """
    folds = splitting.folds(outcome)
    if not (isinstance(outcome, ClassOutcome) and splitting.k):
        return
    for name, members in outcome.classes.items():
        n_folds = np.unique(folds[0, members]).size
        if n_folds < splitting.k:
            yield (
                f"{name} is in only {n_folds} of the {splitting.k} folds, so it has figures only "
                "over all of them together."
            )


def within_sites(outcome: Outcome, sites: Sequence[object], cv: CvScheme) -> Outcome:
    """Return a copy of the outcome whose metrics compare subjects only within each left-out site.

    A site's scores shift together, and by luck that shift may follow its prevalence. ``sites`` has
    each subject's site. If no site has subjects to compare, the scheme ``cv`` is refused.
    """
    outcome = replace(outcome, sites=numbered(np.asarray(sites), outcome.size))
    if lack := outcome.lack_within_sites():
        raise InputError(
            f"{advice('cv', cv)} compares subjects within each level of {cv.column}, and no level "
            f"has {lack}. To keep its subjects together in a fold, give "
            f"{advice('group', cv.column)} and another {option('cv')}."
        )
    return outcome


def check_follow_up(cohort: Cohort, labels: Sequence[float | None]) -> None:
    """Refuse a site whose follow-up ends before the horizon, where other sites' does not."""
    histories = cohort.histories
    if histories is None:
        return
    site_names = np.unique([entry.site or "" for entry in cohort.used])
    if cut_short := histories.take(cohort.assessed(labels)).sites_cut_short():
        raise InputError(
            f"Nobody at {listed(site_names[cut_short])} was followed to "
            f"{echoed('horizon', histories.horizon)}, so the risk there is unknown, and other "
            "sites' subjects cannot stand for theirs. Choose an earlier horizon, or leave them "
            f"out with {option('where')}."
        )


def crossed(sites: Ints | None, strata: np.ndarray) -> Ints:
    """Return an integer for each subject that numbers its combination of stratum and site.

    The arguments and the result have shape (n_subjects,). Without sites, the strata are numbered.
    """
    stratum_ids = numbered(strata, strata.size)
    if sites is None:
        return stratum_ids
    return numbered(stratum_ids * strata.size + sites, strata.size)


def strata_warnings(outcome: Outcome, splitting: Splitting, strata: Ints) -> Iterator[str]:
    """Yield a warning if permuting within the strata can move fewer than half of the labels."""
    n_movable = Shuffler(outcome, splitting, strata).movable
    n_labelled = int(outcome.known.sum())
    if 2 * n_movable < n_labelled:
        yield (
            f"Only {n_movable} of {n_labelled} subjects share a level of "
            f"{option('permute_within')} with another label, so few labels can move and p will be "
            "large whatever the effect. Give it a column with a few broad levels."
        )

"""Whether the classes, folds, confounds and permutations that were asked for make sense."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from svmclass.arrays import Ints
from svmclass.data.cohort.record import Cohort
from svmclass.errors import InputError
from svmclass.options.kinds import CvScheme
from svmclass.options.spelling import advice
from svmclass.stats.folds import Splitting
from svmclass.stats.outcome import ClassOutcome, Outcome
from svmclass.stats.permutation import Shuffler
from svmclass.svm.fitting.subsets import numbered
from svmclass.svm.preprocessing.confounds import Confounding
from svmclass.words import listed

_MAX_CODES = 12
_QUANTITY_NAME = re.compile(
    r"(?i)mmse|moca|adas|updrs|edss|nihss|panss|score|total|count|dose|year|month|week|day|educ"
    r"|duration|holes|euler|cdr|(?<![a-z])(age|gds|bdi|gcs|bmi|[fpv]?s?iq|n|num)(?![a-z])"
)


def check_confounds(
    confounding: Confounding, outcome: Sequence[str], only_features: Sequence[str]
) -> None:
    """``outcome`` names the label's columns. ``only_features`` is empty beside images."""
    for name in set(outcome) & set(confounding.columns.names):
        option = "--harmonise" if name == confounding.site else "--confound"
        raise InputError(f"{option} {name} is the label's own column. Leave it out.")
    adjusted = confounding.adjusted
    if adjusted and only_features and set(only_features) <= set(adjusted.names):
        option = "--adjust" if confounding.adjust else "--harmonise"
        raise InputError(
            f"Adjusting {listed(only_features)} for the same columns leaves nothing to learn from. "
            f"Add other features, or leave out {option}."
        )


def confound_warnings(confounding: Confounding) -> Iterator[str]:
    """For each confound whose numbers may be codes."""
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


def sparse_folds(outcome: Outcome, splitting: Splitting) -> Iterator[str]:
    """Refuses folds that leave too little to train on, and notes those that lack a class."""
    folds = splitting.folds(outcome)
    for name, members in outcome.classes.items() if isinstance(outcome, ClassOutcome) else ():
        if splitting.k and (held := np.unique(folds[0, members]).size) < splitting.k:
            yield (
                f"{name} is in only {held} of the {splitting.k} folds, so it has figures only "
                "over all of them together."
            )


def within_sites(outcome: Outcome, sites: Sequence[object], cv: CvScheme) -> Outcome:
    """The target, with figures that compare subjects only within the sites that are left out.

    A site's scores shift together, and by luck that shift may follow its prevalence.
    """
    outcome = replace(outcome, sites=numbered(np.asarray(sites), outcome.size))
    if lack := outcome.lack_within_sites():
        raise InputError(
            f"{advice('cv', cv)} compares subjects within each level of {cv.column}, and no level "
            f"has {lack}. To keep its subjects together in a fold, give "
            f"{advice('group', cv.column)} and another --cv."
        )
    return outcome


def check_follow_up(cohort: Cohort, labels: Sequence[float | None]) -> None:
    """Refuse a site whose follow-up ends before the horizon, where other sites' does not."""
    histories = cohort.histories
    if histories is None:
        return
    names = np.unique([entry.site or "" for entry in cohort.used])
    if short := histories.take(cohort.assessed(labels)).sites_cut_short():
        raise InputError(
            f"Nobody at {listed(names[short])} was followed to --horizon {histories.horizon:g}, so "
            "the risk there is unknown, and other sites' subjects cannot stand for theirs. Choose "
            "an earlier horizon, or leave them out with --where."
        )


def crossed(sites: Ints | None, strata: np.ndarray) -> Ints:
    """A number for each stratum at each site."""
    layers = numbered(strata, strata.size)
    return layers if sites is None else numbered(layers * strata.size + sites, strata.size)


def strata_warnings(outcome: Outcome, splitting: Splitting, strata: Ints) -> Iterator[str]:
    """If few labels can move within the strata."""
    movable = Shuffler(outcome, splitting, strata).movable
    if 2 * movable < (labelled := int(outcome.known.sum())):
        yield (
            f"Only {movable} of {labelled} subjects share a level of --permute-within with "
            "another label, so few labels can move and p will be large whatever the effect. "
            "Give it a column with a few broad levels."
        )

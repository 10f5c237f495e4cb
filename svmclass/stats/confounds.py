"""How a confound or a site relates to the outcome, and the model's results at each level."""

from dataclasses import dataclass, replace

import numpy as np

from svmclass.arrays import Bools, Floats
from svmclass.errors import Faults
from svmclass.options.spelling import option
from svmclass.stats.figures import Metrics
from svmclass.stats.folds import Splitting
from svmclass.stats.metrics.calibration import observed_over_expected
from svmclass.stats.metrics.intervals import Estimate, Sampling
from svmclass.stats.outcome import Outcome
from svmclass.stats.permutation import Shuffler, p_value
from svmclass.svm.fitting.rule import Scores
from svmclass.svm.fitting.subsets import numbered
from svmclass.svm.kernels.residuals import centred_basis
from svmclass.svm.preprocessing.coding import Columns
from svmclass.svm.preprocessing.confounds import Curve

CONFOUND_SHUFFLES = 199


@dataclass(frozen=True, kw_only=True)
class Stratum:
    """The model's results in one subset of subjects: a fold, a site or a confound's level."""

    name: str
    subjects: int | None = None
    positives: int | None = None
    negatives: int | None = None
    metrics: Metrics
    mean_risk: float | None = None
    observed_over_expected: Estimate | None = None


@dataclass(frozen=True)
class Association:
    """How strongly one confound is associated with a multiclass or regression outcome.

    Attributes
    ----------
    with_target : float
        The canonical correlation of the confound with the outcome. Numbers enter as ranks.
    p : float
        The p-value of that correlation, against shuffled labels.
    strata : list of Stratum
        The model's results at each level of the confound.
    """

    with_target: float
    p: float
    strata: list[Stratum]


def stratum(
    name: str, members: Bools, outcome: Outcome, scores: Scores, sampling: Sampling
) -> Stratum:
    """Return the metrics of scores (n_repeats, n_subjects) among the subjects in ``members``."""
    outcome = outcome.take(members)
    sampling = sampling.among(members)
    metrics = outcome.metrics(scores.at((slice(None), members)), sampling)
    result = Stratum(name=name, subjects=outcome.size, **outcome.counts, metrics=metrics)
    if scores.probability is None:
        return result
    risk = scores.probability[:, members]
    ratio = observed_over_expected(outcome.values, risk, sampling, outcome.censoring)
    return replace(result, mean_risk=float(risk.mean()), observed_over_expected=ratio)


def strata_by_level(
    confound: Columns, outcome: Outcome, scores: Scores, sampling: Sampling
) -> list[Stratum]:
    """Return the results at each level of a confound, or on each side of its median."""
    strata = _strata(confound.values[:, 0], confound.levels[0]).items()
    return [stratum(name, members, outcome, scores, sampling) for name, members in strata]


def association(
    confound: Columns, outcome: Outcome, scores: Scores, sampling: Sampling, curved: bool = False
) -> Association:
    """Test one confound's association with the outcome, and stratify the results by it.

    ``confound`` has a single column, and ``scores`` have the shape (n_repeats, n_subjects). With
    ``curved``, a numeric confound enters as a spline in place of its ranks.
    """
    from scipy.stats import rankdata

    values = confound.values
    if curved:
        terms = Curve.fit(0, values).terms(values)
    elif confound.levels[0]:
        terms = values == np.unique(values)
    else:
        terms = rankdata(values, axis=0)
    basis = centred_basis(terms * 1.0)

    def canonical_correlation(labels: Outcome) -> float:
        products = basis.T @ centred_basis(rankdata(labels.indicators, axis=0))
        return float(np.linalg.norm(products, 2)) if products.size else np.nan

    shuffler = Shuffler(outcome, Splitting(groups=sampling.groups), None)
    observed = canonical_correlation(outcome)
    null = [canonical_correlation(shuffler.draw(index)) for index in range(CONFOUND_SHUFFLES)]
    strata = strata_by_level(confound, outcome, scores, sampling)
    return Association(observed, p_value(observed, np.array(null)), strata)


def _strata(values: Floats, levels: tuple[str, ...]) -> dict[str, Bools]:
    """Return a named mask of subjects for each level of a column, or each side of its median."""
    distinct = np.unique(values)
    if levels:
        return {levels[int(code)]: values == code for code in distinct}
    if distinct.size <= 2:
        return {f"{value:.10g}": values == value for value in distinct}
    cut = min(np.median(values), distinct[-2])
    return {f"up to {cut:.10g}": values <= cut, f"over {cut:.10g}": values > cut}


def check_levels(confounds: Columns, outcome: Outcome, splitting: Splitting) -> None:
    """Refuse to adjust for a confound with a level that some outer or inner model never sees."""
    folds = splitting.folds(outcome)
    faults = Faults()
    group_ids = numbered(splitting.groups, outcome.size)
    for name, values, levels in zip(
        confounds.names, confounds.values.T, confounds.levels, strict=True
    ):
        if not levels and np.unique(values).size > 2:
            continue
        for level, members in _strata(values, levels).items():
            fewest_in_training = min(
                np.unique(group_ids[members & outcome.known & (row != fold)]).size
                for row in folds
                for fold in np.unique(row[members])
            )
            if fewest_in_training < 2:
                faults.append(
                    f"Cannot adjust for {name}: some training folds lack its level {level!r}. "
                    f"Merge rare levels, drop them with {option('where')}, use other folds, or "
                    f"leave out {option('adjust', True)}. Sites that are left out need "
                    f"{option('harmonise')}, which also covers any confound that is constant "
                    "within them."
                )
    faults.raise_any()

"""What a confound, or a site, has to do with the label and the score."""

from dataclasses import dataclass, replace

import numpy as np

from svmclass.arrays import Bools, Floats
from svmclass.errors import Faults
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
    """The results in one fold, site or level of a confound."""

    name: str
    subjects: int | None = None
    positives: int | None = None
    negatives: int | None = None
    metrics: Metrics
    mean_risk: float | None = None
    observed_over_expected: Estimate | None = None


@dataclass(frozen=True)
class Association:
    """What one confound has to do with any target."""

    with_target: float  # their canonical correlation, of ranks where either is a number
    p: float  # against shuffled labels
    strata: list[Stratum]


def stratum(
    name: str, members: Bools, outcome: Outcome, scores: Scores, sampling: Sampling
) -> Stratum:
    """The results among some of the subjects."""
    among, sampling = outcome.take(members), sampling.among(members)
    metrics = among.metrics(scores.at((slice(None), members)), sampling)
    found = Stratum(name=name, subjects=among.size, **among.counts, metrics=metrics)
    if scores.probability is None:
        return found
    risk = scores.probability[:, members]
    ratio = observed_over_expected(among.values, risk, sampling, among.censoring)
    return replace(found, mean_risk=float(risk.mean()), observed_over_expected=ratio)


def strata_by_level(
    confound: Columns, outcome: Outcome, scores: Scores, sampling: Sampling
) -> list[Stratum]:
    """Return the results at each level of a confound, or on each side of its median."""
    strata = _strata(confound.values[:, 0], confound.levels[0]).items()
    return [stratum(name, members, outcome, scores, sampling) for name, members in strata]


def association(
    confound: Columns, outcome: Outcome, scores: Scores, sampling: Sampling, curved: bool = False
) -> Association:
    """For one column, and held-out scores (repeats, n)."""
    from scipy.stats import rankdata

    terms = rankdata(values := confound.values, axis=0)
    if confound.levels[0] or curved:
        terms = Curve.fit(0, values).terms(values) if curved else values == np.unique(values)
    basis = centred_basis(terms * 1.0)

    def closeness(labels: Outcome) -> float:
        products = basis.T @ centred_basis(rankdata(labels.indicators, axis=0))
        return float(np.linalg.norm(products, 2)) if products.size else np.nan

    shuffler = Shuffler(outcome, Splitting(groups=sampling.groups), None)
    real, *null = map(closeness, (outcome, *map(shuffler.draw, range(CONFOUND_SHUFFLES))))
    strata = strata_by_level(confound, outcome, scores, sampling)
    return Association(real, p_value(real, np.array(null)), strata)


def _strata(values: Floats, levels: tuple[str, ...]) -> dict[str, Bools]:
    distinct = np.unique(values)
    if levels or distinct.size <= 2:
        return {levels[int(v)] if levels else f"{v:.10g}": values == v for v in distinct}
    cut = min(np.median(values), distinct[-2])
    return {f"up to {cut:.10g}": values <= cut, f"over {cut:.10g}": values > cut}


def check_levels(confounds: Columns, outcome: Outcome, splitting: Splitting) -> None:
    """Refuse to adjust for a level that some outer or inner model would never have seen."""
    folds, faults = splitting.folds(outcome), Faults()
    blocks = numbered(splitting.groups, outcome.size)
    for name, values, levels in zip(
        confounds.names, confounds.values.T, confounds.levels, strict=True
    ):
        if not levels and np.unique(values).size > 2:
            continue
        for level, members in _strata(values, levels).items():
            left = min(
                np.unique(blocks[members & outcome.known & (row != fold)]).size
                for row in folds
                for fold in np.unique(row[members])
            )
            if left < 2:
                faults.append(
                    f"Cannot adjust for {name}: some training folds lack its level {level!r}. "
                    "Merge rare levels, drop them with --where, use other folds, or leave out "
                    "--adjust. Sites that are left out need --harmonise, which also covers any "
                    "confound that is constant within them."
                )
    faults.raise_any()

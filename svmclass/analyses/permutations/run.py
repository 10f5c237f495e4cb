"""The permutation test, which repeats the whole nested cross-validation on shuffled labels."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from svmclass.analyses.permutations.null import NullDistribution
from svmclass.analyses.study import Study
from svmclass.errors import InputError
from svmclass.forecast import timed
from svmclass.io.records import digest_of
from svmclass.stats.figures import Figures
from svmclass.stats.metrics.matching import Matching
from svmclass.stats.outcome import LOWER_IS_BETTER, Outcome
from svmclass.stats.permutation import ConditionalShuffler, p_value
from svmclass.svm.fitting.rule import Scores
from svmclass.targets.method import Method, Problem
from svmclass.targets.result import Result
from svmclass.threads import in_batches
from svmclass.words import joined


def permute(study: Study, first: int, count: int, folder: Path) -> Path:
    """Cross-validate the study's method on shuffled labels, and write the null distribution.

    Parameters
    ----------
    study : Study
    first : int
        The number of the first permutation, counted from 0. A permutation's labels follow from its
        number, so the results are the same however the permutations are split into jobs.
    count : int
        How many permutations to run.
    folder : Path
        Where to write ``null.npz``.

    Returns
    -------
    Path
        The file of the `NullDistribution`.
    """
    method = study.method
    problem = study.problem.for_permutations()
    matching = study.matching
    shuffler = study.shuffler(problem)
    schemes = defaultdict[str, object](lambda: shuffler.scheme)
    conditional_figure = None
    if matching is not None and not _strata_keep_confounds(study.strata, matching, problem.outcome):
        conditional_figure = conditional_null(method, problem, matching, study.strata)
        conditional = _conditional_shuffler(problem, matching, study.strata)
        schemes[problem.outcome.confound_adjusted] = conditional.scheme if conditional else None

    def run_batch(indices: Sequence[int]) -> list[dict[str, float]]:
        outcomes = list(map(shuffler.draw, indices))
        return list(map(figures_of, indices, outcomes, method.scores_for_each(problem, outcomes)))

    def figures_of(index: int, outcome: Outcome, scores: Scores) -> dict[str, float]:
        figures = null_statistics(problem, outcome, scores)
        if conditional_figure is not None:
            figures[outcome.confound_adjusted] = conditional_figure(index)
        elif matching is not None:
            figures[outcome.confound_adjusted] = outcome.confound_adjusted_value(matching, scores)
        return figures

    indices = range(first, first + count)
    results = in_batches(run_batch, indices, problem.threads)
    leaves_one_out = problem.splitting.leaves_one_out and not method.shares_folds(problem)
    rows = list(timed(results, count, "permutation", problem.threads, leaves_one_out))
    null = NullDistribution(
        index=np.array(indices),
        figures=Figures({name: np.array([row[name] for row in rows]) for name in rows[0]}),
        within=joined(study.permuted_within) if study.permuted_within else None,
        fingerprint=study.fingerprint,
        confounds=study.confounding.columns.names if study.confounding else None,
        schemes={name: digest_of([study.subject_ids, schemes[name]]) for name in rows[0]},
    )
    return null.write(folder / "null.npz")


def _strata_keep_confounds(strata: np.ndarray | None, matching: Matching, outcome: Outcome) -> bool:
    """Return whether permuting within the strata already holds every confound fixed.

    That is so when site is the only confound and the strata are sites, for example. The
    confound-adjusted figure then needs no permutations of its own.
    """
    if strata is None or matching.leaning.any() or not outcome.can_be_matched(matching):
        return False
    known = outcome.known
    cells = set(zip(strata[known].tolist(), matching.strata[known].tolist(), strict=True))
    return len(cells) == np.unique(strata[known]).size


def null_statistics(problem: Problem, shuffled: Outcome, scores: Scores) -> dict[str, float]:
    """Return the test statistics of one permutation, by name.

    Where the k folds of the real labels are kept, they are balanced for those labels alone, which
    lowers their error. Each error of the permutation is then rescaled by the ratio of the two
    baseline errors, which use no features.

    Parameters
    ----------
    problem : Problem
        The problem with the real labels.
    shuffled : Outcome
        The permuted labels.
    scores : Scores
        The held-out scores for the permuted labels, of shape (n_repeats, n_subjects).

    Returns
    -------
    dict of str to float
    """
    statistics = shuffled.statistics(scores)
    folds = problem.splitting.dealt
    if folds is None or not problem.splitting.k:
        return statistics
    real_baseline = problem.outcome.baseline_errors(folds)
    shuffled_baseline = shuffled.baseline_errors(folds)
    rescaled = {
        name: statistics[name] * real_baseline[name] / shuffled_baseline[name]
        for name in real_baseline
    }
    return statistics | rescaled


def conditional_null(
    method: Method[Any, Any], problem: Problem, matching: Matching, strata: np.ndarray | None = None
) -> Callable[[int], float]:
    """Return a function that gives the confound-adjusted figure of one conditional permutation.

    A conditional permutation shuffles the labels so that they still follow the confounds.

    Parameters
    ----------
    method : Method
    problem : Problem
    matching : Matching
        How the confounds predict the target.
    strata : ndarray of shape (n_subjects,), optional
        Labels are exchanged only among subjects with the same value.

    Returns
    -------
    callable
        From a permutation's number, it cross-validates the method and returns the figure. That is
        NaN if the confounds leave no labels to exchange.
    """
    shuffler = _conditional_shuffler(problem, matching, strata)

    def figure(index: int) -> float:
        if shuffler is None:
            return np.nan
        outcome = shuffler.draw(index)
        return outcome.confound_adjusted_value(matching, method.scores_for(problem, outcome))

    return figure


def _conditional_shuffler(
    problem: Problem, matching: Matching, strata: np.ndarray | None
) -> ConditionalShuffler | None:
    """Return the source of conditional permutations, or None if no labels can be exchanged."""
    if problem.outcome.can_be_matched(matching):
        with suppress(InputError):
            return ConditionalShuffler(problem.outcome, problem.splitting, strata, matching)
    return None


def joined_null(null_files: Sequence[Path], result: Result, metrics_file: Path) -> NullDistribution:
    """Join the permutations of several jobs into the null distribution that tests ``result``.

    Files of another study, and files that repeat a permutation, are refused. ``metrics_file`` only
    names the result in those messages.
    """
    jobs = sorted(map(NullDistribution.read, null_files), key=lambda job: job.index[0])
    settings = result.cross_validation
    if settings is None or {job.fingerprint for job in jobs} != {settings.fingerprint}:
        raise InputError(
            f"The null files are of another analysis than {metrics_file}. Give PermutationTest "
            "the method's name, inputs and settings."
        )
    index = np.concatenate([job.index for job in jobs])
    if np.unique(index).size < index.size:
        raise InputError("The null files repeat permutations. Give each job its own `first`.")

    names = list(jobs[0].figures)
    has_same_confounds = {job.confounds for job in jobs} == {result.analysis.matched_for}
    if not (result.confound_adjusted and has_same_confounds):
        names = [name for name in names if name != result.outcome_type.confound_adjusted]
    figures = {name: np.concatenate([job.figures[name] for job in jobs]) for name in names}
    return replace(jobs[0], index=index, figures=Figures(figures))


def p_values_of(result: Result, null: NullDistribution) -> Figures[float]:
    """Return the one-sided p-value of each of the result's figures that the null has."""
    p_values: Figures[float] = Figures()
    for name, permuted in null.figures.items():
        sign = -1 if name in LOWER_IS_BETTER else 1
        key = "beyond_confounds" if name == result.outcome_type.confound_adjusted else name
        p_values[key] = p_value(sign * getattr(result.model, name).value, sign * permuted)
    return p_values

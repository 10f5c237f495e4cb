"""The permutation test: the whole nested procedure again, on shuffled labels."""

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
from svmclass.stats.figures import Figures
from svmclass.stats.metrics.matching import Matching
from svmclass.stats.outcome import LOWER_IS_BETTER, Outcome
from svmclass.stats.permutation import ConditionalShuffler, Shuffler, p_value
from svmclass.svm.fitting.rule import Scores
from svmclass.targets.method import Method, Problem
from svmclass.targets.result import Result
from svmclass.threads import in_threads
from svmclass.words import joined


def permute(study: Study, first: int, count: int, folder: Path) -> Path:
    """Permutations ``first`` onwards, which are the same however they are split into jobs."""
    method, problem, matching = study.method, study.problem.for_permutations(), study.matching
    shuffler = Shuffler(problem.outcome, problem.splitting, study.strata)
    confound_adjusted = None
    if matching is not None and not _is_given_by(study.strata, matching, problem.outcome):
        confound_adjusted = conditional_null(method, problem, matching, study.strata)

    def run(index: int) -> dict[str, Any]:
        outcome = shuffler.draw(index)
        scores = method.scores_for(problem, outcome)
        row = null_statistics(problem, outcome, scores)
        if matching is not None:
            row[outcome.confound_adjusted] = (
                confound_adjusted(index)
                if confound_adjusted
                else outcome.confound_adjusted_value(matching, scores)
            )
        return row

    indices = range(first, first + count)
    results = in_threads(run, indices, problem.threads)
    leaves_one_out = problem.splitting.leaves_one_out and not method.shares_folds(problem)
    rows = list(timed(results, count, "permutation", problem.threads, leaves_one_out))
    null = NullDistribution(
        index=np.array(indices),
        figures=Figures({name: np.array([row[name] for row in rows]) for name in rows[0]}),
        within=joined(study.permuted_within) if study.permuted_within else None,
        fingerprint=study.fingerprint,
        confounds=study.confounding.columns.names if study.confounding else None,
    )
    return null.write(folder / "null.npz")


def _is_given_by(strata: np.ndarray | None, matching: Matching, outcome: Outcome) -> bool:
    """Whether permutations within the strata keep every confound, as when the only one is site."""
    if strata is None or matching.leaning.any() or not outcome.can_be_matched(matching):
        return False
    known = outcome.known
    cells = set(zip(strata[known].tolist(), matching.strata[known].tolist(), strict=True))
    return len(cells) == np.unique(strata[known]).size


def null_statistics(problem: Problem, shuffled: Outcome, scores: Scores) -> dict[str, float]:
    """What a shuffled target's scores are tested by.

    Folds kept from the real labels are balanced for those alone, which lowers their error. There
    each error counts in proportion to its yardstick.
    """
    found, folds = shuffled.statistics(scores), problem.splitting.dealt
    if folds is None or not problem.splitting.k:
        return found
    real, own = problem.outcome.baseline_errors(folds), shuffled.baseline_errors(folds)
    return found | {name: found[name] * real[name] / own[name] for name in real}


def conditional_null(
    method: Method[Any, Any], problem: Problem, matching: Matching, strata: np.ndarray | None = None
) -> Callable[[int], float]:
    """The target's figure beyond the confounds, in each permutation given them; NaN if none is."""
    shuffler = None
    if problem.outcome.can_be_matched(matching):
        with suppress(InputError):
            shuffler = ConditionalShuffler(problem.outcome, problem.splitting, strata, matching)

    def figure(index: int) -> float:
        if shuffler is None:
            return np.nan
        outcome = shuffler.draw(index)
        return outcome.confound_adjusted_value(matching, method.scores_for(problem, outcome))

    return figure


def joined_null(null_files: Sequence[Path], result: Result, metrics_file: Path) -> NullDistribution:
    """Join the permutations of several jobs. Refuse those of another analysis than the result."""
    jobs = sorted(map(NullDistribution.read, null_files), key=lambda job: job.index[0])
    if result.cross_validation is None or {job.fingerprint for job in jobs} != {
        result.cross_validation.fingerprint
    }:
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

"""The permutation test: the whole nested procedure again, on shuffled labels."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

import numpy as np

from svmclass.errors import InputError
from svmclass.evaluation.permutation import ConditionalShuffler, Shuffler, p_value
from svmclass.io.null import Null
from svmclass.io.records import load_record, save_record
from svmclass.methods.base import Method, Problem
from svmclass.metrics.matching import Matching
from svmclass.results.base import PValues
from svmclass.results.files import read_result
from svmclass.selection.rule import Scores
from svmclass.study.study import Study
from svmclass.targets import LOWER_IS_BETTER, Target
from svmclass.threads import in_threads
from svmclass.words import joined


def permute(study: Study, first: int, count: int, folder: Path) -> Path:
    """Permutations ``first`` onwards, which are the same however they are split into jobs."""
    method, problem, matching = study.method, study.problem.for_permutations(), study.matching
    shuffler = Shuffler(problem.target, problem.splitting, study.strata)
    beyond = None
    if matching is not None and not _is_given_by(study.strata, matching, problem.target):
        beyond = conditional_null(method, problem, matching, study.strata)

    def run(index: int) -> dict[str, Any]:
        target = shuffler.draw(index)
        scores = method.scores_for(problem, target)
        row = {"index": index, **null_statistics(problem, target, scores)}
        if matching is not None:
            row[target.beyond] = beyond(index) if beyond else target.beyond_value(matching, scores)
        return row

    rows = list(in_threads(run, range(first, first + count), problem.threads))
    null = Null(
        **{name: np.array([row[name] for row in rows]) for name in rows[0]},
        within=joined(study.permuted_within) if study.permuted_within else None,
        fingerprint=study.fingerprint,
        confounds=study.confounding.columns.names if study.confounding else None,
    )
    return save_record(folder / "null.npz", null)


def _is_given_by(strata: np.ndarray | None, matching: Matching, target: Target) -> bool:
    """Whether permutations within the strata keep every confound, as when the only one is site."""
    if strata is None or matching.leaning.any() or not target.can_be_matched(matching):
        return False
    known = target.known
    cells = set(zip(strata[known].tolist(), matching.strata[known].tolist(), strict=True))
    return len(cells) == np.unique(strata[known]).size


def null_statistics(problem: Problem, shuffled: Target, scores: Scores) -> dict[str, float]:
    """What a shuffled target's scores are tested by.

    Folds kept from the real labels are balanced for those alone, which lowers their error. There
    each error counts in proportion to its yardstick.
    """
    found, folds = shuffled.statistics(scores), problem.splitting.dealt
    if folds is None or not problem.splitting.k:
        return found
    real, own = problem.target.yardsticks(folds), shuffled.yardsticks(folds)
    return found | {name: found[name] * real[name] / own[name] for name in real}


def conditional_null(
    method: Method[Any, Any], problem: Problem, matching: Matching, strata: np.ndarray | None = None
) -> Callable[[int], float]:
    """The target's figure beyond the confounds, in each permutation given them; NaN if none is."""
    shuffler = None
    if problem.target.can_be_matched(matching):
        with suppress(InputError):
            shuffler = ConditionalShuffler(problem.target, problem.splitting, strata, matching)

    def figure(index: int) -> float:
        if shuffler is None:
            return np.nan
        target = shuffler.draw(index)
        return target.beyond_value(matching, method.scores_for(problem, target))

    return figure


def add_p_values(null_files: Sequence[Path], metrics_file: Path, folder: Path) -> dict[str, Path]:
    """Join the jobs into one ``null_file``, and write the ``metrics_file`` again with p-values."""
    jobs = sorted((load_record(path, Null) for path in null_files), key=lambda job: job.index[0])
    result = read_result(metrics_file)
    if result.design is None or {job.fingerprint for job in jobs} != {result.design.fingerprint}:
        raise InputError(
            f"The null files are of another analysis than {metrics_file}. Give PermutationTest "
            "the method's name, inputs and settings."
        )
    tested = [one.name for one in fields(PValues) if getattr(jobs[0], one.name, None) is not None]
    found, beyond = result.beyond, result.target_type.beyond
    is_conditional = found and {job.confounds for job in jobs} == {result.analysis.matched_for}
    columns: dict[str, Any] = {beyond: None} | {
        name: np.concatenate([getattr(job, name) for job in jobs])
        for name in ("index", *tested, *([beyond] if is_conditional else []))
    }
    null = replace(jobs[0], **columns)
    if np.unique(null.index).size < null.index.size:
        raise InputError("The null files repeat permutations. Give each job its own `first`.")
    signs = {name: -1 if name in LOWER_IS_BETTER else 1 for name in tested}
    p_values = PValues(
        **{
            name: p_value(sign * getattr(result.model, name).value, sign * columns[name])
            for name, sign in signs.items()
        }
    )
    if found and is_conditional:
        p_values = replace(p_values, beyond_confounds=p_value(found.value, columns[beyond]))
    result = result.with_settings(permutations=null.index.size, permute_within=null.within)
    return {
        "null_file": save_record(folder / "null.npz", null),
        "metrics_file": replace(result, permutation=p_values).write(folder / "metrics.json"),
    }

"""The permutation test: the whole nested procedure again, on shuffled labels."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from svmclass.errors import InputError
from svmclass.evaluation.matching import Matching
from svmclass.evaluation.permutation import ConditionalShuffler, Shuffler, p_value
from svmclass.io.null import Null
from svmclass.io.records import load_record, save_record
from svmclass.methods.base import Method, Problem
from svmclass.results import PValues, Result
from svmclass.study.study import Study
from svmclass.threads import in_threads


def permute(study: Study, first: int, count: int, folder: Path) -> Path:
    """Permutations ``first`` onwards, which are the same however they are split into jobs."""
    method, problem, matching = study.method, study.problem.for_permutations(), study.matching
    shuffler = Shuffler(problem.target, problem.splitting, study.strata)
    everyone = method.fold(problem)
    beyond = None if matching is None else conditional_null(method, problem, matching, study.strata)

    def run(index: int) -> dict[str, Any]:
        target = shuffler.draw(index)
        row = {"index": index, **target.statistics(method.scores_for(problem, target))}
        row |= {"matched_auc": beyond(index)} if beyond else {}
        return row | {"loadings": method.tested_loadings(everyone, target)}

    rows = list(in_threads(run, range(first, first + count), problem.threads))
    null = Null(
        **{name: np.array([row[name] for row in rows]) for name in rows[0]},
        observed_loadings=method.tested_loadings(everyone, problem.target),
        within=None if study.strata is None else study.cohort.permute_within or "the given strata",
        fingerprint=study.fingerprint,
        confounds=study.confounding.columns.names if study.confounding else None,
    )
    return save_record(folder / "null.npz", null)


def conditional_null(
    method: Method[Any, Any], problem: Problem, matching: Matching, strata: np.ndarray | None = None
) -> Callable[[int], float]:
    """The matched AUC of each permutation given the confounds; NaN if they leave no label free."""
    shuffler = None
    if matching.weights(problem.target.values).any():
        with suppress(InputError):
            shuffler = ConditionalShuffler(problem.target, problem.splitting, strata, matching)

    def matched_auc(index: int) -> float:
        if shuffler is None:
            return np.nan
        target = shuffler.draw(index)
        return matching.auc_value(target.values, method.scores_for(problem, target))

    return matched_auc


def add_p_values(null_files: Sequence[Path], metrics_file: Path, folder: Path) -> dict[str, Path]:
    """Join the jobs into one ``null_file``, and write the ``metrics_file`` again with p-values."""
    jobs = sorted((load_record(path, Null) for path in null_files), key=lambda job: job.index[0])
    result, tested = Result.read(metrics_file), ("balanced_accuracy", "auc")
    matched = result.model and result.model.matched_auc
    is_conditional = matched and {job.confounds for job in jobs} == {result.analysis.matched_for}
    joined: dict[str, Any] = {"matched_auc": None} | {
        name: np.concatenate([getattr(job, name) for job in jobs])
        for name in ("index", "loadings", *tested, *(["matched_auc"] if is_conditional else []))
    }
    null = replace(jobs[0], **joined)
    if np.unique(null.index).size < null.index.size:
        raise InputError("The null files repeat permutations. Give each job its own `first`.")
    if result.design is None or {job.fingerprint for job in jobs} != {result.design.fingerprint}:
        raise InputError(
            f"The null files are of another analysis than {metrics_file}. Give PermutationTest "
            "the method's name, inputs and settings."
        )
    p_values = PValues(
        *(p_value(getattr(result.model, name).value, joined[name]) for name in tested)
    )
    if matched and null.matched_auc is not None:
        p_values = replace(p_values, beyond_confounds=p_value(matched.value, null.matched_auc))
    result = result.with_settings(permutations=null.index.size, permute_within=null.within)
    return {
        "null_file": save_record(folder / "null.npz", null),
        "metrics_file": replace(result, permutation=p_values).write(folder / "metrics.json"),
    }

"""The outer folds of a long run, dealt to several jobs."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from svmclass.analyses.study import Study
from svmclass.errors import InputError
from svmclass.io.records import load_record, save_record
from svmclass.stats.folds import in_order


@dataclass(frozen=True)
class FoldScores:
    """One job's held-out results. It has none where the folds share their work."""

    job: int
    jobs: int
    fingerprint: str
    seed: int
    columns: dict[str, np.ndarray]


def score_folds(study: Study, job: int, jobs: int, folder: Path) -> Path:
    """Every ``jobs``-th fold, from the one numbered ``job``."""
    if job >= jobs:
        raise InputError(f"job counts from 0, so with fold_jobs={jobs} it cannot be {job}.")
    method, problem, columns = study.method, study.problem, {}
    own = list(islice(problem.splitting.splits(problem.outcome), job, None, jobs))
    if own and not method.shares_folds(problem):
        columns = method.columns_of(replace(problem, is_timed=True), own)
    scores = FoldScores(job, jobs, study.fingerprint, study.options.seed, columns)
    return save_record(folder / "folds.npz", scores)


def held_out_of(study: Study, fold_files: Sequence[Path]) -> Any:
    """What the jobs found or, if they found nothing, the whole cross-validation."""
    found = [load_record(path, FoldScores) for path in fold_files]
    if any((one.fingerprint, one.seed) != (study.fingerprint, study.options.seed) for one in found):
        raise InputError(
            "The fold files are of another analysis. Give ScoreFolds the method's name, inputs "
            "and settings."
        )
    if sorted((one.job, one.jobs) for one in found) != [(k, len(found)) for k in range(len(found))]:
        raise InputError("The fold files must be those of every job, once each.")
    if parts := [one.columns for one in found if one.columns]:
        return study.method.held_out_type(**in_order(parts, study.outcome))
    return study.method.cross_validate(replace(study.problem, is_timed=True))

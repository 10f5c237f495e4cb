"""Sharing the outer folds of a long run among several jobs, and joining their results."""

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
    """The held-out results of one job's share of the outer folds, as saved in ``folds.npz``."""

    job: int  # counted from 0
    jobs: int
    fingerprint: str  # of the study
    seed: int
    # The fields of the method's `HeldOut`. There are none if the folds share their work, since
    # one job then does them all at once.
    columns: dict[str, np.ndarray]


def score_folds(study: Study, job: int, jobs: int, folder: Path) -> Path:
    """Fit and score every ``jobs``-th outer fold from number ``job``, and return their file."""
    if job >= jobs:
        raise InputError(f"job counts from 0, so with fold_jobs={jobs} it cannot be {job}.")
    problem = study.problem
    splits = list(islice(problem.splitting.splits(problem.outcome), job, None, jobs))
    columns = {}
    if splits and not study.method.shares_folds(problem):
        columns = study.method.columns_of(replace(problem, is_timed=True), splits)
    scores = FoldScores(job, jobs, study.fingerprint, study.options.seed, columns)
    return save_record(folder / "folds.npz", scores)


def held_out_of(study: Study, fold_files: Sequence[Path]) -> Any:
    """Return the held-out results of all the outer folds, as the method's `HeldOut`.

    They are joined from the files of `score_folds`. If there are no files, or they hold no results,
    the whole cross-validation is run here.
    """
    shares = [load_record(path, FoldScores) for path in fold_files]
    for share in shares:
        if share.fingerprint != study.fingerprint or share.seed != study.options.seed:
            raise InputError(
                "The fold files are of another analysis. Give ScoreFolds the method's name, inputs "
                "and settings."
            )
    every_job = [(job, len(shares)) for job in range(len(shares))]
    if sorted((share.job, share.jobs) for share in shares) != every_job:
        raise InputError("The fold files must be those of every job, once each.")
    columns_by_job = [share.columns for share in shares if share.columns]
    if columns_by_job:
        return study.method.held_out_type(**in_order(columns_by_job, study.outcome))
    return study.method.cross_validate(replace(study.problem, is_timed=True))

"""The permutation test: the whole nested procedure again, on shuffled labels."""

from collections.abc import Sequence
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

import numpy as np

from svmclass.errors import InputError
from svmclass.evaluation.permutation import Shuffler, p_value
from svmclass.io.null import Null
from svmclass.io.records import load_record, save_record
from svmclass.results import PValues, Result
from svmclass.study.study import Study
from svmclass.threads import in_threads


def permute(study: Study, first: int, count: int, folder: Path) -> Path:
    """Permutations ``first`` onwards, which are the same however they are split into jobs."""
    method, problem = study.method, study.problem
    shuffler, everyone = (
        Shuffler(problem.target, problem.splitting, study.strata),
        method.fold(problem),
    )

    def run(index: int) -> dict[str, Any]:
        target = shuffler.draw(index)
        held_out = method.cross_validate(replace(problem, target=target, threads=1))
        statistics = target.statistics(held_out.by_repeat(held_out.score))
        return {"index": index, **statistics, "loadings": method.tested_loadings(everyone, target)}

    rows = list(in_threads(run, range(first, first + count), problem.threads))
    null = Null(
        **{name: np.array([row[name] for row in rows]) for name in rows[0]},
        observed_loadings=method.tested_loadings(everyone, problem.target),
        within=None if study.strata is None else study.cohort.permute_within or "the given strata",
        fingerprint=study.fingerprint,
    )
    return save_record(folder / "null.npz", null)


def add_p_values(null_files: Sequence[Path], metrics_file: Path, folder: Path) -> dict[str, Path]:
    """Join the jobs into one ``null_file``, and write the ``metrics_file`` again with p-values."""
    jobs = sorted((load_record(path, Null) for path in null_files), key=lambda job: job.index[0])
    tested, result = [entry.name for entry in fields(PValues)], Result.read(metrics_file)
    joined: dict[str, Any] = {
        name: np.concatenate([getattr(job, name) for job in jobs])
        for name in ("index", "loadings", *tested)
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
    result = result.with_settings(permutations=null.index.size, permute_within=null.within)
    return {
        "null_file": save_record(folder / "null.npz", null),
        "metrics_file": replace(result, permutation=p_values).write(folder / "metrics.json"),
    }

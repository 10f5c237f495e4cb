"""The permutation test: the whole nested procedure again, on shuffled labels."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from svmclass.arrays import Floats, Ints
from svmclass.errors import InputError
from svmclass.evaluation.permutation import Shuffler, p_value
from svmclass.io.null import Null
from svmclass.io.records import load_record, save_record
from svmclass.io.results import read_json, write_json
from svmclass.metrics.binary import auc_value, balanced_accuracy_value
from svmclass.study.final_model import fit_everyone, unadjusted
from svmclass.study.study import Study
from svmclass.threads import in_threads


@dataclass(frozen=True)
class Tested:
    null_file: Path
    metrics_file: Path


def permute(study: Study, first: int, count: int, folder: Path) -> Path:
    """Permutations ``first`` onwards, which are the same however they are split into jobs."""
    shuffler = Shuffler(study.positive, study.splitting, study.strata)
    has_weights = study.settings.method == "rethreshold" and study.grid.kernel == "linear"
    gram = study.sample.linear_gram(study.everyone) if has_weights else None

    def normalised_loadings(positive: np.ndarray) -> Floats:
        """Of w / sum(alpha), which for a hard margin is the w / |w|^2 of Gaonkar et al.

        For a soft margin that would grow as C falls, so that permutations which chose a small C
        would outweigh any real effect.
        """
        if gram is None:
            return np.empty(0)
        fit = fit_everyone(study, gram, positive, 1)
        beta = fit.svm.beta
        return 0 * beta if fit.all_tied else unadjusted(study, beta / np.abs(beta).sum())

    def run(index: int) -> tuple[float, float, Floats]:
        positive = shuffler.draw(index)
        scores = study.scores_for(positive)
        accuracy, auc = balanced_accuracy_value(positive, scores), auc_value(positive, scores)
        return accuracy, auc, normalised_loadings(positive)

    indices: Ints = np.arange(first, first + count)
    results = zip(*in_threads(run, indices.tolist(), study.threads), strict=True)
    accuracy, auc, loadings = map(np.array, results)
    observed = normalised_loadings(study.positive)
    within = None if study.strata is None else study.cohort.permute_within or "the given strata"
    null = Null(indices, accuracy, auc, loadings, observed, within, study.fingerprint)
    return save_record(folder / "null.npz", null)


def add_p_values(null_files: Sequence[Path], metrics_file: Path, folder: Path) -> Tested:
    jobs = sorted((load_record(path, Null) for path in null_files), key=lambda job: job.index[0])
    index, accuracy, auc, loadings = (
        np.concatenate([getattr(job, name) for job in jobs])
        for name in ("index", "balanced_accuracy", "auc", "loadings")
    )
    if np.unique(index).size < index.size:
        raise InputError("The null files repeat permutations. Give each job its own `first`.")
    null = replace(jobs[0], index=index, balanced_accuracy=accuracy, auc=auc, loadings=loadings)
    metrics = read_json(metrics_file)
    if {job.fingerprint for job in jobs} != {metrics["analysis"].get("fingerprint")}:
        raise InputError(
            f"The null files are of another analysis than {metrics_file}. Give PermutationTest "
            "the method's name, inputs and settings."
        )
    metrics["analysis"] |= {"permutations": index.size, "permute_within": null.within}
    metrics["permutation"] = {
        name: p_value(metrics["model"][name]["value"], getattr(null, name))
        for name in ("balanced_accuracy", "auc")
    }
    return Tested(
        save_record(folder / "null.npz", null), write_json(folder / "metrics.json", metrics)
    )

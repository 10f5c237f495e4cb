"""``python -m svmclass.precompile``, which compiles every solver and saves it in the package.

Installing svmclass runs it. Run it again after a change of Numba's version, if the jobs that use
the installation cannot write to it.

Numba compiles a function for the types that it is called with, so each solver is given a tiny
problem here.
"""

import os
import shutil
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from tempfile import TemporaryDirectory

import numpy as np
from scipy import sparse

from svmclass.arrays import Floats
from svmclass.svm.fitting.grid import Grid
from svmclass.svm.fitting.relabelled import relabelled_scores
from svmclass.svm.fitting.sigmoid import fit_sigmoid
from svmclass.svm.fitting.threshold import best_cuts
from svmclass.svm.solvers import machine_code
from svmclass.svm.solvers.candidates import CandidateScorer
from svmclass.svm.solvers.depth_buffer import rasterise
from svmclass.svm.solvers.leave_out import MAX_SUBJECTS_AT_ONCE, LeaveOut
from svmclass.svm.solvers.reach import within_reach
from svmclass.svm.solvers.squared_hinge import solve_squared_hinge
from svmclass.svm.solvers.statistics import signed_squares
from svmclass.svm.solvers.tall import solve_tall

_MAX_PROCESSES = 3


def _cohort(n: int) -> tuple[Floats, Floats]:
    """Return n subjects' centred features, and their classes as -1 and +1."""
    features = np.random.default_rng(0).normal(size=(n, 3))
    return features - features.mean(axis=0), np.resize([-1.0, 1.0], n)


def _leave_out(n_confounds: int) -> None:
    """Call the leave-out solvers of both a small and a large cohort."""
    for n in (8, MAX_SUBJECTS_AT_ONCE + 1):
        features, y = _cohort(n)
        basis = np.linalg.qr(features[:, :n_confounds]).Q
        solver = LeaveOut(features @ features.T, y, np.arange(n), pairs=True, basis=basis)
        list(solver.along([1.0]))
    if not n_confounds:
        relabelled_scores(features @ features.T, y[None] > 0, Grid(Cs=[1.0]), np.arange(n))


def _other_solvers() -> None:
    """Call each solver that `_leave_out` does not."""
    features, y = _cohort(8)
    folds = np.arange(y.size) // 2
    solve_tall(features, y, 1.0)
    solve_squared_hinge(features @ features.T, y, 1.0, folds)
    CandidateScorer(features, y, folds, 0.0)([[0]])
    fit_sigmoid(y, y > 0)
    best_cuts(y[None, None], y > 0, "balance", np.zeros(1))
    within_reach(sparse.csr_array(np.ones((2, 2))), np.arange(2), np.arange(2), 1.0)
    rasterise(np.eye(3), np.arange(3)[None])
    block, matrix, vector = (np.ones((2,) * ndim, np.float32) for ndim in (3, 2, 1))
    signed_squares(block, block, vector, block, matrix, vector, vector[0], matrix, matrix)


TASKS = (partial(_leave_out, 1), _other_solvers, partial(_leave_out, 0))


def main() -> None:
    """Compile what the package lacks for this installation, and remove any other machine code."""
    folder = machine_code.folder()
    folder.mkdir(parents=True, exist_ok=True)
    for other in set(machine_code.HOME.iterdir()) - {folder}:
        shutil.rmtree(other)
    with TemporaryDirectory() as empty_cache:
        # Numba reads these when it is imported, so the work needs fresh processes.
        os.environ |= {
            "NUMBA_CPU_NAME": machine_code.instruction_set(),
            "NUMBA_CPU_FEATURES": "",
            "NUMBA_CACHE_DIR": empty_cache,
            machine_code.IS_BUILDING: "1",
        }
        n_processes = min(os.cpu_count() or 1, _MAX_PROCESSES)
        with ProcessPoolExecutor(n_processes, get_context("spawn")) as pool:
            for task in [pool.submit(task) for task in TASKS]:
                task.result()


if __name__ == "__main__":
    main()

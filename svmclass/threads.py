"""Parallel work that gives the same numbers on any number of threads.

Threads, not processes: the compiled code releases the GIL, and process pools stall inside
Nipype's MultiProc workers.
"""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager
from numbers import Integral
from typing import TypeVar

from threadpoolctl import threadpool_limits

from svmclass.errors import InputError

Task = TypeVar("Task")
Output = TypeVar("Output")


def in_threads(
    work: Callable[[Task], Output], tasks: Iterable[Task], threads: int
) -> Iterator[Output]:
    """``map(work, tasks)`` in order, holding only a few unread results at a time."""
    if threads == 1:
        yield from map(work, tasks)
        return
    with ThreadPoolExecutor(threads) as pool:
        running: deque[Future[Output]] = deque()
        try:
            for task in tasks:
                running.append(pool.submit(work, task))
                if len(running) > 2 * threads:
                    yield running.popleft().result()
            while running:
                yield running.popleft().result()
        finally:
            pool.shutdown(cancel_futures=True)


def one_ahead(items: Iterator[Output], threads: int) -> Iterator[Output]:
    """With a thread to spare, prepare the next item while the caller works on this one."""
    if threads == 1:
        yield from items
        return
    with ThreadPoolExecutor(1) as pool:
        coming = pool.submit(next, items, None)
        while (item := coming.result()) is not None:
            coming = pool.submit(next, items, None)
            yield item


def one_blas_thread() -> AbstractContextManager[object]:
    """Keep BLAS from competing with our threads, or rounding by its own thread count."""
    limits: AbstractContextManager[object] = threadpool_limits(1)
    return limits


def thread_count(n_jobs: object) -> int:
    """What ``n_jobs`` means in scikit-learn: None is one unless joblib is told, and -1 is all."""
    if n_jobs is not None and (not isinstance(n_jobs, Integral) or n_jobs == 0):
        raise InputError(f"n_jobs={n_jobs!r}: give a number of threads, -1 for all, or None.")
    if n_jobs is not None and int(n_jobs) > 0:
        return int(n_jobs)
    import joblib

    with joblib.parallel_config("threading", n_jobs=joblib.effective_n_jobs(None)):
        return int(joblib.effective_n_jobs(n_jobs))

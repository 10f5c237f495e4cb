"""Parallel work that gives the same numbers on any number of threads.

Threads, not processes: the compiled code releases the GIL, and process pools stall inside
Nipype's MultiProc workers.
"""

import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager
from contextvars import copy_context
from itertools import chain
from numbers import Integral
from typing import TypeVar

from threadpoolctl import threadpool_limits

from svmclass.errors import InputError

Item = TypeVar("Item")
Product = TypeVar("Product")
_BATCH_SECONDS = 0.025


def in_threads(
    work: Callable[[Item], Product], tasks: Iterable[Item], threads: int
) -> Iterator[Product]:
    """Yield ``work(task)`` for each task in order, computed on several threads.

    Only a few unread results are held at a time.
    """
    if threads == 1:
        yield from map(work, tasks)
        return
    with ThreadPoolExecutor(threads) as pool:
        running: deque[Future[Product]] = deque()
        try:
            for task in tasks:
                running.append(pool.submit(copy_context().run, work, task))
                if len(running) > 2 * threads:
                    yield running.popleft().result()
            while running:
                yield running.popleft().result()
        finally:
            pool.shutdown(cancel_futures=True)


def in_batches(
    work: Callable[[Sequence[Item]], list[Product]], tasks: Sequence[Item], threads: int
) -> Iterator[Product]:
    """Yield each task's small result in order, from ``work`` on a batch of tasks at a time.

    The quicker the tasks, the larger the batches, so no result may depend on its batch.
    """
    seconds: list[float] = []  # for each task, of the batches that have ended

    def work_on(batch: Sequence[Item]) -> list[Product]:
        start = time.perf_counter()
        products = work(batch)
        seconds.append((time.perf_counter() - start) / len(batch))
        return products

    def batches() -> Iterator[Sequence[Item]]:
        first = 0
        while first < len(tasks):
            size = int(_BATCH_SECONDS / seconds[-1]) + 1 if seconds else 1
            yield tasks[first : first + size]
            first += size

    return chain.from_iterable(in_threads(work_on, batches(), threads))


def one_ahead(items: Iterator[Product], threads: int) -> Iterator[Product]:
    """Yield the items. With a thread to spare, prepare the next while the caller uses this one."""
    if threads == 1:
        yield from items
        return

    def prepare() -> Product | None:
        return next(items, None)

    with ThreadPoolExecutor(1) as pool:
        coming = pool.submit(copy_context().run, prepare)
        while (item := coming.result()) is not None:
            coming = pool.submit(copy_context().run, prepare)
            yield item


def one_blas_thread() -> AbstractContextManager[object]:
    """Return a context in which BLAS uses one thread.

    It would otherwise compete with our threads, and round differently on each number of its own.
    """
    limits: AbstractContextManager[object] = threadpool_limits(1)
    return limits


def thread_count(n_jobs: object) -> int:
    """Return the number of threads that ``n_jobs`` stands for, as in scikit-learn.

    None is one unless joblib is configured otherwise, and -1 is all the cores.
    """
    if n_jobs is not None and (not isinstance(n_jobs, Integral) or n_jobs == 0):
        raise InputError(f"n_jobs={n_jobs!r}: give a number of threads, -1 for all, or None.")
    if n_jobs is not None and int(n_jobs) > 0:
        return int(n_jobs)
    import joblib

    with joblib.parallel_config("threading", n_jobs=joblib.effective_n_jobs(None)):
        return int(joblib.effective_n_jobs(n_jobs))

"""MultiProc's worker processes, which log nothing, are missed if killed, and end with the run."""

import logging
import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ProcessPoolExecutor
from contextlib import contextmanager
from multiprocessing.connection import Connection
from typing import Any

from typing_extensions import override


@contextmanager
def silenced(*names: str) -> Iterator[None]:
    """Silence the named loggers inside the block, and restore them after it."""
    before = {log: (log.handlers, log.propagate) for log in map(logging.getLogger, names)}
    for log in before:
        log.handlers = [logging.NullHandler()]
        log.propagate = False
    try:
        yield
    finally:
        for log, state in before.items():
            log.handlers, log.propagate = state


class Workers(ProcessPoolExecutor):
    """A process pool that notices a killed worker. Nipype's own would wait for ever."""

    def __init__(self, size: int, on_loss: Callable[[BaseException], None]) -> None:
        # Forking after threads have run can deadlock a worker.
        context = multiprocessing.get_context("forkserver")
        watched, self._lifeline = context.Pipe(duplex=False)
        super().__init__(size, context, _start_worker, (watched,))
        self._on_loss = on_loss

    @override
    def submit(self, *task: Any, **named: Any) -> Future[Any]:
        """Submit a task. If its worker dies, the pool's ``on_loss`` is called with the error."""
        future: Future[Any] = super().submit(*task, **named)
        future.add_done_callback(self._check)
        return future

    def _check(self, future: Future[Any]) -> None:
        if not future.cancelled() and (error := future.exception()):
            self._on_loss(error)

    def dismiss(self) -> None:
        """End the workers now, whatever they are doing."""
        self._lifeline.close()
        self.shutdown(cancel_futures=True)


def _start_worker(lifeline: Connection) -> None:
    def exit_when_cut() -> None:
        lifeline.poll(None)  # nothing is ever sent: this waits for the other end to close
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=exit_when_cut, daemon=True).start()
    import svmclass.interfaces  # noqa: F401  (Nipype sets up its log when first imported)

    logging.getLogger("nipype").handlers = [logging.NullHandler()]

"""Following a long loop: how far it has come, and how long the rest will take."""

import logging
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from time import monotonic
from typing import TypeVar

from typing_extensions import override

from svmclass.options.spelling import option
from svmclass.words import counted

# Whoever runs a command listens here. In a cluster's job, the lines go to the job's log.
FORECASTS = logging.getLogger("svmclass.forecast")
_LONG_SECONDS = 60
_MIN_SECONDS_TIMED = 2
_SECONDS_BETWEEN_LINES = 30  # at first. Later they are a fifth of the time so far apart.

Item = TypeVar("Item")


@dataclass(frozen=True)
class Count:
    """How far a loop has come. ``noun`` is what it counts, such as "permutation"."""

    noun: str
    done: int
    total: int
    elapsed: float  # in seconds, as is the next
    left: float | None  # None until it can be told
    part: str = ""  # such as " (part 2 of 4)"

    @override
    def __str__(self) -> str:
        left = "" if self.left is None else f", about {_duration(self.left)} left"
        return f"{self.done:,} of {counted(self.total, self.noun)}{self.part}{left}"


class OccasionalLines:
    """A listener that writes a line now and then, as suits a log."""

    def __init__(self, write: Callable[[str], None]) -> None:
        self._write = write
        self._due = _SECONDS_BETWEEN_LINES * 1.0

    def __call__(self, count: Count) -> None:
        """Write the count if a line is due."""
        if count.done == count.total:
            self._due = _SECONDS_BETWEEN_LINES
        elif count.elapsed >= self._due:
            self._write(f"{count}.")
            self._due = count.elapsed + max(_SECONDS_BETWEEN_LINES, count.elapsed / 5)


_LISTENER: ContextVar[Callable[[Count], None] | None] = ContextVar("listener", default=None)


@contextmanager
def counts_going_to(listener: Callable[[Count], None]) -> Iterator[None]:
    """Send the counts of the loops that run inside the block to a listener, and not to the log."""
    token = _LISTENER.set(listener)
    try:
        yield
    finally:
        _LISTENER.reset(token)


def timed(
    results: Iterable[Item],
    total: int,
    noun: str,
    threads: int,
    leaves_one_out: bool = False,
    part: str = "",
) -> Iterator[Item]:
    """Yield a loop's results, and count them. If the rest will take over a minute, say so once.

    The first result of each thread is not timed, since it may have waited for the compiler.
    ``part`` follows the noun, to say that the loop is only one share of the work.
    """
    listener = _LISTENER.get() or OccasionalLines(FORECASTS.warning)
    start = elapsed = 0.0
    left = None
    is_said = False
    for done, result in enumerate(results, 1):
        if done == threads:
            start = monotonic()
        elif done % threads == 0:
            elapsed = monotonic() - start
            if elapsed >= _MIN_SECONDS_TIMED:
                left = elapsed / (done - threads) * (total - done)
        if left and left > _LONG_SECONDS and not is_said:
            remaining = counted(total - done, noun) + part
            message = f"Estimated time: roughly {_duration(left)} for the remaining {remaining}."
            if leaves_one_out:
                message += f" {option('cv', 10)} in place of leave-one-out would be quicker."
            FORECASTS.warning(message)
            is_said = True
        listener(Count(noun, done, total, elapsed, left, part))
        yield result


def _duration(seconds: float) -> str:
    for unit, length in (("day", 86400), ("hour", 3600), ("minute", 60)):
        if seconds >= 2 * length:
            return counted(round(seconds / length), unit)
    return counted(round(seconds), "second")

"""Saying how long a loop will take, from the time that its first rounds took."""

import logging
from collections.abc import Iterable, Iterator
from time import monotonic
from typing import TypeVar

from svmclass.options.spelling import option
from svmclass.words import counted

# Whoever runs a command listens here. In a cluster's job, the estimate goes to the job's log.
FORECASTS = logging.getLogger("svmclass.forecast")
_LONG_SECONDS = 60
_MIN_SECONDS_TIMED = 2

Item = TypeVar("Item")


def timed(
    results: Iterable[Item], total: int, noun: str, threads: int, leaves_one_out: bool = False
) -> Iterator[Item]:
    """Yield a loop's results, and log once how long the rest will take if that is over a minute.

    The first result of each thread is not timed, since it may have waited for the compiler.
    """
    start = 0.0
    is_said = False
    for done, result in enumerate(results, 1):
        if done == threads:
            start = monotonic()
        elif done % threads == 0 and not is_said:
            elapsed = monotonic() - start
            each = elapsed / (done - threads)
            remaining = total - done
            if elapsed >= _MIN_SECONDS_TIMED and each * remaining > _LONG_SECONDS:
                message = (
                    f"Estimated time: roughly {_duration(each * remaining)} for the remaining "
                    f"{counted(remaining, noun)}."
                )
                if leaves_one_out:
                    message += f" {option('cv', 10)} in place of leave-one-out would be quicker."
                FORECASTS.warning(message)
                is_said = True
        yield result


def _duration(seconds: float) -> str:
    for unit, length in (("day", 86400), ("hour", 3600), ("minute", 60)):
        if seconds >= 2 * length:
            return counted(round(seconds / length), unit)
    return counted(round(seconds), "second")

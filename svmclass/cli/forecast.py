"""The time estimate before a long run."""

from dataclasses import replace

from svmclass.cohort.read import Inputs
from svmclass.options import Settings
from svmclass.study import cost
from svmclass.words import counted

_LONG_SECONDS = 60


def forecast(settings: Settings, inputs: Inputs, permutations: float, threads: int) -> str | None:
    """``permutations`` is how many will run one after another."""

    def seconds(cv: str) -> float:
        once = replace(settings, cv=cv)
        shuffled = cost.seconds(replace(once, size_study=0), inputs)
        return float(cost.seconds(once, inputs) + permutations * shuffled) / threads

    if (expected := seconds(settings.cv)) <= _LONG_SECONDS:
        return None
    message = f"Estimated time: roughly {_duration(expected)}."
    if settings.cv.lower() == "loo":
        message += f" With --cv 10 in place of leave-one-out: {_duration(seconds('10'))}."
    return message


def _duration(seconds: float) -> str:
    for unit, length in (("day", 86400), ("hour", 3600), ("minute", 60)):
        if seconds >= 2 * length:
            return counted(round(seconds / length), unit)
    return counted(max(round(seconds), 1), "second")

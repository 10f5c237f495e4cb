"""Matching subject IDs that are spelled differently, where that is unambiguous."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence


def bare_id(subject: str) -> str:
    """What ``49``, ``049``, ``49.0`` and ``sub-049`` have in common."""
    bare = re.sub(r"^sub[-_]", "", subject.casefold())
    digits = re.fullmatch(r"0*(\d+)(?:\.0)?", bare)
    return digits[1] if digits else bare


def match_ids(wanted: Sequence[str], available: Iterable[str]) -> dict[str, list[str]]:
    """For each wanted ID, the available ones that could be it. Exactly one is a match."""
    exact, wanted_once = set(available), set(wanted)
    alike = defaultdict(list)
    for other in sorted(exact - wanted_once):
        alike[bare_id(other)].append(other)
    rivals = Counter(bare_id(subject) for subject in wanted_once - exact)
    return {
        subject: [subject]
        if subject in exact
        else alike[bare_id(subject)] * rivals[bare_id(subject)]
        for subject in wanted
    }


# The name of a column that numbers people or their records.
ID_NAME = re.compile(
    r"(?i:(^|[\W_]|sub|subj|subject|study|patient|pat|pt|case|record|r)(id|mrn|eid)\d?$"
    r"|^(case|patient|subj|no|number)$)|[a-z]ID$|^column \d|^Unnamed"
)

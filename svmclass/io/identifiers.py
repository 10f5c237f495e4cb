"""Matching subject IDs that are spelled differently, where that is unambiguous."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence


def bare_id(subject: str) -> str:
    """What ``49``, ``049``, ``49.0`` and ``sub-049`` have in common."""
    bare = re.sub(r"^sub[-_]", "", subject.casefold()).replace("_ses-", "_")
    digits = re.fullmatch(r"0*(\d+)(?:\.0)?", bare)
    return digits[1] if digits else bare


def _as_bids_label(subject: str) -> str:
    """BIDS labels hold only letters and digits, so converters drop the rest."""
    return re.sub(r"[-_]", "", bare_id(subject))


def match_ids(wanted: Sequence[str], available: Iterable[str]) -> dict[str, list[str]]:
    """For each wanted ID, the available ones that could be it. Exactly one is a match."""
    left = set(available)
    matches = {subject: [subject] * (subject in left) for subject in wanted}
    for form in (bare_id, _as_bids_label):
        left.difference_update(*matches.values())
        alike, unmatched = defaultdict(list), [name for name, found in matches.items() if not found]
        for other in sorted(left):
            if form is bare_id or re.fullmatch(r"sub-[^-_]+(_ses-[^-_]+)?", other):
                alike[form(other)].append(other)
        rivals = Counter(map(form, unmatched))
        matches |= {subject: alike[form(subject)] * rivals[form(subject)] for subject in unmatched}
    return matches


# The name of a column that numbers people or their records.
ID_NAME = re.compile(
    r"(?i:(^|[\W_]|sub|subj|subject|study|patient|pat|pt|case|record|r)(id|mrn|eid)\d?$"
    r"|^(case|patient|subj|no|number)$)|[a-z]ID$|^column \d|^Unnamed"
)


# The name of a column that tells people apart, where the rows may be their visits or lesions.
PERSON_NAME = re.compile(
    r"(?i)^((sub|subj|subject|participant|patient|pat|pt|person|individual|animal)[\W_]?"
    r"(id|no|nr|num|number|code)?|rid|mrn|eid|id|fsid-base)$"
)

"""Subject IDs: their other spellings, the names that they stand in, and their columns' names."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence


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
    r"(?i)^((src_)?(sub|subj|subject|participant|patient|pat|pt|person|individual|animal)[\W_]?"
    r"(id|no|nr|num|number|code|key|name)?|(record|case|oasis)[\W_]?id|(f\.)?eid"
    r"|rid|mrn|guid|id|fsid-base)$"
)


# The name of a column whose numbers are codes for sites, scanners, batches or the like. One such as
# days_in_hospital or n_sites is a quantity.
SITE_NAME = re.compile(
    r"(?i)^(?!.*(^|[\W_])(n|num|no|of|per|to|from|at|in|days?|years?|dist\w*?)[\W_])"
    r".*((?<!compo)(?<!oppo)(?<!para)site|scanner|batch|cent(re|er)|hospital|clinic|institution"
    r"|device|machine|manufacturer|vendor"
    r"|(?<![a-z])(plate|cohort|dataset|study|country|race|ethnicity))"
    r"s?([\W_]?(serial|model|type|id|idx|index|key|code|coded|label|factor|name|no|nr|num|number"
    r"|numeric|l|f?\d+(?!\d)))*(\.[xy]?| ?#| ?\(.*\))?$"
)
# The name of a column that tells a person's visits apart.
VISIT_NAME = re.compile(r"(?i)ses|vis|time|wave|scan|date|month|^tp")


class IdFinder:
    """Finds a cohort's IDs inside scans' names and paths."""

    # CAT12 and SPM put such letters straight before a file's name.
    _PREFIX = re.compile(r"(?:^|(?<=[/\\]))(?:s\d*)?(?:m?w?r?[pc]\d|w?m|w)")

    def __init__(self, ids: Sequence[str]) -> None:
        self._as_typed: dict[str, list[str]] = defaultdict(list)
        self._as_bids: dict[str, list[str]] = defaultdict(list)
        for subject in dict.fromkeys(filter(None, ids)):
            self._as_typed[subject.casefold()].append(subject)
            self._as_bids[_as_bids_label(subject)].append(subject)
        self._longest = max(map(len, self._as_typed), default=0)

    def inside(self, name: str) -> list[str]:
        """Return the IDs that stand whole in a name, but for any that is part of a longer one."""
        name = name.casefold()
        spans = {
            (start, stop): found
            for start, stop in self._spans(name)
            if (found := self._at(name, start, stop))
        }
        whole = (
            found
            for (start, stop), found in spans.items()
            if not any(a <= start and stop <= b and b - a > stop - start for a, b in spans)
        )
        return [*dict.fromkeys(subject for found in whole for subject in found)]

    def _spans(self, name: str) -> Iterator[tuple[int, int]]:
        words = [word.span() for word in re.finditer(r"[^\W_]+", name)]
        starts = {start for start, _ in words} | {m.end() for m in self._PREFIX.finditer(name)}
        # In a BIDS name, only the subject's own entity says whose it is.
        if entities := [match.start() for match in re.finditer(r"sub-[^\W_]", name)]:
            starts = {*entities, *(start + len("sub-") for start in entities)}
        for start in sorted(starts):
            for _, stop in words:
                if 0 < stop - start <= self._longest + len("sub-_ses-000"):
                    yield start, stop

    def _at(self, name: str, start: int, stop: int) -> list[str]:
        text = name[start:stop]
        if re.fullmatch(r"sub-[^\W_]+(_ses-[^\W_]+)?", text) and text not in self._as_typed:
            return self._as_bids.get(_as_bids_label(text), [])
        if not text.isdigit() or name[:start].endswith("sub-"):
            return self._as_typed.get(text, [])
        # A short number turns up in any name, as of a run or a version, so it must lead one.
        leads = name[start - 1 : start] in ("", "/", "\\")
        if len(text) >= 3 and text in self._as_typed:
            return self._as_typed[text]
        return self._as_bids.get(bare_id(text), []) if leads or len(bare_id(text)) >= 4 else []

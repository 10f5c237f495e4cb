"""Subject IDs: their other spellings, the names that they stand in, and the people behind them."""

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
    r"(?i)^((sub|subj|subject|participant|patient|pat|pt|person|individual|animal)[\W_]?"
    r"(id|no|nr|num|number|code)?|rid|mrn|eid|id|fsid-base)$"
)


# The name of a column whose numbers are codes for sites, scanners, batches or the like. One such as
# days_in_hospital or n_sites is a quantity.
SITE_NAME = re.compile(
    r"(?i)^(?!.*(^|[\W_])(n|num|no|of|per|to|from|at|in|days?|years?|dist\w*?)[\W_])"
    r".*((?<!compo)(?<!oppo)(?<!para)site|scanner|batch|cent(re|er)|hospital|clinic|institution"
    r"|device|machine|manufacturer|vendor"
    r"|(?<![a-z])(plate|cohort|dataset|study|country|race|ethnicity))"
    r"([\W_]?(serial|model|type|id|code|no|nr|num|number|name|index|\d+))*\.?$"
)
# The name of a column that tells a person's visits apart.
VISIT_NAME = re.compile(r"(?i)ses|vis|time|wave|scan|date|month|^tp")

# Parts of an ID that name a visit or a repeat, as in sub-01_ses-2, OAS1_0061_MR2 and 0005_m12.
_SURE_VISIT = re.compile(
    r"(?i)[-_. ](ses(sion)?-[^\W_]+|(session|ses|visit|vis|timepoint|tp|mri?|run|wave)[-_]?\d{1,2}"
    r"|mr_d\d+|baseline|follow[-_]?up\d*|re(scan|test)\d*|repeat\d*)(?![^\W_])"
)
# These may as well number the subjects of a site, as in Leeds3_M01.
_POSSIBLE_VISITS = tuple(
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        r"([-_. ]|(?<=\d))(bl|sc|pre|post|test|fu\d*|left|right|(?<!\d)\d+(m|mo|y|yr)"
        r"|(v|t|m|y|w|d|tp|visit|scan|month|year|week|day|lesion)[-_]?\d+)(?![^\W_])",
        r"[-_. ](19|20)\d\d[-_]?[01]\d[-_]?[0-3]\d(?![^\W_])",  # a date
        r"^(bl|fu\d*|pre|post|baseline|followup|(v|t|tp|visit)\d)[-_]",
        r"(?<=\d)[-_.]?[a-dlr]$",
    )
)
_LAST_NUMBER = re.compile(r"[-_.](\d+)$")
_MOST_NUMBERED_VISITS = 9


def _without(part: re.Pattern[str], subject: str) -> str:
    """Remove a part of an ID, unless it is all that numbers the subject, as in AD_MR01."""
    rest = part.sub("", subject)
    return rest if "ses-" in subject or re.search(r"\d", rest) else subject


def without_visit(subject: str) -> str:
    """Return an ID without any part that surely names a visit."""
    return _without(_SURE_VISIT, subject.partition(".long.")[0])


def people_in(ids: Sequence[str]) -> list[str]:
    """Return the person that each ID belongs to, as far as the IDs themselves show."""
    people = list(map(without_visit, ids))
    last_numbers = [int(found[1]) for one in people if (found := _LAST_NUMBER.search(one))]
    are_small = max(last_numbers, default=0) <= _MOST_NUMBERED_VISITS
    for part in (*_POSSIBLE_VISITS, *([_LAST_NUMBER] if are_small else [])):
        rests = [_without(part, person) for person in people]
        visits = Counter(rest for rest, one in zip(rests, people, strict=True) if rest != one)
        # People outnumber their visits, where sites seldom outnumber their subjects.
        are_people = len(visits) > max([3, *visits.values()])
        are_people = are_people and not any(map(SITE_NAME.search, visits))
        known = set(people)
        people = [
            rest if are_people or rest in known else person
            for rest, person in zip(rests, people, strict=True)
        ]
    return people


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
        # A short number turns up in any name, as of a run or a version, so it must stand alone.
        if text.isdigit() and len(text) < 3 and not name[:start].endswith("sub-"):
            starts_a_name = name[start - 1 : start] in ("", "/", "\\")
            if not (starts_a_name or re.fullmatch(r"(\.[a-z]+)*", name[stop:])):
                return []
        return self._as_typed.get(text, [])

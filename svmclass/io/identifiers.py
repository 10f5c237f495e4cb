"""Subject IDs: matching their spellings, finding them in file names, and their columns' names."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence


def bare_id(subject: str) -> str:
    """Return a subject ID in a normal form, equal for ``49``, ``049``, ``49.0`` and ``sub-049``."""
    bare = re.sub(r"^sub[-_]", "", subject.casefold()).replace("_ses-", "_")
    digits = re.fullmatch(r"0*(\d+)(?:\.0)?", bare)
    return digits[1] if digits else bare


def _as_bids_label(subject: str) -> str:
    """Return `bare_id` without hyphens and underscores, which converters to BIDS drop."""
    return re.sub(r"[-_]", "", bare_id(subject))


def match_ids(wanted: Sequence[str], available: Iterable[str]) -> dict[str, list[str]]:
    """Return, for each wanted subject ID, the available IDs that could be the same subject.

    Exact matches are taken first, then IDs with the same `bare_id`, then IDs with the same BIDS
    label. A list of one is a match, an empty list is none, and a longer list is ambiguous.
    """
    unclaimed = set(available)
    matches = {subject: [subject] if subject in unclaimed else [] for subject in wanted}
    for normalise in (bare_id, _as_bids_label):
        unclaimed.difference_update(*matches.values())
        candidates = defaultdict(list)
        for other in sorted(unclaimed):
            if normalise is bare_id or re.fullmatch(r"sub-[^-_]+(_ses-[^-_]+)?", other):
                candidates[normalise(other)].append(other)
        unmatched = [subject for subject, matched in matches.items() if not matched]
        n_claimants = Counter(map(normalise, unmatched))
        for subject in unmatched:
            # Repeating a candidate that several subjects claim makes it ambiguous for each.
            key = normalise(subject)
            matches[subject] = candidates[key] * n_claimants[key]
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
    """An index of a cohort's subject IDs, for finding them inside file names and paths."""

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
        """Return the subject IDs that appear whole in a file name or path.

        An ID that appears only as part of a longer ID is left out.
        """
        name = name.casefold()
        ids_by_span = {}
        for start, stop in self._candidate_spans(name):
            if ids := self._ids_at(name, start, stop):
                ids_by_span[start, stop] = ids
        subjects = []
        for (start, stop), ids in ids_by_span.items():
            is_nested = any(
                a <= start and stop <= b and b - a > stop - start for a, b in ids_by_span
            )
            if not is_nested:
                subjects += ids
        return list(dict.fromkeys(subjects))

    def _candidate_spans(self, name: str) -> Iterator[tuple[int, int]]:
        """Yield the ``(start, stop)`` of each run of whole words in a name that could be an ID."""
        words = [word.span() for word in re.finditer(r"[^\W_]+", name)]
        starts = {start for start, _ in words} | {m.end() for m in self._PREFIX.finditer(name)}
        # In a BIDS name, only the sub- entity says whose file it is.
        if entities := [match.start() for match in re.finditer(r"sub-[^\W_]", name)]:
            starts = {*entities, *(start + len("sub-") for start in entities)}
        for start in sorted(starts):
            for _, stop in words:
                if 0 < stop - start <= self._longest + len("sub-_ses-000"):
                    yield start, stop

    def _ids_at(self, name: str, start: int, stop: int) -> list[str]:
        """Return the cohort's IDs that ``name[start:stop]`` spells, as typed or as in BIDS."""
        text = name[start:stop]
        if re.fullmatch(r"sub-[^\W_]+(_ses-[^\W_]+)?", text) and text not in self._as_typed:
            return self._as_bids.get(_as_bids_label(text), [])
        if not text.isdigit() or name[:start].endswith("sub-"):
            return self._as_typed.get(text, [])
        # A short number may be a run or a version, so it counts only at the start of a name.
        starts_name = name[start - 1 : start] in ("", "/", "\\")
        if len(text) >= 3 and text in self._as_typed:
            return self._as_typed[text]
        if starts_name or len(bare_id(text)) >= 4:
            return self._as_bids.get(bare_id(text), [])
        return []

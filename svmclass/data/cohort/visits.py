"""Recognising IDs that are one person's visits, such as OAS1_0061_MR1 and OAS1_0061_MR2."""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np

from svmclass.io.identifiers import SITE_NAME

# Parts of an ID that name a visit or a repeat, as in OAS1_0061_MR2.
_SURE_VISIT = re.compile(
    r"(?i)([-_. ]|(?<=\d))((session|ses|visit|vis|timepoint|time|tp|mri?|run|wave)[-_]?\d{1,2}"
    r"|ses[a-d]|mr_d\d+|base(line)?|follow[-_]?up\d*|re(scan|test)\d*|repeat\d*)(?![^\W_])"
)
_SESSION = re.compile(r"[-_]ses(sion)?-[^\W_]+|\.long\..*")  # BIDS's and FreeSurfer's
# These may as well number the subjects of a site, as in Leeds3_M01.
_POSSIBLE_VISITS = tuple(
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        r"([-_. ]|(?<=\d))(bl|sc|(pre|post)(op)?|test|fu\d*|left|right|acq-[^\W_]+"
        r"|(?<!\d)\d+(m|mo|months?|y|yr|years?|wk|weeks?)"
        r"|(v|t|m|y|w|d|scan|month|year|week|day|lesion)[-_]?\d+)(?![^\W_])",
        r"[-_. ](19|20)\d\d[-_]?[01]\d[-_]?[0-3]\d(?![^\W_])",  # a date
        r"^(bl|fu\d*|pre|post|baseline|followup|(v|t|tp|visit)\d)[-_]",
        r"(?<=\d)[-_.]?[a-dlr]$",
    )
)
_LAST_NUMBER = re.compile(r"[-_.](\d+)$")
_SEPARATOR = re.compile(r"[-_. ]")
_MAX_USUAL_VISITS = 8
_MIN_PEOPLE = 4
_MIN_AGREEMENT = 0.35  # the intraclass correlation of a person's labels; a site's is lower


def people_in(ids: Sequence[str], labels: Sequence[float | None] = ()) -> list[str]:
    """Return the person that each ID belongs to, as the ID without any part that names a visit.

    Given each ID's label, IDs that start alike are also one person if they share their labels.
    """
    people = [_SESSION.sub("", subject) or subject for subject in ids]
    people = _without_sure_visits(people)
    visit_patterns = list(_POSSIBLE_VISITS)
    last_numbers = filter(None, map(_LAST_NUMBER.search, people))
    if all(len(number[1]) == 1 for number in last_numbers):
        visit_patterns.append(_LAST_NUMBER)
    for pattern in visit_patterns:
        people = _without_possible_visits(people, pattern)
    return _by_shared_start(people, labels) if labels else people


def _visit_counts(stems: Sequence[str], ids: Sequence[str]) -> Counter[str]:
    """Count the IDs that each stem comes from, among those that had a visit removed."""
    return Counter(stem for stem, subject in zip(stems, ids, strict=True) if stem != subject)


def _without_sure_visits(ids: list[str]) -> list[str]:
    """Return the IDs without parts such as "_visit2", unless those number the subjects.

    In 2019_MR01, for one, MR01 is the subject.
    """
    stems = [_SURE_VISIT.sub("", subject) or subject for subject in ids]
    n_visits = _visit_counts(stems, ids)
    is_plausible = max(n_visits.values(), default=0) <= max(_MAX_USUAL_VISITS, len(n_visits))
    are_people = len(n_visits) >= _MIN_PEOPLE or all(re.search(r"\d", stem) for stem in n_visits)
    return stems if is_plausible and are_people else ids


def _without_possible_visits(ids: list[str], pattern: re.Pattern[str]) -> list[str]:
    """Return the IDs without the part that a pattern matches, where that seems to be a visit.

    It does if what remains looks like people, or is another of the IDs.
    """
    stems = []
    for subject in ids:
        stem = pattern.sub("", subject)
        stems.append(stem if re.search(r"\d", stem) else subject)
    if _may_be_people(_visit_counts(stems, ids)):
        return stems
    known = set(ids)
    return [stem if stem in known else subject for stem, subject in zip(stems, ids, strict=True)]


def _may_be_people(n_visits: Counter[str]) -> bool:
    """Return whether the stems of some IDs, each with its count, are people and not sites.

    People outnumber their visits, where sites seldom outnumber their subjects.
    """
    are_many = len(n_visits) >= _MIN_PEOPLE and len(n_visits) > max(n_visits.values())
    return are_many and not any(map(SITE_NAME.search, n_visits))


def _by_shared_start(ids: list[str], labels: Sequence[float | None]) -> list[str]:
    """Return the IDs cut short at a separator, if those that start alike also share their labels.

    This works in any naming convention. Shared labels are just what makes rows give each other
    away, and a site's subjects seldom have them. Otherwise the IDs are returned as they are.
    """
    cuts_of = [[match.start() for match in _SEPARATOR.finditer(subject)] for subject in ids]
    for depth in range(max(map(len, cuts_of))):
        starts = [
            subject[: cuts[depth]] if len(cuts) > depth else subject
            for subject, cuts in zip(ids, cuts_of, strict=True)
        ]
        n_visits = Counter(starts)
        # A start such as Leeds_AD names a class, and no person.
        numbered = [start for start in n_visits if re.search(r"\d", _SEPARATOR.split(start)[-1])]
        are_numbered = 2 * len(numbered) > len(n_visits)
        have_few_visits = max(n_visits.values()) <= max(2 * _MAX_USUAL_VISITS, len(n_visits))
        are_enough = _MIN_PEOPLE <= len(n_visits) < len(set(ids))
        if have_few_visits and are_numbered and are_enough and _share_labels(starts, ids, labels):
            return starts
    return ids


def _share_labels(starts: list[str], people: list[str], labels: Sequence[float | None]) -> bool:
    """Return whether IDs with the same start have clearly more similar labels than others do.

    The test is a one-way analysis of variance, in which each of ``people`` counts once.
    """
    from scipy.special import fdtrc

    by_person = {
        person: (start, label)
        for person, start, label in zip(people, starts, labels, strict=True)
        if label is not None
    }
    if not by_person:
        return False
    codes = np.unique([start for start, _ in by_person.values()], return_inverse=True)[1]
    values = np.array([label for _, label in by_person.values()], float)
    sizes = np.bincount(codes)
    df_between = sizes.size - 1
    df_within = values.size - sizes.size
    if min(df_between, df_within) < 1 or not np.ptp(values):
        return False
    within = ((values - (np.bincount(codes, values) / sizes)[codes]) ** 2).sum()
    between = ((values - values.mean()) ** 2).sum() - within
    agreement = 1 - within / df_within / values.var(ddof=1)
    f_ratio = (between / df_between) / max(within / df_within, 1e-12)
    # A few pairs of classes agree wholly by chance far more often than the F distribution says.
    is_clear = df_within >= 8 and fdtrc(df_between, df_within, f_ratio) < 0.001
    return bool(agreement > _MIN_AGREEMENT and is_clear)

"""The people behind a cohort's IDs, where those differ only in a visit."""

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
    """Return the person that each ID belongs to, as far as the IDs and any labels show."""
    people = [_SESSION.sub("", subject) or subject for subject in ids]
    people = _without_sure_visits(people)
    last_numbers = [found[1] for one in people if (found := _LAST_NUMBER.search(one))]
    are_digits = all(len(number) == 1 for number in last_numbers)
    for part in (*_POSSIBLE_VISITS, *([_LAST_NUMBER] if are_digits else [])):
        people = _without_possible_visits(people, part)
    return _by_shared_start(people, labels) if labels else people


def _visits_of(rests: Sequence[str], ids: Sequence[str]) -> Counter[str]:
    return Counter(rest for rest, subject in zip(rests, ids, strict=True) if rest != subject)


def _without_sure_visits(ids: list[str]) -> list[str]:
    """Remove those parts, unless they are what numbers the subjects, as in 2019_MR01."""
    rests = [_SURE_VISIT.sub("", subject) or subject for subject in ids]
    visits = _visits_of(rests, ids)
    is_plausible = max(visits.values(), default=0) <= max(_MAX_USUAL_VISITS, len(visits))
    are_named = len(visits) >= _MIN_PEOPLE or all(re.search(r"\d", rest) for rest in visits)
    return rests if is_plausible and are_named else ids


def _without_possible_visits(ids: list[str], part: re.Pattern[str]) -> list[str]:
    rests = [rest if re.search(r"\d", rest := part.sub("", one)) else one for one in ids]
    known = set(ids)
    are_people = _may_be_people(_visits_of(rests, ids))
    return [
        rest if are_people or rest in known else subject
        for rest, subject in zip(rests, ids, strict=True)
    ]


def _may_be_people(visits: Counter[str]) -> bool:
    """People outnumber their visits, where sites seldom outnumber their subjects."""
    is_many = len(visits) >= _MIN_PEOPLE and len(visits) > max(visits.values())
    return is_many and not any(map(SITE_NAME.search, visits))


def _by_shared_start(ids: list[str], labels: Sequence[float | None]) -> list[str]:
    """Join IDs that start alike, in any convention, if they also share their labels.

    That is just when rows give each other away. It is seldom so of a site's subjects.
    """
    cuts = [[found.start() for found in _SEPARATOR.finditer(subject)] for subject in ids]
    for depth in range(max(map(len, cuts))):
        starts = [
            subject[: own[depth]] if len(own) > depth else subject
            for subject, own in zip(ids, cuts, strict=True)
        ]
        visits = Counter(starts)
        # A start such as Leeds_AD names a class, and no person.
        numbered = [re.search(r"\d", _SEPARATOR.split(start)[-1]) for start in visits]
        is_few = max(visits.values()) <= max(2 * _MAX_USUAL_VISITS, len(visits))
        are_numbered = 2 * sum(map(bool, numbered)) > len(visits)
        is_plausible = is_few and are_numbered and _MIN_PEOPLE <= len(visits) < len(set(ids))
        if is_plausible and _share_labels(starts, ids, labels):
            return starts
    return ids


def _share_labels(starts: list[str], people: list[str], labels: Sequence[float | None]) -> bool:
    """Test by an analysis of variance, in which each person who is known already counts once."""
    from scipy.special import fdtrc

    rows = {
        person: (start, label)
        for person, start, label in zip(people, starts, labels, strict=True)
        if label is not None
    }
    codes = np.unique([start for start, _ in rows.values()], return_inverse=True)[1]
    values = np.array([label for _, label in rows.values()], float)
    sizes = np.bincount(codes) if rows else np.zeros(0)
    freedom = (sizes.size - 1, values.size - sizes.size)
    if min(freedom) < 1 or not np.ptp(values):
        return False
    within = ((values - (np.bincount(codes, values) / sizes)[codes]) ** 2).sum()
    between = ((values - values.mean()) ** 2).sum() - within
    agreement = 1 - within / freedom[1] / values.var(ddof=1)
    ratio = (between / freedom[0]) / max(within / freedom[1], 1e-12)
    # A few pairs of classes agree wholly by chance far more often than the F distribution says.
    is_clear = freedom[1] >= 8 and fdtrc(*freedom, ratio) < 0.001
    return bool(agreement > _MIN_AGREEMENT and is_clear)

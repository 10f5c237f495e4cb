"""Refusing to leave out nearly all of one class or outcome, which would change what is found."""

from collections.abc import Collection, Mapping

from svmclass.data.cohort.roster import Roster
from svmclass.errors import InputError
from svmclass.words import counted, listed

_NEARLY_ALL = 0.75
_MIN_LOST = 3


def nearly_lost(
    class_of: Mapping[int, str], lost: Collection[int], share: float = _NEARLY_ALL
) -> str | None:
    """Return a class that would lose this share of its rows, and far more than the others do."""
    for name in dict.fromkeys(class_of.values()):
        own = [row in lost for row, one in class_of.items() if one == name]
        others = [row in lost for row, one in class_of.items() if one != name]
        if others and sum(own) >= max(_MIN_LOST, share * len(own)):
            kept, others_kept = (1 - sum(flags) / len(flags) for flags in (own, others))
            if kept <= (1 - share) * min(others_kept / _NEARLY_ALL, 1):
                return name
    return None


def check_losses(roster: Roster, class_of: Mapping[int, str]) -> None:
    """Refuse a cohort in which those who lack something are nearly all of one class."""
    class_of = {row: class_of[row] for row in roster.rows if row in class_of}
    if name := nearly_lost(class_of, roster.lacking):
        members = [row for row, one in class_of.items() if one == name]
        lost = [row for row in members if row in roster.lacking]
        first = lost[0]
        raise InputError(
            f"{len(lost):,} of the {counted(len(members), 'subject')} with {name} lack something; "
            f"subject {roster.ids[first]}, for one, lacks {listed(roster.lacking[first], 4)}. "
            "Leaving them out would change the results, so they cannot be skipped. Supply it or, "
            "if only the others were meant to take part, delete these rows from the table."
        )

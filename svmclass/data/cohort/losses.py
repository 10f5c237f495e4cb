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
    """Return the name of a class that would lose a large share of its rows, or None.

    Parameters
    ----------
    class_of : mapping of int to str
        The name of each row's class.
    lost : collection of int
        The rows that would be left out.
    share : float
        The share of its rows that a class must lose. It must also lose far more than the others.
    """
    for name in dict.fromkeys(class_of.values()):
        lost_in_class = [row in lost for row in class_of if class_of[row] == name]
        lost_in_others = [row in lost for row in class_of if class_of[row] != name]
        if lost_in_others and sum(lost_in_class) >= max(_MIN_LOST, share * len(lost_in_class)):
            kept = 1 - sum(lost_in_class) / len(lost_in_class)
            others_kept = 1 - sum(lost_in_others) / len(lost_in_others)
            if kept <= (1 - share) * min(others_kept / _NEARLY_ALL, 1):
                return name
    return None


def check_losses(roster: Roster, class_of: Mapping[int, str]) -> None:
    """Refuse a cohort in which nearly all of one class lack a file or a value."""
    class_of = {row: class_of[row] for row in roster.rows if row in class_of}
    if name := nearly_lost(class_of, roster.lacking):
        members = [row for row in class_of if class_of[row] == name]
        lost = [row for row in members if row in roster.lacking]
        first = lost[0]
        raise InputError(
            f"{len(lost):,} of the {counted(len(members), 'subject')} with {name} lack something; "
            f"subject {roster.ids[first]}, for one, lacks {listed(roster.lacking[first], 4)}. "
            "Leaving them out would change the results, so they cannot be skipped. Supply it or, "
            "if only the others were meant to take part, delete these rows from the table."
        )

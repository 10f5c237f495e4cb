"""The subjects that a new site is matched on."""

from dataclasses import dataclass
from typing import Self

ALL = "all"  # in place of a condition: the site has the training cohort's mix


@dataclass(frozen=True)
class Reference:
    """The subjects who meet ``--reference`` or, without it, the conditions of training."""

    asked: str | None = None  # --reference as it was given
    conditions: tuple[str, ...] = ()
    subjects: tuple[str, ...] = ()  # the IDs of those who meet them all
    named_class: int | None = None  # the code of a class that the condition's value names
    untestable: tuple[str, ...] = ()  # conditions of training that this table cannot answer
    diagnoses: tuple[str, ...] = ()  # of a regression: such columns that no condition settles
    holds_id: bool = False  # whether --reference names a subject

    @classmethod
    def of_all(cls) -> Self:
        """Return what ``--reference all`` means."""
        return cls(ALL)

    @property
    def for_model(self) -> tuple[str, ...]:
        """The conditions as a model may hold them."""
        return ("a condition on their IDs",) if self.holds_id else self.conditions

    @property
    def is_all(self) -> bool:
        """Whether the sites are said to have the training cohort's mix."""
        return self.asked == ALL


def means_all(text: str) -> bool:
    """Return whether a value of ``--reference`` is the word all."""
    return text.strip().casefold() == ALL

"""The subjects at a new site whom ``adapt`` uses to match that site to the training cohort."""

from dataclasses import dataclass
from typing import Self

ALL = "all"  # in place of a condition: the site has the training cohort's mix


@dataclass(frozen=True)
class Reference:
    """The subjects that a new site is matched on when a model is adapted to it.

    They are those who meet ``--reference`` or, without it, the conditions that the model's training
    subjects met.
    """

    asked: str | None = None  # --reference as it was given
    conditions: tuple[str, ...] = ()
    subjects: tuple[str, ...] = ()  # the IDs of those who meet them all
    named_class: int | None = None  # the code of a class that the condition's value names
    untestable: tuple[str, ...] = ()  # conditions of training that this table cannot answer
    diagnoses: tuple[str, ...] = ()  # in a regression, columns of diagnoses with no condition
    holds_id: bool = False  # whether --reference names a subject

    @classmethod
    def of_all(cls) -> Self:
        """Return the reference of ``--reference all``, which matches a site on all its subjects."""
        return cls(ALL)

    @property
    def for_model(self) -> tuple[str, ...]:
        """The conditions to save in a model, with a placeholder if they hold a subject's ID."""
        return ("a condition on their IDs",) if self.holds_id else self.conditions

    @property
    def is_all(self) -> bool:
        """Whether ``--reference all`` said that the new sites have the training cohort's mix."""
        return self.asked == ALL


def means_all(text: str) -> bool:
    """Return whether a value of ``--reference`` is the word all."""
    return text.strip().casefold() == ALL

"""The description of what is predicted, as a cohort and a saved model record it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from svmclass.arrays import Floats
from svmclass.errors import InputError
from svmclass.words import listed

BINARY = "binary"


@dataclass(frozen=True)
class Label:
    """A description of what is predicted: its column and its classes. It is saved with the model.

    It holds no subject's value. Those are in `Labelling` and `Outcome`.
    """

    label: str | None = None  # the column's name, or a comparison such as AGE>=26
    # The values that each of two classes pools. A condition such as AGE>=26 has none.
    positive: tuple[str, ...] = ()
    negative: tuple[str, ...] = ()
    positive_name: str = "1"
    negative_name: str = "0"
    time: str | None = None  # with a horizon, the label is an event that must have come by then
    horizon: float | None = None
    classes: tuple[str, ...] = ()  # three or more, as the table spells them
    class_names: tuple[str, ...] = ()
    kind: str = BINARY  # the name of its target

    @property
    def names(self) -> tuple[str, ...]:
        """The names of the classes, in the order of their codes. A regression has none."""
        if self.kind == BINARY:
            return self.negative_name, self.positive_name
        return self.class_names

    @property
    def is_number(self) -> bool:
        """Whether the target is a regression, and so has no classes."""
        return not self.names

    def terms(self, truth: Floats) -> Floats:
        """Return labels, (n_subjects,), as columns for a design matrix, (n_subjects, n_terms).

        A regression's target is one column. Classes get an indicator each, except the first.
        """
        if self.is_number:
            return truth[:, None] * 1.0
        return np.asarray(truth[:, None] == np.arange(1, len(self.names)), float)

    def known_values(self, labels: Sequence[float | None]) -> Floats:
        """Return the labels that are not None, as an array. Refuse a code that names no class."""
        known = np.array([label for label in labels if label is not None], float)
        invalid = set(known.tolist()) - set(range(len(self.names)))
        if invalid and not self.is_number:
            raise InputError(
                f"labels must count the {len(self.names)} classes from 0, but hold "
                f"{listed((f'{value:g}' for value in sorted(invalid)), 4)}."
            )
        return known

"""What is predicted, as a cohort and a saved model record it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from svmclass.arrays import Floats
from svmclass.errors import InputError
from svmclass.words import listed

BINARY = "binary"


@dataclass(frozen=True)
class Label:
    """What is predicted, as the user gave it and in words. It is saved with the model."""

    label: str | None = None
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
        """Whether it is a quantity, and so has no classes."""
        return not self.names

    def terms(self, truth: Floats) -> Floats:
        """Return known labels as regressors: the number, or a flag for each class but the first."""
        if self.is_number:
            return truth[:, None] * 1.0
        return np.asarray(truth[:, None] == np.arange(1, len(self.names)), float)

    def known_values(self, labels: Sequence[float | None]) -> Floats:
        """Return the labels that are not None. Refuse any that is not the code of a class."""
        known = np.array([label for label in labels if label is not None], float)
        strange = set(known.tolist()) - set(range(len(self.names)))
        if strange and not self.is_number:
            raise InputError(
                f"labels must count the {len(self.names)} classes from 0, but hold "
                f"{listed((f'{value:g}' for value in sorted(strange)), 4)}."
            )
        return known

"""A piece of preprocessing that is fitted on training subjects, and the features it works on."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Protocol, Self

from svmclass.arrays import Bools, Floats
from svmclass.io.codec import Schema
from svmclass.options.catalogue import Options
from svmclass.references import Bibliography
from svmclass.svm.preprocessing.coding import Columns
from svmclass.svm.preprocessing.confounds import Confounding


class ChunkedImages(Protocol):
    """Image features that are read a range at a time."""

    def chunks(self) -> Iterator[tuple[str, slice]]:
        """Ranges within a source, in order."""

    def read(self, block: slice) -> Floats:
        """(subjects, features)."""


@dataclass(frozen=True)
class TransformedImages:
    """Images that pass through a function as each block is read, so that none is held."""

    raw: ChunkedImages
    transform: Callable[[Floats, slice], Floats]  # takes a block's values and its range

    def chunks(self) -> Iterator[tuple[str, slice]]:
        """Yield the ranges of the raw images."""
        return self.raw.chunks()

    def read(self, block: slice) -> Floats:
        """Return a range of the features after the transformation, (subjects, features)."""
        return self.transform(self.raw.read(block), block)


@dataclass(frozen=True)
class Features:
    """What a step is given of some subjects. Each part has a row for every one of them."""

    images: ChunkedImages | None
    table: Columns | None
    confounds: Columns | None


class Step(ABC):
    """A piece of preprocessing that learns from the training subjects' features.

    Each outer fold fits its own. The one that is fitted on everyone is saved with the model, and
    the same object then prepares the features for the maps, for new subjects and for ``adapt``. A
    step is never given the labels, so permutations of the labels share each fold's result.

    A subclass is a frozen dataclass. Its fields are its settings and, once it is fitted, what it
    has learned. They go into ``model.npz``, so they must hold nothing of any single subject.

    Attributes
    ----------
    option : str
        The option that asks for it.
    saved_as : str
        Its key in ``model.npz``. It must never change.
    """

    option: ClassVar[str]
    saved_as: ClassVar[str]

    @classmethod
    @abstractmethod
    def from_options(cls, options: Options, confounding: Confounding | None) -> Self | None:
        """Return the step, not yet fitted, or None if the run does not ask for it."""

    @abstractmethod
    def fit(self, features: Features, training: Bools) -> Self:
        """Learn from the training subjects, and forget any earlier fit.

        Parameters
        ----------
        features : Features
            Every subject's, after any earlier steps.
        training : bool array of shape (n_subjects,)
            The subjects that it may learn from.

        Returns
        -------
        Step
            A fitted copy.
        """

    @abstractmethod
    def apply(self, features: Features) -> Features:
        """Transform some subjects. No subject's result depends on who else is given.

        Parameters
        ----------
        features : Features
            With the table columns that it was fitted on, in the same order.

        Returns
        -------
        Features
            Of the same shape. The images are transformed only as they are read.
        """

    @abstractmethod
    def for_columns(self, positions: Sequence[int]) -> Self:
        """Return the fitted step for a model that keeps only these of the table's columns."""

    @classmethod
    @abstractmethod
    def saved_keys(cls) -> Schema:
        """Return the keys in ``model.npz`` of its fields, and of any classes that only it holds."""

    @property
    @abstractmethod
    def recorded(self) -> dict[str, Any]:
        """Its settings, as keys for ``analysis`` in ``metrics.json``."""

    @classmethod
    @abstractmethod
    def methods_text(cls, settings: Mapping[str, Any], cite: Bibliography) -> Iterator[str]:
        """Yield its sentences for the methods, or none if the run did not have this step.

        ``settings`` is ``analysis`` in ``metrics.json``. Its ``cv`` is None for a saved model.
        """


def apply_steps(steps: Iterable[Step], features: Features) -> Features:
    """Return the features after each of some fitted steps in turn."""
    for step in steps:
        features = step.apply(features)
    return features


def fit_steps(
    steps: Iterable[Step], features: Features, training: Bools
) -> tuple[tuple[Step, ...], Features]:
    """Fit each step on what the earlier ones give. Return them, and the features after the last."""
    fitted = []
    for step in steps:
        fitted.append(step.fit(features, training))
        features = fitted[-1].apply(features)
    return tuple(fitted), features


def recorded_settings(steps: Iterable[Step]) -> dict[str, Any]:
    """Return the settings of some steps, as keys for ``analysis`` in ``metrics.json``."""
    return {key: value for step in steps for key, value in step.recorded.items()}

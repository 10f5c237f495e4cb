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
    """Image features that are read one chunk, a range of features, at a time."""

    def chunks(self) -> Iterator[tuple[str, slice]]:
        """Yield each chunk's source name and range of features, in order. None spans sources."""

    def read(self, chunk: slice, /) -> Floats:
        """Return every subject's values of a range of features, (n_subjects, n_chunk_features)."""


@dataclass(frozen=True)
class TransformedImages:
    """Images that pass through a function as each chunk is read, so that no copy is held."""

    raw: ChunkedImages
    transform: Callable[[Floats, slice], Floats]  # takes a chunk's values and its range

    def chunks(self) -> Iterator[tuple[str, slice]]:
        """Yield each chunk's source name and range of features, as the raw images have them."""
        return self.raw.chunks()

    def read(self, chunk: slice) -> Floats:
        """Return a range of the features after the transformation, (subjects, features)."""
        return self.transform(self.raw.read(chunk), chunk)


@dataclass(frozen=True)
class Features:
    """The input and output of a preprocessing step: some subjects' images, table and confounds."""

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
    section : str
        The title of the section of the report that tells of the step.
    """

    option: ClassVar[str]
    saved_as: ClassVar[str]
    section: ClassVar[str]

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
            Every subject's features, after any earlier steps.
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
            The subjects, with the table columns that the step was fitted on, in the same order.

        Returns
        -------
        Features
            Features of the same shape. The images are transformed only as they are read.
        """

    @abstractmethod
    def for_columns(self, positions: Sequence[int]) -> Self:
        """Return the fitted step for a model that keeps only these of the table's columns."""

    @classmethod
    @abstractmethod
    def saved_keys(cls) -> Schema:
        """Return the keys in ``model.npz`` for the step's class, and for any that only it holds."""

    @property
    @abstractmethod
    def recorded(self) -> dict[str, Any]:
        """The step's settings, as keys for ``analysis`` in ``metrics.json``."""

    @classmethod
    @abstractmethod
    def methods_text(cls, settings: Mapping[str, Any], cite: Bibliography) -> Iterator[str]:
        """Yield the step's sentences for the methods text, or none if the run did not have it.

        ``settings`` is ``analysis`` in ``metrics.json``. Its ``cv`` is None for a saved model.
        """

    @classmethod
    @abstractmethod
    def report_text(cls, settings: Mapping[str, Any], site_difference: str) -> Iterator[str]:
        """Yield the step's paragraphs for its ``section``, or none if the run did not have it.

        ``settings`` is as for `methods_text`. ``site_difference`` is the target's word for how its
        values can differ between sites, such as "prevalence".
        """


def apply_steps(steps: Iterable[Step], features: Features) -> Features:
    """Return the features after each of some fitted steps in turn."""
    for step in steps:
        features = step.apply(features)
    return features


def fit_steps(
    steps: Iterable[Step], features: Features, training: Bools
) -> tuple[tuple[Step, ...], Features]:
    """Fit preprocessing steps in turn on the ``training`` subjects, each on the last one's output.

    Return the fitted steps, and every subject's features after all of them.
    """
    fitted = []
    for step in steps:
        fitted.append(step.fit(features, training))
        features = fitted[-1].apply(features)
    return tuple(fitted), features


def recorded_settings(steps: Iterable[Step]) -> dict[str, Any]:
    """Return the settings of some steps, as keys for ``analysis`` in ``metrics.json``."""
    return {key: value for step in steps for key, value in step.recorded.items()}

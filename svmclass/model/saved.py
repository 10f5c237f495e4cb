"""The model fitted on everyone: all that is needed to score new subjects."""

from dataclasses import dataclass, replace
from typing import Self

from svmclass.arrays import Bools, Floats
from svmclass.data.cohort.label import Label
from svmclass.data.spaces.space import FeatureSpace
from svmclass.svm.fitting.rule import Rule
from svmclass.svm.fitting.sigmoid import Sigmoid
from svmclass.svm.preprocessing.coding import Columns
from svmclass.svm.preprocessing.confounds import Coding
from svmclass.svm.preprocessing.harmonisation import Harmonisation
from svmclass.svm.preprocessing.site_matching import SiteAdaptation, TrainingMix
from svmclass.svm.preprocessing.step import Step


@dataclass(frozen=True)
class Recalibration:
    """Of the risks' log odds, at one site of a harmonised model or, with none, for everyone."""

    site: str | None
    sigmoid: Sigmoid
    subjects: int
    subject_ids: tuple[str, ...]


@dataclass(frozen=True)
class Loadings:
    """A number a training subject. Their product with the centred features gives each map.

    With several classes, there is a row for each pair.
    """

    weights: Floats | None
    pattern: Floats
    source_scales: dict[str, float]  # what each source's Gram matrix was multiplied by


@dataclass(frozen=True)
class Images:
    """What scoring needs of the training images."""

    centre: Floats
    largest_distance: float  # of a training subject from the centre
    weights: Floats | None  # of a linear model: (features,) or (pairs, features)
    scans: Floats | None  # of any other: (features, training subjects)

    def are_far(self, distances: Floats) -> Bools:
        """Which distances from the centre are twice any that training had."""
        return distances > 2 * self.largest_distance


@dataclass(frozen=True)
class SavedModel:
    """A rule, and how to bring new subjects to the points that it scores."""

    written_by: str
    method: str
    label: Label
    subject_ids: tuple[str, ...]  # empty unless the model's provenance was beside it
    # A linear rule's first features are the products of the images with each function's weights.
    # Any other's are the products with the training images, times ``image_axes``.
    rule: Rule
    image_axes: Floats | None
    loadings: Loadings
    table: Coding | None
    confounds: Coding | None  # only those regressed out
    space: FeatureSpace | None = None  # None if it was fitted from a kernel alone
    images: Images | None = None
    C: float | None = None
    gamma: float | None = None
    na: tuple[str, ...] = ()  # the missing-value markers of training, which scoring reuses
    steps: tuple[Step, ...] = ()  # of preprocessing, fitted on the training subjects
    class_sizes: tuple[int, ...] = ()  # by code, or one for a number; 0.1.0 did not save them
    recalibrations: tuple[Recalibration, ...] = ()
    groups: int | None = None  # how many its training subjects were in, if they had groups
    # The faults of the release that trained it, as keys of `svmclass.model.retraining.REASONS`.
    retrain_because: tuple[str, ...] = ()
    trained_on: int = 0  # how many subjects
    is_shareable: bool = False  # whether it is held to the strict checks of --shareable

    @property
    def harmonisation(self) -> Harmonisation | None:
        """The step that harmonises its sites, if it has one."""
        return next((step for step in self.steps if isinstance(step, Harmonisation)), None)

    def with_harmonisation(self, harmonisation: Harmonisation) -> Self:
        """Return the model with this in place of its own `harmonisation`."""
        own = self.harmonisation
        steps = (harmonisation if step is own else step for step in self.steps)
        return replace(self, steps=tuple(steps))

    @property
    def needed_confounds(self) -> Columns | None:
        """The summary of those that every subject needs: regressed out, or kept by ComBat."""
        kept = self.harmonisation.covariates if self.harmonisation else None
        return Columns.joined(*(coding.summary for coding in (self.confounds, kept) if coding))

    @property
    def training_sites(self) -> tuple[str, ...]:
        """Those of a harmonised model that it was not adapted to."""
        if self.harmonisation is None or self.confounds is None:
            return ()
        trained = self.confounds.summary
        return trained.levels[trained.names.index(self.harmonisation.column)]

    @property
    def adapted_sites(self) -> tuple[str, ...]:
        """The sites that a harmonised model was adapted to."""
        return self.harmonisation.sites[len(self.training_sites) :] if self.harmonisation else ()

    @property
    def adaptations(self) -> tuple[SiteAdaptation, ...]:
        """How it learned each site that it was adapted to."""
        return self.harmonisation.adaptations if self.harmonisation else ()

    @property
    def mix(self) -> TrainingMix | None:
        """What a harmonised model recorded of its training subjects' mix."""
        return self.harmonisation.mix if self.harmonisation else None

    @property
    def is_linear(self) -> bool:
        """Whether it has weights."""
        return self.loadings.weights is not None

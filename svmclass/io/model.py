"""The model fitted on everyone: all that is needed to score new subjects."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from svmclass.arrays import Bools, Floats
from svmclass.errors import InputError
from svmclass.io.space import FeatureSpace
from svmclass.kernels.coding import Coder, Columns
from svmclass.kernels.combat import Combat, TargetEffect
from svmclass.kernels.confounds import Curve, design_matrix
from svmclass.selection.rule import Rule
from svmclass.selection.sigmoid import Sigmoid
from svmclass.targets import Number, SeveralClasses, Target, TwoClasses
from svmclass.words import listed


@dataclass(frozen=True)
class Label:
    """What is predicted, as the user gave it and in words."""

    label: str | None = None
    # The values that each class pools. A comparison such as AGE>=26 has none.
    positive: tuple[str, ...] = ()
    negative: tuple[str, ...] = ()
    positive_name: str = "1"
    negative_name: str = "0"
    time: str | None = None  # with a horizon, the label is an event that must have come by then
    horizon: float | None = None
    classes: tuple[str, ...] = ()  # three or more, as the table spells them
    class_names: tuple[str, ...] = ()
    is_number: bool | None = None

    @property
    def kind(self) -> type[Target]:
        """Of its target."""
        return Number if self.is_number else SeveralClasses if self.classes else TwoClasses

    @property
    def names(self) -> tuple[str, ...]:
        """Of the classes, in the order of their codes."""
        two = (self.negative_name, self.positive_name)
        return () if self.is_number else self.class_names or two

    def terms(self, truth: Floats) -> Floats:
        """Return known labels as regressors: the number, or a flag for each class but the first."""
        if self.is_number:
            return truth[:, None] * 1.0
        return np.asarray(truth[:, None] == np.arange(1, len(self.names)), float)

    def target(self, labels: Sequence[float | None]) -> Target:
        """Of the subjects who have a label."""
        known = np.array([label for label in labels if label is not None], float)
        if self.is_number:
            return Number(known, self.label or Number.name)
        if strange := set(known.tolist()) - {*range(len(self.names))}:
            raise InputError(
                f"labels must count the {len(self.names)} classes from 0, but hold "
                f"{listed((f'{value:g}' for value in sorted(strange)), 4)}."
            )
        if self.classes:
            return SeveralClasses(known.astype(int), self.class_names, self.classes)
        names = (f"The class {self.positive_name}", f"The class {self.negative_name}")
        return TwoClasses(known == 1, names)


@dataclass(frozen=True)
class Coding:
    """Columns that the model needs. The four rows of ``summary``: minimum, maximum, mean, SD."""

    summary: Columns
    coder: Coder
    curves: tuple[Curve, ...] = ()  # of confounds

    @classmethod
    def of(cls, table: Columns, coder: Coder, curves: tuple[Curve, ...] = ()) -> Self:
        """From the training subjects' columns."""
        statistics = (np.nanmin, np.nanmax, np.nanmean, np.nanstd)
        summary = np.array([statistic(table.values, axis=0) for statistic in statistics])
        return cls(replace(table, values=summary), coder, curves)

    def design(self, values: Floats) -> Floats:
        """Of confounds: their terms in a regression, the intercept first."""
        return design_matrix(self.coder, values, self.curves)


@dataclass(frozen=True)
class TrainingMix:
    """What training subjects of each class or value were like, for matching a new site to them.

    The target enters as its `Label.terms`. A subject's departure is those terms, less what training
    expects of anyone with the same confounds at its average site.
    """

    conditions: tuple[str, ...]  # that they all met, but for any on the site or the target
    expected_terms: Floats  # (columns of the confounds' design, terms)
    # The held-out results, which are scores or else predictions: one, or one for each pair.
    mean_result: Floats
    result_slopes: Floats  # (terms, results)
    images: TargetEffect | None
    table: TargetEffect | None

    def departures(self, terms: Floats, design: Floats) -> Floats:
        """Return each subject's departure, (subjects, terms)."""
        return terms - design @ self.expected_terms

    def levels(self, departures: Floats) -> Floats:
        """Return what training subjects like these got when held out, (subjects, results)."""
        return self.mean_result + departures @ self.result_slopes


@dataclass(frozen=True)
class Adaptation:
    """How the model learned one new site."""

    site: str
    subjects: int  # how many it was matched on
    # What is added to the site's decision values: one number, or one for each pair of classes.
    # It is None if the site was taken to have the training cohort's mix, and only centred.
    offsets: Floats | None = None
    conditions: tuple[str, ...] = ()  # that chose those subjects
    class_sizes: tuple[int, ...] = ()  # among them, by code
    mean_target: float | None = None  # among them, of a number
    subject_ids: tuple[str, ...] = ()  # of those whose target was used
    is_latest: bool = True  # whether the run that wrote this model learned the site


@dataclass(frozen=True)
class Harmonisation:
    """How each site's features are brought to those that the rule was fitted on."""

    column: str
    sites: tuple[str, ...]  # those of training, then any that the model was adapted to
    covariates: Coding | None
    images: Combat | None
    table: Combat | None
    offsets: Floats | None = None  # (sites, d): taken off the points of sites that were centred
    mix: TrainingMix | None = None  # formats 1 to 3 have none
    adaptations: tuple[Adaptation, ...] = ()  # nor any of these, even if they were adapted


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
    harmonisation: Harmonisation | None = None
    class_sizes: tuple[int, ...] = ()  # by code, or one for a number; 0.1.0 did not save them
    recalibrations: tuple[Recalibration, ...] = ()
    groups: int | None = None  # how many its training subjects were in, if they had groups
    # The faults of the release that trained it, as keys of `svmclass.io.retraining.REASONS`.
    retrain_because: tuple[str, ...] = ()
    trained_on: int = 0  # how many subjects
    is_shareable: bool = False  # whether it is held to the strict checks of --shareable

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
    def adaptations(self) -> tuple[Adaptation, ...]:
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

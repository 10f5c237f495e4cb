"""The final model, fitted on every subject, with all that is needed to score new ones."""

from dataclasses import dataclass, replace
from typing import Self

from svmclass.arrays import Bools, Floats
from svmclass.data.cohort.change import Change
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
    """A correction of a model's predicted risks for one centre, fitted on that centre's labels.

    Attributes
    ----------
    site : str or None
        The site of a harmonised model that it applies to, or None for every subject.
    sigmoid : Sigmoid
        The map from the model's log odds to the corrected risk.
    subjects : int
        How many subjects it was fitted on.
    subject_ids : tuple of str
        Their IDs, if the model's provenance is at hand.
    """

    site: str | None
    sigmoid: Sigmoid
    subjects: int
    subject_ids: tuple[str, ...]


@dataclass(frozen=True)
class Loadings:
    """Coefficients of the training subjects, whose product with the centred features is a map.

    Attributes
    ----------
    weights : float array of shape (n_subjects,) or (n_pairs, n_subjects), or None
        The coefficients of the weight map, with a row for each pair of classes if the model is
        multiclass. It is None unless the model is linear.
    pattern : float array of shape (n_subjects,) or (n_pairs, n_subjects)
        The coefficients of the activation pattern.
    source_scales : dict of str to float
        The factor by which each source's Gram matrix was multiplied.
    """

    weights: Floats | None
    pattern: Floats
    source_scales: dict[str, float]


@dataclass(frozen=True)
class Images:
    """What a saved model keeps of its training images, in order to score new ones.

    Attributes
    ----------
    centre : float array of shape (n_features,)
        The mean training image.
    largest_distance : float
        The largest distance of a training subject from ``centre``.
    weights : float array of shape (n_features,) or (n_pairs, n_features), or None
        A linear model's weights.
    scans : float array of shape (n_features, n_subjects), or None
        The training images themselves, which a model that is not linear needs.
    """

    centre: Floats
    largest_distance: float
    weights: Floats | None
    scans: Floats | None

    def are_far(self, distances: Floats) -> Bools:
        """Return which distances from the mean image are over twice the largest in training."""
        return distances > 2 * self.largest_distance


@dataclass(frozen=True)
class SavedModel:
    """The contents of ``model.npz``: a decision rule, and how to prepare new subjects for it.

    Attributes
    ----------
    written_by : str
        The release that wrote the model, as in "svmclass 0.2.0".
    method : str
        The name of the method that trained it.
    label : Label
        What it predicts.
    subject_ids : tuple of str
        The training subjects' IDs. It is empty unless the provenance was beside the model's file.
    rule : Rule
        The decision rule. A linear rule's first features are the products of the images with each
        function's weights. Any other rule's are the products with the training images, times
        ``image_axes``.
    image_axes : float array of shape (n_subjects, n_axes), or None
        The map from products with the training images to coordinates in the space that they span.
    loadings : Loadings
        The coefficients from which the maps are made.
    table : Coding or None
        The table's feature columns, and how they are coded.
    confounds : Coding or None
        The confounds that are regressed out, and how they are coded.
    space : FeatureSpace or None
        The layout of the image features. It is None if the model was fitted from a kernel alone.
    images : Images or None
        What scoring needs of the training images.
    C, gamma : float or None
        The SVM's cost and its RBF kernel's parameter, where it has single ones.
    na : tuple of str
        The missing-value markers of training, which scoring reuses.
    steps : tuple of Step
        The steps of preprocessing, fitted on the training subjects.
    class_sizes : tuple of int
        The training subjects in each class, by code, or one count for regression. Release 0.1.0
        did not save them.
    recalibrations : tuple of Recalibration
        The corrections of its risks for new centres.
    groups : int or None
        How many groups the training subjects were in, if they had groups.
    retrain_because : tuple of str
        The faults of the release that trained it, as keys of `svmclass.model.retraining.REASONS`.
    trained_on : int
        The number of training subjects.
    is_shareable : bool
        Whether the model is held to the strict checks of the ``shareable`` option.
    change : Change or None
        How visits became rates of change, if the model's features are those.
    fact_entities : dict of str to dict, or None
        For a fact such as ``mean_fd``, the entities of the scans that it was read from.
    class_scores : tuple of tuple of float, or None
        For two classes, the mean and SD of the negative's held-out scores, then the positive's.
    """

    written_by: str
    method: str
    label: Label
    subject_ids: tuple[str, ...]
    rule: Rule
    image_axes: Floats | None
    loadings: Loadings
    table: Coding | None
    confounds: Coding | None
    space: FeatureSpace | None = None
    images: Images | None = None
    C: float | None = None
    gamma: float | None = None
    na: tuple[str, ...] = ()
    steps: tuple[Step, ...] = ()
    class_sizes: tuple[int, ...] = ()
    recalibrations: tuple[Recalibration, ...] = ()
    groups: int | None = None
    retrain_because: tuple[str, ...] = ()
    trained_on: int = 0
    is_shareable: bool = False

    change: Change | None = None
    fact_entities: dict[str, dict[str, str]] | None = None
    class_scores: tuple[tuple[float, ...], ...] | None = None

    @property
    def harmonisation(self) -> Harmonisation | None:
        """The model's fitted step that harmonises sites, or None if it has none."""
        return next((step for step in self.steps if isinstance(step, Harmonisation)), None)

    def with_harmonisation(self, harmonisation: Harmonisation) -> Self:
        """Return a copy of the model with its harmonisation step replaced by the given one."""
        current = self.harmonisation
        steps = (harmonisation if step is current else step for step in self.steps)
        return replace(self, steps=tuple(steps))

    @property
    def needed_confounds(self) -> Columns | None:
        """The training summary of the confounds that are regressed out or that ComBat preserves.

        Every new subject must have a value of each.
        """
        kept = self.harmonisation.covariates if self.harmonisation else None
        return Columns.joined(*(coding.summary for coding in (self.confounds, kept) if coding))

    @property
    def training_sites(self) -> tuple[str, ...]:
        """The sites that a harmonised model was trained on, without any it was adapted to later."""
        if self.harmonisation is None or self.confounds is None:
            return ()
        trained = self.confounds.summary
        return trained.levels[trained.names.index(self.harmonisation.column)]

    @property
    def adapted_sites(self) -> tuple[str, ...]:
        """The new sites that a harmonised model was adapted to after training."""
        return self.harmonisation.sites[len(self.training_sites) :] if self.harmonisation else ()

    @property
    def adaptations(self) -> tuple[SiteAdaptation, ...]:
        """The record of how a harmonised model was adapted to each new site."""
        return self.harmonisation.adaptations if self.harmonisation else ()

    @property
    def mix(self) -> TrainingMix | None:
        """The mix of training subjects that a harmonised model recorded, for matching new sites."""
        return self.harmonisation.mix if self.harmonisation else None

    @property
    def is_linear(self) -> bool:
        """Whether the model is linear in its features, and so has a weight for each."""
        return self.loadings.weights is not None

"""A cohort's features (`Sample`), and the same as one training set preprocesses them (`Fold`)."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import ClassVar, Self

import numpy as np
from scipy import sparse

from svmclass.arrays import Bools, Floats, Ints
from svmclass.svm.factored import Among, Factored, Training, formed, is_tall
from svmclass.svm.kernels.equal_noise import equalising_noise
from svmclass.svm.kernels.expansion import Points
from svmclass.svm.kernels.gram import double_centre, kernel_unit, principal_axes
from svmclass.svm.kernels.residuals import residuals
from svmclass.svm.preprocessing.coding import TABLE_SOURCE, Coder, Columns, Scaling


@dataclass(frozen=True)
class Sample:
    """The model inputs of a whole cohort: images, table columns and the confounds to remove.

    Attributes
    ----------
    gram : ndarray of shape (n_subjects, n_subjects) or None
        The centred Gram matrix of the images.
    table : Columns or None
        The table columns that are features, as they were read.
    design : ndarray of shape (n_subjects, n_terms) or None
        The design matrix of the confounds to regress out.
    source_grams : mapping of str to ndarray
        Each image source's term of ``gram``, if the sources' weights are to be tuned.
    mixtures : mapping of str to mapping
        The candidate weightings by name. Each gives a weight to every source.
    mixture : str or None
        The name of the weighting that has been applied to ``gram``.
    is_fixed : bool
        Whether the Gram matrix and the columns are the same in every fold.
    """

    gram: Floats | None = None
    table: Columns | None = None
    design: Floats | None = None
    source_grams: Mapping[str, Floats] = field(default_factory=dict)
    mixtures: Mapping[str, Mapping[str, float]] = field(default_factory=dict)
    mixture: str | None = None

    is_fixed: ClassVar[bool] = True

    def prepared_for(self, training: Bools) -> "Sample":
        """Return every subject's data after any preprocessing steps, fitted on ``training`` alone.

        A sample that has no steps returns itself.
        """
        return self

    def mixed(self) -> Iterator[Self]:
        """Yield the sample under each candidate weighting of its sources.

        If there are no candidates, or one is already applied, yield only the sample itself.
        """
        if not self.mixtures or self.mixture:
            yield self
            return
        for name, weights in self.mixtures.items():
            terms = [weights[source] * gram for source, gram in self.source_grams.items()]
            yield replace(self, gram=sum(terms[1:], terms[0]), mixture=name)

    def weight(self, source: str) -> float:
        """Return what a source's kernel is multiplied by in the applied mixture; 1 without one."""
        return self.mixtures[self.mixture][source] if self.mixture else 1.0

    def aligned(self, features: Floats, training: Bools) -> Floats:
        """Return the features (n_subjects, n_features), with any site that training lacks centred.

        Only a sample whose sites are harmonised changes them.
        """
        return features

    @cached_property
    def embedding(self) -> tuple[Floats, Floats]:
        """The images' principal coordinates and axes, each of shape (n_subjects, rank).

        They are only a rotation, which uses no label and changes no model.
        """
        assert self.gram is not None
        return principal_axes(self.gram)


@dataclass(frozen=True)
class CodedTable:
    """Every subject's table columns, coded as features by one fold's training subjects.

    Attributes
    ----------
    coder : Coder
        The fitted coder.
    features : ndarray of shape (n_subjects, n_features)
        The coded values.
    missing : bool array of shape (n_subjects, n_features)
        Which of them were filled in.
    scale : float
        What the table's Gram matrix was multiplied by, to weigh it against any images.
    """

    coder: Coder
    features: Floats
    missing: Bools
    scale: float


@dataclass(frozen=True)
class Fold:
    """Every subject's features, with all preprocessing fitted on one training set alone.

    `SharedFolds` bypasses this class, so a sample that needs a new step must not be `is_fixed`.

    Attributes
    ----------
    sample : Sample
        The whole cohort, as `Sample.prepared_for` gives it for this training set.
    training : bool array of shape (n_subjects,)
        The training subjects.
    groups : ndarray of shape (n_subjects,) or None
        Every subject's group. Those with the same value are left out together.
    seed : int
        The seed for fitting a model on this fold.
    scaling : {"standard", "range"}
        How table columns are scaled.
    is_linear : bool
        Whether the model is linear in `gram`.
    """

    sample: Sample
    training: Bools
    groups: np.ndarray | None = None
    seed: int = 0
    scaling: Scaling = "standard"
    is_linear: bool = False

    @property
    def group_ids(self) -> Ints:
        """Each training subject's group, as an integer counted from 0, shape (n_training,)."""
        groups = np.arange(self.training.size) if self.groups is None else self.groups
        return np.unique(groups[self.training], return_inverse=True)[1]

    @property
    def design(self) -> Floats | None:
        """The training subjects' confound design matrix, which inner models regress out afresh."""
        return None if self.sample.design is None else self.sample.design[self.training]

    @cached_property
    def table(self) -> CodedTable | None:
        """Every subject's table columns, filled, coded and scaled; None if there is no table.

        Beside images, the table's Gram matrix is also brought to unit scale and given its weight.
        """
        table = self.sample.table
        if table is None:
            return None
        coder = Coder.fit(table.rows(self.training), self.scaling, self.design)
        scale = 1.0
        if self.sample.gram is not None:
            coded = coder.transform(table.values[self.training], self.design)
            unit = kernel_unit(double_centre(coded @ coded.T))
            scale = self.sample.weight(TABLE_SOURCE) / unit
            coder = replace(coder, scale=coder.scale * np.sqrt(scale))
        features = coder.transform(table.values, self.sample.design)
        return CodedTable(coder, features, coder.missing(table.values), scale)

    @cached_property
    def gram(self) -> Training:
        """The training subjects' linear kernel: the sources' sum, with any `added_noise`."""
        if self.added_noise is None:
            return self._summed_gram
        return np.asarray(formed(self._summed_gram) + self.added_noise)

    @cached_property
    def added_noise(self) -> sparse.csr_array | None:
        """A sparse term (n_training, n_training) that equalises the subjects' noise, or None.

        Added to the Gram matrix, it keeps a linear model from reading the confound regression's
        error. It is None if there is no such risk.
        """
        if not self.is_linear or self.design is None or isinstance(self._summed_gram, Factored):
            return None
        return equalising_noise(formed(self._summed_gram), self.design, self.group_ids)

    @cached_property
    def _summed_gram(self) -> Training:
        """The sum of the training subjects' Gram matrices of the images and of the table."""
        images = None if self.sample.gram is None else Among(self.sample.gram, self.training)
        if self.table is None:
            assert images is not None
            return images
        features = self.table.features[self.training]
        if images is not None:
            return formed(images) + features @ features.T
        return Factored(features) if is_tall(*features.shape) else features @ features.T

    def unadjusted(self, loadings: Floats) -> Floats:
        """Convert dual coefficients on confound-adjusted features to ones on the raw features.

        Both have one value for each training subject, and give the same weight map.
        """
        return residuals(loadings, self.design, slice(None))

    def points(self) -> Points:
        """Return every subject's features for a kernel model: image coordinates, then columns."""
        parts = []
        if self.sample.gram is not None:
            coordinates, _ = self.sample.embedding
            parts.append(coordinates)
        if self.table is not None:
            parts.append(self.table.features)
        return self._points(np.hstack(parts))

    def projected(self, loadings: Floats) -> tuple[Points, Floats]:
        """Return every subject's features for a linear model, and the model's weights on them.

        The images are reduced to one coordinate: their projection on the model's weight map.

        Parameters
        ----------
        loadings : ndarray of shape (n_training,) or (n_models, n_training)
            The dual coefficients on the training subjects' features; see `unadjusted`.

        Returns
        -------
        points : Points
            An image coordinate for each model, and then the coded table columns.
        weights : ndarray of shape (n_features,) or (n_models, n_features)
            Each model's weights on those features.
        """
        gram = self.sample.gram
        padded = np.zeros((*loadings.shape[:-1], self.training.size))
        padded[..., self.training] = loadings
        images = np.zeros(padded.T.shape) if gram is None else gram @ padded.T
        if self.added_noise is not None:
            images[self.training] += self.added_noise @ loadings.T
        columns = np.empty((self.training.size, 0)) if self.table is None else self.table.features
        image_weights = np.eye(len(loadings)) if loadings.ndim == 2 else np.ones(1)
        points = self._points(np.column_stack([images, columns]))
        return points, np.hstack([image_weights, padded @ columns])

    def _points(self, features: Floats) -> Points:
        """Wrap every subject's features with their confounds and their mask of missing values."""
        points = Points(self.sample.aligned(features, self.training), self.sample.design)
        return points.with_missing(self.table.missing if self.table else None)

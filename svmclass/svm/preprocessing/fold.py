"""A cohort's features, and what one training set may know of them."""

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
from svmclass.svm.kernels.gram import double_centre, principal_axes, unit_of
from svmclass.svm.kernels.residuals import residuals
from svmclass.svm.preprocessing.coding import TABLE_SOURCE, Coder, Columns, Scaling


@dataclass(frozen=True)
class Sample:
    """Images by their centred Gram matrix, table columns as read, and confounds to remove."""

    gram: Floats | None = None
    table: Columns | None = None
    design: Floats | None = None
    # To tune the sources' weights: their terms of ``gram``, the candidates, and the one applied.
    source_grams: Mapping[str, Floats] = field(default_factory=dict)
    mixtures: Mapping[str, Mapping[str, float]] = field(default_factory=dict)
    mixture: str | None = None

    is_fixed: ClassVar[bool] = True  # its Gram matrix and columns are the same in every fold

    def known_to(self, training: Bools) -> "Sample":
        """The sample for a `Fold` of these training subjects."""
        return self

    def mixed(self) -> Iterator[Self]:
        """With each of the mixtures applied or, if there are none, as it is."""
        if not self.mixtures or self.mixture:
            yield self
            return
        for name, weights in self.mixtures.items():
            terms = [weights[source] * gram for source, gram in self.source_grams.items()]
            yield replace(self, gram=sum(terms[1:], terms[0]), mixture=name)

    def weight(self, source: str) -> float:
        """What its kernel is multiplied by, in the mixture."""
        return self.mixtures[self.mixture][source] if self.mixture else 1.0

    def aligned(self, features: Floats, training: Bools) -> Floats:
        """Every subject's points, with any last step for those outside ``training``."""
        return features

    @cached_property
    def embedding(self) -> tuple[Floats, Floats]:
        """The images' coordinates and axes: a rotation that uses no label and changes no model."""
        assert self.gram is not None
        return principal_axes(self.gram)


@dataclass(frozen=True)
class CodedTable:
    """Every subject's columns, as the training subjects code them."""

    coder: Coder
    features: Floats
    missing: Bools
    scale: float  # what its Gram matrix was multiplied by


@dataclass(frozen=True)
class Fold:
    """Every subject's features, with each step of preprocessing fitted on ``training`` alone.

    Shared folds bypass it, so a sample that needs a new step must not count as `is_fixed`.
    """

    sample: Sample
    training: Bools
    groups: np.ndarray | None = None  # of every subject
    seed: int = 0
    scaling: Scaling = "standard"
    is_linear: bool = False  # whether the model is a linear one of `gram`

    @property
    def group_ids(self) -> Ints:
        """A number for each training subject, which those that leave together share."""
        groups = np.arange(self.training.size) if self.groups is None else self.groups
        return np.unique(groups[self.training], return_inverse=True)[1]

    @property
    def design(self) -> Floats | None:
        """The training subjects' confounds, which inner models regress out afresh."""
        return None if self.sample.design is None else self.sample.design[self.training]

    @cached_property
    def table(self) -> CodedTable | None:
        """Filled, coded and scaled; beside images, divided by its unit too."""
        table = self.sample.table
        if table is None:
            return None
        coder, scale = Coder.fit(table.rows(self.training), self.scaling, self.design), 1.0
        if self.sample.gram is not None:
            coded = coder.transform(table.values[self.training], self.design)
            unit = unit_of(double_centre(coded @ coded.T))
            scale = self.sample.weight(TABLE_SOURCE) / unit
            coder = replace(coder, scale=coder.scale * np.sqrt(scale))
        features = coder.transform(table.values, self.sample.design)
        return CodedTable(coder, features, coder.missing(table.values), scale)

    @cached_property
    def gram(self) -> Training:
        """The training subjects' linear kernel: the sources' sum, with any `added_noise`."""
        if self.added_noise is None:
            return self._summed
        return np.asarray(formed(self._summed) + self.added_noise)

    @cached_property
    def added_noise(self) -> sparse.csr_array | None:
        """What keeps a linear model from reading the confound regression's error, if it might."""
        if not self.is_linear or self.design is None or isinstance(self._summed, Factored):
            return None
        return equalising_noise(formed(self._summed), self.design, self.group_ids)

    @cached_property
    def _summed(self) -> Training:
        images = None if self.sample.gram is None else Among(self.sample.gram, self.training)
        if self.table is None:
            assert images is not None
            return images
        features = self.table.features[self.training]
        if images is not None:
            return formed(images) + features @ features.T
        return Factored(features) if is_tall(*features.shape) else features @ features.T

    def unadjusted(self, loadings: Floats) -> Floats:
        """Loadings on the training subjects' residuals, as loadings on their features."""
        return residuals(loadings, self.design, slice(None))

    def points(self) -> Points:
        """Each subject's image coordinates, then its coded columns."""
        images = [] if self.sample.gram is None else [self.sample.embedding[0]]
        columns = [] if self.table is None else [self.table.features]
        return self._points(np.hstack([*images, *columns]))

    def projected(self, loadings: Floats) -> tuple[Points, Floats]:
        """For a linear model: points with one coordinate for all the images, and their weights.

        Loadings (models, training) give a coordinate, and a row of weights, for each model.
        """
        gram, spread = self.sample.gram, np.zeros((*loadings.shape[:-1], self.training.size))
        spread[..., self.training] = loadings
        images = np.zeros(spread.T.shape) if gram is None else gram @ spread.T
        if self.added_noise is not None:
            images[self.training] += self.added_noise @ loadings.T
        columns = np.empty((self.training.size, 0)) if self.table is None else self.table.features
        own = np.eye(len(loadings)) if loadings.ndim == 2 else np.ones(1)
        return self._points(np.column_stack([images, columns])), np.hstack([own, spread @ columns])

    def _points(self, features: Floats) -> Points:
        points = Points(self.sample.aligned(features, self.training), self.sample.design)
        return points.with_missing(self.table.missing if self.table else None)

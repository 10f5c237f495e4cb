"""A cohort's features, from which evaluation asks for what each training set may know."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np

from svmclass.arrays import Bools, Floats
from svmclass.kernels.coding import Coder, Columns
from svmclass.kernels.confounds import residual_gram
from svmclass.kernels.gram import double_centre, principal_axes, unit_of


@dataclass(frozen=True)
class CodedTable:
    coder: Coder
    features: Floats  # of every subject
    unit: float  # what its Gram matrix was divided by


@dataclass(frozen=True)
class Sample:
    """Images by their centred Gram matrix, table columns as read, and confounds to remove."""

    gram: Floats | None = None
    table: Columns | None = None
    design: Floats | None = None

    @cached_property
    def embedding(self) -> tuple[Floats, Floats]:
        """The images' coordinates and axes: a rotation that uses no label and changes no model."""
        assert self.gram is not None
        return principal_axes(self.gram)

    def coded_table(self, training: Bools, scaling: Literal["standard", "range"]) -> CodedTable:
        """The table as coded on the training subjects; beside images, divided by its unit too."""
        assert self.table is not None
        design = None if self.design is None else self.design[training]
        coder, unit = Coder.fit(self.table.rows(training), scaling, design), 1.0
        if self.gram is not None:
            own = coder.transform(self.table.values[training], design)
            unit = unit_of(double_centre(own @ own.T))
            coder = replace(coder, scale=coder.scale / np.sqrt(unit))
        return CodedTable(coder, coder.transform(self.table.values, self.design), unit)

    def points(self, table: CodedTable | None) -> Floats:
        """Each subject's image coordinates, then its table features."""
        parts = [] if self.gram is None else [self.embedding[0]]
        return np.hstack(parts if table is None else [*parts, table.features])

    def unadjusted_gram(self, training: Bools) -> Floats:
        gram = self.gram
        if self.table is not None:
            features = self.coded_table(training, "standard").features
            gram = features @ features.T + (0.0 if gram is None else gram)
        assert gram is not None
        return gram

    def linear_gram(self, training: Bools) -> Floats:
        """Every subject's linear kernel, with all preprocessing fitted on ``training``."""
        return residual_gram(self.unadjusted_gram(training), self.design, training)

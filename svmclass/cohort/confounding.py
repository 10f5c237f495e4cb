"""What a run does with each of its confounds: report, regress out, curve or harmonise."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from svmclass.arrays import Bools, Ints
from svmclass.errors import Faults, InputError
from svmclass.evaluation.confounds import check_levels
from svmclass.evaluation.folds import Splitting
from svmclass.io.model import Coding
from svmclass.io.names import find_name
from svmclass.kernels.coding import Coder, Columns
from svmclass.kernels.confounds import Curve
from svmclass.kernels.fold import Sample
from svmclass.kernels.sites import LEAST_AT_NEW_SITE, ImageBlocks, MultiSiteSample
from svmclass.options.catalogue import Options
from svmclass.options.spelling import advice
from svmclass.selection.subsets import numbered
from svmclass.targets import Target
from svmclass.words import counted, listed

_LEAST_FOR_A_CURVE = 5  # distinct values


@dataclass(frozen=True)
class Confounding:
    """``site`` and ``curved`` are names as ``columns`` has them."""

    columns: Columns
    adjust: bool = False
    site: str | None = None
    curved: tuple[str, ...] = ()
    # A column that is a confound only because its levels are left out. No training set has the
    # level that it is tested on, so its effect cannot be regressed out.
    left_out: str | None = None

    @classmethod
    def asked(cls, columns: Columns, options: Options) -> Self:
        """Refuses a site or a spline that is not among the columns, or cannot be one."""
        faults, site, curved = Faults(), None, []
        if options.harmonise:
            if found := find_name(options.harmonise, columns.names):
                columns, site = _as_categories(columns, found[0]), columns.names[found[0]]
                if len(columns.levels[found[0]]) < 2:
                    faults.append(f"Every subject has the same {site}. Leave out --harmonise.")
            else:
                faults.append(
                    f"{advice('harmonise', options.harmonise)} is not among the confounds "
                    f"({listed(columns.names)}). Give it to ReadCohort, or add it to that file."
                )
        for name in options.spline:
            if not (found := find_name(name, columns.names)):
                faults.append(lone_spline(name))
            elif columns.levels[k := found[0]] or (
                np.unique(columns.values[:, k]).size < _LEAST_FOR_A_CURVE
            ):
                faults.append(
                    f"{advice('spline', name)} needs a number with at least {_LEAST_FOR_A_CURVE} "
                    "values. Leave it out; with --categorical, each value has its own effect."
                )
            else:
                curved.append(columns.names[k])
        faults.raise_any()
        return cls(columns, options.adjust, site, tuple(dict.fromkeys(curved)))

    @classmethod
    def of_left_out(cls, name: str, sites: Sequence[object]) -> Self:
        """With one confound: the sites that the folds leave out."""
        levels, codes = np.unique(np.asarray(sites), return_inverse=True)
        return cls(Columns((name,), codes[:, None] * 1.0, ((*map(str, levels),),)), left_out=name)

    def with_left_out(self, name: str, sites: Sequence[object]) -> Self:
        """With the sites that the folds leave out among the confounds, as categories."""
        if found := find_name(name, self.columns.names):
            if self.columns.names[found[0]] in self.curved:
                raise InputError(f"--cv leaves out the levels of {name}. Drop --spline {name}.")
            return replace(self, columns=_as_categories(self.columns, found[0]))
        columns = Columns.joined(self.columns, self.of_left_out(name, sites).columns)
        assert columns is not None
        return replace(self, columns=columns, left_out=name)

    def among(self, subjects: Bools) -> Self:
        """The confounding of some of the subjects."""
        return replace(self, columns=self.columns.rows(subjects))

    def _named(self, *, site: bool, others: bool) -> Columns | None:
        chosen = [
            position
            for position, name in enumerate(self.columns.names)
            if (site if name == self.site else others and name != self.left_out)
        ]
        return self.columns.pick(chosen) if chosen else None

    @property
    def adjusted(self) -> Columns | None:
        """Those that are regressed out: with ``adjust`` all, and the harmonised site always."""
        return self._named(site=True, others=self.adjust)

    @property
    def can_be_read(self) -> bool:
        """Whether the model may learn from some confound, which is neither removed nor left out."""
        return not self.adjust and self._named(site=False, others=True) is not None

    @property
    def kept(self) -> Columns | None:
        """The confounds whose effects ComBat keeps, for the regression to remove afterwards.

        To keep an effect, ComBat writes it into each subject's features. So without ``adjust`` it
        keeps none: a model would read the confound back.
        """
        return self._named(site=False, others=self.adjust and self.site is not None)

    @cached_property
    def codings(self) -> tuple[Coding | None, Coding | None]:
        """Of the `adjusted`, and of the `kept`."""

        def coding(columns: Columns) -> Coding:
            curved = (k for k, name in enumerate(columns.names) if name in self.curved)
            curves = tuple(Curve.fit(k, columns.values) for k in curved)
            return Coding.of(columns, Coder.fit(columns, "standard"), curves)

        adjusted, kept = (None if c is None else coding(c) for c in (self.adjusted, self.kept))
        return adjusted, kept

    def sample(self, features: Sample, images: ImageBlocks | None) -> Sample:
        """The features with the regression, and any harmonisation, that each fold is to fit."""
        adjusted, kept, (adjustment, covariates) = self.adjusted, self.kept, self.codings
        design = adjustment.design(adjusted.values) if adjustment and adjusted else None
        if (site := self._named(site=True, others=False)) is None:
            return replace(features, design=design)
        return MultiSiteSample(
            features.gram,
            features.table,
            design,
            sites=site.values[:, 0].astype(int),
            covariates=covariates.design(kept.values)[:, 1:]
            if covariates and kept
            else site.values[:, :0],
            images=images,
        )

    def checked_folds(self, target: Target, splitting: Splitting) -> Splitting:
        """Return folds from which every site and level can be estimated, or refuse.

        Folds are balanced over a harmonised site. They are balanced over an adjusted category only
        if they must be, so that other runs on the same subjects keep the same folds.
        """
        if site := self._named(site=True, others=False):
            splitting = replace(splitting, balanced_over=site.values[:, 0].astype(int))
        elif splitting.k and (adjusted := self.adjusted):
            try:
                check_levels(adjusted, target, splitting)
            except InputError:
                splitting = replace(splitting, balanced_over=_rarest_levels(adjusted))
        self._check(target, splitting)
        return splitting

    def _check(self, target: Target, splitting: Splitting) -> None:
        """Refuse a level or a site that some fold could not estimate."""
        if others := self._named(site=False, others=self.adjust):
            check_levels(others, target, splitting)
        if (site := self._named(site=True, others=False)) is None:
            return
        blocks, folds, faults = (
            numbered(splitting.groups, target.size),
            splitting.folds(target),
            Faults(),
        )
        for code, name in enumerate(site.levels[0]):
            members = site.values[:, 0] == code
            known = members & target.known
            left = {
                np.unique(blocks[known & (row != fold)]).size
                for row in folds
                for fold in np.unique(row[members])
            }
            if 1 in left or not known.any() or (0 in left and members.sum() < LEAST_AT_NEW_SITE):
                uncensored = "" if known.sum() == members.sum() else " of known outcome"
                unit = "subjects" if splitting.groups is None else "groups"
                faults.append(
                    f"Cannot harmonise {self.site}: {name!r} has "
                    f"{counted(known.sum(), 'subject')}{uncensored}. A site needs two {unit} in "
                    f"every training fold or, if it is left out whole, {LEAST_AT_NEW_SITE} "
                    "subjects. Merge it with another, or add "
                    f"{advice('where', f'{self.site}!={name}')}."
                )
        faults.raise_any()


def _rarest_levels(confounds: Columns) -> Ints:
    """Number each subject's rarest level among all the categorical confounds."""
    codes, sizes = [], []
    for position, levels in enumerate(confounds.levels):
        values = confounds.values[:, position]
        _, level, counts = np.unique(values, return_inverse=True, return_counts=True)
        if levels or counts.size <= 2:
            codes.append(position * values.size + level)
            sizes.append(counts[level])
    rarest = np.take_along_axis(np.array(codes), np.argmin(sizes, axis=0)[None], axis=0)[0]
    return np.unique(rarest, return_inverse=True)[1]


def _as_categories(columns: Columns, position: int) -> Columns:
    """Sites may be numbered."""
    if columns.levels[position]:
        return columns
    values, levels = columns.values.copy(), list(columns.levels)
    distinct, values[:, position] = np.unique(values[:, position], return_inverse=True)
    levels[position] = tuple(f"{value:.15g}" for value in distinct)
    return Columns(columns.names, values, tuple(levels))


def lone_spline(name: str) -> str:
    """The fault of a curve for what is no confound."""
    return f"{advice('spline', name)} needs {advice('confound', name)}."

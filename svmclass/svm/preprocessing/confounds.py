"""Confounds as the terms of a regression, and what a run does with each of them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from svmclass.arrays import Bools, Floats
from svmclass.errors import Faults, InputError
from svmclass.io.names import find_name
from svmclass.options.catalogue import Options
from svmclass.options.spelling import advice
from svmclass.svm.preprocessing.coding import Coder, Columns
from svmclass.words import listed

_MIN_FOR_A_CURVE = 5  # distinct values


@dataclass(frozen=True)
class Curve:
    """A cubic spline of one column, which goes straight on beyond its outer knots."""

    column: int
    knots: Floats

    @classmethod
    def fit(cls, column: int, values: Floats, knots: int | None = None) -> Self:
        """With knots at quantiles of ``values`` (n, columns): three, or five from 100 subjects."""
        shares = np.linspace(0, 1, knots or (3 if len(values) < 100 else 5))
        return cls(column, np.unique(np.quantile(values[:, column], shares)))

    def terms(self, values: Floats) -> Floats:
        """Its B-splines, (n, knots + 2). They span the constant and the straight line."""
        from scipy.interpolate import BSpline

        splines = BSpline(np.pad(self.knots, 3, "edge"), np.eye(self.knots.size + 2), 3)
        inside = values[:, self.column].clip(self.knots[0], self.knots[-1])
        beyond = (values[:, self.column] - inside)[:, None]
        terms: Floats = splines(inside) + beyond * splines(inside, 1)
        return terms


def design_matrix(coder: Coder, values: Floats, curves: Sequence[Curve] = ()) -> Floats:
    """An intercept, the coded confounds, and what the curves add to those."""
    bends = [curve.terms(values)[:, 1:-1] for curve in curves]
    return np.column_stack([np.ones(len(values)), coder.transform(values), *bends])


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
                np.unique(columns.values[:, k]).size < _MIN_FOR_A_CURVE
            ):
                faults.append(
                    f"{advice('spline', name)} needs a number with at least {_MIN_FOR_A_CURVE} "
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
    def site_column(self) -> Columns | None:
        """The harmonised site alone, as a column of categories."""
        return self._named(site=True, others=False)

    @property
    def adjusted_besides_site(self) -> Columns | None:
        """The confounds that are regressed out, without the harmonised site."""
        return self._named(site=False, others=self.adjust)

    @property
    def design(self) -> Floats | None:
        """The terms (subjects, terms) of the regression that removes the `adjusted` confounds."""
        coding = self.codings[0]
        return coding.design(self.adjusted.values) if coding and self.adjusted else None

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

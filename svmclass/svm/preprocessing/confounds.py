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
from svmclass.options.spelling import advice, echoed, option
from svmclass.svm.preprocessing.coding import Coder, Columns
from svmclass.words import listed

_MIN_VALUES_FOR_A_CURVE = 5


@dataclass(frozen=True)
class Curve:
    """A cubic spline basis for one column, continued as a straight line beyond its outer knots."""

    column: int  # the column's position in the table
    knots: Floats

    @classmethod
    def fit(cls, column: int, values: Floats, knots: int | None = None) -> Self:
        """Place the knots at quantiles of one ``column`` of ``values`` (n_subjects, n_columns).

        By default there are three knots, or five from 100 subjects.
        """
        default_knots = 3 if len(values) < 100 else 5
        shares = np.linspace(0, 1, knots or default_knots)
        return cls(column, np.unique(np.quantile(values[:, column], shares)))

    def terms(self, values: Floats) -> Floats:
        """Return the B-spline basis (n_subjects, n_knots + 2) of the curve's column of ``values``.

        The basis spans the constant and the straight line.
        """
        from scipy.interpolate import BSpline

        splines = BSpline(np.pad(self.knots, 3, "edge"), np.eye(self.knots.size + 2), 3)
        inside = values[:, self.column].clip(self.knots[0], self.knots[-1])
        overshoot = (values[:, self.column] - inside)[:, None]
        terms: Floats = splines(inside) + overshoot * splines(inside, 1)
        return terms


def design_matrix(coder: Coder, values: Floats, curves: Sequence[Curve] = ()) -> Floats:
    """Return the design matrix (n_subjects, n_terms) for confounds (n_subjects, n_columns).

    Its terms are an intercept, the coded confounds, and what the spline ``curves`` add to those.
    """
    spline_terms = [curve.terms(values)[:, 1:-1] for curve in curves]
    return np.column_stack([np.ones(len(values)), coder.transform(values), *spline_terms])


@dataclass(frozen=True)
class Coding:
    """What a model keeps about some table columns: their summary, and how to code them.

    Attributes
    ----------
    summary : Columns
        The columns' names and levels. Its four rows are the training subjects' minimum, maximum,
        mean and SD.
    coder : Coder
        Turns the columns into features.
    curves : tuple of Curve
        The splines of any columns that are confounds with a curved effect.
    """

    summary: Columns
    coder: Coder
    curves: tuple[Curve, ...] = ()

    @classmethod
    def of(cls, table: Columns, coder: Coder, curves: tuple[Curve, ...] = ()) -> Self:
        """Summarise the training subjects' columns, and keep that with their coder and splines."""
        statistics = (np.nanmin, np.nanmax, np.nanmean, np.nanstd)
        summary = np.array([statistic(table.values, axis=0) for statistic in statistics])
        return cls(replace(table, values=summary), coder, curves)

    def design(self, values: Floats) -> Floats:
        """Return the design matrix (n_subjects, n_terms) of these confounds, intercept first."""
        return design_matrix(self.coder, values, self.curves)


@dataclass(frozen=True)
class Confounding:
    """A cohort's confounds, and what a run does with each: regress it out, harmonise or neither.

    Attributes
    ----------
    columns : Columns
        Every subject's confounds. The names below are spelled as they are here.
    adjust : bool
        Whether the confounds are regressed out of the features.
    site : str or None
        The column of sites that are harmonised.
    curved : tuple of str
        The columns whose effect is a spline, and not a straight line.
    left_out : str or None
        A column that is a confound only because the folds leave out its levels. No training set has
        the level that it is tested on, so its effect cannot be regressed out.
    """

    columns: Columns
    adjust: bool = False
    site: str | None = None
    curved: tuple[str, ...] = ()
    left_out: str | None = None

    @classmethod
    def asked(cls, columns: Columns, options: Options) -> Self:
        """Return the confounds in the roles that the adjust, harmonise and spline options give.

        Raises
        ------
        InputError
            If the site or a spline's column is not among ``columns``, or does not suit its role.
        """
        faults = Faults()
        site = None
        if options.harmonise:
            if matches := find_name(options.harmonise, columns.names):
                position = matches[0]
                site = columns.names[position]
                columns = _as_categories(columns, position)
                if len(columns.levels[position]) < 2:
                    faults.append(
                        f"Every subject has the same {site}. Leave out {option('harmonise')}."
                    )
            else:
                faults.append(
                    f"{advice('harmonise', options.harmonise)} is not among the confounds "
                    f"({listed(columns.names)}). Give it to ReadCohort, or add it to that file."
                )
        curved = []
        for name in options.spline:
            with faults.collect():
                curved.append(_spline_column(name, columns))
        faults.raise_any()
        return cls(columns, options.adjust, site, tuple(dict.fromkeys(curved)))

    @classmethod
    def of_left_out(cls, name: str, sites: Sequence[object]) -> Self:
        """Return the confounding of a run whose only confound is the site that folds leave out.

        ``name`` is the column's name, and ``sites`` has each subject's value of it.
        """
        levels, codes = np.unique(np.asarray(sites), return_inverse=True)
        column = Columns((name,), codes[:, None].astype(float), (tuple(map(str, levels)),))
        return cls(column, left_out=name)

    def with_left_out(self, name: str, sites: Sequence[object]) -> Self:
        """Return a copy that has the site that folds leave out as a categorical confound.

        ``name`` is the column's name, and ``sites`` has each subject's value of it. A column that
        is already a confound keeps its role, but may not have a spline.
        """
        if matches := find_name(name, self.columns.names):
            if self.columns.names[matches[0]] in self.curved:
                spline = echoed("spline", name)
                raise InputError(f"{option('cv')} leaves out the levels of {name}. Drop {spline}.")
            return replace(self, columns=_as_categories(self.columns, matches[0]))
        columns = Columns.joined(self.columns, self.of_left_out(name, sites).columns)
        assert columns is not None
        return replace(self, columns=columns, left_out=name)

    def among(self, subjects: Bools) -> Self:
        """Return the same confounds and roles for only the subjects in this mask."""
        return replace(self, columns=self.columns.rows(subjects))

    def _select(self, *, site: bool, others: bool) -> Columns | None:
        """Return the harmonised site, the other confounds, or both; None if that is no column.

        The others never include the `left_out` column.
        """
        positions = []
        for position, name in enumerate(self.columns.names):
            if name == self.site:
                if site:
                    positions.append(position)
            elif others and name != self.left_out:
                positions.append(position)
        return self.columns.pick(positions) if positions else None

    @property
    def adjusted(self) -> Columns | None:
        """The confounds that are regressed out: all with ``adjust``, and any harmonised site."""
        return self._select(site=True, others=self.adjust)

    @property
    def site_column(self) -> Columns | None:
        """The harmonised site alone, as a column of categories."""
        return self._select(site=True, others=False)

    @property
    def adjusted_besides_site(self) -> Columns | None:
        """The confounds that are regressed out, without the harmonised site."""
        return self._select(site=False, others=self.adjust)

    @property
    def design(self) -> Floats | None:
        """The design matrix (n_subjects, n_terms) that regresses out the confounds, or None."""
        coding = self.codings[0]
        return coding.design(self.adjusted.values) if coding and self.adjusted else None

    @property
    def has_unadjusted_confound(self) -> bool:
        """Whether the model could learn from a confound that is neither removed nor left out."""
        return not self.adjust and self._select(site=False, others=True) is not None

    @property
    def kept(self) -> Columns | None:
        """The confounds whose effects ComBat keeps, for the regression to remove afterwards.

        To keep an effect, ComBat writes it into each subject's features. So without ``adjust`` it
        keeps none: a model would read the confound back.
        """
        return self._select(site=False, others=self.adjust and self.site is not None)

    @cached_property
    def codings(self) -> tuple[Coding | None, Coding | None]:
        """The codings of the confounds that are regressed out, and of those that ComBat keeps."""
        return self._coding(self.adjusted), self._coding(self.kept)

    def _coding(self, columns: Columns | None) -> Coding | None:
        """Fit the standardisation and any splines of some of the confounds."""
        if columns is None:
            return None
        curves = tuple(
            Curve.fit(position, columns.values)
            for position, name in enumerate(columns.names)
            if name in self.curved
        )
        return Coding.of(columns, Coder.fit(columns, "standard"), curves)


def _spline_column(name: str, columns: Columns) -> str:
    """Return the table's own name for a confound that is to have a spline, or refuse it."""
    matches = find_name(name, columns.names)
    if not matches:
        raise InputError(spline_without_confound(name))
    position = matches[0]
    is_categorical = bool(columns.levels[position])
    if is_categorical or np.unique(columns.values[:, position]).size < _MIN_VALUES_FOR_A_CURVE:
        raise InputError(
            f"{advice('spline', name)} needs a number with at least {_MIN_VALUES_FOR_A_CURVE} "
            f"values. Leave it out; with {option('categorical')}, each value has its own effect."
        )
    return columns.names[position]


def _as_categories(columns: Columns, position: int) -> Columns:
    """Return the columns with one made categorical, as a column of numbered sites must be."""
    if columns.levels[position]:
        return columns
    values = columns.values.copy()
    levels = list(columns.levels)
    distinct, values[:, position] = np.unique(values[:, position], return_inverse=True)
    levels[position] = tuple(f"{value:.15g}" for value in distinct)
    return Columns(columns.names, values, tuple(levels))


def spline_without_confound(name: str) -> str:
    """Return the error message for a spline on a column that was not named as a confound."""
    return f"{advice('spline', name)} needs {advice('confound', name)}."

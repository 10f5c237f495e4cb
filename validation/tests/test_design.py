"""The sweep has every option, and its rows cover what it says that they do."""

from itertools import combinations, product

import pytest

from svmclass.options.catalogue import OPTIONS
from validation.design import covering_rows
from validation.factors import (
    EXCUSED,
    FACTORS,
    IMPOSSIBLE,
    KNOWN_TRAPS,
    MAY_BE_REFUSED,
    SITE_FACTORS,
    TOO_SLOW,
    describe,
    has,
)

VARIED = {name for factor in FACTORS.values() for name in factor.options}
# No pair of these may be given up for speed.
MAIN_FACTORS = (*SITE_FACTORS, "source", "group", "combine", "class_weight", "horizon")


def every_row(names, forbidden):
    """List by brute force the allowed settings of some factors, with the others left unset."""
    rows = [{}]
    for name in names:
        rules = [levels for levels in forbidden if name in levels]
        longer = (row | {name: level} for row, level in product(rows, FACTORS[name].levels))
        rows = [row for row in longer if not any(has(row, levels) for levels in rules)]
    return rows


def covered(rows, names, size):
    return {
        (chosen, levels)
        for chosen in combinations(names, size)
        for levels in {tuple(map(row.get, chosen)) for row in rows}
    }


def test_every_option_is_varied_or_excused_by_name():
    assert set(OPTIONS) - VARIED - set(EXCUSED) == set(), "Add it to validation/factors.py."
    assert VARIED & set(EXCUSED) == set()
    assert set(OPTIONS) >= VARIED
    assert set(EXCUSED) <= set(OPTIONS)


@pytest.mark.parametrize(("names", "size"), [(MAIN_FACTORS, 2), (SITE_FACTORS, 3)])
def test_every_allowed_pair_and_site_triple_is_in_a_row(names, size):
    allowed = every_row(names, IMPOSSIBLE)
    assert covered(covering_rows(), names, size) == covered(allowed, names, size)


@pytest.mark.parametrize(("names", "size"), [(MAIN_FACTORS, 2), (SITE_FACTORS, 3)])
def test_nothing_rests_needlessly_on_a_row_that_may_be_refused(names, size):
    surely_run = [row for row in covering_rows() if not has(row, MAY_BE_REFUSED)]
    allowed = every_row(names, (*IMPOSSIBLE, MAY_BE_REFUSED))
    assert covered(surely_run, names, size) == covered(allowed, names, size)


def test_every_pair_of_the_other_factors_is_in_a_row_unless_it_is_too_slow():
    deciding = ("method", "target", "kernel", "source")  # the factors through which rules interact
    for pair in combinations(FACTORS, 2):
        allowed = every_row(dict.fromkeys((*deciding, *pair)), (*IMPOSSIBLE, *TOO_SLOW))
        assert covered(covering_rows(), pair, 2) == covered(allowed, pair, 2)


def test_the_rows_are_few_allowed_and_distinct_and_hold_the_known_traps():
    rows = covering_rows()
    assert len({describe(row) for row in rows}) == len(rows) <= 50
    assert not any(has(row, levels) for row in rows for levels in (*IMPOSSIBLE, *TOO_SLOW))
    assert all(any(has(row, trap) for row in rows) for trap in KNOWN_TRAPS)
    assert covering_rows.__wrapped__() == rows

"""The classes of the subjects who are left out, which the subject flow counts."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from svmclass.data.cohort.conditions import Condition, filter_reason
from svmclass.data.cohort.follow_up import FollowUpTimes
from svmclass.data.cohort.labelling import Labelling
from svmclass.data.cohort.quality import is_quality
from svmclass.data.cohort.roster import Roster
from svmclass.errors import InputError
from svmclass.io.tables.numerals import level_key
from svmclass.io.tables.table import Table
from svmclass.options.spelling import echoed, option
from svmclass.stats.metrics.survival import CENSORED, COMPETING, EVENT

_UNEQUAL_P = 0.01


def classes_left_out(roster: Roster, labelling: Labelling) -> dict[int, str]:
    """Return the name of the class that each row which is left out would have been in.

    A row of no class is absent. So is one whose label cannot be read, which may be why it was left
    out: nothing here is refused or warned of.
    """
    names = labelling.label.names
    if not names:
        return {}
    table = _without_remarks(roster.table)
    rows = sorted(roster.left_out.keys() - set(roster.non_subject_rows))
    try:
        codes = _codes(table, labelling, rows)
    except InputError:
        codes = {}
        for row in rows:
            with suppress(InputError):
                codes |= _codes(table, labelling, [row])
    return {row: names[code] for row, code in codes.items()}


def _without_remarks(table: Table) -> Table:
    """Return a copy of a table, the reading of which adds to no warning or note of the run's."""
    origins = {
        name: replace(origin, table=_without_remarks(origin.table))
        for name, origin in table.origins.items()
    }
    return replace(table, origins=origins, warnings=[], censored={})


def _codes(table: Table, labelling: Labelling, rows: Sequence[int]) -> dict[int, int]:
    """Return the code of the class of each of some rows that is in one."""
    label = labelling.label
    cells = dict(zip(rows, table.peek(labelling.column, rows), strict=True))
    if label.classes or label.positive:
        classes = list(zip(label.classes)) if label.classes else [label.negative, label.positive]
        code_of = {level_key(value): k for k, values in enumerate(classes) for value in values}
        keys = {row: level_key(cell) for row, cell in cells.items() if cell}
        codes = {row: code_of[key] for row, key in keys.items() if key in code_of}
    else:
        comparison = Condition.parse(label.label or "", table)
        assert comparison is not None
        sides = zip(rows, comparison.test(table, rows, option("label")), strict=True)
        codes = {row: int(side) for row, side in sides if side is not None}
    if labelling.follow_up is None:
        return codes
    endings = {row: COMPETING for row, cell in cells.items() if cell}
    endings |= {row: EVENT if code else CENSORED for row, code in codes.items()}
    return _codes_by_horizon(table, labelling.follow_up, endings)


def _codes_by_horizon(
    table: Table, follow_up: FollowUpTimes, endings: Mapping[int, int]
) -> dict[int, int]:
    """Return whether each row had the event by the horizon, unless it was censored before."""
    numbers = table.numbers(follow_up.column, list(endings)).tolist()
    times = {row: time for row, time in zip(endings, numbers, strict=True) if time >= 0}
    truth = replace(follow_up, times=times, endings=endings).truth
    return {row: int(had_event) for row, had_event in truth.items()}


def warn_of_unequal_losses(roster: Roster, labelling: Labelling) -> None:
    """Warn of each filter on quality that left out more of one class than chance would explain."""
    names = labelling.label.names
    filters = [text for text in roster.options.where if _is_on_quality(roster, text)]
    if not (names and filters):
        return
    lost_class = classes_left_out(roster, labelling)
    kept = [names[int(labelling.truth[row])] for row in roster.rows if row in labelling.truth]
    for text in filters:
        reason = filter_reason(text)
        lost = [name for row, name in lost_class.items() if roster.left_out[row] == reason]
        if not lost:
            continue
        n_lost = np.array([lost.count(name) for name in names])
        sizes = n_lost + [kept.count(name) for name in names]
        from scipy.stats import hypergeom  # a slow import, which most runs do without

        # Fisher's exact test of each class against the rest, with Bonferroni's correction.
        p_values = len(names) * hypergeom.sf(n_lost - 1, sizes.sum(), sizes, len(lost))
        worst = int(p_values.argmin())
        if p_values[worst] < _UNEQUAL_P:
            roster.warnings.append(
                f"{echoed('where', text)} left out {n_lost[worst]:,} of the {sizes[worst]:,} with "
                f"{names[worst]}, but {len(lost) - n_lost[worst]:,} of the other "
                f"{sizes.sum() - sizes[worst]:,}. Those who remain may not be typical of their "
                "class, and quality may still differ between the classes. To test that, give the "
                f"measure to {option('confound')} too."
            )


def _is_on_quality(roster: Roster, text: str) -> bool:
    """Return whether a filter that was applied is on a measure of the scans' quality."""
    condition = Condition.parse(text, roster.table)
    assert condition is not None
    return is_quality(roster.table, roster.table.column(condition.column, option("where")))

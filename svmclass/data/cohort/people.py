"""One person on several rows. Their rows give each other away, so they must share a fold."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from svmclass.data.cohort.labelling import Labelling
from svmclass.data.cohort.roster import Roster
from svmclass.data.cohort.visits import people_in
from svmclass.io.identifiers import PERSON_NAME, SITE_NAME, VISIT_NAME, bare_id
from svmclass.io.names import find_name
from svmclass.options.spelling import advice
from svmclass.words import counted, listed

_BY_ID = "person"  # what the groups are called if no column holds them
_MAX_FLAG_VALUES = 3  # so few are a flag or a class, such as patient = yes


@dataclass(frozen=True)
class Repeats:
    """Something that shows which rows are one person's."""

    person_of: Mapping[int, str]  # by row; absent where it says nothing
    evidence: str  # completes "judging by ..."
    column: int | None = None


def find_repeats(
    roster: Roster, templates: Mapping[int, str], labelling: Labelling | None
) -> list[Repeats]:
    """Look in the table's columns, the IDs, and FreeSurfer's longitudinal ``templates``.

    A ``--group`` of the IDs themselves says that every row is a different person.
    """
    outcome = [*labelling.roles] if labelling else []
    table, group = roster.table, roster.options.group
    id_names = [table.header[column] for column in roster.id_columns]
    if group and len(id_names) == 1 and find_name(group, id_names):
        return []
    found = [*_in_columns(roster, outcome), Repeats(templates, "the longitudinal folders")]
    if not any(map(SITE_NAME.search, id_names)):
        labels = [labelling.truth.get(row) for row in roster.rows] if labelling else []
        people = people_in([roster.ids[row] for row in roster.rows], labels)
        found.append(Repeats(dict(zip(roster.rows, people, strict=True)), "the IDs"))
    return [one for one in found if len({*one.person_of.values()}) < len(one.person_of)]


def _in_columns(roster: Roster, outcome: Sequence[int]) -> Iterator[Repeats]:
    table = roster.table
    id_names = [table.header[column] for column in roster.id_columns]
    has_visits = any(map(VISIT_NAME.search, id_names[1:]))
    for column, name in enumerate(table.header):
        is_part_of_id = column in roster.id_columns
        # Sites may each number their own subjects from 1.
        if column in outcome or (is_part_of_id and any(map(SITE_NAME.search, id_names))):
            continue
        if PERSON_NAME.match(name) or (has_visits and column == roster.id_columns[0]):
            cells = zip(roster.rows, table.peek(column, roster.rows), strict=True)
            people = {row: bare_id(cell) for row, cell in cells if cell is not None}
            if is_part_of_id or len({*people.values()}) > _MAX_FLAG_VALUES:
                yield Repeats(people, f"the column {name!r}", column)


def grouped(
    roster: Roster, repeats: Sequence[Repeats], rows: list[int], groups: list[str] | None
) -> list[str] | None:
    """Return the groups of these rows, joined wherever they would split a person."""
    for one in repeats:
        people = [one.person_of.get(row) for row in rows]
        named = [person or roster.ids[row] for person, row in zip(people, rows, strict=True)]
        merged = _merged(groups or named, people)
        if len(set(merged)) == len(set(groups or rows)):
            continue
        column = None if one.column is None else roster.table.header[one.column]
        name = roster.options.group or column or _BY_ID
        roster.options = replace(roster.options, group=name)
        roster.table.used_columns.update([] if one.column is None else [one.column])
        largest = Counter(filter(None, people)).most_common(1)[0][0]
        example = [roster.ids[row] for row in rows if one.person_of.get(row) == largest]
        roster.regroupings.append(
            f"Some people are on several rows, judging by {one.evidence}, such as "
            f"{listed(example, 3)}. Each one's rows stay in one fold, which makes "
            f"{counted(len(set(merged)), 'group')} of {len(rows):,} rows." + _opt_out(roster)
        )
        groups = merged
    return groups


def with_copies_together(
    groups: Sequence[object] | None, ids: Sequence[str], copies: Sequence[Sequence[str]]
) -> Sequence[object] | None:
    """Return the groups, joined wherever they would split subjects with identical features."""
    given = list(map(str, ids if groups is None else groups))
    merged = given
    for same in copies:
        merged = _merged(merged, ["copy" if subject in same else None for subject in ids])
    return groups if merged == given else merged


def _opt_out(roster: Roster) -> str:
    if len(roster.id_columns) > 1:
        return ""
    name = roster.table.header[roster.id_columns[0]]
    return f" If each row is in truth a different person, give {advice('group', name)}."


def _merged(groups: list[str], people: list[str | None]) -> list[str]:
    """Join the groups that share a person, each under the name of its first row's group."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    first_row: dict[tuple[str, str], int] = {}
    links = [
        (row, first_row.setdefault((kind, name), row))
        for kind, names in (("group", groups), ("person", people))
        for row, name in enumerate(names)
        if name is not None
    ]
    graph = coo_array((np.ones(len(links)), np.transpose(links)), shape=(len(groups),) * 2)
    components = connected_components(graph, directed=False)[1].tolist()
    names: dict[int, str] = {}
    return [names.setdefault(one, group) for one, group in zip(components, groups, strict=True)]

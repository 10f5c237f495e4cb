"""The source ``--images``: a file for each subject, found by filling in a pattern."""

from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Self

from typing_extensions import override

from svmclass.data.cohort.roster import Roster
from svmclass.data.features.layout import Layout
from svmclass.data.features.naming import Candidate, assign_slots
from svmclass.data.sources.entities import with_matrices
from svmclass.data.sources.listing import SUFFIX, Listing
from svmclass.data.sources.patterns import Match, Pattern, is_plain_name, named_pattern
from svmclass.data.sources.source import PerSubjectSource, SubjectImages
from svmclass.errors import InputError
from svmclass.options.catalogue import Options
from svmclass.options.spelling import echoed, option
from svmclass.words import listed


class PatternSource(PerSubjectSource):
    """Image files whose paths follow a pattern, such as ``maps/{subject}_{hemi}.mgh``.

    In place of a pattern, a Python caller's request has the path of a `Listing`.
    """

    option = "images"
    needs_layout = False

    def __init__(self, roster: Roster) -> None:
        super().__init__(roster)
        self._listings: list[Path] = []

    @classmethod
    @override
    def find(cls, roster: Roster) -> Self:
        source = cls(roster)
        finders: list[Callable[[], dict[int, Path]]] = []
        candidates = []
        for given in roster.options.images:
            name, text = named_pattern(given, cls.option)
            if text.endswith(SUFFIX):
                source._listings.append(Path(text))
                listing = Listing.read(Path(text))
                finders += [partial(listing.locate, roster, hemi) for hemi in listing.hemis]
                candidates += [Candidate((), hemi, name) for hemi in listing.hemis]
                continue
            for pattern in Pattern.by_hemisphere(text):
                finders.append(partial(_locate, roster, pattern))
                candidates.append(pattern.as_candidate(name))
        for position, slot in assign_slots(candidates, cls.option):
            with roster.faults.collect():
                source.images.append(SubjectImages(slot, finders[position]()))
        source.images = with_matrices(source.images, roster.options)
        return source

    @classmethod
    @override
    def list_subjects(cls, options: Options) -> tuple[Path, list[str]]:
        text = named_pattern(options.images[0], cls.option).path
        if text.endswith(SUFFIX):
            listing = Listing.read(Path(text))
            return Path(cls.option), list(listing.ids or map(str, range(len(listing.files))))
        return Path(text), sorted(Pattern.by_hemisphere(text)[0].subjects())

    @classmethod
    @override
    def path_columns(cls, options: Options) -> list[str]:
        patterns = [Pattern.by_hemisphere(text)[0] for text in options.images]
        return [name for pattern in patterns for name in pattern.fields if name != "subject"]

    @override
    def files_read(self, rows: list[int]) -> list[Path]:
        return [*super().files_read(rows), *self._listings]

    @override
    def complete_layout(self, layout: Layout, rows: list[int]) -> Layout:
        return replace(layout, na=self.roster.options.na)


def _locate(roster: Roster, pattern: Pattern) -> dict[int, Path]:
    """Return the file that the pattern gives each row, and note in the roster who has none."""
    if not pattern.fields:
        raise InputError(
            f"{echoed('images', pattern.text)} is the same for every subject. Put {{subject}} in "
            f"it, or use {option('stack')} for a file with a frame a subject."
        )
    values_of = _field_values(roster, pattern)
    matches_of = {}
    for row, values in values_of.items():
        with roster.faults.collect(f"Subject {roster.ids[row]}: "):
            _refuse_other_folders(pattern, values)
            matches_of[row] = pattern.matches(values) if all(values.values()) else []
    path_of = {}
    for row, matches in _named_like_the_rest(roster, matches_of).items():
        with roster.faults.collect(f"Subject {roster.ids[row]}: "):
            if path := pattern.single_path(values_of[row], matches):
                path_of[row] = path
            else:
                roster.note_missing_file(row, pattern.filled_in(values_of[row]))
    roster.claimed_paths.update(path_of.values())
    return path_of


def _field_values(roster: Roster, pattern: Pattern) -> dict[int, dict[str, str]]:
    """Return, for each row that takes part, the text to put in each of the pattern's fields."""
    table = roster.table
    columns = {name: table.column(name, option("images")) for name in pattern.fields - {"subject"}}
    values_of = {
        row: {name: table.rows[row][column] for name, column in columns.items()}
        for row in roster.rows
    }
    if "subject" not in pattern.fields:
        return values_of
    # Where the pattern has the other parts of an ID, {subject} is just the first.
    has_other_parts = {*columns.values()} & {*roster.id_columns[1:]}
    ids = roster.person_ids if has_other_parts else roster.ids
    spelling_of = roster.match_subjects(pattern.subjects(), pattern.text, ids)
    for row, values in values_of.items():
        # A wildcard beside {subject} blurs where the ID ends, so the ID as typed comes first.
        values["subject"] = ids[row]
        if row in spelling_of and spelling_of[row] != ids[row] and not pattern.matches(values):
            values["subject"] = spelling_of[row]
    return values_of


def _refuse_other_folders(pattern: Pattern, values: Mapping[str, str]) -> None:
    """Refuse a field's value that would lead out of the folder that the pattern names."""
    for name, value in values.items():
        # A column may hold a whole path, if nothing comes before it in the pattern.
        starts_pattern = name != "subject" and pattern.text.startswith(f"{{{name}}}")
        if not is_plain_name(value) and not (starts_pattern and ".." not in Path(value).parts):
            raise InputError(f"{value!r} would lead {{{name}}} to another folder. Rename it.")


def _named_like_the_rest(
    roster: Roster, matches_of: dict[int, list[Match]]
) -> dict[int, list[Match]]:
    """Return each row's matches, without those that break the naming of most subjects' files.

    Among sub-002 and sub-003, sub-pil001 is not the file of 001 but of someone else. A file that
    is kept although its name is unusual gets a warning.
    """
    n_found = sum(map(bool, matches_of.values()))
    affixes = Counter(
        affix for matches in matches_of.values() for affix in {match.affix for match in matches}
    )
    # The empty affix wins a tie, and needs a smaller majority.
    usual, count = max(affixes.items(), key=lambda item: (item[1], not item[0]), default=("", 0))
    if count >= (0.75 if usual else 0.5) * n_found:
        matches_of = {
            row: [match for match in matches if match.affix == usual]
            for row, matches in matches_of.items()
        }
    prefixes = Counter(match.prefix for matches in matches_of.values() for match in matches)
    has_usual_prefix = max(prefixes.values(), default=0) >= max(3, 0.75 * n_found)
    unusual = []
    for row, matches in matches_of.items():
        if not matches:
            continue
        match = matches[0]
        has_rare_prefix = has_usual_prefix and prefixes[match.prefix] < n_found / 4
        if has_rare_prefix or (match.affix and affixes[match.affix] == 1):
            unusual.append(f"{roster.ids[row]} ({match.path.name})")
    if unusual:
        roster.warnings.append(
            f"Files named unlike the others', which may be someone else's: {listed(unusual, 6)}. "
            f"If so, spell out what stands beside {{subject}} in {option('images')}."
        )
    return matches_of

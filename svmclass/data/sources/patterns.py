"""File patterns with ``{subject}``, ``{hemi}``, ``{Column}`` and ``*``."""

import glob
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from svmclass.data.cohort.roster import Roster
from svmclass.errors import InputError
from svmclass.io.imaging.geometry import HEMISPHERES, hemisphere_in_name
from svmclass.io.paths import near_names
from svmclass.words import listed

_FIELD = re.compile(r"\{([^{}]+)\}")
_SPELLINGS = {"lh": ("lh", "L", "left"), "rh": ("rh", "R", "right")}


def is_plain_name(text: str) -> bool:
    """Whether it stays inside the folder that it is joined to."""
    return text not in (".", "..") and not re.search(r"[/\\\0]", text)


def _literal(piece: str) -> str:
    return re.escape(piece).replace(r"\*", "[^/]*")


def _whole(value: str, before: str, after: str) -> str:
    """An expression for the value, which no digit or letter beside a wildcard may extend."""
    first, last = (r"\d" if end.isdigit() else r"[^\W\d_]" for end in (value[:1], value[-1:]))
    opening = f"(?<!{first})" if before.endswith("*") else ""
    return opening + re.escape(value) + (f"(?!{last})" if after.startswith("*") else "")


class Match(NamedTuple):
    """A file, and what wildcards matched beside the subject's ID."""

    path: Path
    lead: str = ""  # all of the name before it
    glued: str = ""  # the letters and digits that touch it


class Pattern:
    """Values are filled in once and as text, so they can add no field, wildcard or folder."""

    def __init__(self, text: str, hemi: str = "") -> None:
        self.text, self.hemi = text, hemi or hemisphere_in_name(_FIELD.sub("_", text))
        self._pieces = _FIELD.split(str(Path(text).expanduser()))
        self.fields = set(self._pieces[1::2]) - {"hemi"}

    @classmethod
    def by_hemisphere(cls, text: str) -> list["Pattern"]:
        """A pattern for each hemisphere if it has ``{hemi}``, and otherwise one."""
        return [cls(text, hemi) for hemi in HEMISPHERES] if "{hemi}" in text else [cls(text)]

    def _spellings(self) -> tuple[str, ...]:
        return _SPELLINGS[self.hemi] if "{hemi}" in self.text else ("",)

    def _glob(self, values: Mapping[str, str]) -> list[str]:
        pieces = [
            (glob.escape(values[piece]) if piece in values else "*")
            if position % 2
            else glob.escape(piece).replace("[*]", "*")
            for position, piece in enumerate(self._pieces)
        ]
        return sorted(glob.glob("".join(pieces)))  # noqa: PTH207

    def _surroundings(self, values: Mapping[str, str], path: str) -> Match | None:
        """None if a wildcard carries a value on, as ``sub-1*`` would to ``sub-10``."""
        pieces = self._pieces
        expression = "".join(
            f"({_whole(values[piece], pieces[k - 1], pieces[k + 1])})" if k % 2 else _literal(piece)
            for k, piece in enumerate(pieces)
        )
        if (match := re.fullmatch(expression, path)) is None:
            return None if "*" in self.text else Match(Path(path).absolute())
        lead = glued = ""
        for group, k in enumerate(range(1, len(pieces), 2), 1):
            if pieces[k] == "subject" and pieces[k - 1].endswith("*"):
                lead = lead or path[: match.start(group)].rpartition("/")[2]
                glued += re.split(r"[\W_]", path[: match.start(group)])[-1]
            if pieces[k] == "subject" and pieces[k + 1].startswith("*"):
                glued += re.split(r"[\W_]", path[match.end(group) :])[0]
        return Match(Path(path).absolute(), lead, glued)

    def shown(self, values: Mapping[str, str]) -> str:
        """Filled in, for a message."""
        known = {**values, "hemi": self.hemi}
        return _FIELD.sub(lambda field: known.get(field[1], field[0]), self.text)

    def matches(self, values: Mapping[str, str]) -> list[Match]:
        """The files that fit, under the first spelling of the hemisphere that has any."""
        for spelling in self._spellings():
            filled = {**values, "hemi": spelling}
            paths = (path for path in self._glob(filled) if Path(path).is_file())
            if found := [match for path in paths if (match := self._surroundings(filled, path))]:
                return found
        return []

    def only(self, values: Mapping[str, str], found: Sequence[Match]) -> Path | None:
        """The one of them, if there is one."""
        if len(found) > 1:
            paths = listed((match.path for match in found), 4)
            raise InputError(f"{self.shown(values)} matches {paths}. Narrow it.")
        return found[0].path if found else None

    def find(self, values: Mapping[str, str]) -> Path | None:
        """The one file that fits, if there is one."""
        return self.only(values, self.matches(values))

    def subjects(self) -> set[str]:
        """The IDs for which some file fits; none if a wildcard hides where they start or end."""
        ids: set[str] = set()
        if not re.search(r"(?<!\*)\{subject\}(?!\*)", self.text):
            return ids
        for spelling in self._spellings():
            known = {"hemi": re.escape(spelling), "subject": "(?P=id)"}
            expression = "".join(
                known.get(piece, "[^/]+") if k % 2 else _literal(piece)
                for k, piece in enumerate(self._pieces)
            ).replace("(?P=id)", "(?P<id>[^/]+?)", 1)
            matches = (re.fullmatch(expression, path) for path in self._glob({"hemi": spelling}))
            ids.update(match["id"] for match in matches if match)
        return ids


def shared_files(texts: list[str], option: str) -> list[tuple[Path, str]]:
    """Stacks, masks or atlases, which serve every subject, each with its hemisphere."""
    files, missing = [], []
    for pattern in (pattern for text in texts for pattern in Pattern.by_hemisphere(text)):
        if pattern.fields:
            raise InputError(f"{option} {pattern.text}: only {{hemi}} can be filled in here.")
        if (path := pattern.find({})) is None:
            near = near_names(Path(pattern.shown({}))) or " Check the path."
            missing.append(f"{option}: {pattern.shown({})} does not exist.{near}")
        else:
            files.append((path, pattern.hemi))
    if missing:
        raise InputError(*missing)
    return files


def locate_images(roster: Roster, pattern: Pattern) -> dict[int, Path]:
    """Each row's file. Rows without one are marked as lacking it."""
    if not pattern.fields:
        raise InputError(
            f"--images {pattern.text} is the same for every subject. Put {{subject}} in it, or "
            "use --stack for a file with a frame a subject."
        )
    table = roster.table
    columns = {name: table.column(name, "--images") for name in pattern.fields - {"subject"}}
    values = {row: {name: table.rows[row][k] for name, k in columns.items()} for row in roster.rows}
    if "subject" in pattern.fields:
        # Where the pattern has the other parts of an ID, {subject} is just the first.
        ids = roster.people if {*columns.values()} & {*roster.id_columns[1:]} else roster.ids
        spelled = roster.join(pattern.subjects(), pattern.text, ids)
        for row, filled in values.items():
            # A wildcard beside {subject} blurs where the ID ends, so the ID as typed comes first.
            filled["subject"] = ids[row]
            if row in spelled and spelled[row] != ids[row] and not pattern.matches(filled):
                filled["subject"] = spelled[row]
    found = {}
    for row, filled in values.items():
        with roster.faults.collect(f"Subject {roster.ids[row]}: "):
            for name, value in filled.items():
                # A column may hold a whole path, if nothing comes before it in the pattern.
                leads = name != "subject" and pattern.text.startswith(f"{{{name}}}")
                if not is_plain_name(value) and not (leads and ".." not in Path(value).parts):
                    raise InputError(
                        f"{value!r} would lead {{{name}}} to another folder. Rename it."
                    )
            found[row] = pattern.matches(filled) if all(filled.values()) else []
    files = {}
    for row, matches in _named_like_the_rest(roster, found).items():
        with roster.faults.collect(f"Subject {roster.ids[row]}: "):
            if path := pattern.only(values[row], matches):
                files[row] = path
            else:
                roster.lacks_file(row, pattern.shown(values[row]))
    roster.taken.update(files.values())
    return files


def _named_like_the_rest(roster: Roster, found: dict[int, list[Match]]) -> dict[int, list[Match]]:
    """Among sub-002 and sub-003, sub-pil001 is not the file of 001 but of someone else."""
    total = sum(map(bool, found.values()))
    glues = Counter(
        glue for matches in found.values() for glue in {match.glued for match in matches}
    )
    usual, count = max(glues.items(), key=lambda item: (item[1], not item[0]), default=("", 0))
    if count >= (0.75 if usual else 0.5) * total:
        found = {row: [m for m in matches if m.glued == usual] for row, matches in found.items()}
    leads = Counter(match.lead for matches in found.values() for match in matches)
    has_rule = max(leads.values(), default=0) >= max(3, 0.75 * total)
    if odd := [
        f"{roster.ids[row]} ({match.path.name})"
        for row, matches in found.items()
        for match in matches[:1]
        if (has_rule and leads[match.lead] < total / 4) or (match.glued and glues[match.glued] == 1)
    ]:
        roster.warnings.append(
            f"Files named unlike the others', which may be someone else's: {listed(odd, 6)}. If "
            "so, spell out what stands beside {subject} in --images."
        )
    return found

"""File patterns with ``{subject}``, ``{hemi}``, ``{Column}`` and ``*``."""

import glob
import re
from collections.abc import Mapping
from pathlib import Path

from svmclass.cohort.roster import Roster
from svmclass.errors import InputError
from svmclass.io.geometry import HEMISPHERES, hemisphere_in_name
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

    def _holds_whole(self, values: Mapping[str, str], path: str) -> bool:
        """Not if a wildcard carries a value on, as ``sub-1*`` would to ``sub-10``."""
        expression = "".join(
            _whole(values[piece], self._pieces[k - 1], self._pieces[k + 1])
            if k % 2
            else _literal(piece)
            for k, piece in enumerate(self._pieces)
        )
        return "*" not in self.text or re.fullmatch(expression, path) is not None

    def shown(self, values: Mapping[str, str]) -> str:
        """Filled in, for a message."""
        known = {**values, "hemi": self.hemi}
        return _FIELD.sub(lambda field: known.get(field[1], field[0]), self.text)

    def find(self, values: Mapping[str, str]) -> Path | None:
        """The one file that fits, if there is one."""
        for spelling in self._spellings():
            filled = {**values, "hemi": spelling}
            found = [
                path
                for path in self._glob(filled)
                if Path(path).is_file() and self._holds_whole(filled, path)
            ]
            if len(found) > 1:
                raise InputError(f"{self.shown(values)} matches {listed(found, 4)}. Narrow it.")
            if found:
                return Path(found[0]).absolute()
        return None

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
            missing.append(f"{option}: {pattern.shown({})} does not exist. Check the path.")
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
        spelled = roster.join(pattern.subjects(), pattern.text)
        for row, filled in values.items():
            # A wildcard beside {subject} blurs where the ID ends, so the ID as typed comes first.
            filled["subject"] = roster.ids[row]
            if row in spelled and pattern.find(filled) is None:
                filled["subject"] = spelled[row]
    files = {}
    for row, filled in values.items():
        with roster.faults.collect(f"Subject {roster.ids[row]}: "):
            for name, value in filled.items():
                # A column may hold a whole path, if nothing comes before it in the pattern.
                leads = name != "subject" and pattern.text.startswith(f"{{{name}}}")
                if not is_plain_name(value) and not (leads and ".." not in Path(value).parts):
                    raise InputError(
                        f"{value!r} would lead {{{name}}} to another folder. Rename it."
                    )
            if all(filled.values()) and (path := pattern.find(filled)):
                files[row] = path
            else:
                roster.lacks(row, pattern.shown(filled), "a file")
    return files

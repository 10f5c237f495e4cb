"""Finding a column by the name that a user, or another version of FreeSurfer, gives it."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from fnmatch import translate

# Patterns for the names that FreeSurfer has changed between versions, and one form for each.
_RENAMED = {
    r"thalamus[-._]proper\*?": "thalamus",
    r"(?<=[gs])&(?=s_)": "_and_",
    r"corticalwhitematter": "cerebralwhitematter",
    r"^(estimatedtotal)?intracranialvol$": "etiv",
}
_WAS_RENAMED = re.compile("|".join(_RENAMED))


def tidy(text: str) -> str:
    """Return text without stray, doubled or invisible spaces, and with its accents composed."""
    if not text.isascii():
        text = unicodedata.normalize("NFC", text).translate({0x200B: None, 0xFEFF: None})
    return " ".join(text.split())


def structure_key(name: str) -> str:
    """Return a brain structure's name in a form that is equal across FreeSurfer's versions."""
    key = name.casefold()
    if _WAS_RENAMED.search(key):
        for old, new in _RENAMED.items():
            key = re.sub(old, new, key)
    return key


class Names:
    """An index of column names, for many look-ups that forgive letter case and stray spaces."""

    def __init__(self, names: Iterable[str]) -> None:
        self._names = list(names)
        self._indices: list[dict[str, list[int]]] = []

    def find(self, name: str) -> list[int]:
        """Return the positions at which a name occurs, or an empty list.

        An exact match is tried first, then any letter case, then the name that another version of
        FreeSurfer gives the same structure.
        """
        forms: tuple[Callable[[str], str], ...] = (str, str.casefold, structure_key)
        for depth, form in enumerate(forms):
            if depth == len(self._indices):  # Each index is built when it is first needed.
                self._indices.append({})
                for position, other in enumerate(self._names):
                    self._indices[depth].setdefault(form(other), []).append(position)
            if positions := self._indices[depth].get(form(tidy(name))):
                return positions
        return []


def find_name(name: str, names: Iterable[str]) -> list[int]:
    """Return the positions of a name among ``names``, matched as `Names.find` matches it."""
    return Names(names).find(name)


def matching(glob: str, names: Sequence[str]) -> list[int]:
    """Return the positions of the names that match a shell-style pattern, in any letter case.

    The pattern is first tried as a literal name, since names may hold brackets.
    """
    if literal := find_name(glob, names):
        return literal
    pattern = re.compile(translate(glob.casefold()))
    return [k for k, name in enumerate(names) if pattern.match(name.casefold())]

"""Finding a column by the name that a user, or another version of FreeSurfer, gives it."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from fnmatch import translate

_RENAMED = {
    r"thalamus[-._]proper\*?": "thalamus",
    r"(?<=[gs])&(?=s_)": "_and_",
    r"corticalwhitematter": "cerebralwhitematter",
    r"^(estimatedtotal)?intracranialvol$": "etiv",
}
_WAS_RENAMED = re.compile("|".join(_RENAMED))


def tidy(text: str) -> str:
    """Without stray, doubled or invisible spaces, and with accents composed."""
    if not text.isascii():
        text = unicodedata.normalize("NFC", text).translate({0x200B: None, 0xFEFF: None})
    return " ".join(text.split())


def structure_key(name: str) -> str:
    """The same for the names that FreeSurfer's versions give one structure."""
    key = name.casefold()
    for old, new in _RENAMED.items() if _WAS_RENAMED.search(key) else ():
        key = re.sub(old, new, key)
    return key


class Names:
    """An index, for looking up many names among many."""

    def __init__(self, names: Iterable[str]) -> None:
        self._names = list(names)
        self._indices: list[dict[str, list[int]]] = []

    def find(self, name: str) -> list[int]:
        """Where it stands: exactly, else in another letter case, else by another version's name."""
        forms: tuple[Callable[[str], str], ...] = (str, str.casefold, structure_key)
        for depth, form in enumerate(forms):
            if depth == len(self._indices):
                self._indices.append({})
                for position, other in enumerate(self._names):
                    self._indices[depth].setdefault(form(other), []).append(position)
            if found := self._indices[depth].get(form(tidy(name))):
                return found
        return []


def find_name(name: str, names: Iterable[str]) -> list[int]:
    """`Names.find`, once."""
    return Names(names).find(name)


def matching(glob: str, names: Sequence[str]) -> list[int]:
    """A name as it stands comes first, since names may hold brackets."""
    fits = re.compile(translate(glob.casefold())).match
    return find_name(glob, names) or [k for k, name in enumerate(names) if fits(name.casefold())]

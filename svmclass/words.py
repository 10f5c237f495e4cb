"""Lists, counts and names as they read in a sentence."""

from collections.abc import Iterable


def listed(names: Iterable[object], most: int = 12) -> str:
    """Return names separated by commas, of which those past the first ``most`` are counted."""
    words = [str(name) for name in names]
    rest = f" and {len(words) - most:,} more" if len(words) > most else ""
    return ", ".join(words[:most]) + rest


def counted(number: int, noun: str) -> str:
    """Return a number with its noun, as in "1 subject" and "1,200 subjects"."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def quoted(name: str) -> str:
    """Return a name in typographic quotation marks."""
    return f"\N{LEFT DOUBLE QUOTATION MARK}{name}\N{RIGHT DOUBLE QUOTATION MARK}"


def joined(words: Iterable[str]) -> str:
    """Return words as a sentence lists them, as in "a, b and c"."""
    *first, last = words
    return f"{', '.join(first)} and {last}" if first else last

"""Turning the bytes of a user's file into text."""

from pathlib import Path

from svmclass.errors import InputError


def decode_text(content: bytes, path: Path, way_out: str) -> str:
    """Decode UTF-8 (with or without a byte-order mark), UTF-16 (with one) or Windows-1252.

    Bytes in none of these raise an `InputError`, which names the file at ``path`` that they came
    from and ends with the sentence ``way_out``.
    """
    from charset_normalizer import from_bytes

    # With one empty sample, the library checks that the bytes decode, but does not score how much
    # they look like prose. That score takes a table's digits for noise, and prefers â‰¥ to ≥.
    match = from_bytes(
        content,
        cp_isolation=["utf_8", "utf_16", "cp1252"],
        steps=1,
        chunk_size=0,
        preemptive_behaviour=False,
    ).best()
    if match is None:
        raise InputError(f"{path} is not text in a known encoding. {way_out}")
    return str(match)

"""Names for output files and folders that are safe on any file system."""


def file_name(kind: str, number: int, text: str) -> str:
    """Return a safe name such as ``subject-3-s04``, from a kind, a number and a user's text.

    Only the ASCII letters and digits of the text's first 40 characters are kept. The number keeps
    apart names that differ only in what is dropped.
    """
    words = "".join(c if c.isascii() and c.isalnum() else " " for c in text[:40].lower()).split()
    return "-".join([kind, str(number), *words])


def pair_folder(number: int, name: str) -> str:
    """Return the name of the folder for the maps of a pair of classes. Pairs count from 1."""
    return file_name("pair", number, name)

"""Messages for files that cannot be opened."""

import difflib
from collections.abc import Collection
from pathlib import Path

from svmclass.errors import InputError
from svmclass.words import listed


def near_names(path: Path, taken: Collection[Path] = ()) -> str:
    """Return a sentence for an error about a missing path, suggesting similar names nearby.

    Files in ``taken`` are not suggested, and a broken link is pointed out instead. The sentence
    starts with a space, and is empty if there is nothing to suggest.
    """
    while not path.parent.is_dir() and path.parent != path:
        path = path.parent
    if path.is_symlink() and not path.exists():
        return f" {path} is a link to nothing, as in a DataLad dataset before `datalad get`."
    try:
        names = [other.name for other in path.parent.iterdir() if other.absolute() not in taken]
    except OSError:
        return ""
    near = difflib.get_close_matches(path.name, names, 4, 0.5)
    return f" Near names in {path.parent.absolute()}: {listed(near)}." if near else ""


def unreadable(path: Path, error: OSError) -> InputError:
    """Return the `InputError` to raise when the operating system cannot open a file."""
    path = Path(error.filename or path)
    if isinstance(error, FileNotFoundError):
        return InputError(
            f"Cannot read {path}: it does not exist.{near_names(path) or ' Check the path.'}"
        )
    return InputError(f"Cannot read {path}: {error.strerror}. Check the path.")

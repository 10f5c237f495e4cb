"""What to say of a file that cannot be opened."""

import difflib
from collections.abc import Collection
from pathlib import Path

from svmclass.errors import InputError
from svmclass.words import listed


def near_names(path: Path, taken: Collection[Path] = ()) -> str:
    """A sentence on what is there in place of a missing path, but for files that are ``taken``."""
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
    """For an error of the operating system, which says nothing of the file's content."""
    path = Path(error.filename or path)
    if isinstance(error, FileNotFoundError):
        return InputError(
            f"Cannot read {path}: it does not exist.{near_names(path) or ' Check the path.'}"
        )
    return InputError(f"Cannot read {path}: {error.strerror}. Check the path.")

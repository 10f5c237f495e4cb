"""Whether a file has changed."""

import hashlib
import time
from functools import lru_cache
from pathlib import Path

from svmclass.io.imaging.files import files_of

# On some file systems the clock is this coarse, so a second write could leave the times alone.
_SETTLED_SECONDS = 2


def stamp(path: Path) -> str:
    """The size and modification time: enough for files that only svmclass writes."""
    state = path.stat()
    return f"{state.st_size} {state.st_mtime_ns}"


def sha256_of(path: Path) -> str:
    """Of the content. A file is read again only if its size or one of its times has changed."""
    state = path.stat()
    if time.time() - state.st_ctime < _SETTLED_SECONDS:
        return _read_sha256.__wrapped__(path)
    return _read_sha256(path.absolute(), stamp(path), state.st_ctime_ns, state.st_ino)


@lru_cache(maxsize=2**17)
def _read_sha256(path: Path, *state: object) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def content_of(path: Path) -> str:
    """The name and content of a user's file: an edit can keep its times, and a link move them."""
    return f"{path} {[sha256_of(file) for file in files_of(path) if file.is_file()]}"

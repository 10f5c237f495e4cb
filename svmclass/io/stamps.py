"""Fingerprints of files, for telling whether one has changed."""

import hashlib
import time
from functools import lru_cache
from pathlib import Path

from svmclass.io.imaging.files import files_of

# On some file systems the clock is this coarse, so a second write could leave the times alone.
_SETTLED_SECONDS = 2


def stamp(path: Path) -> str:
    """Return a file's size and modification time as a string.

    That is enough to notice a change in a file that only svmclass writes.
    """
    state = path.stat()
    return f"{state.st_size} {state.st_mtime_ns}"


def sha256_of(path: Path) -> str:
    """Return the SHA-256 of a file's content, in hexadecimal.

    The result is cached until the file's size, inode or one of its times changes.
    """
    state = path.stat()
    if time.time() - state.st_ctime < _SETTLED_SECONDS:
        return _read_sha256.__wrapped__(path)
    return _read_sha256(path.absolute(), stamp(path), state.st_ctime_ns, state.st_ino)


@lru_cache(maxsize=2**17)
def _read_sha256(path: Path, *state: object) -> str:
    """Hash a file's content. ``state`` serves only as part of the cache's key."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def content_of(path: Path) -> str:
    """Return a fingerprint of a user's file: its path, and hashes of it and its companion files.

    Times would not do, since an edit can keep them and making a link can change them.
    """
    return f"{path} {[sha256_of(file) for file in files_of(path) if file.is_file()]}"

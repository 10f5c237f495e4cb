"""Fingerprints of files, for telling whether one has changed."""

import hashlib
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from svmclass.io.imaging.files import files_of
from svmclass.io.result_files import read_json, write_json

# On some file systems the clock is this coarse, so a second write could leave the times alone.
_SETTLED_SECONDS = 2
_HASHES: dict[str, list[str]] = {}  # by path: the state of the file that was hashed, and its hash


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
        return _read_sha256(path)
    name = str(path.absolute())
    version = f"{stamp(path)} {state.st_ctime_ns} {state.st_ino}"
    if name not in _HASHES or _HASHES[name][0] != version:
        _HASHES[name] = [version, _read_sha256(path)]
    return _HASHES[name][1]


def _read_sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@contextmanager
def hashes_kept_in(path: Path) -> Iterator[None]:
    """Start the cache of `sha256_of` from this file, and save it there after the block."""
    with suppress(OSError, ValueError):
        _HASHES.update(read_json(path))
    yield
    write_json(path, _HASHES)


def content_of(path: Path) -> str:
    """Return a fingerprint of a user's file: its path, and hashes of it and its companion files.

    Times would not do, since an edit can keep them and making a link can change them.
    """
    return f"{path} {[sha256_of(file) for file in files_of(path) if file.is_file()]}"

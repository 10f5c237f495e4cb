"""Frozen dataclasses saved in ``.npz`` archives, with no pickle.

Each array is a member named after its field. Everything else is JSON in the member ``header``.
"""

import hashlib
import json
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, Literal, TypeVar, cast

import numpy as np
from numpy.lib import format as npy

from svmclass.arrays import Floats
from svmclass.errors import InputError
from svmclass.io.codec import from_tree, to_tree
from svmclass.io.paths import unreadable

Record = TypeVar("Record")
_ARRAY = "__array__"


class Streamed:
    """A float32 matrix that is too large for memory, given as successive bands of rows to write."""

    def __init__(self, shape: tuple[int, int], bands: Iterable[Floats]) -> None:
        self.shape = shape
        self.bands = bands


def save_record(path: Path, record: object, mode: Literal["w", "a"] = "w") -> Path:
    """Write a dataclass to an ``.npz`` archive, and return the path.

    Equal records give equal bytes. Mode "a" puts the archive after what the file already holds.
    """
    return save_tree(path, type(record).__name__, to_tree(record), mode)


def digest_of(value: object) -> str:
    """Return a short hash of a value, which may hold dataclasses, arrays and paths."""
    arrays: dict[str, Any] = {}
    header = json.dumps(_extract_arrays(to_tree(value), "", arrays), default=str)
    digest = hashlib.sha256(header.encode())
    for array in arrays.values():
        digest.update(f"{array.dtype}{array.shape}".encode() + array.tobytes())
    return digest.hexdigest()[:24]


def load_record(path: Path, kind: type[Record]) -> Record:
    """Read a dataclass of the class ``kind`` from an archive that `save_record` wrote."""
    with open_archive(path, f"an svmclass {kind.__name__} file") as archive:
        return cast(Record, from_tree(read_tree(archive, kind.__name__), kind))


def save_tree(
    path: Path, kind: str, tree: Any, mode: Literal["w", "a"] = "w", **arrays: Any
) -> Path:
    """Write a tree of dictionaries, lists and arrays to an ``.npz`` archive, and return the path.

    ``kind`` names what the tree holds, for `read_tree` to check. Any further ``arrays`` become
    members under their keywords.
    """
    header = {"kind": kind, "fields": _extract_arrays(tree, "", arrays)}
    arrays["header"] = np.bytes_(json.dumps(header).encode())
    with zipfile.ZipFile(path, mode) as archive:
        for name, array in arrays.items():
            with archive.open(zipfile.ZipInfo(f"{name}.npy"), "w", force_zip64=True) as member:
                if isinstance(array, Streamed):
                    layout = {"descr": "<f4", "fortran_order": False, "shape": array.shape}
                    npy.write_array_header_1_0(member, layout)
                    for band in array.bands:
                        member.write(band.astype("<f4").tobytes())
                else:
                    npy.write_array(member, np.asarray(array), allow_pickle=False)
    return path


@contextmanager
def open_archive(path: Path, what: str) -> Iterator[zipfile.ZipFile]:
    """Open an ``.npz`` archive, and turn any error inside the block into an `InputError`.

    ``what`` says in messages what the file should have been, as in "an svmclass model".
    """
    try:
        with zipfile.ZipFile(path) as archive:
            yield archive
    except (InputError, MemoryError):
        raise
    except IsADirectoryError as error:
        inside = f" Give {path / 'model.npz'}." if (path / "model.npz").exists() else ""
        raise InputError(f"{path} is a folder, not {what}.{inside}") from error
    except (FileNotFoundError, PermissionError) as error:
        raise unreadable(path, error) from error
    except Exception as error:  # zipfile and NumPy raise a dozen kinds for a damaged archive
        if _is_foreign_file(path):
            raise InputError(f"{path} is not {what}. Check the path.") from error
        raise InputError(
            f"{path} is not {what} that is whole: it is cut short or damaged ({error}). "
            "Copy it again, or repeat the run that wrote it."
        ) from error


def _is_foreign_file(path: Path) -> bool:
    """Return whether an unreadable file is some other kind of file, and not a damaged archive."""
    with path.open("rb") as file:
        start = file.read(2)
    with suppress(Exception), zipfile.ZipFile(path) as archive:
        return archive.testzip() is None
    return not b"PK".startswith(start) and path.suffix != ".store"


def read_array(archive: zipfile.ZipFile, name: str) -> np.ndarray:
    """Read one named array from an open ``.npz`` archive, and verify its checksum."""
    with archive.open(f"{name}.npy") as member:
        array = npy.read_array(member, allow_pickle=False)
        if member.read(1):  # Reaching the end is also what verifies the checksum.
            raise ValueError(f"{name} is longer than it says")
        return array


def read_tree(archive: zipfile.ZipFile, kind: str, skip: Sequence[str] = ()) -> Any:
    """Read the tree that `save_tree` wrote, and refuse one that is not of this ``kind``.

    Arrays named in ``skip`` are not loaded, and are None in the tree.
    """

    def load(node: dict[str, Any]) -> Any:
        if _ARRAY not in node:
            return node
        return None if node[_ARRAY] in skip else read_array(archive, node[_ARRAY])

    header = json.loads(read_array(archive, "header").item(), object_hook=load)
    if header["kind"] != kind:
        raise InputError(f"{archive.filename} holds a {header['kind']}, not a {kind}.")
    return header["fields"]


def _extract_arrays(node: Any, name: str, arrays: dict[str, Any]) -> Any:
    """Return a tree with a placeholder for each array, and add the arrays to ``arrays`` by name."""
    if isinstance(node, np.ndarray | Streamed):
        arrays[name] = node
        return {_ARRAY: name}
    prefix = f"{name}." if name else ""
    if isinstance(node, dict):
        return {key: _extract_arrays(item, prefix + key, arrays) for key, item in node.items()}
    if isinstance(node, list):
        return [_extract_arrays(item, f"{prefix}{k}", arrays) for k, item in enumerate(node)]
    return node

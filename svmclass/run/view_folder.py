"""The folder in which ``svmclass view`` leaves copies of maps, and its record of which are ours."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from svmclass.errors import InputError
from svmclass.io.result_files import read_json, write_json
from svmclass.options.spelling import option

VIEW = "view"  # its name in a results folder
_RECORD = ".svmclass-view.json"


@contextmanager
def writing_view(folder: Path) -> Iterator[None]:
    """Record the files that the block adds to a folder, which must be empty or one of these."""
    is_ours = (folder / _RECORD).is_file()
    if folder.exists() and not is_ours and (folder.is_file() or any(folder.iterdir())):
        raise InputError(f"{folder} holds other files. Give an empty folder to {option('out')}.")
    folder.mkdir(parents=True, exist_ok=True)
    others = _names_in(folder) - _recorded(folder)
    try:
        yield
    finally:
        write_json(folder / _RECORD, sorted(_names_in(folder) - others))


def remove_view(folder: Path) -> None:
    """Remove what `writing_view` recorded in a folder, and then the folder if it is empty."""
    if (folder / _RECORD).is_file():
        for name in {*(_recorded(folder) & _names_in(folder)), _RECORD}:
            (folder / name).unlink()
        with suppress(OSError):
            folder.rmdir()


def _names_in(folder: Path) -> set[str]:
    return {path.name for path in folder.iterdir()}


def _recorded(folder: Path) -> set[str]:
    try:
        return set(read_json(folder / _RECORD))
    except (OSError, ValueError):
        return set()

"""The output folder: one run at a time, and results that appear whole or not at all.

New results are copied beside the old and synced. The old are then moved aside, ``run.json`` first,
and the new moved in, ``run.json`` last. If a run dies in between, the next one puts the old back.
"""

import errno
import os
import shutil
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any, Self

from filelock import FileLock, Timeout

from svmclass import __version__
from svmclass.analyses.registry import ANALYSES
from svmclass.analyses.results import read_metrics
from svmclass.errors import InputError
from svmclass.io.result_files import DESCRIPTION, RECORD, read_json, write_json
from svmclass.model.file import is_foreign_file
from svmclass.options.spelling import option
from svmclass.run.view_folder import VIEW, remove_view
from svmclass.words import listed

MODEL = "model.npz"
SUMMARY = "summary.tsv"  # which only a study writes
COPIES = "frames"  # of inputs that were given in memory, so that the run can be repeated
_LOCK = "svmclass.lock"
_UNWRITABLE = (errno.EACCES, errno.EPERM, errno.EROFS, errno.ENOTDIR, errno.EEXIST)
_SAVED = [output.saved_in for analysis in ANALYSES for output in analysis.outputs.values()]
_BIDS_DESCRIPTION = {
    "Name": "svmclass results",
    "BIDSVersion": "1.10.0",
    "DatasetType": "derivative",
    "GeneratedBy": [{"Name": "svmclass", "Version": __version__}],
}
# The files and subfolders that a run may write, besides that description. Nothing else in the
# folder is ever touched.
RESULT_NAMES = tuple(
    dict.fromkeys(
        [
            RECORD,
            *filter(None, _SAVED),
            "subjects.tsv",
            "report.html",
            "figures",
            COPIES,
        ]
    )
)


class ResultsFolder:
    """A run's results folder and its work folder, both locked inside a ``with`` block."""

    def __init__(self, out: Path, work_dir: Path | None, is_study: bool = False) -> None:
        self._names = (*RESULT_NAMES, SUMMARY) if is_study else RESULT_NAMES
        self.out = out.resolve()
        self._hidden = self.out / ".svmclass"
        # A folder of its own, so that no scratch file replaces one of the user's.
        self.work = ((work_dir or self._hidden) / "svmclass-work").resolve()
        self._staged, self._incoming, self._previous = (
            self._hidden / name for name in ("staged", "incoming", "previous")
        )
        self._locks = ExitStack()
        self._has_work = False  # whether the work folder's lock is this run's
        self._inputs: dict[Path, Path] = {}

    def __enter__(self) -> Self:
        self._created = [path for path in (self.out, *self.out.parents) if not path.exists()]
        self._resumed = self._hidden.exists()
        self._lock(self._hidden, option("out", str(self.out)))
        try:
            self._lock(self.work, option("work_dir", str(self.work.parent)))
            self._has_work = True
            self._recover()
        except BaseException as error:
            self.__exit__(None, error, None)
            raise
        return self

    def __exit__(self, kind: object, error: BaseException | None, trace: object) -> None:
        """Unlock both folders. Scratch files stay only if a failed run can resume from them."""
        with self._locks:
            shutil.rmtree(self._staged, ignore_errors=True)
            if error is None or (isinstance(error, InputError) and not self._resumed):
                # The lock goes last, or a new run could start among files that are being deleted.
                shutil.rmtree(self._hidden / self.work.name, ignore_errors=True)
                (self._hidden / _LOCK).unlink(missing_ok=True)
            if (
                self._has_work
                and error
                and self.work.parent.parent == self.out
                and _is_unused(self.work)
            ):
                shutil.rmtree(self.work)
                self._created.insert(0, self.work.parent)
        for folder in (self._hidden, *(self._created if error else ())):
            with suppress(OSError):
                folder.rmdir()

    def _lock(self, folder: Path, name: str) -> None:
        try:
            folder.mkdir(parents=True, exist_ok=True)
            self._locks.enter_context(FileLock(folder / _LOCK, timeout=0))
        except Timeout as error:
            raise InputError(
                f"{name} is in use by another run. Wait, or choose another."
            ) from error
        except OSError as error:
            if error.errno not in _UNWRITABLE:
                raise
            raise InputError(
                f"Cannot write to {name}: {error.strerror}. Choose another."
            ) from error

    def check_vacant(self, overwrite: bool, writes_model: bool) -> None:
        """Refuse a folder with a user's files under our names, or results that may not go."""
        self._check_only_ours(name for name in self._names if writes_model or name != MODEL)
        if not overwrite and (
            found := [name for name in self._names if (self.out / name).exists()]
        ):
            raise InputError(
                f"{self.out} already holds results ({listed(found, 3)}). Choose another folder, "
                f"or add {option('overwrite', True)}."
            )

    def _check_only_ours(self, names: Iterable[str]) -> None:
        """Refuse to write to any of these names if something other than svmclass made that file."""
        present = [name for name in names if _is_file_or_link(self.out / name)]
        if recorded_outputs(self.out) is not None:
            ours = {RECORD, *self._earlier_results()}
        elif self._holds_our_metrics():  # a run whose record is lost, or a graph's DataSink
            ours = {name for name in present if _starts_as_ours(self.out / name)} - {RECORD}
            if is_foreign_file(self.out / MODEL):
                ours.discard(MODEL)
        else:
            ours = set()
        if _is_our_description(self.out / DESCRIPTION):
            ours.add(DESCRIPTION)
        if others := [name for name in present if name not in ours]:
            raise InputError(
                f"{self.out} holds {listed(others, 3)}, which no run recorded, and results could "
                "replace. Choose another folder, or move what you would keep."
            )

    def _holds_our_metrics(self) -> bool:
        try:
            read_metrics(self.out / "metrics.json")
        except InputError:
            return False
        return True

    def spare(self, inputs: Iterable[Path]) -> None:
        """Refuse, now and when publishing, to replace or remove these inputs, or a link to one."""
        self._inputs = {link: path for path in inputs for link in _links_to(path)}
        self._check_spares([*self._names, *self._earlier_results()])
        if lost := [path for link, path in self._inputs.items() if self.work in link.parents]:
            self._resumed = True  # so that the scratch folder, and the input in it, stay
            raise InputError(f"The input {listed(lost, 3)} is in the work folder. Move it out.")

    def _check_spares(self, names: Iterable[str]) -> None:
        at_risk = {(self.out / name).parent.resolve() / Path(name).name for name in names}
        if lost := dict.fromkeys(path for link, path in self._inputs.items() if link in at_risk):
            raise InputError(
                f"The results would replace the input {listed(lost)}. Choose another "
                f"{option('out')}."
            )

    def strays(self) -> list[str]:
        """Return the files that look like results, but that ``run.json`` does not list."""
        paths = (path for n in self._names for path in (self.out / n, *(self.out / n).rglob("*")))
        found = {str(path.relative_to(self.out)) for path in paths if path.is_file()}
        return sorted(found - {RECORD, *self._earlier_results()})

    def _earlier_results(self) -> list[str]:
        """Return the files that the earlier run recorded. Nothing else is ever removed."""
        names = recorded_outputs(self.out) or []
        if MODEL in names and is_foreign_file(self.out / MODEL):  # put there since that run
            names.remove(MODEL)
        ours = (*RESULT_NAMES, SUMMARY)
        return [n for n in names if n.split("/")[0] in ours and ".." not in Path(n).parts]

    def description(self) -> dict[str, Path]:
        """Return the file to publish that makes the folder a BIDS derivative, by its name.

        There is none if the folder has a description of the user's, or one that they added to.
        """
        path = self.out / DESCRIPTION
        if os.path.lexists(path) and not _is_our_description(path):
            return {}
        return {DESCRIPTION: write_json(self.work / DESCRIPTION, _BIDS_DESCRIPTION)}

    def publish(
        self, files: Mapping[str, Path], record: Mapping[str, Any], kept: Collection[str] = ()
    ) -> None:
        """Replace the earlier results with these files, and write their record as ``run.json``.

        The earlier results that are named in ``kept`` stay, and are recorded too.
        """
        names = [*files, RECORD]
        self._check_spares(names)
        self._resumed = True  # after a refusal here, the work need not be done again
        self._check_only_ours(names)
        for name, source in files.items():
            (self._staged / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(source, self._staged / name)
        write_json(self._staged / RECORD, {**record, "outputs": sorted([*files, *kept])})
        for name in names:
            with (self._staged / name).open("rb") as file:
                os.fsync(file.fileno())
        earlier = [name for name in self._earlier_results() if name not in kept]
        try:
            retiring = dict.fromkeys([RECORD, *earlier, *names])
            _move([n for n in retiring if (self.out / n).is_file()], self.out, self._previous)
            write_json(self._staged / "names.json", names)
            self._staged.rename(self._incoming)
            _move(names, self._incoming, self.out)
        finally:
            self._recover()
        if not kept:
            remove_view(self.out / VIEW)  # Its maps are the earlier run's.

    def _recover(self) -> None:
        """Tidy up after a swap of results, and undo the swap unless its last file was moved in."""
        if (self._incoming / RECORD).exists():
            for name in read_json(self._incoming / "names.json"):
                (self.out / name).unlink(missing_ok=True)
            self._incoming.rename(self._staged)
        if not self._incoming.exists():
            held = [path for path in self._previous.rglob("*") if path.is_file()]
            names = [str(path.relative_to(self._previous)) for path in held]
            _move(sorted(names, key=RECORD.__eq__), self._previous, self.out)
        for folder in (self._previous, self._incoming, self._staged):
            shutil.rmtree(folder, ignore_errors=True)


def recorded_outputs(folder: Path) -> list[str] | None:
    """Return the files that a folder's ``run.json`` lists, or None if it cannot be read."""
    try:
        record = read_json(folder / RECORD)
        return [*map(str, record["outputs"])] if "svmclass" in record["versions"] else None
    except (OSError, ValueError, KeyError, TypeError):
        return None


def _is_unused(work: Path) -> bool:
    """Return whether a work folder holds only its lock, as after a refusal before any work."""
    return [path.name for path in work.glob("*")] == [_LOCK]


def _is_our_description(path: Path) -> bool:
    """Return whether a file is a ``dataset_description.json`` as some svmclass wrote it."""
    try:
        content = read_json(path)
        is_named_so = content["Name"] == _BIDS_DESCRIPTION["Name"]
        return bool(is_named_so and content.keys() == _BIDS_DESCRIPTION.keys())
    except (OSError, ValueError, KeyError, TypeError):
        return False


def _starts_as_ours(path: Path) -> bool:
    """Return False if a file has the name of one of our tables, but not that table's header."""
    start = {"cohort.tsv": b"variable\tlevel\t", "subjects.tsv": b"subject\tlabel\tused\t"}
    return path.name not in start or path.read_bytes().startswith(start[path.name])


def _is_file_or_link(path: Path) -> bool:
    return path.is_file() or (path.is_symlink() and not path.is_dir())


def _move(names: Iterable[str], source: Path, target: Path) -> None:
    for name in names:
        (target / name).parent.mkdir(parents=True, exist_ok=True)
        (source / name).replace(target / name)
        for emptied in Path(name).parents[:-1]:
            with suppress(OSError):
                (source / emptied).rmdir()


def _links_to(path: Path) -> Iterator[Path]:
    """Yield a path with its folder resolved, and then each link on the way to its content."""
    yield (path := path.parent.resolve() / path.name)
    if path.is_symlink():
        yield from _links_to(path.parent / path.readlink())

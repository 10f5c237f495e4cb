"""A pool of scans that several analyses share, so that each image file is read only once.

The pool keeps every scan whole, as it is after any resampling, scaling and smoothing. Scans that
were prepared alike are in one folder. Each pass that reads new ones adds a file of float32 rows to
it, and then a list of whose they are, so a pass that is killed leaves nothing that could be used.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from uuid import uuid4

import numpy as np
from filelock import FileLock

from svmclass import __version__
from svmclass.arrays import Floats
from svmclass.data.features.scans import Reader
from svmclass.data.features.store import PooledScans, StoreWriter
from svmclass.data.spaces.space import Part
from svmclass.errors import InputError
from svmclass.io.records import digest_of
from svmclass.io.result_files import read_json, write_json

_Places = dict[str, tuple[str, int]]  # each scan's file and row


@dataclass(frozen=True)
class ScanPool:
    """The pool in a folder. ``digests`` has the hash of each image file, by its path."""

    folder: Path
    digests: Mapping[str, str]

    def fetch(
        self, reader: Reader, part: Part, smooth: float | None, like: str, threads: int
    ) -> tuple[PooledScans, dict[int, InputError]]:
        """Add those of a reader's scans that the pool lacks. The arguments are `Reader.read`'s.

        Returns
        -------
        pooled : PooledScans
            Where each subject's scan is.
        faults : dict of int to InputError
            By their positions, the subjects whose files could not be read, and so are nowhere.
        """
        geometry = replace(part.geometry, scaffold=())
        settings = (reader.hemi, reader.matrix, geometry, part.reference, part.kernel, smooth)
        folder = self.folder / digest_of([__version__, *settings])
        folder.mkdir(parents=True, exist_ok=True)
        scans = tuple(map(digest_of, reader.identities(self.digests)))
        # The lock only saves another process from reading the same files.
        with FileLock(folder / "lock"):
            places = _places_in(folder)
            lacking = [subject for subject, scan in enumerate(scans) if scan not in places]
            faults = {}
            if lacking:
                writer = StoreWriter(folder / f"{uuid4().hex}.rows", len(lacking), geometry.size)
                added: list[str] = []
                read = reader.read(part, smooth, like, threads, lacking)
                for subject, values in zip(lacking, read, strict=True):
                    if isinstance(values, InputError):
                        faults[subject] = values
                    else:
                        writer.write(len(added), 0, np.ascontiguousarray(values, np.float32))
                        added.append(scans[subject])
                listing = write_json(writer.path.with_suffix(".part"), added)
                listing.replace(listing.with_suffix(".json"))
                places = _places_in(folder)
        files, rows = zip(*(places.get(scan, ("", 0)) for scan in scans), strict=True)
        return PooledScans(folder.name, scans, files, np.array(rows), geometry.size), faults


def scans_or_faults(
    pooled: PooledScans, faults: Mapping[int, InputError]
) -> Iterator[Floats | InputError]:
    """Yield what `ScanPool.fetch` returned as `Reader.read` would: each subject's scan or fault."""
    for subject in range(len(pooled.scans)):
        yield faults.get(subject) or pooled.read(subject)


def _places_in(folder: Path) -> _Places:
    """Return the file and the row of every scan in one folder of the pool."""
    places: _Places = {}
    for listing in sorted(folder.glob("*.json")):
        rows = listing.with_suffix(".rows")
        if rows.exists():  # Clusters purge old scratch files.
            places |= {scan: (str(rows), row) for row, scan in enumerate(read_json(listing))}
    return places

"""Regional values from a FreeSurfer subject's ``stats`` folder."""

import math
import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from svmclass.errors import InputError
from svmclass.io.names import structure_key
from svmclass.io.paths import unreadable
from svmclass.io.tables.numerals import read_number
from svmclass.io.tables.rows import read_text

_APARC_COLUMNS = {"thickness": "ThickAvg", "area": "SurfArea", "volume": "GrayVol"}


@dataclass(frozen=True)
class StatsFile:
    """A file of ``stats/``, and the column to take from it."""

    name: str
    column: str
    feature_name: str  # with {} for the region, as aparcstats2table and asegstats2table name it


HEAD_SIZE = StatsFile("aseg.stats", "", "eTIV")


def is_head_size(name: str) -> bool:
    """Whether it is one of the names of the estimated intracranial volume."""
    return structure_key(name) == "etiv"


def stats_files(measure: str) -> list[StatsFile]:
    """Those behind ``aseg``, ``eTIV`` or ``aparc[.ATLAS][.area|.volume]``; else none."""
    if is_head_size(measure):
        return [HEAD_SIZE]
    if re.fullmatch(r"(aseg|wmparc)[\w.+]*", measure):
        return [StatsFile(f"{measure}.stats", "Volume_mm3", "{}")]
    match = re.fullmatch(r"aparc((?:\.\w+)*?)(?:\.(thickness|area|volume))?", measure)
    if match is None:
        return []
    atlas, kind = match[1], match[2] or "thickness"
    return [
        StatsFile(f"{hemi}.aparc{atlas}.stats", _APARC_COLUMNS[kind], f"{hemi}_{{}}_{kind}{atlas}")
        for hemi in ("lh", "rh")
    ]


def read_stats(path: Path, wanted: StatsFile) -> dict[str, float]:
    """The value of each region."""
    try:
        text = read_text(path)
        if wanted == HEAD_SIZE:
            return {wanted.feature_name: _head_size(path, text)}
        header = re.findall(r"^#\s+ColHeaders(.*)", text, re.MULTILINE)[0].split()
        lines = [
            cells for line in text.split("\n") if (cells := line.split()) and cells[0][0] != "#"
        ]
        rows = [dict(zip(header, cells, strict=True)) for cells in lines]
        values = {
            wanted.feature_name.format(r["StructName"]): _number(r[wanted.column]) for r in rows
        }
        declared = re.search(r"^#\s+NRows\s+(\d+)", text, re.MULTILINE)
        may_be_cut = header[-1] in ("StructName", wanted.column) and text[-1] != "\n" and declared
        if not rows or len(values) != (int(declared[1]) if declared else len(rows)) or may_be_cut:
            raise ValueError("rows are missing")
    except InputError:
        raise
    except OSError as error:
        raise unreadable(path, error) from error
    except (IndexError, KeyError, ValueError) as error:
        raise InputError(
            f"{path} is not a whole FreeSurfer stats file. Copy it again, or --exclude the subject."
        ) from error
    return values


def _number(cell: str) -> float:
    if (value := read_number(cell, ".")) is None or "," in cell:
        return {"nan": math.nan, "-nan": math.nan}[cell.casefold()]  # of a region with no vertex
    return value


def _head_size(path: Path, text: str) -> float:
    measures = re.findall(r"^#\s+Measure\s+(\w+),.*,\s*(\S+),\s*mm\^3", text, re.MULTILINE)
    for name, value in measures:
        if is_head_size(name):
            return _number(value)
    raise InputError(f"{path} has no eTIV. Put that in the table, or --exclude the subject.")


def freesurfer_version(folder: Path) -> tuple[int | None, list[Path]]:
    """The major version that made a subject, if it says, and the file that said so."""
    for name in ("build-stamp.txt", "recon-all.done", "recon-all.log"):
        with suppress(OSError), (path := folder / "scripts" / name).open("rb") as file:
            stamp = rb"freesurfer-\S*?(?:-v?(\d+)\.\d+\.\d|-stable(\d+))|VERSION (\d+)\.\d+\.\d"
            if found := re.search(stamp, file.read(20_000)):
                return int(found[1] or found[2] or found[3]), [path]
    return None, []

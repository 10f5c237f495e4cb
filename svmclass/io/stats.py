"""Regional values from a FreeSurfer subject's ``stats`` folder."""

import re
from dataclasses import dataclass
from pathlib import Path

from svmclass.errors import InputError
from svmclass.io.rows import read_text

_APARC_COLUMNS = {"thickness": "ThickAvg", "area": "SurfArea", "volume": "GrayVol"}


@dataclass(frozen=True)
class StatsFile:
    """A file of ``stats/``, and the column to take from it."""

    name: str
    column: str
    feature_name: str  # with {} for the region, as aparcstats2table and asegstats2table name it


def stats_files(measure: str) -> list[StatsFile]:
    """The files behind ``aseg`` or ``aparc[.ATLAS][.area|.volume]``; none for other measures."""
    if measure == "aseg":
        return [StatsFile("aseg.stats", "Volume_mm3", "{}")]
    match = re.fullmatch(r"aparc(\.\w+)??(?:\.(thickness|area|volume))?", measure)
    if match is None:
        return []
    atlas, kind = match[1] or "", match[2] or "thickness"
    return [
        StatsFile(f"{hemi}.aparc{atlas}.stats", _APARC_COLUMNS[kind], f"{hemi}_{{}}_{kind}{atlas}")
        for hemi in ("lh", "rh")
    ]


def read_stats(path: Path, wanted: StatsFile) -> dict[str, float]:
    """The value of each region."""
    try:
        text = read_text(path)
        header = re.findall(r"^#\s+ColHeaders(.*)", text, re.MULTILINE)[0].split()
        lines = [
            line.split() for line in text.split("\n") if line.strip() and line.strip()[0] != "#"
        ]
        rows = [dict(zip(header, cells, strict=True)) for cells in lines]
        declared = re.search(r"^#\s+NRows\s+(\d+)", text, re.MULTILINE)
        if not rows or (declared and int(declared[1]) != len(rows)):
            raise ValueError("rows are missing")
        return {wanted.feature_name.format(r["StructName"]): float(r[wanted.column]) for r in rows}
    except (OSError, IndexError, KeyError, ValueError) as error:
        raise InputError(
            f"{path} is not a whole FreeSurfer stats file. Copy it again, or --exclude the subject."
        ) from error

"""A source of images that were given one by one in Python, and not by a pattern."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self, cast

from svmclass.data.cohort.roster import Roster
from svmclass.errors import InputError
from svmclass.io.codec import from_tree
from svmclass.io.paths import unreadable
from svmclass.io.result_files import read_json
from svmclass.options.spelling import option

SUFFIX = ".listing.json"


@dataclass(frozen=True)
class Listing:
    """The content of a listing's file.

    Attributes
    ----------
    hemis : tuple of str
        The hemisphere of each of a subject's files, or "".
    files : tuple of tuple of str
        Each subject's files. A relative path starts at the listing's folder.
    ids : tuple of str, or None
        Whose they are. Without IDs, they are in the order of the cohort's table.
    """

    hemis: tuple[str, ...]
    files: tuple[tuple[str, ...], ...]
    ids: tuple[str, ...] | None = None

    @classmethod
    def read(cls, path: Path) -> Self:
        """Read a listing, and make its paths absolute."""
        try:
            listing = cast(Self, from_tree(read_json(path), cls))
        except OSError as error:
            raise unreadable(path, error) from error
        files = tuple(
            tuple(str(path.absolute().parent / name) for name in own) for own in listing.files
        )
        return cls(listing.hemis, files, listing.ids)

    def locate(self, roster: Roster, hemi: str) -> dict[int, Path]:
        """Return each row's file of one hemisphere, and note in the roster who has none."""
        if self.ids is None:
            rows = [row for row in range(len(roster.ids)) if row not in roster.non_subject_rows]
            if len(rows) != len(self.files):
                raise InputError(
                    f"{option('images')} has {len(self.files):,} images for "
                    f"{len(rows):,} subjects. "
                    "A list needs one for each row of the table, excluded ones too."
                )
            files_of = dict(zip(rows, self.files, strict=True))
        else:
            by_id = dict(zip(self.ids, self.files, strict=True))
            matched = roster.match_subjects(self.ids, option("images"))
            files_of = {row: by_id[subject] for row, subject in matched.items()}
        path_of = {}
        for row in roster.rows:
            if row not in files_of:
                roster.note_lack(row, "an image")
            elif (path := Path(files_of[row][self.hemis.index(hemi)])).is_file():
                path_of[row] = path
            else:
                roster.note_missing_file(row, path)
        return path_of

"""A source of images that were given one by one in Python, and not by a pattern."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self, cast

from svmclass.data.cohort.roster import Roster
from svmclass.errors import InputError
from svmclass.io.codec import from_tree
from svmclass.io.identifiers import IdFinder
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
    origins : tuple of str
        Without IDs, the path that each subject's image came from, or "". They check that order.
    """

    hemis: tuple[str, ...]
    files: tuple[tuple[str, ...], ...]
    ids: tuple[str, ...] | None = None
    origins: tuple[str, ...] = ()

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
        return replace(listing, files=files)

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
            self._check_order([roster.ids[row] for row in rows])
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

    def _check_order(self, ids: Sequence[str]) -> None:
        """Refuse a list whose files' names say that they are other rows' subjects'."""
        finder = IdFinder(ids)
        named = [set(finder.inside(origin)) for origin in self.origins]
        in_every_path = set.intersection(*named) if named else set()
        for subject, origin, own in zip(ids, self.origins, named, strict=False):
            if own - in_every_path and subject not in own:
                raise InputError(
                    f"{option('images')} is not in the order of the table: {origin} stands at the "
                    f"row of {subject}. Give a dict of the images by ID."
                )

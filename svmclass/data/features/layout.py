"""What each of a subject's files is. It knows no labels, so a new label reuses the kernel."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from svmclass.data.spaces.space import FreeSurferSettings
from svmclass.svm.preprocessing.coding import TABLE_SOURCE, Columns


@dataclass(frozen=True)
class Slot:
    """One file of each subject, or one stack."""

    source: str
    hemi: str
    from_subjects_dir: bool = False


@dataclass(frozen=True)
class Route:
    """What is still to be done to a subject's surface file, as its FreeSurfer would have."""

    sphere: str = ""  # to resample it by first
    cortex: str = ""  # the subject's own label, to mask it by before that
    prunes: bool = True


@dataclass(frozen=True)
class Layout:
    """How to make features of the files, and the table's columns as read."""

    subject_ids: tuple[str, ...]
    slots: tuple[Slot, ...]  # those of in_files, then those of stack_files
    frames: tuple[int, ...]  # each subject's frame in a stack
    n_frames: int
    table: Columns | None = None
    freesurfer: FreeSurferSettings | None = None
    template_dir: str | None = None
    unsmoothed: dict[str, Route] = field(default_factory=dict)
    # The spheres and the template's files, each with its hash, so that the cache sees changes.
    side_files: dict[str, str] = field(default_factory=dict)
    from_cohort: bool = False
    masked: bool = False  # whether the cohort was read with masks, which must then be given
    margins: tuple[int, ...] = ()  # the frames of rows that are no subjects, which a stack may lack
    na: tuple[str, ...] = ()  # more markers of a missing value, for matrices that are text

    @property
    def sources(self) -> list[str]:
        """Their names, in order."""
        images = dict.fromkeys(slot.source for slot in self.slots)
        return [*images, *[TABLE_SOURCE] * bool(self.table)]


def arrange(hemis: Sequence[str], name: str) -> list[tuple[int, Slot]]:
    """Pair left and right files into sources, and give each position its slot, left first."""
    sources: list[dict[str, int]] = []
    for position, hemi in enumerate(hemis):
        partner = next((s for s in sources if hemi and hemi not in s and "" not in s), None)
        if partner is None:
            sources.append({hemi: position})
        else:
            partner[hemi] = position
    return [
        (source[hemi], Slot(f"{name}{number}" if len(sources) > 1 else name, hemi))
        for number, source in enumerate(sources, 1)
        for hemi in sorted(source)
    ]


@dataclass(frozen=True)
class Scans:
    """The image files of a cohort."""

    in_files: Sequence[Sequence[Path]] = ()
    stack_files: Sequence[Path] = ()
    mask_files: Sequence[Path] = ()

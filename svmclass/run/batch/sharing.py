"""Which of a study's analyses can share their features, and which their kernel."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from svmclass.analyses.inputs.read import Inputs
from svmclass.data.features.gather import gather_features
from svmclass.data.features.layout import Layout, Scans
from svmclass.data.features.pool import ScanPool
from svmclass.data.features.store import Contents
from svmclass.io.imaging.files import files_of
from svmclass.io.records import digest_of
from svmclass.io.stamps import sha256_of
from svmclass.limits import MAX_SUBJECTS
from svmclass.options.catalogue import Options, names_in
from svmclass.run.provenance import Request

_Names = tuple[str, ...]


@dataclass(frozen=True)
class FeatureJob:
    """All that decides a feature store. Analyses with equal jobs share one store and one kernel."""

    layout: Layout
    in_files: tuple[_Names, ...]
    stack_files: _Names
    mask_files: _Names
    mesh_files: _Names
    preprocessing: dict[str, object]  # the options of that group
    digests: dict[str, str]  # the hash of each of the files

    @classmethod
    def of(cls, inputs: Inputs, options: Options, request: Request) -> Self:
        """Return the job that gathers the features of a training command."""
        scans = inputs.scans
        preprocessing = {name: getattr(options, name) for name in names_in("preprocessing")}
        files = [file for own in scans.in_files for file in own]
        files += [*scans.stack_files, *scans.mask_files, *scans.mesh_files]
        if options.reference_region:
            files.append(request.directory / options.reference_region)
            preprocessing["reference_region"] = str(files[-1])
        parts = (part for file in files for part in files_of(file) if part.is_file())
        return cls(
            layout=inputs.layout,
            in_files=tuple(tuple(map(str, own)) for own in scans.in_files),
            stack_files=tuple(map(str, scans.stack_files)),
            mask_files=tuple(map(str, scans.mask_files)),
            mesh_files=tuple(map(str, scans.mesh_files)),
            preprocessing=preprocessing,
            digests={str(part): sha256_of(part) for part in parts},
        )

    def gather(self, path: Path, pool_folder: Path, threads: int) -> Contents:
        """Write the feature store, reading only the scans that the pool lacks."""
        scans = Scans(
            [list(map(Path, own)) for own in self.in_files],
            list(map(Path, self.stack_files)),
            list(map(Path, self.mask_files)),
            list(map(Path, self.mesh_files)),
        )
        options = Options.among(self.preprocessing | {"jobs": threads})
        return gather_features(
            path, scans, self.layout, options, pool=ScanPool(pool_folder, self.digests)
        )

    @property
    def scans(self) -> list[tuple[_Names, int]]:
        """Each subject's files, and frame in any stacks."""
        n_subjects = len(self.layout.subject_ids)
        frames = self.layout.frames if self.stack_files else [0] * n_subjects
        return list(zip(self.in_files or [()] * n_subjects, frames, strict=True))

    @property
    def kind(self) -> str:
        """A hash of what its image features are, whichever subjects they are taken from."""
        layout = replace(
            self.layout, subject_ids=(), frames=(), table=None, unsmoothed={}, side_files={}
        )
        if not self.stack_files:
            layout = replace(layout, n_frames=0, non_subject_rows=())
        return digest_of(replace(self, layout=layout, in_files=(), digests={}))


def unions_of(jobs: Sequence[FeatureJob]) -> Iterator[tuple[FeatureJob, list[FeatureJob]]]:
    """Yield each set of jobs that are to share a kernel, after the job of all their subjects.

    They share none if that would be more work than a kernel each, as for disjoint subjects.
    """
    by_kind = defaultdict(list)
    for job in jobs:
        if job.layout.slots and not job.layout.visits:
            by_kind[job.kind].append(job)
    for members in by_kind.values():
        union = _union(members)
        size = len(union.layout.subject_ids)
        if size <= MAX_SUBJECTS and size**2 <= sum(len(job.scans) ** 2 for job in members):
            yield union, members


def _union(jobs: Sequence[FeatureJob]) -> FeatureJob:
    """Return the job that gathers the images of every subject in some jobs of one kind."""
    # The largest job's subjects keep their order, so that a job of everyone gets the same digits.
    jobs = sorted(jobs, key=lambda job: -len(job.scans))
    in_files, frames = zip(*dict.fromkeys(scan for job in jobs for scan in job.scans), strict=True)
    layout = replace(
        jobs[0].layout,
        subject_ids=tuple(map(str, range(len(frames)))),
        frames=frames,
        table=None,
        unsmoothed={path: route for job in jobs for path, route in job.layout.unsmoothed.items()},
        side_files={path: digest for job in jobs for path, digest in job.layout.side_files.items()},
    )
    digests = {path: digest for job in jobs for path, digest in job.digests.items()}
    return replace(jobs[0], layout=layout, in_files=in_files, digests=digests)

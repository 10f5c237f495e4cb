"""Reading every scan once, into the feature store."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from svmclass.arrays import Bools, Floats, Ints
from svmclass.data.features.as_trained import space_as_trained, with_trained_matrices
from svmclass.data.features.connectomes import fit_tangent, tangent_kinds
from svmclass.data.features.filling import fill_missing
from svmclass.data.features.layout import Layout, Scans
from svmclass.data.features.look_alikes import look_alikes
from svmclass.data.features.missing_values import (
    is_to_be_filled,
    loss_faults,
    report_missing_in_new_subjects,
    report_missing_in_training,
    value_faults,
)
from svmclass.data.features.naming import order_as_trained
from svmclass.data.features.new_space import ImageMask, new_space
from svmclass.data.features.pool import ScanPool, scans_or_faults
from svmclass.data.features.rates import contents_by_person, write_rates
from svmclass.data.features.scans import FilesReader, Reader, StackReader
from svmclass.data.features.store import (
    Contents,
    FeatureStore,
    PooledScans,
    ScanSummary,
    StoreWriter,
)
from svmclass.data.features.tally import Tally, summary_of
from svmclass.data.sources.derivatives.variants import refuse_other_variants
from svmclass.data.spaces.space import FeatureSpace, Part
from svmclass.errors import Faults, InputError
from svmclass.io.records import save_record
from svmclass.limits import MAX_IMAGE_FEATURES, check_limit
from svmclass.options.catalogue import Options
from svmclass.options.spelling import option
from svmclass.words import listed


def gather_features(
    path: Path | None,
    scans: Scans,
    layout: Layout,
    options: Options | None = None,
    trained: FeatureSpace | None = None,
    pool: ScanPool | None = None,
) -> Contents:
    """Read and check every subject's scans, and write their features to a store.

    Parameters
    ----------
    path : Path or None
        Where to write the store. With None, the scans are only read and checked.
    scans : Scans
        The image files and masks.
    layout : Layout
        What each file is, with the subjects' IDs and any table features.
    options : Options, optional
        The preprocessing of the images, and the number of threads.
    trained : FeatureSpace, optional
        A saved model's feature space. The scans must be in it, and its masks and preprocessing
        are used.
    pool : ScanPool, optional
        Scans that it has are not read again, and the others are added to it.

    Returns
    -------
    Contents
        All that the store holds besides the images' values.

    Raises
    ------
    InputError
        With every fault that was found in the files.
    """
    options = options or Options()
    if layout.visits is None:
        return _Gatherer(scans, layout, options, trained, pool).gather(path)

    # Each visit is read, checked and prepared as a subject would be, in a store of its own.
    by_visit = replace(layout, subject_ids=layout.visits.ids, table=None)
    gatherer = _Gatherer(scans, by_visit, options, trained, pool)
    if path is None:
        return contents_by_person(gatherer.gather(None), layout)
    visits_path = path.with_suffix(".visits")
    try:
        contents = contents_by_person(gatherer.gather(visits_path), layout)
        write_rates(path, FeatureStore(visits_path), contents)
    finally:
        visits_path.unlink(missing_ok=True)
    return contents


class _Gatherer:
    """One pass over a cohort's scans, and the faults, warnings and notes that it gives rise to."""

    def __init__(
        self,
        scans: Scans,
        layout: Layout,
        options: Options,
        trained: FeatureSpace | None,
        pool: ScanPool | None,
    ) -> None:
        self.scans = scans
        self.layout = layout
        self.options = options
        self.trained = trained
        self.pool = pool
        self.pooled: list[PooledScans] = []
        self.ids = np.array(layout.subject_ids)
        self.faults = Faults()
        self.warnings: list[str] = []
        self.notes: list[str] = []
        self.filled_sources: list[str] = []
        self.writer: StoreWriter | None = None

    def gather(self, path: Path | None) -> Contents:
        """Read the scans, write the store if there is a path for it, and return its contents."""
        readers = self._open_readers()
        # `stored` has a feature for every column of the file. Some are dropped once all is read.
        if self.trained is None:
            stored, masks = new_space(
                readers,
                self.scans,
                self.layout,
                self.options,
                self.faults,
                self.warnings,
                self.notes,
            )
            stored, masks = self._with_tangents(readers, stored, masks)
        else:
            slots = [reader.slot for reader in readers]
            readers = [readers[k] for k in order_as_trained(slots, self.trained.parts, self.notes)]
            refuse_other_variants(self.trained.derivatives or (), self.layout.derivatives or ())
            stored = space_as_trained(readers, self.trained)
            masks = [ImageMask(part.mask, is_given=True) for part in stored.parts]
            stored = replace(stored, derivatives=self.layout.derivatives)
        way_out = f"Use {option('mask')}, or resample."
        check_limit(stored.size, MAX_IMAGE_FEATURES, "image features", way_out)
        # The map of differences is of the edges as they were read, so training keeps those too.
        raw_columns = _raw_columns(stored) if self.trained is None else np.arange(stored.size)
        n_columns = int(raw_columns.max(initial=stored.size - 1)) + 1
        # Filling, tangents, rates and new subjects' gaps all need values of the store's own.
        has_own_values = (
            self.trained or self.layout.visits or any(part.geometry.names for part in stored.parts)
        )
        if path is not None and (has_own_values or not self.pool):
            self.writer = StoreWriter(path, self.ids.size, n_columns)

        in_mask = np.arange(n_columns) < stored.size
        tallies = defaultdict(list)
        parts = []
        for reader, mask, (part, span) in zip(readers, masks, stored.spans(), strict=True):
            tally = self._read_part(reader, mask, part, span, raw_columns[span], stored)
            if self.trained is None:
                in_mask[span] = self._choose_features(reader, mask, part, span, tally)
                final_mask = part.mask.copy()
                final_mask[part.mask] = in_mask[span]
                part = replace(part, mask=final_mask)
            elif tally.n_missing.any():
                report_missing_in_new_subjects(part, tally, self.ids, self.notes, self.warnings)
            tallies[part.source].append(tally)
            parts.append(part)
        self.faults.raise_any()

        summaries = {source: summary_of(tallies[source]) for source in tallies}
        if stored.intensity:
            _check_positive_means(summaries, self.ids)
        made_with = []
        if self.layout.from_cohort:
            made_with.append("layout_file")
        if any(mask.is_given for mask in masks):
            made_with.append("mask_files")
        contents = Contents(
            subject_ids=self.layout.subject_ids,
            space=replace(stored, parts=tuple(parts)),
            in_mask=in_mask,
            raw_columns=raw_columns[in_mask[: stored.size]] if n_columns > stored.size else None,
            scans=summaries,
            table=self.layout.table,
            warnings=tuple(self.warnings),
            notes=tuple(dict.fromkeys(self.notes)),
            made_with=tuple(made_with),
            filled=tuple(dict.fromkeys(self.filled_sources)),
            look_alikes=_look_alike_ids(tallies, self.layout.subject_ids),
            pooled=() if self.writer else tuple(self.pooled),
        )
        if self.writer:
            self.writer.finish(contents)
        elif path is not None:
            save_record(path, contents)
        return contents

    def _open_readers(self) -> list[Reader]:
        """Return a reader for each slot of the layout, or raise the faults in opening them."""
        layout = self.layout
        stack_files = self.scans.stack_files
        files_by_slot = list(zip(*self.scans.in_files, strict=True))
        if len(files_by_slot) + len(stack_files) != len(layout.slots):
            raise InputError(
                "The files are not those of layout_file. Connect both from ReadCohort."
            )
        readers: list[Reader] = []
        slots = with_trained_matrices(layout.slots, self.trained) if self.trained else layout.slots
        for slot, files in zip(slots, files_by_slot, strict=False):
            with self.faults.collect():
                readers.append(FilesReader(slot, files, layout))
        for slot, file in zip(layout.slots[len(files_by_slot) :], stack_files, strict=True):
            with self.faults.collect():
                readers.append(StackReader(slot, file, layout))
        self.faults.raise_any()
        return readers

    def _with_tangents(
        self, readers: list[Reader], space: FeatureSpace, masks: list[ImageMask]
    ) -> tuple[FeatureSpace, list[ImageMask]]:
        """Find the reference of each source that goes to tangent space, and mask out its gaps."""
        parts = list(space.parts)
        masks = list(masks)
        for position, kind in enumerate(tangent_kinds(readers, self.layout, self.options)):
            if kind is None:
                continue
            reader = readers[position]
            part = parts[position]
            scans, _ = self._scans(reader, part, None, "the other subjects")
            tangent = fit_tangent(reader, scans, kind, self.layout.subject_ids, self.notes)
            inside = part.mask & tangent.edges(part.geometry)
            parts[position] = replace(part, mask=inside, tangent=tangent)
            if not inside.all():
                masks[position] = masks[position]._replace(inside=inside)
        return replace(space, parts=tuple(parts)), masks

    def _scans(
        self, reader: Reader, part: Part, smooth: float | None, like: str
    ) -> tuple[Iterator[Floats | InputError], PooledScans | None]:
        """Return every subject's scan or fault in turn, and where they are in any pool."""
        threads = self.options.jobs
        if self.pool is None:
            return reader.read(part, smooth, like, threads, range(self.ids.size)), None
        pooled, faults = self.pool.fetch(reader, part, smooth, like, threads)
        return scans_or_faults(pooled, faults), pooled

    def _read_part(
        self,
        reader: Reader,
        mask: ImageMask,
        part: Part,
        span: slice,
        raw_columns: Ints,
        space: FeatureSpace,
    ) -> Tally:
        """Read one image of every subject into the store's columns ``span``, and tally it.

        A matrix that goes to tangent space is tallied as it was read, and stored so too if
        ``raw_columns`` are other columns.
        """
        is_new = self.trained is not None
        like = "the model's images" if is_new else "the other subjects"
        tally = Tally(self.ids.size, span.stop - span.start, space.is_pruned(part))
        with self.faults.collect():
            scans, pooled = self._scans(reader, part, space.smooth, like)
            if pooled:
                self.pooled.append(pooled)
            for subject, values in enumerate(scans):
                if isinstance(values, InputError):
                    self.faults.append(f"Subject {self.ids[subject]}: {values}")
                    continue
                features = None
                if part.tangent:
                    features = part.tangent.transform(values, part.geometry, reader.name(subject))
                    values = np.where(np.isnan(features), features, values)
                inside = values if mask.inside is None else values[mask.inside]
                inside = tally.add(subject, np.ascontiguousarray(inside))
                if self.writer and not self.faults and inside.size:
                    self.writer.write(subject, int(raw_columns[0]), inside)
                    if features is not None:
                        self.writer.write(subject, span.start, features[part.mask])
        self.faults += value_faults(reader, tally, self.ids, mask.is_given, is_new)
        return tally

    def _choose_features(
        self, reader: Reader, mask: ImageMask, part: Part, span: slice, tally: Tally
    ) -> Bools:
        """Return which of an image's stored features to train on, and fill any that need it."""
        is_filled = is_to_be_filled(part, tally)
        kept = tally.choose_features(only_varying=mask.inside is None, with_missing=is_filled)
        if not self.faults:
            self.faults += loss_faults(part, tally, kept, self.ids)
        if not self.faults and not (tally.varies & kept).any():
            problem = "is the same for every subject"
            if tally.varies.any():
                problem = "has gaps wherever the subjects differ"
            self.faults.append(f"{reader.name(0)} {problem}. Check the files.")
        if self.faults or not tally.n_missing.any():
            return kept
        report_missing_in_training(part, tally, kept, self.ids, self.notes, self.warnings)
        if is_filled:
            self.filled_sources.append(part.source)
        if self.writer and is_filled:
            fill_missing(self.writer, span.start + np.flatnonzero(kept), self.layout.subject_ids)
        if self.writer or self.pooled:
            # Each subject's mean is to be over the same features, so the sums are taken again.
            rows = (self._stored(subject, part, span)[kept] for subject in range(self.ids.size))
            tally.narrow(np.array([row.sum(dtype=np.float64) for row in rows]), int(kept.sum()))
        return kept

    def _stored(self, subject: int, part: Part, span: slice) -> Floats:
        """Return one subject's values of the part that was read last."""
        if self.writer:
            return self.writer.read(subject, span)
        return np.asarray(self.pooled[-1].read(subject)[part.mask])


def _raw_columns(space: FeatureSpace) -> Ints:
    """Return the store's column for each feature as it is read, (n_features,).

    Those of the matrices that go to tangent space come after all the features' own columns.
    """
    columns = np.arange(space.size)
    end = space.size
    for part, span in space.spans():
        if part.tangent:
            columns[span] += end - span.start
            end += span.stop - span.start
    return columns


def _check_positive_means(summaries: Mapping[str, ScanSummary], ids: np.ndarray) -> None:
    """Refuse scans that ``--intensity`` would divide by a mean of zero or less."""
    for source, summary in summaries.items():
        is_not_positive = summary.means <= 0
        if is_not_positive.any():
            raise InputError(
                f"{option('intensity')} cannot divide by a mean that is not above zero, as in "
                f"{source} of {listed(ids[is_not_positive])}. Check the mask, or "
                f"{option('exclude')} them."
            )


def _look_alike_ids(
    tallies: Mapping[str, Sequence[Tally]], ids: Sequence[str]
) -> dict[str, tuple[tuple[str, ...], ...]]:
    """Return, by source, the pairs of subjects whose scans are far more alike than any others."""
    pairs_of: dict[str, tuple[tuple[str, ...], ...]] = {}
    for source, hemispheres in tallies.items():
        sample = np.hstack([tally.sample for tally in hemispheres])
        pairs_of[source] = tuple((ids[first], ids[second]) for first, second in look_alikes(sample))
    return pairs_of

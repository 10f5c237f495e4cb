"""A method's inputs, loaded: the sample, the labels, the folds and the confounds."""

from collections.abc import Sequence
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path

import numpy as np

from svmclass.cohort.columns import check_same_subjects, read_confounds
from svmclass.cohort.record import load_cohort
from svmclass.errors import InputError
from svmclass.evaluation.confounds import check_levels
from svmclass.evaluation.folds import Splitting
from svmclass.features.kernel import Kernel, kernel_of
from svmclass.features.store import FeatureStore
from svmclass.io.records import load_record
from svmclass.io.tables import find_name
from svmclass.kernels.coding import Coder, Columns
from svmclass.kernels.confounds import design_matrix
from svmclass.kernels.fold import Sample
from svmclass.methods import ensemble, rethreshold
from svmclass.metrics.binary import as_positive
from svmclass.options import Options, Settings
from svmclass.selection.rethreshold import Grid
from svmclass.selection.subsets import numbered
from svmclass.words import listed


@dataclass(frozen=True)
class StudyInputs(Options):
    labels: Sequence[int]
    kernel_file: Path | None = None
    features_file: Path | None = None
    cohort_file: Path | None = None
    confounds_file: Path | None = None
    groups: Sequence[object] | None = None
    folds: Sequence[object] | None = None
    strata: Sequence[object] | None = None


class Study:
    def __init__(self, inputs: StudyInputs, settings: Settings) -> None:
        self.settings, self.threads = settings, settings.num_threads
        self.store = FeatureStore(Path(inputs.features_file)) if inputs.features_file else None
        if inputs.kernel_file:
            self.kernel = load_record(Path(inputs.kernel_file), Kernel)
        elif self.store:
            self.kernel = kernel_of(self.store, self.threads)
        else:
            raise InputError("Set kernel_file, features_file or both.")
        ids = self.subject_ids = tuple(self.kernel.subject_ids.tolist())
        if self.store:
            check_same_subjects(self.store.path, self.store.contents.subject_ids, ids)
        cohort_file = Path(inputs.cohort_file) if inputs.cohort_file else None
        self.cohort = load_cohort(cohort_file, ids, inputs.labels)
        self.positive = as_positive(inputs.labels, "labels")
        self.everyone = np.ones(len(ids), bool)
        if settings.cv.lower().startswith("by:") and inputs.folds is None:
            raise InputError(f"cv {settings.cv} needs each subject's fold: set folds.")
        self.splitting = Splitting.parse(inputs.folds or settings.cv, inputs.groups, settings.seed)
        self.strata = None if inputs.strata is None else np.asarray(inputs.strata)
        if self.strata is not None and self.strata.shape != self.positive.shape:
            raise InputError(f"There are {self.strata.size} strata for {len(ids)} subjects.")

        self.confounds = self.confound_coder = design = None
        if inputs.confounds_file:
            self.confounds = read_confounds(Path(inputs.confounds_file), ids)
        if settings.adjust:
            if self.confounds is None:
                raise InputError("adjust needs confounds_file.")
            check_levels(self.confounds, self.positive, self.splitting)
            self.confound_coder = Coder.fit(self.confounds, "standard")
            design = design_matrix(self.confound_coder, self.confounds.values)
        self.sample = Sample(self.kernel.gram, self.kernel.table, design)
        self.grid = Grid(settings.kernel, settings.C, settings.gamma, settings.criterion)
        self.recipe = ensemble.Recipe(
            settings.members,
            settings.features_per_subset,
            not settings.no_selection,
            kept_columns(settings.keep, self.kernel.table),
            settings.criterion,
        )

    @property
    def fingerprint(self) -> str:
        """The same for two studies if one's permutations can test the other."""
        splitting, sample = self.splitting, self.sample
        facts = (
            self.subject_ids,
            self.positive.tolist(),
            splitting.folds(self.positive).tolist(),
            numbered(splitting.groups, self.positive.size).tolist(),
            self.grid if self.settings.method == "rethreshold" else self.recipe,
        )
        digest = sha256(repr(facts).encode())
        adjusted = self.confounds if self.settings.adjust else None
        norms = None if sample.gram is None else sample.gram.diagonal()
        for values in (norms, *(own.values for own in (sample.table, adjusted) if own)):
            if values is not None:  # in float32, which another machine's rounding does not reach
                digest.update(values.astype(np.float32).tobytes())
        return digest.hexdigest()[:16]

    def scores_for(self, positive: np.ndarray) -> np.ndarray:
        """The whole nested procedure's held-out scores for other labels, (repeats, n)."""
        result = (
            rethreshold.cross_validate(self.sample, positive, self.grid, self.splitting)
            if self.settings.method == "rethreshold"
            else ensemble.cross_validate(self.sample, positive, self.recipe, self.splitting)
        )
        return result.by_repeat(result.score)


def kept_columns(keep: Sequence[str], table: Columns | None) -> tuple[int, ...]:
    names = table.names if table else ()
    if absent := [name for name in keep if not find_name(name, names)]:
        raise InputError(f"--keep {listed(absent)}: not among the features. Add it to --columns.")
    return tuple(find_name(name, names)[0] for name in keep)

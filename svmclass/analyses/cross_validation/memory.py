"""Estimates of a run's memory, to refuse a run that cannot fit and to size a cluster job."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

from svmclass.analyses.inputs.read import Inputs
from svmclass.errors import InputError
from svmclass.options.catalogue import Options
from svmclass.options.spelling import option
from svmclass.svm.preprocessing.registry import STEPS
from svmclass.targets.method import Method, Workload
from svmclass.targets.registry import TARGETS, outcome_of

_LIBRARIES_GB = 0.4  # taken by Python and the imported libraries
_MARGIN_GB = 1.1  # for the maps and the report
COMPARISON_GB = 2.0  # to request for comparing two runs


def scoring_gb(model_file: Path) -> float:
    """Return the gigabytes of memory to request for applying a saved model."""
    return _LIBRARIES_GB + _MARGIN_GB + 1e-9 * model_file.stat().st_size


@dataclass(frozen=True)
class MemoryNeeds:
    """An estimate of the memory that a cross-validation needs, made before reading the features."""

    method: Method[Any, Any]
    options: Options
    work: Workload
    sources: int  # how many sources of features there are

    @classmethod
    def of(cls, method: Method[Any, Any], options: Options, inputs: Inputs) -> Self:
        """Return the estimate for a method, from the cohort and the layout of its features."""
        assert options.cv is not None
        layout = inputs.layout
        outcome = outcome_of(inputs.cohort, inputs.labels)
        if inputs.folds:
            n_folds = len(set(inputs.folds))
        elif options.cv.folds:
            n_folds = options.cv.folds
        else:
            n_folds = len(set(inputs.groups or range(outcome.size)))
        target = TARGETS[inputs.cohort.label.kind]
        work = Workload(
            subjects=int(outcome.known.sum()),
            class_sizes=target.summary(inputs.cohort, outcome, None).sizes,
            columns=len(layout.table.names) if layout.table else 0,
            has_images=bool(layout.slots),
            adjusted=options.adjust or bool(options.harmonise),
            folds=n_folds * options.cv.repeats,
            leaves_one_out=options.cv == "loo",
            has_steps=any(options.is_given(step.option) for step in STEPS),
            censored=not outcome.known.all(),
            repeats=options.cv.repeats,
        )
        return cls(method, options, work, len(layout.sources))

    @property
    def _in_ten_folds(self) -> Self:
        """The estimate for the same run with 10-fold cross-validation."""
        return replace(self, work=replace(self.work, folds=10, leaves_one_out=False, repeats=1))

    @property
    def _image_kernels(self) -> int:
        """The number of (n_subjects, n_subjects) kernels of the images that the run keeps."""
        if not self.work.has_images:
            return 0
        kernels = 1
        if self.work.has_steps:
            kernels = self.options.jobs * min(self.sources, 3)  # Each fold sums its own.
            if self.options.permutations:
                kernels += self.work.folds  # Permutations keep each fold's harmonised kernel.
        if self.options.combine == "tuned":
            kernels += self.sources + 1
        return kernels

    @property
    def gb(self) -> float:
        """The peak memory in GB, for the libraries, the images' kernels and each thread's fold."""
        work = self.work
        method = self.method.suited_to(work.subjects, work.has_one_kernel, work.adjusted)
        folds_at_once = 1 if method.would_share(work) else work.folds
        threads = min(self.options.jobs, max(folds_at_once, self.options.permutations))
        matrices = self._image_kernels + threads * method.matrices(work)
        return _LIBRARIES_GB + 8e-9 * matrices * work.subjects**2

    @property
    def requested_gb(self) -> float:
        """The gigabytes to ask a scheduler for, with room to spare and for the maps and report."""
        return _MARGIN_GB + _LIBRARIES_GB + 1.5 * (self.gb - _LIBRARIES_GB)

    def check_fits(self, available_gb: float) -> None:
        """Refuse a run that needs more memory than is available, and say what would fit."""
        if self.gb > available_gb:
            raise InputError(
                f"This analysis needs about {self.gb:.1f} GB of memory, and has "
                f"{available_gb:.1f}. {self._remedy(available_gb)}"
            )

    def _remedy(self, available_gb: float) -> str:
        """Return a sentence naming the options, or else the number of subjects, that would fit."""
        one_job = option("jobs", 1)
        ten_folds = option("cv", 10)
        on_one_thread = replace(self, options=replace(self.options, jobs=1))
        alternatives = {one_job: on_one_thread}
        if self.work.leaves_one_out:
            alternatives[ten_folds] = self._in_ten_folds
            alternatives[f"{ten_folds} {one_job}"] = on_one_thread._in_ten_folds
        for change, needs in alternatives.items():
            if needs.gb <= available_gb:
                return f"With {change} it needs {needs.gb:.1f}."

        # Memory grows with the square of the number of subjects.
        share = max(available_gb - _LIBRARIES_GB, 0) / max(self.gb - _LIBRARIES_GB, 1e-9)
        subjects = int(self.work.subjects * share**0.5)
        return f"About {subjects:,} subjects would fit: use {option('where')}."

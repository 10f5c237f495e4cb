"""Forecasts of time and memory: for a long run's notice, a refusal, and a cluster's requests."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

from svmclass.cohort.read import Inputs
from svmclass.errors import InputError
from svmclass.methods.base import Method, Workload
from svmclass.options.catalogue import Options
from svmclass.words import counted

_LONG_SECONDS = 60
_FIXED_SECONDS = 7  # to start, and to draw the report
_USUAL_REGIONS = 68
_LIBRARIES_GB, _MARGIN_GB = 0.4, 1.1
COMPARISON_GB = 2.0


def scoring_gb(model_file: Path) -> float:
    """What to ask for, to apply a model."""
    return _LIBRARIES_GB + _MARGIN_GB + 1e-9 * model_file.stat().st_size


@dataclass(frozen=True)
class Cost:
    """Of one analysis, whose features are not yet read."""

    method: Method[Any, Any]
    options: Options
    work: Workload
    sources: int
    image_values: float  # of all the subjects, at four bytes of their files each

    @classmethod
    def of(cls, method: Method[Any, Any], options: Options, inputs: Inputs) -> Self:
        """From the cohort, and the sizes of its files."""
        assert options.cv is not None
        layout, target = inputs.layout, inputs.cohort.target(inputs.labels)
        columns, harmonised = (
            len(layout.table.names) if layout.table else 0,
            bool(options.harmonise),
        )
        folds = len(set(inputs.folds or ())) or options.cv.folds
        folds = folds or len(set(inputs.groups or range(target.size)))
        work = Workload(
            subjects=int(target.known.sum()),
            class_sizes=inputs.cohort.summary(target, None).sizes,
            columns=columns,
            has_images=bool(layout.slots),
            adjusted=options.adjust or harmonised,
            folds=folds * options.cv.repeats,
            leaves_one_out=options.cv == "loo",
            harmonised=harmonised,
            censored=not target.known.all(),
            repeats=options.cv.repeats,
        )
        files = [*inputs.scans.stack_files, *(one for row in inputs.scans.in_files for one in row)]
        values = sum(file.stat().st_size for file in files) / 4
        return cls(method, options, work, len(layout.sources), values)

    @property
    def _suited(self) -> Method[Any, Any]:
        return self.method.suited_to(
            self.work.subjects, self.work.has_one_kernel, self.work.adjusted
        )

    @property
    def _in_ten_folds(self) -> Self:
        return replace(self, work=replace(self.work, folds=10, leaves_one_out=False, repeats=1))

    def seconds(self, permutations: float) -> float:
        """Where so many ``permutations`` run one after another."""
        work, options = self.work, self.options
        harmonising = (
            self.image_values * (2.5e-8 + 2e-11 * work.subjects) * (1 + bool(permutations))
        )
        permutations *= 2 if options.confound else 1  # the conditional test has its own
        mixtures = 2 * self.sources + 1 if options.combine == "tuned" else 1
        parts = self.sources * (options.by_source + _USUAL_REGIONS * options.by_region)
        fitting = mixtures * self._suited.seconds(work, permutations)
        fitting += parts and parts * self._suited.seconds(work, options.permutations)
        kernels = self.image_values * (2e-8 + 3e-11 * work.subjects)
        kernels += work.harmonised * work.folds * harmonising
        return _FIXED_SECONDS + (fitting + kernels) / options.jobs

    def forecast(self, permutations: float) -> str | None:
        """What to say before a long run."""
        if (expected := self.seconds(permutations)) <= _LONG_SECONDS:
            return None
        message = f"Estimated time: roughly {_duration(expected)}."
        if self.work.leaves_one_out:
            quicker = _duration(self._in_ten_folds.seconds(permutations))
            message += f" With --cv 10 in place of leave-one-out: {quicker}."
        return message

    @property
    def gb(self) -> float:
        """At the peak: the libraries, the images' kernels, and what each thread's fold needs."""
        work, options = self.work, self.options
        # Permutations keep each fold's harmonised kernel.
        kept = 1 + work.harmonised * (2 + work.folds * bool(options.permutations))
        kept += (self.sources + 1) * (options.combine == "tuned")
        at_once = 1 if self._suited.would_share(work) else work.folds
        threads = min(options.jobs, max(at_once, options.permutations))
        matrices = work.has_images * kept + threads * self._suited.matrices(work)
        return _LIBRARIES_GB + 8e-9 * matrices * work.subjects**2

    @property
    def requested_gb(self) -> float:
        """With room to spare, and for the maps and the report."""
        return _MARGIN_GB + _LIBRARIES_GB + 1.5 * (self.gb - _LIBRARIES_GB)

    def check_fits(self, available_gb: float) -> None:
        """Refuse a run that would not, with what would."""
        if self.gb <= available_gb:
            return
        alone = replace(self, options=replace(self.options, jobs=1))
        ways = {"--jobs 1": alone}
        if self.work.leaves_one_out:
            ways |= {"--cv 10": self._in_ten_folds, "--cv 10 --jobs 1": alone._in_ten_folds}
        share = max(available_gb - _LIBRARIES_GB, 0) / max(self.gb - _LIBRARIES_GB, 1e-9)
        fewer = f"About {int(self.work.subjects * share**0.5):,} subjects would fit"
        way = next((name for name, cost in ways.items() if cost.gb <= available_gb), None)
        raise InputError(
            f"This analysis needs about {self.gb:.1f} GB of memory, and has {available_gb:.1f}. "
            + (f"With {way} it needs {ways[way].gb:.1f}." if way else f"{fewer}: use --where.")
        )


def _duration(seconds: float) -> str:
    for unit, length in (("day", 86400), ("hour", 3600), ("minute", 60)):
        if seconds >= 2 * length:
            return counted(round(seconds / length), unit)
    return counted(max(round(seconds), 1), "second")

"""How much memory a run needs: to refuse one that cannot fit, and to ask a cluster for."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

from svmclass.analyses.inputs.read import Inputs
from svmclass.errors import InputError
from svmclass.options.catalogue import Options
from svmclass.svm.preprocessing.registry import STEPS
from svmclass.targets.method import Method, Workload
from svmclass.targets.registry import TARGETS, outcome_of

_LIBRARIES_GB, _MARGIN_GB = 0.4, 1.1
COMPARISON_GB = 2.0


def scoring_gb(model_file: Path) -> float:
    """What to ask for, to apply a model."""
    return _LIBRARIES_GB + _MARGIN_GB + 1e-9 * model_file.stat().st_size


@dataclass(frozen=True)
class MemoryNeeds:
    """Of one analysis, whose features are not yet read."""

    method: Method[Any, Any]
    options: Options
    work: Workload
    sources: int

    @classmethod
    def of(cls, method: Method[Any, Any], options: Options, inputs: Inputs) -> Self:
        """From the cohort, and the sizes of its files."""
        assert options.cv is not None
        layout, outcome = inputs.layout, outcome_of(inputs.cohort, inputs.labels)
        columns, has_steps = (
            len(layout.table.names) if layout.table else 0,
            any(options.is_given(step.option) for step in STEPS),
        )
        folds = len(set(inputs.folds or ())) or options.cv.folds
        folds = folds or len(set(inputs.groups or range(outcome.size)))
        work = Workload(
            subjects=int(outcome.known.sum()),
            class_sizes=TARGETS[inputs.cohort.label.kind]
            .summary(inputs.cohort, outcome, None)
            .sizes,
            columns=columns,
            has_images=bool(layout.slots),
            adjusted=options.adjust or bool(options.harmonise),
            folds=folds * options.cv.repeats,
            leaves_one_out=options.cv == "loo",
            has_steps=has_steps,
            censored=not outcome.known.all(),
            repeats=options.cv.repeats,
        )
        return cls(method, options, work, len(layout.sources))

    @property
    def _suited(self) -> Method[Any, Any]:
        return self.method.suited_to(
            self.work.subjects, self.work.has_one_kernel, self.work.adjusted
        )

    @property
    def _in_ten_folds(self) -> Self:
        return replace(self, work=replace(self.work, folds=10, leaves_one_out=False, repeats=1))

    @property
    def gb(self) -> float:
        """At the peak: the libraries, the images' kernels, and what each thread's fold needs."""
        work, options = self.work, self.options
        # Permutations keep each fold's harmonised kernel.
        kept = 1 + work.has_steps * (2 + work.folds * bool(options.permutations))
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

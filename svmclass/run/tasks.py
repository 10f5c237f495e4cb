"""What differs between the commands that write a results folder: how each reads its inputs."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from typing_extensions import override

from svmclass.analyses.analysis import Analysis
from svmclass.analyses.cross_validation.memory import COMPARISON_GB, MemoryNeeds, scoring_gb
from svmclass.analyses.inputs.new_subjects import read_new_cohort
from svmclass.analyses.inputs.read import Inputs, read_cohort
from svmclass.analyses.registry import PIPELINES
from svmclass.analyses.study import implied_target
from svmclass.data.cohort.record import Cohort
from svmclass.errors import Faults, InputError
from svmclass.io.tables.frames import save_copy
from svmclass.options.commands import Task
from svmclass.options.kinds import CvScheme
from svmclass.options.spelling import option
from svmclass.run.memory import available_gb
from svmclass.run.plugin import Plugin
from svmclass.run.provenance import Request, input_files
from svmclass.targets.binary.rethreshold import RethresholdMethod
from svmclass.targets.registry import METHODS, TARGETS, method_for


@dataclass(frozen=True)
class Prepared:
    """A command's inputs, read and checked, and the memory that its nodes are to ask for."""

    files: list[Path]
    fields: Callable[[Path], dict[str, object]]  # of inputnode, with their files in this folder
    mem_gb: float
    cohort: Cohort | None = None
    training: Inputs | None = None  # what was read, if a method is to be trained on it


class Preparation(ABC):
    """How one kind of command reads and checks its inputs, before its workflow runs."""

    reading = "Reading the cohort"
    writes_inputs = False

    def __init__(self, request: Request) -> None:
        self.request = request
        self.options = request.options
        self.workflow = request.command

    @property
    def pipeline(self) -> tuple[Analysis, ...]:
        """The analyses that the command's workflow can run."""
        return PIPELINES[self.workflow]

    @property
    def writes_model(self) -> bool:
        """Whether the command's results include a model."""
        return any("model_file" in analysis.outputs for analysis in self.pipeline)

    @abstractmethod
    def prepare(self, plugin: Plugin | None) -> Prepared:
        """Read and check the inputs. ``plugin`` is None if it was itself refused."""

    def files_read(self, inputs: Inputs, model_file: Path | None) -> list[Path]:
        """Save what was used of any data frames, and return every input file."""
        for table in self.request.frames:
            if not table.is_copy:
                save_copy(table)
        return input_files(inputs, model_file)


class Training(Preparation):
    """Reads a cohort to cross-validate a method on."""

    def read(self) -> Inputs:
        """Read the cohort's table, and find each subject's files."""
        assert self.request.table_file is not None
        target = implied_target(self.workflow) if self.workflow in METHODS else None
        if target and not self.options.is_given(target.chosen_by):
            raise InputError(f"Name the number to predict: {option(target.chosen_by, 'COLUMN')}.")
        return read_cohort(self.request.table_file, self.options, self.request.frames)

    @override
    def prepare(self, plugin: Plugin | None) -> Prepared:
        inputs = self.read()
        layout = inputs.layout
        method_type = method_for(self.workflow, TARGETS[inputs.cohort.label.kind])
        method = method_type.from_options(self.options, layout.table, bool(layout.slots))
        for analysis in self.pipeline:
            analysis.check(inputs, self.options)
        memory = MemoryNeeds.of(method, self.options, inputs)
        if not (plugin and plugin.submits):
            memory.check_fits(available_gb())
        elif plugin.mem_gb:
            memory.check_fits(plugin.mem_gb)
        return Prepared(
            self.files_read(inputs, None), inputs.write, memory.requested_gb, inputs.cohort, inputs
        )


class Simulation(Training):
    """Simulates the cohort of the demo, and then reads it."""

    reading = "Simulating a cohort"
    writes_inputs = True

    def __init__(self, request: Request) -> None:
        assert request.options.out is not None
        self.folder = request.options.out.absolute() / "simulated"
        self.workflow = RethresholdMethod.name
        self.request = request
        self.options = replace(
            request.options,
            label="group",
            positive=("patient",),
            subjects_dir=self.folder,
            cv=CvScheme("loo"),
        )

    @override
    def read(self) -> Inputs:
        from svmclass.data.cohort.simulate import simulate_cohort

        inputs = read_cohort(simulate_cohort(self.folder, self.options.seed), self.options)
        return replace(inputs, cohort=replace(inputs.cohort, simulated=True, notes=()))


class Application(Preparation):
    """Reads new subjects for a saved model, to score them or to adapt it to them."""

    @override
    def prepare(self, plugin: Plugin | None) -> Prepared:
        assert self.request.model_file is not None
        model_file = self.request.directory / self.request.model_file
        inputs = read_new_cohort(
            self.request.model_file, self.request.table_file, self.options, self.request.frames
        )
        # Only the first analysis is given this model. Any later one is given its adaptation.
        self.pipeline[0].check(inputs, self.options)
        return Prepared(
            self.files_read(inputs, model_file),
            lambda work: inputs.write(work) | {"model_file": str(model_file)},
            scoring_gb(model_file),
            inputs.cohort,
        )


class Comparing(Preparation):
    """Finds the files of two earlier runs."""

    reading = "Reading the results"

    @override
    def prepare(self, plugin: Plugin | None) -> Prepared:
        files = [self.request.directory / file for file in self.request.compared]
        Faults(
            f"{file.parent} holds no results: it has no {file.name}. Check the path."
            for file in {file.parent: file for file in files if not file.is_file()}.values()
        ).raise_any()
        fields: dict[str, object] = dict(zip(self.pipeline[0].inputs, map(str, files), strict=True))
        return Prepared(files, lambda _: dict(fields), COMPARISON_GB)


PREPARATIONS: dict[Task, type[Preparation]] = {
    Task.TRAIN: Training,
    Task.SIMULATE: Simulation,
    Task.APPLY: Application,
    Task.COMPARE: Comparing,
}

"""What the nodes, the workflows, the results folder and the report ask of an analysis."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, cast

from svmclass.analyses.inputs.read import Inputs
from svmclass.analyses.run_maps import MapKind, RunMaps
from svmclass.options.catalogue import Options
from svmclass.options.kinds import Option
from svmclass.references import Bibliography
from svmclass.report.blocks import Section, TextBlock
from svmclass.targets.outputs import Outputs
from svmclass.targets.result import Result


@dataclass(frozen=True)
class Input:
    """Data that an analysis reads.

    Its name tells its type. One that ends in ``_file`` is a path, and one that ends in ``_files``
    is a list of paths. Any other is a list with a value for each subject.
    """

    help: str
    required: bool = False
    # Whether the run is refused if the cohort was read with an option that this input carries,
    # and it is not connected.
    honoured: bool = False


@dataclass(frozen=True)
class Output:
    """A file that an analysis writes or, if its name ends in ``_files``, a list of them."""

    help: str
    saved_in: str | None  # its file or subfolder in a results folder; None if it is not kept
    is_reported: bool = False  # whether the report reads it
    holds: str = ""  # in a subfolder, its file's name or, for a list of files, its maps'


@dataclass(frozen=True)
class Products:
    """What one run of an analysis gives."""

    files: object  # a mapping or a dataclass, by the names of its outputs
    findings: Mapping[str, Any] = field(default_factory=dict)  # keys to add to metrics.json


@dataclass(frozen=True)
class Jobs:
    """How an analysis hands its long work to several nodes, and then joins what they wrote."""

    analysis: "Analysis"  # what each of those nodes runs
    settings: Sequence[Mapping[str, Any]]  # for each node, what says which share is its own
    output: str  # of each node
    joined_as: str  # the input that takes the list of those outputs


@dataclass(frozen=True)
class ReportInputs:
    """What the report is drawn from."""

    outputs: Outputs[Any]
    files: Mapping[str, Any]  # the reported outputs that there are, by name
    maps: RunMaps

    @property
    def result(self) -> Result:
        """The content of ``metrics.json``."""
        return cast(Result, self.outputs.result)


class Analysis(ABC):
    """One thing that a run works out, such as the permutation test or the map of differences.

    A subclass says what it takes and gives, how to compute it, and what the report says of it.
    Its node's traits, its place in the workflow and its files in the results folder all follow
    from that. The workflow connects each input to the latest earlier output of the same name.

    Attributes
    ----------
    name : str
        The name of its node in a workflow.
    activity : str or None
        What the terminal shows while it runs.
    options : tuple of str
        The options that it reads.
    settings : mapping of str to Option
        Further traits of its node, which no command has a flag for.
    inputs : mapping of str to Input
    outputs : mapping of str to Output
    findings : mapping of str to type
        The keys that it adds to ``metrics.json``, with the type of each.
    uses_threads : bool
        Whether its node asks a scheduler for the workflow's threads, or for one.
    """

    name: str
    activity: str | None = None
    options: tuple[str, ...] = ()
    settings: Mapping[str, Option] = {}
    inputs: Mapping[str, Input]
    outputs: Mapping[str, Output]
    findings: Mapping[str, Any] = {}
    uses_threads: bool = True

    def is_wanted(self, options: Options) -> bool:
        """Return whether a run with these options includes it."""
        return True

    def check(self, inputs: Inputs, options: Options) -> None:  # noqa: B027
        """Refuse a run that it could not finish, before any of the long work starts."""

    def jobs(self, arguments: Mapping[str, Any]) -> Jobs | None:
        """Return how to share out its work, given the workflow's arguments, or None not to."""
        return None

    @abstractmethod
    def run(self, given: Mapping[str, Any], options: Options, folder: Path) -> Products:
        """Do the work.

        Parameters
        ----------
        given : mapping
            Its ``settings``, and those of its ``inputs`` that are set.
        options : Options
            Its ``options``, and the number of threads as ``jobs``.
        folder : Path
            Where to write its files.

        Returns
        -------
        Products
            Its ``outputs`` and ``findings``.
        """

    # The report asks every analysis, whether or not it ran, so each looks for its own findings.

    def verdict(self, result: Result) -> Iterable[str]:
        """Return its paragraphs for the opening of the report."""
        return ()

    def summary(self, result: Result) -> Iterable[TextBlock]:
        """Return those of its tables and paragraphs that a terminal and a notebook show too."""
        return ()

    def maps(self, result: Result) -> Iterable[MapKind]:
        """Return the kinds of map that it may have written, for the viewers."""
        return ()

    def sections(self, run: ReportInputs) -> Iterable[Section]:
        """Return its sections of the report. Sections with the same title are joined."""
        return ()

    def methods_text(
        self, result: Result, files: Mapping[str, Any], cite: Bibliography
    ) -> Iterable[str]:
        """Return its sentences for the last paragraph of the methods, given the run's files."""
        return ()


def picked(given: Mapping[str, Any], *names: str) -> dict[str, Any]:
    """Return those of the named inputs that are set, to pass on as keywords."""
    return {name: given[name] for name in names if name in given}

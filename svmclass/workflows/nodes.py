"""Building blocks that the workflows share."""

import inspect
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import wraps
from math import ceil
from pathlib import Path
from typing import Any, TypeVar, cast

from nipype import IdentityInterface, Node, Workflow
from nipype.interfaces.base import traits

from svmclass import interfaces
from svmclass.cohort.read import needed_outputs
from svmclass.errors import Faults, InputError
from svmclass.options import OPTIONS, Option, Options
from svmclass.options.kinds import POSITIVE, SWITCH, whole
from svmclass.options.spelling import check_names

FEATURE_FIELDS = (
    *("subject_ids", "in_files", "stack_files", "table_files", "mask_files", "layout_file"),
)
RESULT_FIELDS = ("predictions_file", "metrics_file")
TABLE_FIELDS = ("description_file", "journal_files")
REPORT_FIELDS = ("report_file", "figure_files")


class _FreshNode(Node):  # type: ignore[misc]
    """Shows no result but a current and complete one.

    A batch plugin takes any result in a node's folder for that of the job, so a job that never
    started would pass on the numbers of an earlier run. Clusters also purge old scratch files.
    """

    _keeps_outdated = False

    def _result_files(self) -> tuple[Path, Path]:
        folder = Path(self.output_dir())
        return folder / f"result_{self.name}.pklz", folder / "outdated.pklz"

    def is_cached(self, rm_outdated: bool = False) -> tuple[bool, bool]:
        with suppress(OSError, EOFError, traits.TraitError):
            cached, current = super().is_cached(rm_outdated)
            if cached and (current or self._keeps_outdated) and self.result.outputs:
                return cached, current
        with suppress(FileNotFoundError):
            Path.replace(*self._result_files())
        return False, False

    def run(self, updatehash: bool = False) -> Any:
        result, outdated = self._result_files()
        self._keeps_outdated = updatehash
        if updatehash and outdated.exists():
            outdated.replace(result)
        return super().run(updatehash)

    def _update_hash(self) -> None:
        """Nipype's own writes the new hash into the working folder, where no run finds it."""
        for outdated in Path(self.output_dir()).glob("_0x*.json"):
            outdated.replace(outdated.with_name(f"_0x{self._hashvalue}.json"))


# The arguments of workflows that are no command's options.
ARGUMENTS = OPTIONS | {
    "permutation_jobs": Option(whole(1), "Nodes to split the permutations over.", 1),
    "fold_jobs": Option(whole(1), "Nodes to split the outer folds over.", 1),
    "report": Option(SWITCH, "Write the report.", True),
    "num_threads": OPTIONS["jobs"],
    "mem_gb": Option(POSITIVE, "The memory that each node asks for.", 1.0),
}
Builder = TypeVar("Builder", bound=Callable[..., Any])


def checked(build: Builder) -> Builder:
    """Checks a workflow's arguments as the command does its options, before a node is made."""

    @wraps(build)
    def checking(**given: Any) -> Any:
        check_names(given, inspect.signature(build).parameters)
        for name in given.keys() & ARGUMENTS.keys():
            given[name] = ARGUMENTS[name].parse(name, given[name])
        options = Options.among(given)
        if conflicts := options.conflicts():
            raise options.for_python(InputError(*conflicts))
        return build(**given)

    return cast(Builder, checking)


@dataclass(frozen=True)
class Nodes:
    """Makes a workflow's nodes from its arguments."""

    arguments: Mapping[str, Any]

    def __call__(self, kind: Any, name: str, *, threaded: bool = True, **inputs: Any) -> Any:
        """The node gets each argument that it has a trait for."""
        names = kind.input_spec.class_trait_names() & OPTIONS.keys() & self.arguments.keys()
        interface = kind(**{name: self.arguments[name] for name in names}, **inputs)
        threads, mem_gb = self.arguments["num_threads"] if threaded else 1, self.arguments["mem_gb"]
        node = _FreshNode(interface, name=name, n_procs=threads, mem_gb=mem_gb)
        # Nipype would delete results that only the outputnode refers to.
        node.config = {"execution": {"remove_unnecessary_outputs": False}}
        # Its Slurm plugins do not pass these on, and SLURMGraph joins them with no space.
        request = f" --cpus-per-task={threads} --mem={ceil(mem_gb * 1024)}M"
        node.plugin_args = {"sbatch_args": request}
        return node


def connect_cohort(workflow: Any, cohort_node: Any, analysis_wf: Any) -> None:
    """Wire every output of a `ReadCohort` node to an analysis, so that none is forgotten.

    An input that has a value already keeps it, unless the cohort was asked for it too.
    """
    inputs = analysis_wf.get_node("inputnode").inputs
    outputs = set(cohort_node.outputs.copyable_trait_names()) & set(inputs.copyable_trait_names())
    given = outputs & inputs.get_traitsfree().keys()
    asked = needed_outputs(Options.among(cohort_node.inputs.get_traitsfree()))
    Faults(
        f"{name} is set on inputnode, and the cohort is read with {asked[name]}. Drop one."
        for name in sorted(given & asked.keys())
    ).raise_any()
    wired = sorted(outputs - given)
    workflow.connect([(cohort_node, analysis_wf, [(name, f"inputnode.{name}") for name in wired])])
    inputs.on_trait_change(_refuse_once_wired, wired)


def _refuse_once_wired(name: str, value: object) -> None:
    raise InputError(
        f"ReadCohort would replace this value of {name}. Set it before connect_cohort."
    )


def terminal(name: str, *fields: str) -> Any:
    """A node that only passes these fields on."""
    return Node(IdentityInterface(fields=list(fields), mandatory_inputs=False), name=name)


def same(*fields: str) -> list[tuple[str, str]]:
    """Connections between traits of one name."""
    return [(field, field) for field in fields]


def reporting(node: Nodes, connections: list[Any], scored: Any, outputnode: Any) -> Any:
    """The workflow of these connections, with the results of ``scored`` and any report of them."""
    workflow = Workflow(name=node.arguments["name"])
    workflow.connect([*connections, (scored, outputnode, same(*RESULT_FIELDS))])
    if node.arguments["report"]:
        page = node(interfaces.WriteReport, "report", threaded=False)
        workflow.connect(
            [(scored, page, same(*RESULT_FIELDS)), (page, outputnode, same(*REPORT_FIELDS))]
        )
    return workflow

"""Building a command's workflow from its list of analyses."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

from nipype import IdentityInterface, Merge, Node, Workflow

from svmclass import interfaces
from svmclass.analyses.analysis import Analysis
from svmclass.analyses.registry import PIPELINES
from svmclass.analyses.study import implied_target
from svmclass.interfaces.analyses import AnalysisInterface
from svmclass.interfaces.base import Interface
from svmclass.options.catalogue import Options
from svmclass.workflows.nodes import make_node

_FEATURES = ("subject_ids", "in_files", "stack_files", "table_files", "layout_file")
_GATHERED = ("features_file", "kernel_file", "layout_file")
_SUBJECTS = ("labels", "groups", "confounds_file", "atlas_files", "cohort_file")
_ONLY_IN_TRAINING = ("mask_files", "mesh_files", "folds", "strata")


def training_workflow(method: str, arguments: Mapping[str, Any], has_kernel: bool = False) -> Any:
    """Return the workflow that cross-validates a method, and runs the analyses that follow.

    With ``has_kernel``, its inputs are a feature store and its kernel, in place of the scans.
    """
    features = _GATHERED if has_kernel else _FEATURES
    graph = _Graph({**arguments, "method": method}, (*features, *_SUBJECTS, *_ONLY_IN_TRAINING))
    if not has_kernel:
        graph.add(interfaces.GatherFeatures, "gather")
    is_continuous = implied_target(method) is not None
    graph.add(interfaces.AuditInputs, "audit", uses_threads=False, continuous=is_continuous)
    if not has_kernel:
        graph.add(interfaces.ComputeKernel, "kernel")
    return graph.finished(PIPELINES[method])


def applying_workflow(command: str, arguments: Mapping[str, Any]) -> Any:
    """Return the workflow that reads new subjects for a saved model, and applies or adapts it."""
    arguments = {**arguments, "just_adapted": command == "adapt"}
    graph = _Graph(arguments, (*_FEATURES, *_SUBJECTS, "model_file"))
    graph.add(interfaces.GatherFeatures, "gather")
    graph.add(interfaces.AuditInputs, "audit", uses_threads=False, unwired={"atlas_files"})
    return graph.finished(PIPELINES[command])


def comparing_workflow(arguments: Mapping[str, Any]) -> Any:
    """Return the workflow that compares two runs."""
    pipeline = PIPELINES["compare"]
    return _Graph(arguments, pipeline[0].inputs).finished(pipeline)


class _Graph:
    """A workflow that is being built.

    Each new node's inputs are connected to the latest earlier outputs of the same names, and it is
    given each of the workflow's arguments that it has a trait for.
    """

    def __init__(self, arguments: Mapping[str, Any], inputs: Collection[str]) -> None:
        self.arguments = arguments
        self.workflow = Workflow(name=arguments["name"])
        self.latest = dict.fromkeys(inputs, _passing_on("inputnode", inputs))
        self.with_findings: list[Any] = []

    def add(
        self,
        kind: Any,
        name: str,
        *,
        uses_threads: bool = True,
        unwired: Collection[str] = (),
        offers: Iterable[str] | None = None,
        **settings: Any,
    ) -> Any:
        """Add a node, whose outputs in ``offers``, or else all of them, later nodes can take."""
        traits = kind.input_spec.class_trait_names()
        arguments = {key: value for key, value in self.arguments.items() if key in traits}
        node = make_node(
            kind(**(arguments | settings)),
            name,
            self.arguments["num_threads"] if uses_threads else 1,
            self.arguments["mem_gb"],
        )
        self._connect(node, [trait for trait in traits if trait not in unwired])
        offered = node.outputs.copyable_trait_names() if offers is None else offers
        self.latest |= dict.fromkeys(offered, node)
        return node

    def finished(self, pipeline: Sequence[Analysis]) -> Any:
        """Add the analyses that are wanted, the report and ``outputnode``. Return the workflow."""
        options = Options.among(self.arguments)
        first, *later = (self._add_analysis(one) for one in pipeline if one.is_wanted(options))
        # The first analysis may still refuse the run, so no long work after it starts sooner.
        self.workflow.connect([(first, node, []) for node in later])
        if self.with_findings:
            merge = self.add(interfaces.MergeFindings, "metrics", uses_threads=False)
            merge.run_without_submitting = True  # it is too quick to be worth a cluster's queue
            self._join("findings", self.with_findings, "findings_file", merge, "findings_files")
        if self.arguments["report"]:
            self.add(interfaces.WriteReport, "report", uses_threads=False)

        kinds: list[type[Interface]] = [
            AnalysisInterface.by_analysis[analysis.name] for analysis in pipeline
        ]
        kinds.append(interfaces.WriteReport)
        results = dict.fromkeys(name for kind in kinds for name in kind.published)
        self._connect(_passing_on("outputnode", results), results)
        return self.workflow

    def _add_analysis(self, analysis: Analysis) -> Any:
        """Add an analysis's node, after those of any jobs that share its work. Return it."""
        jobs = analysis.jobs(self.arguments)
        shares = []
        if jobs:
            for number, settings in enumerate(jobs.settings, 1):
                name = f"{jobs.analysis.name}_{number}"
                shares.append(self._analysis_node(jobs.analysis, name, (), settings))
        node = self._analysis_node(analysis, analysis.name, analysis.outputs, {})
        if jobs:
            self._join(jobs.joined_as, shares, jobs.output, node, jobs.joined_as)
        if analysis.findings:
            self.with_findings.append(node)
        return node

    def _analysis_node(
        self, analysis: Analysis, name: str, offers: Iterable[str], settings: Mapping[str, Any]
    ) -> Any:
        return self.add(
            AnalysisInterface.by_analysis[analysis.name],
            name,
            uses_threads=analysis.uses_threads,
            # The findings are merged once, at the end, so a node gets the metrics only to read.
            unwired={"metrics_file"} - analysis.inputs.keys(),
            offers=offers,
            **settings,
        )

    def _connect(self, node: Any, inputs: Iterable[str]) -> None:
        for name in inputs:
            if name in self.latest:
                self.workflow.connect(self.latest[name], name, node, name)

    def _join(self, name: str, nodes: Sequence[Any], output: str, into: Any, trait: str) -> None:
        """Give a trait of the node ``into`` the list of some nodes' outputs."""
        merge = Node(Merge(len(nodes)), name=name, run_without_submitting=True)
        for number, node in enumerate(nodes, 1):
            self.workflow.connect(node, output, merge, f"in{number}")
        self.workflow.connect(merge, "out", into, trait)


def _passing_on(name: str, fields: Iterable[str]) -> Any:
    return Node(IdentityInterface(fields=list(fields), mandatory_inputs=False), name=name)

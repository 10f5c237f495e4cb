"""One Nipype graph for all the analyses of a study that are still to be run."""

import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from nipype import Merge, Node, Workflow

from svmclass.analyses.cross_validation.memory import COMPARISON_GB
from svmclass.io.records import digest_of, save_record
from svmclass.run.batch.nodes import (
    GatherPooled,
    Publish,
    ReadLater,
    SharedKernel,
    ShareGrams,
    written_inputs,
)
from svmclass.run.batch.plan import Planned
from svmclass.run.batch.sharing import FeatureJob, unions_of
from svmclass.run.commands import STEPS, workflow_arguments, workflow_of
from svmclass.run.plugin import Plugin
from svmclass.workflows.nodes import make_node
from svmclass.workflows.wiring import training_workflow


class StudyGraph:
    """The workflow of a study.

    Attributes
    ----------
    workflow : nipype.Workflow
    last_nodes : dict of str to nipype.Node
        For each analysis in it, by name, the node that publishes its results.
    """

    def __init__(
        self, planned: Sequence[Planned], study: str, work: Path, plugin: Plugin, threads: int
    ) -> None:
        self._study = study
        self._work = work
        self._plugin = plugin
        self._threads = threads
        self.workflow = Workflow(name=STEPS)
        self.last_nodes: dict[str, Any] = {}
        self._mem_gb = {one.name: one.prepared.mem_gb for one in planned if one.prepared}
        self._jobs = {
            one.name: FeatureJob.of(
                one.prepared.training, one.preparation.options, one.preparation.request
            )
            for one in planned
            if one.prepared and one.prepared.training
        }
        # The analyses that are done count too, so that a run that resumes finds the same nodes.
        distinct = {digest_of(job): job for job in self._jobs.values()}
        self._unions = {
            digest_of(job): union
            for union, jobs in unions_of(list(distinct.values()))
            for job in jobs
        }
        self._shared: dict[str, Any] = {}
        for one in planned:
            if not one.is_done:
                self._add_analysis(one)

    def _add_analysis(self, planned: Planned) -> None:
        name = _node_name(planned.name)
        mem_gb = self._mem_gb.setdefault(
            planned.name, max([COMPARISON_GB, *map(self._mem_gb.__getitem__, planned.waits_for)])
        )
        if planned.name in self._jobs:
            arguments = workflow_arguments(planned.preparation, self._plugin, mem_gb, name)
            analysis = training_workflow(planned.preparation.workflow, arguments, has_kernel=True)
            self._connect_features(self._jobs[planned.name], analysis, mem_gb)
        else:
            analysis = workflow_of(planned.preparation, self._plugin, mem_gb, name)
        publish = self._publishing(planned, analysis)
        inputs = analysis.get_node("inputnode").inputs

        if planned.prepared and planned.record:
            folder = self._work / "inputs" / name
            folder.mkdir(parents=True, exist_ok=True)
            given = written_inputs(planned.prepared, planned.record, folder)
            for traits in (inputs, publish.inputs):
                traits.trait_set(**_only(given, traits.copyable_trait_names()))
            return
        reader = ReadLater(request=planned.preparation.request, study=self._study)
        read = _quick_node(reader, f"read_{name}")
        fields = set(inputs.copyable_trait_names()) & set(read.outputs.copyable_trait_names())
        self.workflow.connect(
            [
                *((self.last_nodes[earlier], read, []) for earlier in set(planned.waits_for)),
                (read, analysis, [(field, f"inputnode.{field}") for field in sorted(fields)]),
                (read, publish, [(field, field) for field in ("record_file", "subjects_file")]),
            ]
        )

    def _publishing(self, planned: Planned, analysis: Any) -> Any:
        """Add the node that puts the outputs of an analysis's workflow in its folder. Return it."""
        fields = analysis.get_node("outputnode").inputs.copyable_trait_names()
        merge = Node(Merge(len(fields)), f"results_{analysis.name}", run_without_submitting=True)
        interface = Publish(
            steps_dir=str(self._work / STEPS / analysis.name),
            results_dir=str(planned.folder),
            kept={name: str(path) for name, path in planned.preparation.request.kept.items()},
        )
        publish = _quick_node(interface, f"publish_{analysis.name}")
        outputs = [(f"outputnode.{field}", f"in{k}") for k, field in enumerate(fields, 1)]
        self.workflow.connect(
            [(analysis, merge, outputs), (merge, publish, [("out", "result_files")])]
        )
        self.last_nodes[planned.name] = publish
        return publish

    def _connect_features(self, job: FeatureJob, analysis: Any, mem_gb: float) -> None:
        """Give an analysis its store and kernel, from nodes that others with that job share."""
        key = digest_of(job)
        gather = self._pooled_node(GatherPooled, f"gather_{key}", job, mem_gb)
        if (name := f"kernel_{key}") not in self._shared:
            kernel = self._shared_node(SharedKernel(), name, mem_gb)
            self.workflow.connect(gather, "features_file", kernel, "features_file")
            if union := self._unions.get(key):
                growth = (len(union.scans) / len(job.scans)) ** 2
                grams = self._pooled_node(
                    ShareGrams, f"grams_{digest_of(union)}", union, mem_gb * growth
                )
                self.workflow.connect(
                    [(grams, gather, []), (grams, kernel, [("grams_file", "grams_file")])]
                )
        self.workflow.connect(gather, "features_file", analysis, "inputnode.features_file")
        self.workflow.connect(self._shared[name], "kernel_file", analysis, "inputnode.kernel_file")

    def _pooled_node(self, kind: Any, name: str, job: FeatureJob, mem_gb: float) -> Any:
        """Return the node of this name that does a job, adding it if the graph has none."""
        if name in self._shared:
            return self._shared[name]
        (folder := self._work / "inputs").mkdir(exist_ok=True)
        job_file = save_record(folder / f"{name}.npz", job)
        return self._shared_node(
            kind(job_file=job_file, pool_dir=str(self._work / "scans")), name, mem_gb
        )

    def _shared_node(self, interface: Any, name: str, mem_gb: float) -> Any:
        interface.inputs.num_threads = self._threads
        self._shared[name] = make_node(
            interface, name, self._threads, self._plugin.mem_gb or mem_gb
        )
        return self._shared[name]


def _node_name(name: str) -> str:
    """Return a name for an analysis that Nipype and a shell accept, and that no other has."""
    return f"{re.sub(r'[^A-Za-z0-9]', '_', name)[:40]}_{digest_of(name)[:8]}"


def _quick_node(interface: Any, name: str) -> Any:
    """Return a node that is too quick to be worth a cluster's queue."""
    node = make_node(interface, name, 1, 0.2)
    node.run_without_submitting = True
    return node


def _only(given: Mapping[str, object], names: Iterable[str]) -> dict[str, object]:
    return {name: given[name] for name in names if name in given}

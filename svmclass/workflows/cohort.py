"""Wiring a `ReadCohort` node to a workflow."""

from typing import Any

from svmclass.analyses.inputs.record import needed_outputs
from svmclass.errors import Faults, InputError
from svmclass.options.catalogue import Options
from svmclass.options.spelling import keyword, spelled_as


def connect_cohort(workflow: Any, cohort_node: Any, analysis_wf: Any) -> None:
    """Wire every output of a `ReadCohort` node to an analysis, so that none is forgotten.

    An input that has a value already keeps it, unless the cohort was asked for it too, which is
    refused.

    Parameters
    ----------
    workflow : nipype.Workflow
        The workflow that is to hold both.
    cohort_node : nipype.Node
        A node of `ReadCohort`.
    analysis_wf : nipype.Workflow
        What one of the ``init_*_wf`` functions returned.
    """
    inputs = analysis_wf.get_node("inputnode").inputs
    outputs = set(cohort_node.outputs.copyable_trait_names()) & set(inputs.copyable_trait_names())
    given = outputs & inputs.get_traitsfree().keys()
    with spelled_as(keyword):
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

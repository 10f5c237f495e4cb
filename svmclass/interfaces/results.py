"""The last nodes of a workflow, which merge the analyses' findings and write the report."""

from pathlib import Path
from typing import Any

from nipype.interfaces.base import File, InputMultiObject, TraitedSpec, traits
from typing_extensions import override

from svmclass.analyses.analysis import Input
from svmclass.analyses.registry import ANALYSES
from svmclass.analyses.results import merge_findings
from svmclass.analyses.shared_inputs import RESULT_OUTPUTS
from svmclass.interfaces.base import InputFile, Interface, Spec, document_traits, input_trait
from svmclass.options.catalogue import Options


class _MergeFindingsInput(Spec):
    metrics_file = InputFile(mandatory=True, desc="from the node of a method")
    findings_files = InputMultiObject(InputFile(), mandatory=True, desc="from other analyses")


class _MergeFindingsOutput(TraitedSpec):
    metrics_file = File(exists=True, desc="with all the findings")


@document_traits
class MergeFindings(Interface):
    """Add what the other analyses found to a cross-validation's ``metrics.json``."""

    published = ("metrics_file",)
    input_spec = _MergeFindingsInput
    output_spec = _MergeFindingsOutput

    @override
    def _work(self, given: dict[str, Any], options: Options, folder: Path) -> object:
        return {"metrics_file": merge_findings(folder=folder, **given)}


def _with_reported_outputs(specification: Any) -> Any:
    reported = {
        name: Input(output.help, required=name in RESULT_OUTPUTS)
        for analysis in ANALYSES
        for name, output in analysis.outputs.items()
        if output.is_reported
    }
    for name, declared in reported.items():
        specification.add_class_trait(name, input_trait(name, declared))
    return specification


@_with_reported_outputs
class _WriteReportInput(Spec):
    mesh_files = InputMultiObject(InputFile(), desc="the surfaces to draw the maps on")
    model_file = InputFile(desc="the model, whose mean image is the underlay of volumes")


class _WriteReportOutput(TraitedSpec):
    report_file = File(exists=True, desc="report.html")
    figure_files = traits.List(File(exists=True), desc="its figures, as files of their own")


@document_traits
class WriteReport(Interface):
    """Write one self-contained HTML page, and its figures, from the result files."""

    activity = "Drawing the report"
    published = ("report_file", "figure_files")
    input_spec = _WriteReportInput
    output_spec = _WriteReportOutput

    @override
    def _work(self, given: dict[str, Any], options: Options, folder: Path) -> object:
        from svmclass.analyses.page import write_report  # which loads Matplotlib

        return write_report(given, folder)

"""The learning curve, as an analysis."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from typing_extensions import override

from svmclass.analyses.analysis import Analysis, Output, Products, ReportInputs
from svmclass.analyses.learning_curve.findings import Curve, curve_of
from svmclass.analyses.learning_curve.run import learning_curve
from svmclass.analyses.learning_curve.text import curve_findings, curve_methods, curve_table
from svmclass.analyses.shared_inputs import ANY_METHOD_OPTIONS, METHOD, STUDY_INPUTS
from svmclass.analyses.study import Study
from svmclass.analyses.subjects import StudyInputs
from svmclass.io.result_files import write_rows
from svmclass.options.catalogue import Options
from svmclass.references import Bibliography
from svmclass.report.blocks import Section, TextBlock
from svmclass.targets.result import Result


class Learning(Analysis):
    """Repeat the whole nested procedure on subsamples of each training fold."""

    name = "learning_curve"
    activity = "Training on subsamples, for the learning curve"
    options = ANY_METHOD_OPTIONS
    settings = {"method": METHOD}
    inputs = STUDY_INPUTS
    outputs = {"learning_curve_file": Output("a row for each size", "learning_curve.tsv")}
    findings = {"learning_curve": Curve}

    @override
    def is_wanted(self, options: Options) -> bool:
        return options.learning_curve

    @override
    def run(self, given: Mapping[str, Any], options: Options, folder: Path) -> Products:
        study = Study(given["method"], StudyInputs.among(given), options)
        curve = learning_curve(study)
        rows = [
            {
                "subjects": point.subjects,
                study.outcome.lead: point.figure.value,
                "low": point.figure.low,
                "high": point.figure.high,
            }
            for point in curve.points
        ]
        file = write_rows(folder / "learning_curve.tsv", rows)
        return Products({"learning_curve_file": file}, {"learning_curve": curve})

    @override
    def verdict(self, result: Result) -> Iterator[str]:
        if curve := curve_of(result):
            yield " ".join(curve_findings(result, curve))

    @override
    def summary(self, result: Result) -> Iterator[TextBlock]:
        if curve := curve_of(result):
            yield curve_table(result, curve)

    @override
    def sections(self, run: ReportInputs) -> Iterator[Section]:
        from svmclass.analyses.learning_curve.sections import curve_picture  # loads Matplotlib

        if curve := curve_of(run.result):
            blocks = curve_picture(run.result, curve), curve_table(run.result, curve)
            yield Section("Learning curve", blocks)

    @override
    def methods_text(
        self, result: Result, files: Mapping[str, Any], cite: Bibliography
    ) -> Iterator[str]:
        if curve := curve_of(result):
            yield from curve_methods(result, curve)

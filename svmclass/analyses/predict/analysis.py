"""Applying a saved model, as an analysis."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from typing_extensions import override

from svmclass.analyses.analysis import Analysis, Input, Output, Products, ReportInputs
from svmclass.analyses.explain.run import FOLDER, check_explicable
from svmclass.analyses.explain.text import NOT_THE_DISEASE, explanation_blocks
from svmclass.analyses.inputs.read import Inputs
from svmclass.analyses.predict.run import apply_model
from svmclass.analyses.shared_inputs import COHORT, PERFORMANCE_OUTPUTS
from svmclass.errors import InputError
from svmclass.model.scoring import known_sites
from svmclass.options.catalogue import Options
from svmclass.options.kinds import SWITCH, Option
from svmclass.options.spelling import option
from svmclass.report.blocks import Section, TextBlock
from svmclass.targets.result import Result
from svmclass.targets.settings import ValidationSettings


class Prediction(Analysis):
    """Score new subjects with a saved model, and validate it where they have labels."""

    name = "apply"
    activity = "Scoring the subjects"
    uses_threads = False
    options = ("explain",)
    settings = {
        "just_adapted": Option(
            SWITCH, "AdaptModel had these subjects' labels: cross-validate that.", False
        )
    }
    inputs = {
        "model_file": Input("the saved model", required=True),
        "features_file": Input("of the new subjects", required=True),
        "labels": Input("to validate against; None where unknown"),
        "groups": Input("for the intervals", honoured=True),
        "confounds_file": Input("for subgroups, and for a model that was adjusted", honoured=True),
        "cohort_file": COHORT,
        "atlas_files": Input("with explain, for sums by region"),
    }
    outputs = {
        **PERFORMANCE_OUTPUTS,
        "contributions_file": Output("each subject's terms", FOLDER, is_reported=True),
        "region_contributions_file": Output("their sums by region", FOLDER, is_reported=True),
        "contribution_files": Output("a map of them for each subject", FOLDER),
    }

    @override
    def check(self, inputs: Inputs, options: Options) -> None:
        model = inputs.model
        assert model is not None
        if model.harmonisation:
            known_sites(model, inputs.confounds)
        atlas = option("atlas")
        if options.explain:
            check_explicable(model)
            if options.atlas and not (model.images and model.is_linear):
                raise InputError(f"{atlas} needs a linear model of images. Leave it out.")
        elif options.atlas:
            raise InputError(
                f"{atlas} needs {option('explain', True)}, whose contributions it sums by region."
            )

    @override
    def run(self, given: Mapping[str, Any], options: Options, folder: Path) -> Products:
        return Products(apply_model(folder=folder, explains=options.explain, **given))

    @override
    def summary(self, result: Result) -> Iterator[TextBlock]:
        if isinstance(result.analysis, ValidationSettings) and result.analysis.explained:
            yield f"Each subject's terms are in {FOLDER}/. {NOT_THE_DISEASE}"

    @override
    def sections(self, run: ReportInputs) -> Iterator[Section]:
        files = run.files
        blocks = explanation_blocks(
            run.result, files.get("contributions_file"), files.get("region_contributions_file")
        )
        yield Section("Explanations", list(blocks))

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
            SWITCH,
            "Whether AdaptModel just used these labels, which the figures then allow for.",
            False,
        )
    }
    inputs = {
        "model_file": Input("the saved model", required=True),
        "features_file": Input("the feature store of the new subjects", required=True),
        "labels": Input("labels to validate the model against; None where unknown"),
        "groups": Input("each subject's group, which the intervals allow for", honoured=True),
        "confounds_file": Input(
            "the confounds, for subgroups and for an adjusted model", honoured=True
        ),
        "cohort_file": COHORT,
        "atlas_files": Input("atlases, whose regions explain sums the contributions in"),
    }
    outputs = {
        **PERFORMANCE_OUTPUTS,
        "contributions_file": Output(
            "with explain, the contributions to each subject's result",
            FOLDER,
            is_reported=True,
            holds="contributions.tsv",
        ),
        "region_contributions_file": Output(
            "those contributions summed by region", FOLDER, is_reported=True, holds="regions.tsv"
        ),
        "contribution_files": Output(
            "a map of each subject's contributions", FOLDER, is_reported=True, holds="contribution"
        ),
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
        from svmclass.analyses.explain.sections import contribution_pictures  # loads Matplotlib

        files = run.files
        blocks = explanation_blocks(
            run.result, files.get("contributions_file"), files.get("region_contributions_file")
        )
        yield Section("Explanations", [*blocks, *contribution_pictures(run)])

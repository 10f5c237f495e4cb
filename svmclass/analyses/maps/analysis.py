"""The final model's maps, as an analysis."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from typing_extensions import override

from svmclass.analyses.analysis import Analysis, Input, Output, Products, ReportInputs, picked
from svmclass.analyses.maps.run import export_maps
from svmclass.analyses.run_maps import MapKind
from svmclass.options.catalogue import Options
from svmclass.references import Bibliography
from svmclass.report.blocks import Section
from svmclass.targets.result import Result


class ModelMaps(Analysis):
    """Write the final model's pattern and weights, in the input's own format and geometry."""

    name = "maps"
    activity = "Writing the maps"
    uses_threads = False
    inputs = {
        "model_file": Input("the saved model, with its provenance_file beside it", required=True),
        "features_file": Input("the feature store of the training subjects", required=True),
        "atlas_files": Input("atlases, for the table by region", honoured=True),
        "confounds_file": Input(
            "needed if the model is harmonised, or is adjusted and has missing values"
        ),
        "cohort_file": Input("the cohort's record, which tells whether an atlas was asked for"),
    }
    outputs = {
        "pattern_files": Output(
            "each feature's covariance with the score", "maps", is_reported=True, holds="pattern"
        ),
        "weight_files": Output(
            "maps of the weights, if the model is linear", "maps", is_reported=True, holds="weights"
        ),
        "regions_file": Output(
            "the maps' means in each region", "maps", is_reported=True, holds="regions.tsv"
        ),
        "region_number_files": Output(
            "maps of each feature's region, by its number in that table",
            "maps",
            is_reported=True,
            holds="region_numbers",
        ),
    }

    @override
    def run(self, given: Mapping[str, Any], options: Options, folder: Path) -> Products:
        inputs = picked(given, "model_file", "features_file", "atlas_files", "confounds_file")
        return Products(export_maps(folder=folder, **inputs))

    @override
    def maps(self, result: Result) -> list[MapKind]:
        return [
            MapKind("pattern", "Pattern", "Covariance"),
            MapKind("weights", "Weights", "Weight"),
        ]

    @override
    def sections(self, run: ReportInputs) -> list[Section]:
        from svmclass.analyses.maps.sections import map_sections  # loads Matplotlib

        return map_sections(run.maps, run.files.get("regions_file"))

    @override
    def methods_text(
        self, result: Result, files: Mapping[str, Any], cite: Bibliography
    ) -> Iterator[str]:
        if files.get("pattern_files"):
            of_pair = " of each pair of classes" if len(result.cohort.names) > 2 else ""
            yield (
                f"A final model was fitted on all subjects{of_pair}. Its pattern is each feature's "
                f"covariance with its score ({cite('haufe2014')})."
            )

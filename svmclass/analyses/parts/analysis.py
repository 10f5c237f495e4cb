"""Each source or region alone, as an analysis."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from typing_extensions import override

from svmclass.analyses.analysis import Analysis, Input, Output, Products, ReportInputs
from svmclass.analyses.inputs.read import Inputs
from svmclass.analyses.parts.findings import PartScore, parts_of
from svmclass.analyses.parts.run import check_several_parts, no_atlas_error, score_parts
from svmclass.analyses.parts.text import (
    mixtures_table,
    part_findings,
    part_methods,
    parts_table,
    region_kind,
)
from svmclass.analyses.run_maps import MapKind
from svmclass.analyses.shared_inputs import (
    ANY_METHOD_OPTIONS,
    FEATURES,
    METHOD,
    STRATA,
    STUDY_INPUTS,
    SUMMARY_ROWS,
)
from svmclass.analyses.study import Study
from svmclass.analyses.subjects import StudyInputs
from svmclass.errors import InputError
from svmclass.options.catalogue import Options
from svmclass.options.spelling import option
from svmclass.references import Bibliography
from svmclass.report.blocks import Section, TextBlock
from svmclass.targets.result import Result


class Parts(Analysis):
    """Cross-validate each source, or each region of an atlas, alone."""

    name = "parts"
    activity = "Cross-validating each source or region alone"
    options = (*ANY_METHOD_OPTIONS, "by_source", "by_region", "permutations")
    settings = {"method": METHOD}
    inputs = STUDY_INPUTS | {
        "features_file": FEATURES,
        "strata": STRATA,
        "atlas_files": Input("the atlases whose regions by_region scores"),
    }
    outputs = {
        "sources_file": Output("each source's score", "sources.tsv"),
        "region_scores_file": Output("each region's score", "region_scores.tsv"),
        "region_map_files": Output(
            "maps of the regions' scores",
            "maps",
            is_reported=True,
            holds="region_score region_p_fwe",
        ),
    }
    findings = {"sources": tuple[PartScore, ...], "regions": tuple[PartScore, ...]}

    @override
    def is_wanted(self, options: Options) -> bool:
        return options.by_source or options.by_region

    @override
    def check(self, inputs: Inputs, options: Options) -> None:
        if options.by_source:
            images = dict.fromkeys(slot.source for slot in inputs.layout.slots)
            check_several_parts([*images, *inputs.cohort.table_parts(inputs.layout.table)])
        if options.by_region and not inputs.atlas_files:
            raise no_atlas_error()

    @override
    def run(self, given: Mapping[str, Any], options: Options, folder: Path) -> Products:
        if not self.is_wanted(options):
            raise InputError(
                f"Set {option('by_source', True)}, {option('by_region', True)} or both."
            )
        study = Study(given["method"], StudyInputs.among(given), replace(options, combine="sum"))
        return score_parts(study, folder, given.get("atlas_files", ()))

    @override
    def verdict(self, result: Result) -> Iterator[str]:
        return part_findings(result)

    @override
    def summary(self, result: Result) -> Iterator[TextBlock]:
        for noun, parts in parts_of(result).items():
            yield parts_table(result, noun, parts, SUMMARY_ROWS)
        if result.mixtures:
            yield mixtures_table([one for one in result.mixtures if one.folds or one.is_final])

    @override
    def maps(self, result: Result) -> list[MapKind]:
        return [region_kind(result)]

    @override
    def sections(self, run: ReportInputs) -> list[Section]:
        from svmclass.analyses.parts.sections import part_sections  # loads Matplotlib

        return part_sections(run.maps)

    @override
    def methods_text(
        self, result: Result, files: Mapping[str, Any], cite: Bibliography
    ) -> Iterator[str]:
        return part_methods(result, cite)

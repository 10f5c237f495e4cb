"""The map of differences, as an analysis."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from typing_extensions import override

from svmclass.analyses.analysis import Analysis, Output, Products, ReportInputs, picked
from svmclass.analyses.differences.findings import DifferenceMap, difference_map_of
from svmclass.analyses.differences.run import map_differences
from svmclass.analyses.differences.text import (
    clusters_table,
    difference_findings,
    difference_methods,
    effect_size_name,
)
from svmclass.analyses.map_design import mapped_subjects
from svmclass.analyses.run_maps import MapKind, difference_kind
from svmclass.analyses.shared_inputs import MAP_INPUTS, MAP_OPTIONS, MAP_SETTINGS, SUMMARY_ROWS
from svmclass.data.features.store import FeatureStore
from svmclass.options.catalogue import Options
from svmclass.references import Bibliography
from svmclass.report.blocks import Section, TextBlock
from svmclass.stats.metrics.intervals import ALPHA
from svmclass.targets.result import Result


class Differences(Analysis):
    """Map each feature's t statistic, with family-wise p-values for features and clusters."""

    name = "differences"
    activity = "Mapping the differences"
    options = MAP_OPTIONS
    settings = MAP_SETTINGS
    inputs = MAP_INPUTS
    outputs = {
        "difference_files": Output(
            "maps of each feature's t statistic", "maps", is_reported=True, holds="difference"
        ),
        "difference_p_files": Output(
            "maps of family-wise p-values, if there were permutations",
            "maps",
            is_reported=True,
            holds="difference_p_fwe",
        ),
        "cluster_files": Output(
            "maps of each feature's cluster", "maps", is_reported=True, holds="clusters"
        ),
        "clusters_file": Output(
            "a row for each cluster", "maps", is_reported=True, holds="clusters.tsv"
        ),
        "subpeaks_file": Output("a row for each further peak of a large cluster", "maps"),
        "effect_size_files": Output(
            "maps of Hedges' g or the partial correlation",
            "maps",
            is_reported=True,
            holds="effect_size",
        ),
    }
    findings = {"difference_map": DifferenceMap}

    @override
    def run(self, given: Mapping[str, Any], options: Options, folder: Path) -> Products:
        store = FeatureStore(given["features_file"]).with_raw_edges()
        subjects = mapped_subjects(store, given, options)
        places = picked(given, "atlas_files", "mesh_files")
        files, difference_map = map_differences(store, subjects, folder, **places)
        return Products(files, {"difference_map": difference_map})

    @override
    def verdict(self, result: Result) -> Iterator[str]:
        difference_map = difference_map_of(result)
        if difference_map and (sentences := list(difference_findings(result, difference_map))):
            yield " ".join(sentences)

    @override
    def summary(self, result: Result) -> Iterator[TextBlock]:
        difference_map = difference_map_of(result)
        clusters = difference_map.clusters if difference_map else ()
        if significant := [row for row in clusters if row.smaller_p <= ALPHA]:
            yield clusters_table(result, significant[:SUMMARY_ROWS])

    @override
    def maps(self, result: Result) -> Iterator[MapKind]:
        if differences := difference_map_of(result):
            yield (kind := difference_kind(result))
            yield replace(
                kind, name="effect_size", title="Effect sizes", label=effect_size_name(differences)
            )

    @override
    def sections(self, run: ReportInputs) -> Iterator[Section]:
        from svmclass.analyses.differences.sections import difference_section  # loads Matplotlib

        yield difference_section(run.maps)

    @override
    def methods_text(
        self, result: Result, files: Mapping[str, Any], cite: Bibliography
    ) -> Iterator[str]:
        difference_map = difference_map_of(result)
        if difference_map and difference_map.undefined != ("",):
            yield from difference_methods(
                result, difference_map, "effect_size_files" in files, cite
            )

"""The searchlight, and a share of its centres, as analyses."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from typing_extensions import override

from svmclass.analyses.analysis import Analysis, Input, Jobs, Output, Products, ReportInputs
from svmclass.analyses.inputs.read import Inputs
from svmclass.analyses.map_design import mapped_subjects
from svmclass.analyses.run_maps import MapKind
from svmclass.analyses.searchlight.findings import SearchlightMap, searchlight_of
from svmclass.analyses.searchlight.maps import write_searchlight
from svmclass.analyses.searchlight.refusals import no_images
from svmclass.analyses.searchlight.search import Search, Share
from svmclass.analyses.searchlight.text import (
    searchlight_clusters_table,
    searchlight_findings,
    searchlight_kind,
    searchlight_methods,
)
from svmclass.analyses.shared_inputs import MAP_INPUTS, MAP_OPTIONS, MAP_SETTINGS, SUMMARY_ROWS
from svmclass.data.features.store import FeatureStore
from svmclass.errors import InputError
from svmclass.io.records import load_record, save_record
from svmclass.options.catalogue import Options
from svmclass.options.kinds import Option, whole
from svmclass.options.spelling import option
from svmclass.references import Bibliography
from svmclass.report.blocks import Section, TextBlock
from svmclass.stats.metrics.intervals import ALPHA
from svmclass.targets.result import Result

_MIN_SHARES = 4  # Even on one machine, so that a run that is killed keeps the finished ones.


def _search(given: Mapping[str, Any], options: Options) -> Search:
    if options.searchlight is None:
        raise InputError(f"Give the radius in mm, as in {option('searchlight', 10)}.")
    store = FeatureStore(given["features_file"])
    return Search(store, mapped_subjects(store, given, options), given.get("mesh_files", ()))


class SearchShare(Analysis):
    """Score some of the searchlight's centres."""

    name = "search"
    activity = "Moving the searchlight"
    options = (*MAP_OPTIONS, "searchlight")
    settings = MAP_SETTINGS | {
        "share": Option(whole(0), "This job's share of the centres, counted from 0.", 0),
        "n_shares": Option(whole(1), "The number of jobs that share the centres.", 1),
    }
    inputs = {name: declared for name, declared in MAP_INPUTS.items() if name != "atlas_files"}
    outputs = {"share_file": Output("what was found at this job's centres", None)}

    @override
    def run(self, given: Mapping[str, Any], options: Options, folder: Path) -> Products:
        share = _search(given, options).run(folder, given["share"], given["n_shares"])
        return Products({"share_file": save_record(folder / "share.npz", share)})


class SearchlightMaps(Analysis):
    """Map how well each neighbourhood predicts the target, with family-wise p-values."""

    name = "searchlight"
    activity = "Mapping the searchlight"
    options = SearchShare.options
    settings = MAP_SETTINGS
    inputs = MAP_INPUTS | {
        "share_files": Input("from SearchlightShare; without them, this node does all the work")
    }
    outputs = {
        "searchlight_files": Output(
            "maps of the AUC or correlation", "maps", is_reported=True, holds="searchlight"
        ),
        "searchlight_p_files": Output(
            "maps of family-wise p-values, if there were permutations",
            "maps",
            is_reported=True,
            holds="searchlight_p_fwe",
        ),
        "searchlight_cluster_files": Output(
            "maps of the clusters", "maps", is_reported=True, holds="searchlight_clusters"
        ),
        "searchlight_clusters_file": Output(
            "a row for each cluster", "maps", is_reported=True, holds="searchlight_clusters.tsv"
        ),
    }
    findings = {"searchlight": SearchlightMap}

    @override
    def is_wanted(self, options: Options) -> bool:
        return options.searchlight is not None

    @override
    def check(self, inputs: Inputs, options: Options) -> None:
        if self.is_wanted(options) and not inputs.layout.slots:
            raise no_images()

    @override
    def jobs(self, arguments: Mapping[str, Any]) -> Jobs:
        count = max(_MIN_SHARES, arguments["permutation_jobs"])
        shares = [{"share": share, "n_shares": count} for share in range(count)]
        return Jobs(SearchShare(), shares, "share_file", "share_files")

    @override
    def run(self, given: Mapping[str, Any], options: Options, folder: Path) -> Products:
        search = _search(given, options)
        shares = [load_record(file, Share) for file in given.get("share_files", ())]
        atlas_files = given.get("atlas_files", ())
        return write_searchlight(search, shares or [search.run(folder)], folder, atlas_files)

    @override
    def verdict(self, result: Result) -> Iterator[str]:
        if searchlight := searchlight_of(result):
            yield " ".join(searchlight_findings(result, searchlight))

    @override
    def summary(self, result: Result) -> Iterator[TextBlock]:
        searchlight = searchlight_of(result)
        clusters = searchlight.clusters if searchlight else ()
        if significant := [row for row in clusters if row.smaller_p <= ALPHA]:
            yield searchlight_clusters_table(result, significant[:SUMMARY_ROWS])

    @override
    def maps(self, result: Result) -> Iterator[MapKind]:
        if searchlight := searchlight_of(result):
            yield searchlight_kind(result, searchlight)

    @override
    def sections(self, run: ReportInputs) -> Iterator[Section]:
        from svmclass.analyses.searchlight.sections import searchlight_blocks  # loads Matplotlib

        if searchlight := searchlight_of(run.result):
            yield Section("Searchlight", list(searchlight_blocks(run, searchlight)))

    @override
    def methods_text(
        self, result: Result, files: Mapping[str, Any], cite: Bibliography
    ) -> Iterator[str]:
        if searchlight := searchlight_of(result):
            yield from searchlight_methods(result, searchlight, cite)

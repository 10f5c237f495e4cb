"""The permutation test, and a share of its permutations, as analyses."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from typing import Any

from typing_extensions import override

from svmclass.analyses.analysis import Analysis, Input, Jobs, Output, Products, ReportInputs
from svmclass.analyses.permutations.run import joined_null, p_values_of, permute
from svmclass.analyses.results import read_result
from svmclass.analyses.shared_inputs import ANY_METHOD_OPTIONS, METHOD, STRATA, STUDY_INPUTS
from svmclass.analyses.study import Study
from svmclass.analyses.subjects import StudyInputs
from svmclass.options.catalogue import Options
from svmclass.options.kinds import Option, whole
from svmclass.options.spelling import option
from svmclass.report.blocks import Section, TextBlock
from svmclass.stats.figures import Figures
from svmclass.targets.result import Result


class PermutationShare(Analysis):
    """Repeat the whole nested procedure on some of the shuffled labels."""

    name = "permute"
    activity = "Permuting the labels"
    options = ANY_METHOD_OPTIONS
    settings = {
        "method": METHOD,
        "n_permutations": Option(whole(1), "How many permutations this job does."),
        "first": Option(whole(0), "The number of this job's first permutation.", 0),
    }
    inputs = STUDY_INPUTS | {
        "strata": STRATA,
        # Without confounds it still tests the other figures.
        "confounds_file": replace(STUDY_INPUTS["confounds_file"], honoured=False),
    }
    outputs = {"null_file": Output("an .npz with each figure of each permutation", None)}

    @override
    def run(self, given: Mapping[str, Any], options: Options, folder: Path) -> Products:
        study = Study(given["method"], StudyInputs.among(given), options)
        null_file = permute(study, given["first"], given["n_permutations"], folder)
        return Products({"null_file": null_file})


class Permutations(Analysis):
    """Join the jobs of a permutation test, and work out its p-values."""

    name = "p_values"
    uses_threads = False
    inputs = {
        "null_files": Input("the null_file of each PermutationTest", required=True),
        "metrics_file": Input("the metrics of the cross-validation to test", required=True),
    }
    outputs = {
        "null_file": Output("each figure of each permutation", "null.npz", is_reported=True),
    }
    findings = {"permutation": Figures[float | None]}

    @override
    def is_wanted(self, options: Options) -> bool:
        return options.permutations > 0

    @override
    def jobs(self, arguments: Mapping[str, Any]) -> Jobs:
        total = arguments["permutations"]
        count = min(arguments["permutation_jobs"], total)
        ends = [total * job // count for job in range(count + 1)]
        shares = [{"first": first, "n_permutations": end - first} for first, end in pairwise(ends)]
        return Jobs(PermutationShare(), shares, "null_file", "null_files")

    @override
    def run(self, given: Mapping[str, Any], options: Options, folder: Path) -> Products:
        result = read_result(given["metrics_file"])
        null = joined_null(given["null_files"], result, given["metrics_file"])
        findings = {
            "permutation": p_values_of(result, null),
            "analysis": {"permutations": null.index.size, "permute_within": null.within},
        }
        return Products({"null_file": null.write(folder / "null.npz")}, findings)

    @override
    def summary(self, result: Result) -> Iterator[TextBlock]:
        if result.cross_validation and result.permutation is None:
            yield (
                "No permutation test was run. To get p-values, run again with "
                f"{option('permutations', 999)}."
            )

    @override
    def sections(self, run: ReportInputs) -> Iterator[Section]:
        from svmclass.analyses.permutations.sections import null_pictures  # loads Matplotlib

        yield Section("Against chance", [*null_pictures(run), *self.summary(run.result)])

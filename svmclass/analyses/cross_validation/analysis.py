"""The cross-validation of a method, and a share of its folds, as analyses."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from typing_extensions import override

from svmclass.analyses.analysis import Analysis, Input, Jobs, Output, Products
from svmclass.analyses.cross_validation.fold_jobs import score_folds
from svmclass.analyses.cross_validation.run import run_study
from svmclass.analyses.inputs.read import Inputs
from svmclass.analyses.shared_inputs import (
    ANY_METHOD_OPTIONS,
    METHOD,
    MODEL_OUTPUTS,
    PERFORMANCE_OUTPUTS,
    STRATA,
    STUDY_INPUTS,
    STUDY_OPTIONS,
)
from svmclass.analyses.study import Study
from svmclass.analyses.subjects import StudyInputs
from svmclass.options.catalogue import Options, names_in
from svmclass.options.commands import COMMANDS
from svmclass.options.kinds import Option, whole
from svmclass.options.spelling import advice
from svmclass.svm.kernels.mixtures import check_several
from svmclass.targets.binary.ensemble import EnsembleMethod
from svmclass.targets.registry import METHODS


class FoldShare(Analysis):
    """Fit and score some of the outer folds, so that several jobs can share a long run."""

    name = "folds"
    activity = "Fitting the outer folds"
    options = ANY_METHOD_OPTIONS
    settings = {
        "method": METHOD,
        "job": Option(whole(0), "Which share of the folds this is, from 0.", 0),
        "fold_jobs": Option(whole(1), "How many shares there are."),
    }
    inputs = STUDY_INPUTS | {"strata": replace(STRATA, honoured=False)}
    outputs = {"fold_file": Output("the held-out scores of these folds", None)}

    @override
    def run(self, given: Mapping[str, Any], options: Options, folder: Path) -> Products:
        study = Study(given["method"], StudyInputs.among(given), options)
        return Products({"fold_file": score_folds(study, given["job"], given["fold_jobs"], folder)})


class CrossValidation(Analysis):
    """Cross-validate one method, then fit it on everyone. Other analyses add to its result."""

    inputs = STUDY_INPUTS | {
        "fold_files": Input("the fold_file of each ScoreFolds, if those fitted the outer folds")
    }

    def __init__(self, method: str) -> None:
        self.name = method
        self.activity = f"Cross-validating the {METHODS[method].noun}"
        self.options = names_in(*STUDY_OPTIONS, "model", *COMMANDS[method].method_options)
        self.outputs = {
            **PERFORMANCE_OUTPUTS,
            **MODEL_OUTPUTS,
            "full_model_file": Output("the same file as model_file", None),
        }
        if method == EnsembleMethod.name:
            ranking = Output("how often each table column was selected", "features.tsv")
            self.outputs = {**self.outputs, "ranking_file": ranking}

    @override
    def check(self, inputs: Inputs, options: Options) -> None:
        if options.combine == "tuned":
            check_several(inputs.layout.sources, advice("combine", "tuned"))

    @override
    def jobs(self, arguments: Mapping[str, Any]) -> Jobs | None:
        count = arguments["fold_jobs"]
        if count == 1:
            return None
        return Jobs(FoldShare(), [{"job": job} for job in range(count)], "fold_file", "fold_files")

    @override
    def run(self, given: Mapping[str, Any], options: Options, folder: Path) -> Products:
        study = Study(self.name, StudyInputs.among(given), options)
        return Products(run_study(study, folder, given.get("fold_files", ())))

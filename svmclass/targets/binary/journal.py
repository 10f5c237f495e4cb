"""What a journal asks of a study of risks (TRIPOD+AI): the figures' tables, and a checklist."""

from collections.abc import Iterator
from typing import Any

from svmclass.report.blocks import ReportTable
from svmclass.targets.binary.result import BinaryResult
from svmclass.targets.text import estimate_cells

Row = dict[str, Any]


def risk_tables(result: BinaryResult) -> dict[str, list[Row]]:
    """Return the rows behind each figure of the risks, and those of the checklist."""
    return {
        "calibration_curve": [
            {"predicted": point.predicted, **estimate_cells("observed", point.observed)}
            for point in result.calibration_curve or ()
        ],
        "decision_curve": list(map(vars, result.net_benefit or ())),
        "risk_by_predictor": [
            {"predictor": found.predictor, "value": value, "risk": risk}
            for found in result.risk_by_predictor or ()
            for value, risk in zip(found.levels or found.values or (), found.risks, strict=True)
        ],
        "checklist": [{"item": item, "where": where} for item, where in _checklist(result)],
    }


_YOURS = "left to the authors"


def _checklist(result: BinaryResult) -> list[tuple[str, str]]:
    if not (result.net_benefit and result.cohort.is_testable):
        return []
    done = {
        "Who was left out, and why": "Subjects; subjects.tsv",
        "Characteristics and missing values": "Subjects; cohort.tsv"
        if result.description
        else "add --describe",
        "Events per candidate predictor": result.events_per_predictor and "Subjects",
        "The new cohort beside the training one": not result.cross_validation
        and "Subjects; cohort.tsv",
        "Model building, class imbalance and missing values": result.cross_validation and "Methods",
        "Discrimination, with intervals": "Results; metrics.json",
        "Calibration": "Predicted risk; tables/calibration_curve.tsv",
        "Clinical utility": "Predicted risk; tables/decision_curve.tsv",
        "How the risk follows each predictor": result.risk_by_predictor
        and "Predicted risk; tables/risk_by_predictor.tsv",
        "Performance in subgroups": "Confounds; tables/subgroups.tsv"
        if result.confounds
        else "add --confound",
        "The full model": result.cross_validation and "model.npz",
    }
    yours = (
        *["External validation: `svmclass predict` on another centre"]
        * bool(result.cross_validation),
        "Intended use, users and place in the care pathway",
        "Source of the data, dates, setting, eligibility and treatments",
        "How the outcome and predictors were defined, timed and blinded",
        "Why this sample size is enough",
        "Fairness across sociodemographic groups",
        "Which risk thresholds matter to patients",
        "Ethics, protocol, registration, funding and conflicts of interest",
        "Patient and public involvement",
        "Sharing of data and code; limitations",
    )
    found = [(item, where) for item, where in done.items() if isinstance(where, str)]
    return [*found, *((item, _YOURS) for item in yours)]


def checklist_tables(result: BinaryResult) -> Iterator[ReportTable]:
    """Where each topic is covered, or that it is not."""
    if rows := _checklist(result):
        yield ReportTable(
            "Topics of the TRIPOD+AI statement (Collins et al., BMJ 2024;385:e078378).",
            ("Topic", "Where"),
            rows,
            "This is a guide. The journal will want the statement's own checklist.",
            text_columns=2,
        )

"""What a journal asks of a study of risks (TRIPOD+AI): the figures' tables, and a checklist."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from svmclass.io.results import write_rows
from svmclass.metrics.intervals import Estimate
from svmclass.report.blocks import Table
from svmclass.report.views import view_of
from svmclass.results.base import Result
from svmclass.results.two_classes import BinaryResult

Row = dict[str, Any]


def write_journal_tables(folder: Path, result: Result) -> list[Path]:
    """Those that the result has figures for."""
    tables = _of_risks(result) if isinstance(result, BinaryResult) else {}
    tables["subgroups"] = list(_subgroups(result))
    if any(tables.values()):
        folder.mkdir(exist_ok=True)
    return [write_rows(folder / f"{name}.tsv", rows) for name, rows in tables.items() if rows]


def _of_risks(result: BinaryResult) -> dict[str, list[Row]]:
    return {
        "calibration_curve": [
            {"predicted": point.predicted, **_cells("observed", point.observed)}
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


def _cells(name: str, estimate: Estimate | None) -> Row:
    ends = {name: "value", f"{name}_low": "low", f"{name}_high": "high"}
    return {heading: getattr(estimate, end, None) for heading, end in ends.items()}


def _subgroups(result: Result) -> Iterator[Row]:
    measures, is_binary = view_of(result.cohort).in_strata, isinstance(result, BinaryResult)
    for name, confound in (result.confounds or {}).items():
        for found in confound.strata:
            row = {"confound": name, "level": found.name}
            counts = ("positives", "negatives") if is_binary else ("subjects",)
            row |= {count: getattr(found, count) for count in counts}
            for measure in measures:
                row |= _cells(measure.key, measure.of(found.metrics))
            if is_binary:
                row["mean_risk"] = found.mean_risk
                row |= _cells("observed_over_expected", found.observed_over_expected)
            yield row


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
        "The new cohort beside the training one": not result.design and "Subjects; cohort.tsv",
        "Model building, class imbalance and missing values": result.design and "Methods",
        "Discrimination, with intervals": "Results; metrics.json",
        "Calibration": "Predicted risk; tables/calibration_curve.tsv",
        "Clinical utility": "Predicted risk; tables/decision_curve.tsv",
        "How the risk follows each predictor": result.risk_by_predictor
        and "Predicted risk; tables/risk_by_predictor.tsv",
        "Performance in subgroups": "Confounds; tables/subgroups.tsv"
        if result.confounds
        else "add --confound",
        "The full model": result.design and "model.npz",
    }
    yours = (
        *["External validation: `svmclass predict` on another centre"] * bool(result.design),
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


def checklist_tables(result: Result) -> Iterator[Table]:
    """Where each topic is covered, or that it is not."""
    if isinstance(result, BinaryResult) and (rows := _checklist(result)):
        yield Table(
            "Topics of the TRIPOD+AI statement (Collins et al., BMJ 2024;385:e078378).",
            ("Topic", "Where"),
            rows,
            "This is a guide. The journal will want the statement's own checklist.",
            text_columns=2,
        )

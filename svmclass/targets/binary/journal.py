"""What a journal asks of a study of risks: the data behind its figures, and a TRIPOD+AI list."""

from collections.abc import Callable, Iterator

from svmclass.options.spelling import flag, option
from svmclass.report.blocks import ReportTable
from svmclass.targets.binary.result import BinaryResult
from svmclass.targets.tables import JournalRow, estimate_cells

_LEFT_TO_AUTHORS = "left to the authors"
_AUTHORS_TOPICS = (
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


def risk_tables(result: BinaryResult) -> dict[str, list[JournalRow]]:
    """Return the rows behind each figure of the risks, and of the checklist, by file stem."""
    calibration = [
        {"predicted": point.predicted, **estimate_cells("observed", point.observed)}
        for point in result.calibration_curve or ()
    ]
    partial_dependence = [
        {"predictor": curve.predictor, "value": value, "risk": risk}
        for curve in result.risk_by_predictor or ()
        for value, risk in zip(curve.levels or curve.values or (), curve.risks, strict=True)
    ]
    # The file is data, so it names options in the same way whoever asked for the run.
    checklist = [{"item": topic, "where": where} for topic, where in _checklist(result, flag)]
    return {
        "calibration_curve": calibration,
        "decision_curve": [vars(point) for point in result.net_benefit or ()],
        "risk_by_predictor": partial_dependence,
        "checklist": checklist,
    }


def checklist_tables(result: BinaryResult) -> Iterator[ReportTable]:
    """Yield the table of where the report covers each TRIPOD+AI topic, if the model gives risks."""
    if rows := list(_checklist(result, option)):
        yield ReportTable(
            "Topics of the TRIPOD+AI statement (Collins et al., BMJ 2024;385:e078378).",
            ("Topic", "Where"),
            rows,
            "This is a guide. The journal will want the statement's own checklist.",
            text_columns=2,
        )


def _checklist(result: BinaryResult, spell: Callable[[str], str]) -> Iterator[tuple[str, str]]:
    """Yield each TRIPOD+AI topic with where it is covered, or with what would cover it.

    ``spell`` writes the name of an option. A run that assessed no risks has no checklist.
    """
    if not (result.net_benefit and result.cohort.is_testable):
        return
    yield "Who was left out, and why", "Subjects; subjects.tsv"
    where = "Subjects; cohort.tsv" if result.description else f"add {spell('describe')}"
    yield "Characteristics and missing values", where
    if result.events_per_predictor:
        yield "Events per candidate predictor", "Subjects"
    if result.cross_validation:
        yield "Model building, class imbalance and missing values", "Methods"
    else:
        yield "The new cohort beside the training one", "Subjects; cohort.tsv"
    yield "Discrimination, with intervals", "Results; metrics.json"
    yield "Calibration", "Predicted risk; tables/calibration_curve.tsv"
    yield "Clinical utility", "Predicted risk; tables/decision_curve.tsv"
    if result.risk_by_predictor:
        yield "How the risk follows each predictor", "Predicted risk; tables/risk_by_predictor.tsv"
    where = "Confounds; tables/subgroups.tsv" if result.confounds else f"add {spell('confound')}"
    yield "Performance in subgroups", where
    if result.cross_validation:
        yield "The full model", "model.npz"
        yield "External validation: `svmclass predict` on another centre", _LEFT_TO_AUTHORS
    for topic in _AUTHORS_TOPICS:
        yield topic, _LEFT_TO_AUTHORS

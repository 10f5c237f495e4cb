"""What `svmclass check` prints."""

from collections import defaultdict

from svmclass.analyses.results import Checked
from svmclass.targets.registry import text_of
from svmclass.words import counted, listed


def feature_counts(counts: dict[str, int]) -> str:
    """Return each source's number of features, as in "327,684 (thickness), 3 (table)"."""
    return ", ".join(f"{count:,} ({source})" for source, count in counts.items())


def check_lines(checked: Checked) -> list[str]:
    """Who matched, and what the audit found."""
    cohort, causes = checked.cohort, defaultdict(list)
    for entry in cohort.left_out:
        causes[entry.cause].append(entry)
    lines = [
        f"Matched: {cohort.subjects} of {counted(cohort.rows, 'row')}",
        *text_of(cohort).checked(),
        f"Features: {feature_counts(checked.features)}",
        *(
            f"Left out: {listed(entry.subject for entry in alike)} "
            f"({'' if alike[0].reason == cause else f'{alike[0].subject} '}{alike[0].reason})"
            for cause, alike in causes.items()
        ),
        *(f"Note: {note}" for note in checked.notes),
        *(f"Warning: {warning}" for warning in checked.warnings),
    ]
    return lines if checked.warnings else [*lines, "No warnings."]

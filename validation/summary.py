"""The report of what a sweep found, as Markdown."""

from collections import Counter

from validation import judge
from validation.factors import describe

SUSPECTS_SHOWN = 15  # of a family with a cell for every row and check


def summary(rows, findings):
    """Return the report of a sweep of ``rows``, a dictionary by their numbers."""
    parts = [_rows_table(rows, findings)]
    for heading, cells in findings.families.items():
        if cells:
            parts.append(_family(heading, cells))
    parts += [_refusals(findings), _errors(findings), _verdict(findings)]
    return "\n\n".join(filter(None, parts))


def _rows_table(rows, findings):
    screened = Counter(row for row, _ in findings.screen)
    confirmed = Counter(row for row, _ in findings.confirmation)
    outcomes = (*findings.screen, *findings.confirmation)
    refused = Counter(row for row, outcome in outcomes if outcome["refusal"])
    lines = [
        (number, describe(row), screened[number], confirmed[number], refused[number])
        for number, row in rows.items()
    ]
    return "## Rows\n\n" + _table(("row", "options", "screened", "confirmed", "refused"), lines)


def _family(heading, cells):
    """Tabulate every cell of a pooled or small family, and otherwise the worst."""
    failed = judge.failures(cells)
    shown = cells
    if cells[0].row != judge.ALL_ROWS and len(cells) > 2 * SUSPECTS_SHOWN:
        shown = judge.suspects(cells)[: len(failed) + SUSPECTS_SHOWN]
    lines = [
        (
            cell.row or "all",
            cell.check,
            len(cell.readings),
            f"{cell.mean:.3f}",
            cell.bounds,
            f"{cell.p:.1g}",
            "FAILS" if cell in failed else "outside, within chance" if cell.is_outside else "",
        )
        for cell in shown
    ]
    table = _table(("row", "check", "cohorts", "mean", "bounds", "p", "verdict"), lines)
    return f"## {heading}: {len(failed)} of {len(cells)} cells fail\n\n{table}"


def _refusals(findings):
    """List each row's first refusal."""
    first = {}
    for row, outcome in (*findings.screen, *findings.confirmation):
        if outcome["refusal"]:
            first.setdefault(row, " ".join(outcome["refusal"].split()))
    lines = [f"- Row {row}: {message}" for row, message in sorted(first.items())]
    return "\n".join(["## Refusals", "", *lines]) if lines else ""


def _errors(findings):
    lines = [
        f"- Row {row}, seed {one['seed']} ({one['key']}): {one['error'].strip().splitlines()[-1]}"
        for row, one in findings.errors
    ]
    return "\n".join(["## Errors", "", *lines]) if lines else ""


def _verdict(findings):
    cohorts = len(findings.screen) + len(findings.confirmation)
    if findings.has_failed:
        return f"The sweep FAILS, on {cohorts} simulated cohorts."
    if findings.unfinished:
        return f"Nothing has failed in {cohorts} cohorts, with {findings.unfinished} still to run."
    return f"The sweep passes, on {cohorts} simulated cohorts."


def _table(header, lines):
    rule = ["---"] * len(header)
    return "\n".join(f"| {' | '.join(map(str, line))} |" for line in (header, rule, *lines))

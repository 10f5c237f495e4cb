"""The section on what made up each new subject's result."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from svmclass.io.result_files import as_numbers, read_tsv
from svmclass.report.blocks import MAX_ROWS, Block, ReportTable
from svmclass.targets.result import Result

_LARGEST, _MAX_SUBJECTS = 3, 1000
NOT_THE_DISEASE = (
    "These explain the model, not the disease: a feature can count only because it cancels noise "
    "in others, and changing it would not change the subject's outcome."
)


def explanation_blocks(
    result: Result, contributions_file: Path | None, regions_file: Path | None
) -> Iterator[Block]:
    """Each subject's largest terms."""
    if contributions_file is None:
        return
    columns, names = read_tsv(contributions_file), result.cohort.names
    if "contribution" in columns:
        yield (
            "A contribution is a feature's weight times its distance from the training mean. With "
            f"the baseline, they sum to the {'score' if names else 'prediction'}. {NOT_THE_DISEASE}"
        )
    else:
        outcome = {0: "prediction", 2: "risk"}.get(len(names), "pair's score")
        yield (
            f"A change is the {outcome} less what it would be with that predictor averaged out, as "
            f"a missing one is. Changes do not sum to the {outcome}. {NOT_THE_DISEASE}"
        )
    yield _largest("The largest for each subject.", columns, contributions_file.name)
    if regions_file:
        yield _largest("The largest sums by region.", read_tsv(regions_file), regions_file.name)


def _largest(caption: str, columns: dict[str, list[str]], file: str) -> ReportTable:
    *keys, last = columns
    whose, terms = [key for key in keys if key in ("subject", "pair")], defaultdict(list)
    several = len(set(columns["source"])) > 1
    for row, value in enumerate(as_numbers(columns[last])):
        cells = {key: columns[key][row] for key in keys}
        if "region" in cells:
            name = f"{cells['hemi']} {cells['region']}".strip() + f" ({cells['source']})" * several
        else:
            name = cells["source"] if cells["feature"] == "all" else cells["feature"]
        if (cells["source"], name) != ("model", "baseline"):
            terms[tuple(cells[key] for key in whose)].append((name, value))
    rows = [
        [
            *key,
            "; ".join(
                f"{name} {value:+z.3g}"
                for name, value in sorted(own, key=lambda term: -abs(term[1]))[:_LARGEST]
            ),
        ]
        for key, own in list(terms.items())[:_MAX_SUBJECTS]
    ]
    header = [*map(str.capitalize, whose), f"{last.capitalize()}s"]
    note = f"explanations/{file} has them all."
    return ReportTable(caption, header, rows, note, len(header), folded=len(rows) > MAX_ROWS)

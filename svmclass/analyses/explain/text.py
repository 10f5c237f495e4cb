"""The page's section on which features made up each new subject's result."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path

from svmclass.io.result_files import as_numbers, read_tsv
from svmclass.report.blocks import MAX_ROWS, Block, ReportTable
from svmclass.targets.result import Result

NOT_THE_DISEASE = (
    "These explain the model, not the disease: a feature can count only because it cancels noise "
    "in others, and changing it would not change the subject's outcome."
)
_TERMS_PER_SUBJECT = 3
_MAX_SUBJECTS = 1000


def explanation_blocks(
    result: Result, contributions_file: Path | None, regions_file: Path | None
) -> Iterator[Block]:
    """Yield a paragraph on how to read explanations, and tables of each subject's largest terms.

    Parameters
    ----------
    result : Result
        The result of applying a saved model.
    contributions_file : Path or None
        The TSV file of each feature's term for each subject. If None, nothing is yielded.
    regions_file : Path or None
        The TSV file of those terms summed over each region of an atlas, if there is one.
    """
    if contributions_file is None:
        return
    columns = read_tsv(contributions_file)
    classes = len(result.cohort.names)
    if "contribution" in columns:
        output = "score" if classes else "prediction"
        yield (
            "A contribution is a feature's weight times its distance from the training mean. With "
            f"the baseline, they sum to the {output}. {NOT_THE_DISEASE}"
        )
    else:
        output = {0: "prediction", 2: "risk"}.get(classes, "pair's score")
        yield (
            f"A change is the {output} less what it would be with that predictor averaged out, as "
            f"a missing one is. Changes do not sum to the {output}. {NOT_THE_DISEASE}"
        )
    yield _largest_terms("The largest for each subject.", columns, contributions_file.name)
    if regions_file:
        caption = "The largest sums by region."
        yield _largest_terms(caption, read_tsv(regions_file), regions_file.name)


def _largest_terms(caption: str, columns: dict[str, list[str]], file_name: str) -> ReportTable:
    """Return a table of the largest terms for each subject, or for each subject and class pair.

    ``columns`` are those of the named file of explanations, whose last column holds the terms.
    """
    *label_columns, value_column = columns
    key_columns = [name for name in label_columns if name in ("subject", "pair")]
    has_several_sources = len(set(columns["source"])) > 1
    terms_by_key = defaultdict(list)
    for row, value in enumerate(as_numbers(columns[value_column])):
        cells = {column: columns[column][row] for column in label_columns}
        name = _term_name(cells, has_several_sources)
        if (cells["source"], name) != ("model", "baseline"):
            terms_by_key[tuple(cells[column] for column in key_columns)].append((name, value))

    rows = []
    for key, terms in list(terms_by_key.items())[:_MAX_SUBJECTS]:
        largest = sorted(terms, key=lambda term: -abs(term[1]))[:_TERMS_PER_SUBJECT]
        rows.append([*key, "; ".join(f"{name} {value:+z.3g}" for name, value in largest)])
    header = [*map(str.capitalize, key_columns), f"{value_column.capitalize()}s"]
    return ReportTable(
        caption,
        header,
        rows,
        f"explanations/{file_name} has them all.",
        text_columns=len(header),
        folded=len(rows) > MAX_ROWS,
    )


def _term_name(cells: Mapping[str, str], has_several_sources: bool) -> str:
    """Return the name of the region, feature or whole source in one row of explanations."""
    if "region" in cells:
        region = f"{cells['hemi']} {cells['region']}".strip()
        return f"{region} ({cells['source']})" if has_several_sources else region
    return cells["source"] if cells["feature"] == "all" else cells["feature"]

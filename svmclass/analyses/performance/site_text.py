"""What is said of figures that compare subjects only within the sites that were left out."""

from collections.abc import Iterator

from svmclass.io.names import find_name
from svmclass.targets.registry import text_of
from svmclass.targets.result import Result


def is_left_out(result: Result, confound: str) -> bool:
    """Whether the folds are this confound's levels, whose results are then shown as the folds'."""
    column = result.cross_validation.cv.column if result.cross_validation else None
    return bool(column and find_name(confound, [column]))


def site_findings(result: Result) -> Iterator[str]:
    """For the verdict: why the figures are within sites, and what they would be across them."""
    if not (result.pooled and (column := result.compared_within)):
        return
    view = text_of(result.cohort)
    measure = view.chance[0]
    yield (
        f"{view.within_sites} compare subjects only within a level of {column}. Across the levels "
        f"the {measure.noun} is {measure.in_prose(result.pooled)}, but that is no evidence: a "
        f"level's scores shift together, and the shift may follow its {view.site_loss}."
    )


def site_methods(result: Result) -> Iterator[str]:
    """For a paper: how those figures were formed."""
    if column := result.compared_within:
        yield text_of(result.cohort).within_site_methods(column)

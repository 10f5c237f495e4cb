"""What a report says of the gain from the other sources, beyond the columns of ``--columns``."""

from collections.abc import Iterator

from svmclass.report.wording import format_number, format_p, with_interval
from svmclass.stats.outcome import LOWER_IS_BETTER
from svmclass.targets.registry import text_of
from svmclass.targets.result import COLUMNS_ALONE, Result
from svmclass.words import counted, joined

_MAX_NAMES = 5


def columns_in_words(result: Result) -> str:
    """Return the names of the columns that were cross-validated alone, or else their number."""
    assert result.cross_validation is not None
    names = result.cross_validation.columns_alone or ()
    if len(names) > _MAX_NAMES:
        return f"the {counted(len(names), 'chosen column')}"
    return joined(names)


def shows_gain(result: Result) -> bool:
    """Return whether the model is shown to be better than the same method on the columns alone.

    With nothing to learn, the columns alone can fall below chance. To beat that is no gain, so the
    model must beat chance too.
    """
    gain = result.gain
    assert gain is not None
    measures = text_of(result.cohort).measures
    is_better = gain.high < 0 if result.outcome_type.lead in LOWER_IS_BETTER else gain.low > 0
    return bool(is_better and measures.ranking.of(result.model).low > measures.chance)


def added_value_verdict(result: Result) -> Iterator[str]:
    """Yield the verdict's paragraph on what the other features add, if the run tested that."""
    gain = result.gain
    if gain is None or result.baselines is None:
        return
    measure = text_of(result.cohort).measures.against_baselines
    columns = columns_in_words(result)
    claim = "The other features add to"
    if not shows_gain(result):
        claim = "There is no evidence that the other features add to"
    alone = format_number(measure.of(result.baselines[COLUMNS_ALONE]).value, measure.spec)
    together = format_number(measure.of(result.model).value, measure.spec)
    difference = with_interval(gain, f"+{measure.spec}", label="95% CI ")
    yield (
        f"{claim} {columns}: the {measure.noun} was {together} with them and {alone} without, a "
        f"difference of {difference}, p = {format_p(gain.p)}."
    )


def added_value_methods(result: Result) -> Iterator[str]:
    """Yield the methods text on the model of the columns alone, if there was one."""
    if result.gain is not None:
        measure = text_of(result.cohort).measures.against_baselines
        yield (
            f"To test what the other features added, the whole nested procedure was repeated on "
            f"{columns_in_words(result)} alone, in the same outer folds, and the two models were "
            f"compared by their paired difference in {measure.noun}."
        )

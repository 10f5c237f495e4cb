"""What a report says of the gain from the other sources, beyond the columns of ``--columns``."""

from collections.abc import Iterator

from svmclass.analyses.performance.gain import credited_confounds, p_of_gain, p_of_lead
from svmclass.options.spelling import option
from svmclass.report.wording import format_number, format_p, with_interval
from svmclass.stats.metrics.intervals import ALPHA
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
    """Return whether the model is shown to beat both chance and the same method on the columns."""
    return p_of_gain(result) <= ALPHA


def added_value_verdict(result: Result) -> Iterator[str]:
    """Yield the verdict's paragraph on what the other features add, if the run tested that."""
    gain = result.gain
    if gain is None or result.baselines is None:
        return
    measure = text_of(result.cohort).measures.against_baselines
    confounds = credited_confounds(result)
    claim = "The other features seem to add to" if confounds else "The other features add to"
    if not shows_gain(result):
        claim = "There is no evidence that the other features add to"
    adjusted = result.analysis.adjusted_for
    after = f", after adjusting for {joined(adjusted)}" if adjusted else ""
    alone = format_number(measure.of(result.baselines[COLUMNS_ALONE]).value, measure.spec)
    together = format_number(measure.of(result.model).value, measure.spec)
    difference = with_interval(gain, f"+{measure.spec}", label="95% CI ")
    sentences = [
        f"{claim} {columns_in_words(result)}{after}: the {measure.noun} was {together} with them "
        f"and {alone} without, a difference of {difference}, p = {format_p(gain.p)}."
    ]
    if shows_gain(result) and confounds:
        sentences.append(
            f"That could be the effect of {joined(confounds)}, which neither model allows for. To "
            f"rule it out, add {option('adjust', True)}."
        )
    elif gain.p <= ALPHA < p_of_lead(gain, result.model):
        sentences.append("The model itself is not shown to beat chance.")
    yield " ".join(sentences)


def added_value_methods(result: Result) -> Iterator[str]:
    """Yield the methods text on the model of the columns alone, if there was one."""
    if result.gain is not None:
        measure = text_of(result.cohort).measures.against_baselines
        yield (
            f"To test what the other features added, the whole nested procedure was repeated on "
            f"{columns_in_words(result)} alone, in the same outer folds, and the two models were "
            f"compared by their paired difference in {measure.noun}."
        )

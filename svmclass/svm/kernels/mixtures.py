"""The weightings of several sources' kernels that an inner cross-validation may choose among.

A *source* is one kind of features, such as cortical thickness or the table's columns.
"""

from collections.abc import Sequence

from svmclass.errors import InputError
from svmclass.options.spelling import option

LEADING_SHARE = 0.75  # of the total weight, for the source that leads a mixture


def check_several(
    sources: Sequence[str], asked_by: str, tables: str = "all table columns together"
) -> None:
    """Refuse an option that needs several sources of features, if there is only one.

    ``asked_by`` is that option, spelled as the error message should show it, and ``tables``
    says which table columns it takes as a source.
    """
    if len(sources) < 2:
        raise InputError(
            f"{asked_by} needs several sources, and there is only {sources[0]}. "
            f"Each {option('measure')}, {option('fwhm')}, {option('images')} and "
            f"{option('stack')} is one, as are {tables}."
        )


def mixtures_of(sources: Sequence[str]) -> dict[str, dict[str, float]]:
    """Return the candidate weightings of two or more sources, as ``{name: {source: weight}}``.

    They come in the order that wins ties: the plain sum, each source in the lead, and each source
    alone. The weights of each sum to the number of sources, so that a given C suits them all.
    """
    count = len(sources)
    mixtures = {"sum": dict.fromkeys(sources, 1.0)}
    for name, share in (("mostly {}", LEADING_SHARE), ("{} alone", 1.0)):
        for leader in sources:
            weights = dict.fromkeys(sources, count * (1 - share) / (count - 1))
            weights[leader] = count * share
            mixtures[name.format(leader)] = weights
    return mixtures

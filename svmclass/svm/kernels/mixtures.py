"""The weightings of several sources that an inner loop may choose among."""

from collections.abc import Sequence

from svmclass.errors import InputError

LEADING_SHARE = 0.75


def check_several(sources: Sequence[str], option: str) -> None:
    """Refuse an option that needs more than one source."""
    if len(sources) < 2:
        raise InputError(
            f"{option} needs several sources, and there is only {sources[0]}. Each --measure, "
            "--fwhm, --images and --stack is one, as are all table columns together."
        )


def mixtures_of(sources: Sequence[str]) -> dict[str, dict[str, float]]:
    """By name, in the order that wins ties: the sum, each source in the lead, and each alone.

    The weights of each sum to the number of sources, so that a given C suits them all.
    """
    count, mixtures = len(sources), {"sum": dict.fromkeys(sources, 1.0)}
    for name, share in (("mostly {}", LEADING_SHARE), ("{} alone", 1.0)):
        for leader in sources:
            others = dict.fromkeys(sources, count * (1 - share) / (count - 1))
            mixtures[name.format(leader)] = others | {leader: count * share}
    return mixtures

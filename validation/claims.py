"""Which nuisances a row's options claim to rule out of each figure and p-value.

Two nuisances, site and age, can give a model a true but unwanted way to the target. A figure is
judged only on cohorts whose features follow just those that it claims to rule out.
"""

from dataclasses import dataclass

SITE = frozenset({"site"})
AGE = frozenset({"age"})
NOTHING = frozenset()


@dataclass(frozen=True)
class Claims:
    """The nuisances that a row's options claim to rule out, as a set for each kind of result."""

    named: frozenset  # by any option; the target follows these in every cohort of the row
    saved_model: frozenset  # out of the scores themselves, and so out of predict's headline
    headline: frozenset  # out of the cross-validated AUC or correlation
    permutation: frozenset  # out of the headline's p-values
    confounds: frozenset  # out of the matched AUC or partial correlation, and the difference map

    @classmethod
    def of(cls, row):
        """Read the claims off a row's options."""
        given = _when(row["confound_site"], SITE) | _when(row["confound_age"], AGE)
        harmonised = _when(row["harmonise"], SITE)
        left_out = _when(row["cv"] == "by:site", SITE)
        strata = _when(row["permute_within"], SITE)
        removed = harmonised | _when(row["adjust"], given)
        return cls(
            named=given | harmonised | left_out | strata,
            saved_model=removed,
            headline=removed | left_out,
            permutation=removed | left_out | strata,
            confounds=given | harmonised | left_out,
        )


def _when(condition, nuisances):
    return nuisances if condition else NOTHING

"""The largest inputs that svmclass accepts."""

from svmclass.errors import InputError
from svmclass.options.spelling import option

MAX_SUBJECTS = 10_000
MAX_IMAGE_FEATURES = 20_000_000
MAX_CLASSES = 12
MAX_COLUMNS = 20_000
MAX_ANALYSES = 1_000  # in one study file
MAX_TABLE_BYTES = 500_000_000


def check_limit(count: int, limit: int, what: str, way_out: str) -> None:
    """Refuse a count of ``what`` that is over its limit, with the advice ``way_out``."""
    if count > limit:
        raise InputError(f"There are {count:,} {what}, and the limit is {limit:,}. {way_out}")


def check_subjects(count: int) -> None:
    """Refuse a cohort with more than `MAX_SUBJECTS` subjects."""
    check_limit(count, MAX_SUBJECTS, "subjects", f"Keep fewer, with {option('where')}.")

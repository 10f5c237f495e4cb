"""The largest inputs that svmclass accepts."""

from svmclass.errors import InputError

MAX_SUBJECTS = 10_000
MAX_IMAGE_FEATURES = 20_000_000
MAX_CLASSES = 12
MAX_COLUMNS = 20_000
MAX_TABLE_BYTES = 500_000_000


def check_limit(count: int, limit: int, what: str, way_out: str) -> None:
    """Refuse a count that is over its limit."""
    if count > limit:
        raise InputError(f"There are {count:,} {what}, and the limit is {limit:,}. {way_out}")


def check_subjects(count: int) -> None:
    """Refuse too large a cohort."""
    check_limit(count, MAX_SUBJECTS, "subjects", "Keep fewer, with --where.")

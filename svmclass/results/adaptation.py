"""What the results say of a site that the model was adapted to."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Adapted:
    """How one new site was estimated."""

    site: str
    subjects: int  # how many it was matched on, or centred on
    matched: bool  # by class or value; otherwise it was said to have the training cohort's mix
    conditions: tuple[str, ...]  # that chose those subjects
    class_sizes: tuple[int, ...]  # among them, by code; empty for a number
    on_these_subjects: bool  # they are among those whom the results describe

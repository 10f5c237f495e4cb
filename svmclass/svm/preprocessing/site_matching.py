"""What a harmonised model keeps so that it can be matched to a new site, and what it learned there."""

from dataclasses import dataclass

from svmclass.arrays import Floats
from svmclass.svm.preprocessing.combat import TargetEffect


@dataclass(frozen=True)
class TrainingMix:
    """What training subjects of each class or value were like, for matching a new site to them.

    The target enters as its `Label.terms`. A subject's departure is those terms, less what training
    expects of anyone with the same confounds at its average site.
    """

    conditions: tuple[str, ...]  # that they all met, but for any on the site or the target
    expected_terms: Floats  # (columns of the confounds' design, terms)
    # The held-out results, which are scores or else predictions: one, or one for each pair.
    mean_result: Floats
    result_slopes: Floats  # (terms, results)
    images: TargetEffect | None
    table: TargetEffect | None

    def departures(self, terms: Floats, design: Floats) -> Floats:
        """Return each subject's departure, (subjects, terms)."""
        return terms - design @ self.expected_terms

    def levels(self, departures: Floats) -> Floats:
        """Return what training subjects like these got when held out, (subjects, results)."""
        return self.mean_result + departures @ self.result_slopes


@dataclass(frozen=True)
class SiteAdaptation:
    """How the model learned one new site."""

    site: str
    subjects: int  # how many it was matched on
    # What is added to the site's decision values: one number, or one for each pair of classes.
    # It is None if the site was taken to have the training cohort's mix, and only centred.
    offsets: Floats | None = None
    conditions: tuple[str, ...] = ()  # that chose those subjects
    class_sizes: tuple[int, ...] = ()  # among them, by code
    mean_target: float | None = None  # among them, of a number
    subject_ids: tuple[str, ...] = ()  # of those whose target was used
    is_latest: bool = True  # whether the run that wrote this model learned the site

"""What a harmonised model keeps for matching a new site to training, and about each such site."""

from dataclasses import dataclass

from svmclass.arrays import Floats
from svmclass.svm.preprocessing.combat import TargetEffect


@dataclass(frozen=True)
class TrainingMix:
    """How the training subjects' features and scores depended on their class or value.

    With it, a new site can be harmonised without assuming that it has the training cohort's mix.
    The target enters as regressors, its `Label.terms`. A subject's *departure* is those terms,
    minus what training expects of anyone with the same confounds at its average site.

    Attributes
    ----------
    conditions : tuple of str
        The selection conditions that all training subjects met, except any on the site or target.
    expected_terms : ndarray of shape (n_design_columns, n_terms)
        The coefficients of the regression of the target's terms on the confounds.
    mean_result : ndarray of shape (n_results,)
        The mean held-out result. A result is a score or, in regression, a prediction. There is one,
        or one for each pair of classes.
    result_slopes : ndarray of shape (n_terms, n_results)
        The slopes of the held-out results on the departures.
    images, table : TargetEffect or None
        The target's effect on the image features and on the table columns.
    """

    conditions: tuple[str, ...]
    expected_terms: Floats
    mean_result: Floats
    result_slopes: Floats
    images: TargetEffect | None
    table: TargetEffect | None

    def departures(self, terms: Floats, design: Floats) -> Floats:
        """Return the target's ``terms`` (n_subjects, n_terms) minus what the confounds predict."""
        return terms - design @ self.expected_terms

    def levels(self, departures: Floats) -> Floats:
        """Return the held-out score or prediction that training expects at these `departures`.

        The result has shape (n_subjects, n_results).
        """
        return self.mean_result + departures @ self.result_slopes


@dataclass(frozen=True)
class SiteAdaptation:
    """The record of how a saved model was adapted to one new site.

    Attributes
    ----------
    site : str
        The site's name.
    subjects : int
        The number of subjects that the site was estimated from.
    offsets : ndarray of shape (1,) or (n_pairs,), or None
        What is added to the site's decision values. None if the site was assumed to have the
        training cohort's mix, and was only centred.
    conditions : tuple of str
        The conditions that selected those subjects.
    class_sizes : tuple of int
        How many of them were in each class, in the order of the classes' codes.
    mean_target : float or None
        Their mean target, in regression.
    subject_ids : tuple of str
        The subjects whose target was used.
    is_latest : bool
        Whether the site was learned by the run that wrote this model.
    """

    site: str
    subjects: int
    offsets: Floats | None = None
    conditions: tuple[str, ...] = ()
    class_sizes: tuple[int, ...] = ()
    mean_target: float | None = None
    subject_ids: tuple[str, ...] = ()
    is_latest: bool = True

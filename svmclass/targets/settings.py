"""The settings that a result records, under the key ``analysis`` of ``metrics.json``."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from svmclass import __version__
from svmclass.data.cohort.change import Change
from svmclass.data.spaces.space import FreeSurferSettings, PipelineMeasure
from svmclass.io.codec import ALWAYS, FLATTENED
from svmclass.options.kinds import CvScheme


@dataclass(frozen=True, kw_only=True)
class Settings:
    """The settings that every result records: what was analysed, and by which method.

    The fields are keys of ``metrics.json``. One whose default is None is left out where it does not
    apply.

    Attributes
    ----------
    method : str
        The `Method.name` of the method.
    group : str or None
        The column that groups the subjects.
    adjusted_for, matched_for : tuple of str
        The confounds that were regressed out, and those of the confound-adjusted metric.
    features : dict of str to int
        The number of features in each source.
    freesurfer : FreeSurferSettings or None
        How files were taken from a FreeSurfer subjects folder.
    derivatives : tuple of PipelineMeasure
        Which files were taken from the output of pipelines, and which versions wrote them.
    intensity, reference_region, smooth
        The options of those names, by which the images were normalised and smoothed.
    tangent : dict of str to str
        What each source that was taken to tangent space held: "correlation" or "fisher-z".
    matrices : dict of str to str
        The variable that was read for each source of ``.mat`` files.
    change : Change
        How visits became rates of change.
    smoothed : dict of str to str
        The kind of image, such as "surface", of each source that ``smooth`` applied to.
    masked : tuple of str
        The sources that the user gave a mask.
    tables : dict of str to int
        The number of features from each table that the user named.
    units : dict of str to str
        What the features are, for each source that has parcels or edges.
    filled_gaps : tuple of str
        The sources whose scattered missing values were replaced by random draws.
    averaged_gaps : bool
        Whether some scores are means over the possible values of a missing predictor.
    noise_equalised : bool
        Whether noise was added to the final linear model's kernel.
    kernel_adjusted : bool
        Whether the confounds were removed from an RBF kernel itself.
    shareable : bool
        Whether the model holds nothing of any single subject.
    version : str
        The release of svmclass that wrote the result.
    steps : dict
        What the preprocessing steps recorded. In the file these keys stand beside the others.
    """

    method: str
    group: str | None
    adjusted_for: tuple[str, ...]
    features: dict[str, int]
    freesurfer: FreeSurferSettings | None
    intensity: str | None
    reference_region: str | None = None
    smooth: float | None = None
    smoothed: dict[str, str] | None = None
    masked: tuple[str, ...] | None = None
    tables: dict[str, int] | None = None
    tangent: dict[str, str] | None = None
    matrices: dict[str, str] | None = None
    derivatives: tuple[PipelineMeasure, ...] | None = None
    change: Change | None = None
    units: dict[str, str] | None = None
    matched_for: tuple[str, ...] | None = None
    filled_gaps: tuple[str, ...] | None = None
    averaged_gaps: bool | None = None
    noise_equalised: bool | None = None
    kernel_adjusted: bool | None = None
    shareable: bool | None = None
    version: str = __version__
    steps: dict[str, Any] = field(default_factory=dict, metadata=FLATTENED)

    @property
    def harmonise(self) -> str | None:
        """The column whose sites were harmonised, if any were."""
        return self.steps.get("harmonise")

    if not TYPE_CHECKING:  # which would then allow any attribute

        def __getattr__(self, name: str) -> Any:
            """Return what a step recorded, as an attribute like every other key of the file."""
            recorded = vars(self).get("steps", {})
            if name not in recorded:
                raise AttributeError(f"The settings have no {name!r}.")
            return recorded[name]


@dataclass(frozen=True, kw_only=True)
class CrossValidationSettings(Settings):
    """The settings of a cross-validation: its scheme, and those of whichever method ran.

    Attributes
    ----------
    cv, seed, criterion, permutations, permute_within, spline
        The options of those names.
    routes : tuple of str
        The ways in which the subjects' files were found.
    fingerprint : str
        A hash that two runs share if one's permutations can test the other.
    less_expected : bool
        Whether the confound-adjusted metric is of the scores minus those that the confounds alone
        would get.
    balanced_over : str
        The column whose levels are spread evenly over the k folds.
    platt : {"inner", "cross-fitted"}
        Which scores the sigmoids were fitted on. Of binary results, only those of 0.1.0 lack it.
    intervals : str
        How the intervals of AUCs and rates were formed. Up to 0.2.0 it is None.
    columns_alone : tuple of str
        The features that ``--columns`` chose, if there were others and so a baseline of these.
    kernel, C, gamma, inner_cv, class_weight
        The grid and the inner scheme. ``C`` and ``gamma`` are None for the default candidates.
    inner_loo_up_to : int
        Training sets up to this size had leave-one-out in place of ``inner_cv``.
    members, selection, features_per_subset, keep
        The ensemble's size, whether it selected columns, and how.
    widths : int
        The number of kernel widths that each member of the ensemble tuned.
    """

    cv: CvScheme
    seed: int
    criterion: str | None = None
    routes: tuple[str, ...]
    fingerprint: str
    permutations: int | None = None
    permute_within: str | None = field(default=None, metadata=ALWAYS)
    spline: tuple[str, ...] | None = None
    less_expected: bool | None = None
    balanced_over: str | None = None
    platt: str | None = None
    intervals: str | None = None
    columns_alone: tuple[str, ...] | None = None

    kernel: str | None = None
    C: tuple[float, ...] | None = field(default=None, metadata=ALWAYS)
    gamma: tuple[float, ...] | None = field(default=None, metadata=ALWAYS)
    inner_cv: str | None = None
    inner_loo_up_to: int | None = None
    class_weight: str | None = None

    members: int | None = None
    selection: bool | None = None
    features_per_subset: int | None = None
    keep: tuple[str, ...] | None = None
    widths: int | None = None


@dataclass(frozen=True)
class Recalibrated:
    """A record of one recalibration: the new log odds are ``intercept + slope * old``.

    ``cross_validated`` means that it was fitted on the subjects in this result, so each of them got
    the recalibration fitted on the other folds.
    """

    site: str | None
    subjects: int
    intercept: float
    slope: float
    cross_validated: bool


@dataclass(frozen=True)
class Adapted:
    """A record of how a saved model was adapted to one new site.

    Attributes
    ----------
    site : str
        The site's name.
    subjects : int
        How many subjects the site was matched on, or centred on.
    matched : bool
        Whether they were matched by class or value. Otherwise the site was declared to have the
        training cohort's mix.
    conditions : tuple of str
        The conditions that chose those subjects.
    class_sizes : tuple of int
        Their number in each class, by code. It is empty for regression.
    on_these_subjects : bool
        Whether they are among the subjects that the result describes.
    """

    site: str
    subjects: int
    matched: bool
    conditions: tuple[str, ...]
    class_sizes: tuple[int, ...]
    on_these_subjects: bool


@dataclass(frozen=True, kw_only=True)
class ValidationSettings(Settings):
    """The settings of a run that applied a saved model to new subjects.

    Attributes
    ----------
    cv : None
        Always None, which tells these settings from those of a cross-validation.
    kernel, members
        The model's kernel, and its number of members, which is 0 unless it is an ensemble.
    trained_on, trained_groups, trained_positives : int
        The numbers of subjects, groups and positive subjects in training.
    trained_classes : tuple of str
        The classes in the order of their codes. Of two, the negative comes first.
    trained_scores : tuple of tuple of float
        The mean and SD of the held-out scores of each of two training classes.
    trained_target : str
        The name of what a regression predicts.
    also_in_training : tuple of str
        The IDs of the subjects that the model has seen before.
    predicted_positive, predicted_counts, mean_predicted
        A summary of the predictions, for a binary, multiclass or regression model respectively.
    adapted_to : tuple of str
        The sites that the model was adapted to.
    adaptations : tuple of Adapted
        How each was adapted to. Results of 0.2.0, which centred each site, do not have it.
    explained : bool
        Whether the subjects' scores were explained.
    recalibrations : tuple of Recalibrated
        The recalibrations of the model's risks.
    """

    cv: None = field(default=None, metadata=ALWAYS)
    kernel: str
    members: int
    trained_on: int
    trained_groups: int | None = None
    trained_classes: tuple[str, ...]
    also_in_training: tuple[str, ...]
    predicted_positive: int | None = None
    predicted_counts: tuple[int, ...] | None = None
    trained_target: str | None = None
    mean_predicted: float | None = None
    adapted_to: tuple[str, ...] | None = None
    adaptations: tuple[Adapted, ...] | None = None
    explained: bool | None = None
    trained_positives: int | None = None
    trained_scores: tuple[tuple[float, ...], ...] | None = None
    recalibrations: tuple[Recalibrated, ...] | None = None

    @property
    def was_just_recalibrated(self) -> bool:
        """Whether the model was recalibrated on these subjects, whose risks are then held out."""
        return any(record.cross_validated for record in self.recalibrations or ())

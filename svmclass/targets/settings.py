"""What a result records of how it came about: the key ``analysis`` of ``metrics.json``."""

from dataclasses import dataclass, field
from typing import Any

from svmclass import __version__
from svmclass.data.spaces.space import FreeSurferSettings
from svmclass.io.codec import ALWAYS, FLATTENED
from svmclass.options.kinds import CvScheme


@dataclass(frozen=True, kw_only=True)
class Settings:
    """What was analysed, and by which method."""

    method: str
    group: str | None
    adjusted_for: tuple[str, ...]
    features: dict[str, int]  # how many each source has
    freesurfer: FreeSurferSettings | None
    intensity: str | None
    reference_region: str | None = None
    smooth: float | None = None
    units: dict[str, str] | None = None  # of the sources that are parcels or edges
    matched_for: tuple[str, ...] | None = None
    filled_gaps: tuple[str, ...] | None = None  # the sources whose scattered gaps were drawn
    averaged_gaps: bool | None = None  # some scores are means over a missing predictor's values
    noise_equalised: bool | None = None  # the final linear model's kernel had noise added
    kernel_adjusted: bool | None = None  # the confounds were removed from an RBF kernel itself
    shareable: bool | None = None
    version: str = __version__
    # What the steps of preprocessing recorded. In ``metrics.json`` these keys are beside the rest.
    steps: dict[str, Any] = field(default_factory=dict, metadata=FLATTENED)

    @property
    def harmonise(self) -> str | None:
        """The column whose sites were harmonised, if any were."""
        return self.steps.get("harmonise")


@dataclass(frozen=True, kw_only=True)
class CrossValidationSettings(Settings):
    """The design, and the settings of whichever method ran."""

    cv: CvScheme
    seed: int
    criterion: str | None = None
    routes: tuple[str, ...]
    fingerprint: str  # the same for two runs if one's permutations can test the other
    permutations: int | None = None
    permute_within: str | None = field(default=None, metadata=ALWAYS)
    spline: tuple[str, ...] | None = None
    less_expected: bool | None = None  # the figure beyond the confounds is of scores less that
    balanced_over: str | None = None  # the column whose levels the k folds share out evenly
    # What the sigmoids were fitted on: "inner" or "cross-fitted" scores. Only 0.1.0 has none.
    platt: str | None = None
    # How the intervals of AUCs and rates were formed. Up to 0.2.0 it is None.
    intervals: str | None = None

    kernel: str | None = None
    C: tuple[float, ...] | None = field(default=None, metadata=ALWAYS)
    gamma: tuple[float, ...] | None = field(default=None, metadata=ALWAYS)
    inner_cv: str | None = None
    inner_loo_up_to: int | None = None  # training sets of so few had leave-one-out instead
    class_weight: str | None = None

    members: int | None = None
    selection: bool | None = None
    features_per_subset: int | None = None
    keep: tuple[str, ...] | None = None
    widths: int | None = None


@dataclass(frozen=True)
class Recalibrated:
    """The new log odds are ``intercept + slope *`` the old."""

    site: str | None
    subjects: int
    intercept: float
    slope: float
    cross_validated: bool  # it was fitted on these subjects, so each got that of other folds


@dataclass(frozen=True)
class Adapted:
    """How one new site was estimated."""

    site: str
    subjects: int  # how many it was matched on, or centred on
    matched: bool  # by class or value; otherwise it was said to have the training cohort's mix
    conditions: tuple[str, ...]  # that chose those subjects
    class_sizes: tuple[int, ...]  # among them, by code; empty for a number
    on_these_subjects: bool  # they are among those whom the results describe


@dataclass(frozen=True, kw_only=True)
class ValidationSettings(Settings):
    """The saved model that was applied."""

    cv: None = field(default=None, metadata=ALWAYS)
    kernel: str
    members: int
    trained_on: int
    trained_groups: int | None = None
    trained_classes: tuple[str, ...]  # in the order of their codes: negative, then positive
    also_in_training: tuple[str, ...]
    predicted_positive: int | None = None
    predicted_counts: tuple[int, ...] | None = None  # of several classes
    trained_target: str | None = None  # a number's name
    mean_predicted: float | None = None
    adapted_to: tuple[str, ...] | None = None  # sites
    adaptations: tuple[Adapted, ...] | None = None  # how; 0.2.0 centred each site, and has none
    explained: bool | None = None
    trained_positives: int | None = None
    recalibrations: tuple[Recalibrated, ...] | None = None

    @property
    def was_just_recalibrated(self) -> bool:
        """On these subjects, whose risks are then cross-validated."""
        return any(one.cross_validated for one in self.recalibrations or ())

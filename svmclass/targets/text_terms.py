"""The two records that a `TargetText` fills in: a target's measures, and its words."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

from svmclass.report.measure import Measure
from svmclass.words import quoted


@dataclass(frozen=True, kw_only=True)
class TargetMeasures:
    """The measures of performance that a report shows for a target, by where each is used.

    Attributes
    ----------
    in_results : sequence of Measure
        The columns of the main table of results.
    in_strata : sequence of Measure
        The columns of a table with a row for each fold, site or level of a confound.
    plotted : (Measure, Measure)
        The two of ``in_strata`` that are also plotted.
    tested : (Measure, Measure)
        The two that the permutation test covers. A model beats chance only if both do.
    compared : sequence of Measure
        The columns of a comparison of two runs. Those whose difference is tested come first.
    against_baselines : Measure
        The measure by which the model is compared with each baseline, such as the AUC or the MAE.
    ranking : Measure
        The measure of how well the scores order the subjects, such as the AUC or the correlation.
    confound_adjusted : Measure
        The form of ``ranking`` that gives the confounds no credit, such as the matched AUC.
    chance : float
        The value of both ``ranking`` and ``confound_adjusted`` when there is nothing to find.
    """

    in_results: Sequence[Measure]
    in_strata: Sequence[Measure]
    plotted: tuple[Measure, Measure]
    tested: tuple[Measure, Measure]
    compared: Sequence[Measure]
    against_baselines: Measure
    ranking: Measure
    confound_adjusted: Measure
    chance: float


@dataclass(frozen=True)
class Contrast:
    """What the sign of a set of maps means, as phrases for their labels and captions.

    A multiclass target has a contrast for each pair of classes. Other targets have one.

    Attributes
    ----------
    higher : str
        Completes "Red features are", as in "higher in “AD”".
    scored : str
        Completes "higher in subjects", as in "scored as “AD”".
    favour : str
        Completes "higher values", as in "favour “AD”".
    title : str
        The name of the pair of classes. It is empty if there is only one contrast.
    folder : str
        The subfolder of ``maps/`` for that pair. It is empty if there is only one contrast.
    output : str
        What the model gives each subject: "score" or "prediction".
    """

    higher: str
    scored: str
    favour: str
    title: str = ""
    folder: str = ""
    output: str = "score"

    @classmethod
    def towards(cls, class_name: str, title: str = "", folder: str = "") -> Self:
        """Return the contrast of a classifier whose score is higher for the named class."""
        name = quoted(class_name)
        return cls(f"higher in {name}", f"scored as {name}", f"favour {name}", title, folder)


@dataclass(frozen=True, kw_only=True)
class TargetWords:
    """What a report says of a target that depends only on the cohort, and not on any result.

    The examples are for a binary target, AD against CN.

    Attributes
    ----------
    title : str
        What is predicted, in a few words: "AD against CN".
    opening : str
        The verdict's first sentence: "The positive class is “AD” (11 subjects) and the negative
        class is “CN” (23 subjects)."
    unlabelled_opening : str
        That sentence for subjects who have no labels to count: "The positive class is “AD” and
        the negative class is “CN”."
    aim : str
        Completes "We used svmclass to": "classify 34 subjects as “AD” (the positive class,
        n = 11) or “CN” (n = 23)".
    labelled : str
        The subjects who have a label: "11 positive and 23 negative subjects".
    why_untestable : str
        Why the cohort cannot test a model, read only if it cannot: "With no positive subjects,
        sensitivity and AUC cannot be estimated".
    flow_rows : sequence of (str, int)
        Rows for the table of subject flow: ``[("Positive: AD", 11), ("Negative: CN", 23)]``.
    check_lines : sequence of str
        What ``svmclass check`` prints: ``["Positive: 11 with AD", "Negative: 23 with CN"]``.
    stratum_counts : mapping of str to str
        The counts to show for a fold or site, as attributes of `Stratum` under their headings:
        ``{"Positive": "positives", "Negative": "negatives"}``.
    contrasts : sequence of Contrast
        What each set of maps shows: ``[Contrast.towards("AD")]``.
    site_difference : str
        How sites can differ in the target, which harmonising removes from the scores too:
        "prevalence".
    within_site_measures : str
        The measures that can compare subjects within sites, to begin a sentence: "The rates and
        AUCs".
    confound_adjusted_meaning : str
        A paragraph on how to read that measure, with a field for its value: "The matched AUC,
        {estimate}, counts only the pairs ...".
    permuted_given : str
        What the conditional permutation test preserves. It completes "permutations of the labels
        given": "those odds and categories".
    needed_to_compare : str
        What a run must have to be compared with another: "labelled subjects of both classes".
    defining_options : str
        The options that define the target: "--label and --positive".
    comparison_distribution : str
        The source of the intervals and p-values of a comparison: "the normal distribution".
    """

    title: str
    opening: str
    unlabelled_opening: str
    aim: str
    labelled: str
    why_untestable: str
    flow_rows: Sequence[tuple[str, int]]
    check_lines: Sequence[str]
    stratum_counts: Mapping[str, str]
    contrasts: Sequence[Contrast]
    site_difference: str
    within_site_measures: str
    confound_adjusted_meaning: str
    permuted_given: str
    needed_to_compare: str
    defining_options: str
    comparison_distribution: str

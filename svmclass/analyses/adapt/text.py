"""What a report says about how a harmonised model was adapted to new sites.

A new site is either matched, using its subjects' labels, or centred, without them.
"""

from collections.abc import Iterator

from svmclass.targets.result import Result
from svmclass.targets.settings import Adapted, ValidationSettings
from svmclass.words import counted, joined


def adaptation_findings(result: Result) -> Iterator[str]:
    """Yield a paragraph of the verdict for each new site that was adapted on these same subjects.

    The paragraph says which of their results the adaptation has fixed by construction.
    """
    settings = result.analysis
    if not isinstance(settings, ValidationSettings):
        return
    for adaptation in settings.adaptations or ():
        if adaptation.on_these_subjects:
            yield _fixed_by_construction(adaptation, settings)


def _fixed_by_construction(adaptation: Adapted, settings: ValidationSettings) -> str:
    """Return a paragraph on which results at one site follow from the way it was adapted."""
    if not adaptation.matched:
        return (
            f"{adaptation.site} was said to have the training cohort's mix of subjects, so its "
            "mean score is the training cohort's by construction."
        )
    matching = f"{adaptation.site} was matched on {_matched_subjects(adaptation, settings)}"
    if not adaptation.class_sizes:  # the target is a regression
        return (
            f"{matching}, so their mean gap is set by construction, and is no finding: a "
            "disease that they share would be removed with the site's effect. Only other "
            "subjects' gaps can be read against it. At this site, the constant is their mean "
            "true value."
        )
    if max(adaptation.class_sizes) == adaptation.subjects:  # they are all of one class
        return (
            f"{matching}, so the share of them who are classed rightly is near training's by "
            "construction. It is no test of the model."
        )
    return (
        f"{matching}. Their number in each class set the site's mean score, but not which "
        "of them score higher."
    )


def adaptation_notes(settings: ValidationSettings, site_difference: str) -> Iterator[str]:
    """Yield the page's paragraphs on how a model was adapted to new sites, and what that assumes.

    ``site_difference`` names what centring a site removes from its scores, such as "prevalence".
    """
    if centred := _centred_sites(settings):
        yield (
            f"The model was adapted to {joined(centred)} from subjects there, without their "
            f"labels. That centres their scores, so the results suit a {site_difference} like that "
            "of training, but for any risks that were recalibrated. The order of a site's subjects "
            "does not depend on that."
        )
    for adaptation in _matched_adaptations(settings):
        yield (
            f"The model was adapted to {adaptation.site} by matching "
            f"{_matched_subjects(adaptation, settings)} to training subjects with the same "
            f"{_matched_by(settings)}. Any other way in which those subjects differ from "
            "training's is taken for the site's effect, and removed."
        )


def adaptation_methods(settings: ValidationSettings) -> Iterator[str]:
    """Yield the methods text on any new sites, to follow the sentence on ComBat's parameters."""
    if centred := _centred_sites(settings):
        yield (
            f"Those of {joined(centred)} were new: they were estimated, and the features centred, "
            "from subjects there without their labels."
        )
    matched = _matched_adaptations(settings)
    if not matched:
        return
    for adaptation in matched:
        subjects = _matched_subjects(adaptation, settings)
        yield f"The site {adaptation.site} was new, and was matched on {subjects}."
    yield (
        "Matching brought each feature to the mean and spread of training subjects with the same "
        f"{_matched_by(settings)}, and then the scores, by an offset for the site, to the level of "
        "such subjects' held-out scores."
    )
    is_regression = not settings.trained_classes
    if is_regression and any(adaptation.on_these_subjects for adaptation in matched):
        yield (
            "Each of those subjects was predicted with the offset of the others, and the constant "
            "that the model was compared with was their mean true value."
        )


def _matched_adaptations(settings: ValidationSettings) -> list[Adapted]:
    """Return the records of the new sites that were matched by their subjects' labels."""
    return [adaptation for adaptation in settings.adaptations or () if adaptation.matched]


def _centred_sites(settings: ValidationSettings) -> list[str]:
    """Return the new sites that were estimated without labels, as all are in results of 0.2.0."""
    matched = {adaptation.site for adaptation in _matched_adaptations(settings)}
    return [site for site in settings.adapted_to or () if site not in matched]


def _matched_subjects(adaptation: Adapted, settings: ValidationSettings) -> str:
    """Describe whom a site was matched on, as in "20 subjects there with qc==pass (20 of CN)"."""
    words = f"{counted(adaptation.subjects, 'subject')} there"
    if adaptation.conditions:
        words += f" with {joined(adaptation.conditions)}"
    sizes = zip(adaptation.class_sizes, settings.trained_classes, strict=False)
    if classes := [f"{size:,} of {name}" for size, name in sizes if size]:
        words += f" ({joined(classes)})"
    return words


def _matched_by(settings: ValidationSettings) -> str:
    """Return what new subjects share with their matches: "classes" or "true values"."""
    return "classes" if settings.trained_classes else "true values"

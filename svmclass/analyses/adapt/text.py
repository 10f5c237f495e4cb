"""Sentences on what harmonising kept, and on how a model was adapted to new sites."""

from collections.abc import Iterator

from svmclass.targets.result import Result
from svmclass.targets.settings import Adapted, ValidationSettings
from svmclass.words import counted, joined


def _matched(settings: ValidationSettings) -> list[Adapted]:
    return [one for one in settings.adaptations or () if one.matched]


def _centred(settings: ValidationSettings) -> list[str]:
    """Return the sites that were estimated without labels, as version 0.2.0 did them all."""
    matched = {one.site for one in _matched(settings)}
    return [site for site in settings.adapted_to or () if site not in matched]


def _whom(one: Adapted, settings: ValidationSettings) -> str:
    """Describe the matched subjects, as in "20 subjects there with qc==pass (8 of dx = CN ...)"."""
    words = f"{counted(one.subjects, 'subject')} there"
    if one.conditions:
        words += f" with {joined(one.conditions)}"
    sizes = zip(one.class_sizes, settings.trained_classes, strict=False)
    if classes := [f"{size:,} of {name}" for size, name in sizes if size]:
        words += f" ({joined(classes)})"
    return words


def _likeness(settings: ValidationSettings) -> str:
    return "classes" if settings.trained_classes else "true values"


def adaptation_methods(settings: ValidationSettings) -> Iterator[str]:
    """Yield the sentences of the methods text that follow the one on ComBat's parameters."""
    if centred := _centred(settings):
        yield (
            f"Those of {joined(centred)} were new: they were estimated, and the features centred, "
            "from subjects there without their labels."
        )
    matched = _matched(settings)
    for one in matched:
        yield f"The site {one.site} was new, and was matched on {_whom(one, settings)}."
    if not matched:
        return
    yield (
        "Matching brought each feature to the mean and spread of training subjects with the same "
        f"{_likeness(settings)}, and then the scores, by an offset for the site, to the level of "
        "such subjects' held-out scores."
    )
    if not settings.trained_classes and any(one.on_these_subjects for one in matched):
        yield (
            "Each of those subjects was predicted with the offset of the others, and the constant "
            "that the model was compared with was their mean true value."
        )


def adaptation_notes(settings: ValidationSettings, site_loss: str) -> Iterator[str]:
    """Yield the report's paragraphs on new sites. ``site_loss`` is what centring takes away."""
    if centred := _centred(settings):
        yield (
            f"The model was adapted to {joined(centred)} from subjects there, without their "
            f"labels. That centres their scores, so the results suit a {site_loss} like that of "
            "training, but for any risks that were recalibrated. The order of a site's subjects "
            "does not depend on that."
        )
    for one in _matched(settings):
        yield (
            f"The model was adapted to {one.site} by matching {_whom(one, settings)} to training "
            f"subjects with the same {_likeness(settings)}. Any other way in which those subjects "
            "differ from training's is taken for the site's effect, and removed."
        )


def adaptation_findings(result: Result) -> Iterator[str]:
    """Yield the verdict's paragraphs on figures that adapting has itself decided."""
    settings = result.analysis
    if not isinstance(settings, ValidationSettings):
        return
    for one in settings.adaptations or ():
        if not one.on_these_subjects:
            continue
        if not one.matched:
            yield (
                f"{one.site} was said to have the training cohort's mix of subjects, so its mean "
                "score is the training cohort's by construction."
            )
            continue
        matching = f"{one.site} was matched on {_whom(one, settings)}"
        if not one.class_sizes:
            yield (
                f"{matching}, so their mean gap is set by construction, and is no finding: a "
                "disease that they share would be removed with the site's effect. Only other "
                "subjects' gaps can be read against it. At this site, the constant is their mean "
                "true value."
            )
        elif max(one.class_sizes) == one.subjects:
            yield (
                f"{matching}, so the share of them who are classed rightly is near training's by "
                "construction. It is no test of the model."
            )
        else:
            yield (
                f"{matching}. Their number in each class set the site's mean score, but not which "
                "of them score higher."
            )

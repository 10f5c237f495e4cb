"""Sentences on what harmonising kept, and on how a model was adapted to new sites."""

from collections.abc import Iterator

from svmclass.results.adaptation import Adapted
from svmclass.results.base import CrossValidation, Result, Validation
from svmclass.words import counted, joined


def kept_by_combat(analysis: CrossValidation) -> list[str]:
    """Return the confounds whose effects ComBat kept in a harmonised run."""
    # Version 0.2.0 kept them all, even those that it did not then regress out.
    confounds = analysis.matched_for if analysis.version == "0.2.0" else analysis.adjusted_for
    return [name for name in confounds or () if name != analysis.harmonise]


def _matched(analysis: Validation) -> list[Adapted]:
    return [one for one in analysis.adaptations or () if one.matched]


def _centred(analysis: Validation) -> list[str]:
    """Return the sites that were estimated without labels, as version 0.2.0 did them all."""
    matched = {one.site for one in _matched(analysis)}
    return [site for site in analysis.adapted_to or () if site not in matched]


def _whom(one: Adapted, analysis: Validation) -> str:
    """Describe the matched subjects, as in "20 subjects there with qc==pass (8 of dx = CN ...)"."""
    words = f"{counted(one.subjects, 'subject')} there"
    if one.conditions:
        words += f" with {joined(one.conditions)}"
    sizes = zip(one.class_sizes, analysis.trained_classes, strict=False)
    if classes := [f"{size:,} of {name}" for size, name in sizes if size]:
        words += f" ({joined(classes)})"
    return words


def _likeness(analysis: Validation) -> str:
    return "classes" if analysis.trained_classes else "true values"


def adaptation_methods(analysis: Validation) -> Iterator[str]:
    """Yield the sentences of the methods text that follow the one on ComBat's parameters."""
    if centred := _centred(analysis):
        yield (
            f"Those of {joined(centred)} were new: they were estimated, and the features centred, "
            "from subjects there without their labels."
        )
    matched = _matched(analysis)
    for one in matched:
        yield f"The site {one.site} was new, and was matched on {_whom(one, analysis)}."
    if not matched:
        return
    yield (
        "Matching brought each feature to the mean and spread of training subjects with the same "
        f"{_likeness(analysis)}, and then the scores, by an offset for the site, to the level of "
        "such subjects' held-out scores."
    )
    if not analysis.trained_classes and any(one.on_these_subjects for one in matched):
        yield (
            "Each of those subjects was predicted with the offset of the others, and the constant "
            "that the model was compared with was their mean true value."
        )


def adaptation_notes(analysis: Validation, site_loss: str) -> Iterator[str]:
    """Yield the report's paragraphs on new sites. ``site_loss`` is what centring takes away."""
    if centred := _centred(analysis):
        yield (
            f"The model was adapted to {joined(centred)} from subjects there, without their "
            f"labels. That centres their scores, so the results suit a {site_loss} like that of "
            "training, but for any risks that were recalibrated. The order of a site's subjects "
            "does not depend on that."
        )
    for one in _matched(analysis):
        yield (
            f"The model was adapted to {one.site} by matching {_whom(one, analysis)} to training "
            f"subjects with the same {_likeness(analysis)}. Any other way in which those subjects "
            "differ from training's is taken for the site's effect, and removed."
        )


def adaptation_findings(result: Result) -> Iterator[str]:
    """Yield the verdict's paragraphs on figures that adapting has itself decided."""
    analysis = result.analysis
    if not isinstance(analysis, Validation):
        return
    for one in analysis.adaptations or ():
        if not one.on_these_subjects:
            continue
        if not one.matched:
            yield (
                f"{one.site} was said to have the training cohort's mix of subjects, so its mean "
                "score is the training cohort's by construction."
            )
            continue
        matching = f"{one.site} was matched on {_whom(one, analysis)}"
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

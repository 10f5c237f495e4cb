"""Sentences that warn when a map shows relative differences, not absolute ones.

That is so if each image was divided by its global mean, or by its mean in a reference region.
"""

from svmclass.analyses.differences.findings import difference_map_of
from svmclass.svm.preprocessing.coding import TABLE_SOURCE
from svmclass.targets.result import Result
from svmclass.words import joined


def relative_sources(result: Result) -> tuple[str, ...]:
    """Return the sources whose values are relative to a global mean or a reference region."""
    settings = result.analysis
    if not (settings.intensity or settings.reference_region):
        return ()
    difference_map = difference_map_of(result)
    if difference_map and difference_map.relative is not None:
        return difference_map.relative
    # Older results do not record the sources. A table is never divided, and a reference region
    # divides only volumes, so whatever is known not to be a volume is left out.
    absolute = {TABLE_SOURCE}
    if settings.reference_region:
        absolute.update(settings.units or ())
        absolute.update(settings.freesurfer.sources if settings.freesurfer else ())
    return tuple(source for source in settings.features if source not in absolute)


def relative_to(result: Result, source: str) -> str:
    """Return words such as " relative to the global mean", or "" if the source is absolute."""
    if source not in relative_sources(result):
        return ""
    return f" relative to the {_reference(result)}"


def relative_note(result: Result) -> str:
    """Return sentences on how to read relative differences, or "" if the run has none."""
    if not (sources := relative_sources(result)):
        return ""
    where = f" in {joined(sources)}" if len(result.analysis.features) > 1 else ""
    cause = "A widespread change" if result.analysis.intensity else "A change in that region"
    return (
        f"Differences{where} are higher or lower relative to the {_reference(result)}, not in "
        f"absolute terms. {cause} shows with the opposite sign where nothing changed."
    )


def relative_methods(result: Result) -> str:
    """Return the methods text's sentence on which maps are relative, or "" if none is."""
    if not (sources := relative_sources(result)):
        return ""
    where = f" of {joined(sources)}" if len(result.analysis.features) > 1 else ""
    return f"The maps{where} show differences relative to the {_reference(result)} of each image."


def _reference(result: Result) -> str:
    """Return what each image was divided by: "global mean" or "reference region"."""
    return "global mean" if result.analysis.intensity else "reference region"

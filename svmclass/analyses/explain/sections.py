"""The page's pictures of what each place in a subject's images contributed."""

from collections.abc import Iterator
from dataclasses import replace

from svmclass.analyses.analysis import ReportInputs
from svmclass.analyses.explain.run import subject_folder
from svmclass.analyses.map_sections import MAX_CONTRASTS, SourcePictures
from svmclass.options.spelling import option
from svmclass.report.blocks import Block
from svmclass.report.canvas import drawable

_DRAWN_BY_DEFAULT = 3


def contribution_pictures(run: ReportInputs) -> Iterator[Block]:
    """Yield a picture of the contributions for each chosen subject, or else for the first few."""
    if not run.files.get("contribution_files"):
        return
    style = run.maps.style
    ids = run.outputs.ids.tolist()
    for subject in style.subjects or ids[:_DRAWN_BY_DEFAULT]:
        for contrast in run.outputs.text.words.contrasts[:MAX_CONTRASTS]:
            folder = subject_folder(ids.index(subject), subject, contrast.folder)
            title = ", ".join(filter(None, (subject, contrast.title)))
            own = replace(contrast, folder=folder.replace(".", "-"), title=title)
            label = f"Contribution to the {contrast.output} of {drawable(subject)}"
            caption = (
                f"{style.high.capitalize()} places raised this subject's {contrast.output}, and "
                f"{style.low} ones lowered it."
            )
            for source, values in run.maps.read("contribution", folder).items():
                pictures = SourcePictures(run.result, own, source)
                shown = values.masked_as(values)
                yield from pictures.blocks("contributions", "Contributions", shown, label, caption)
    if not style.subjects and len(ids) > _DRAWN_BY_DEFAULT:
        yield f"To draw other subjects, give {option('subject')} to the command `report`."

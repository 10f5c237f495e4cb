"""The subjects that a saved model is to score."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from svmclass.analyses.inputs.read import Inputs, read_roster
from svmclass.data.cohort.roster import Roster
from svmclass.data.sources.freesurfer_stats import is_head_size
from svmclass.data.sources.patterns import Pattern
from svmclass.data.sources.subjects_dir import subject_folders
from svmclass.errors import InputError
from svmclass.io.tables.table import Table
from svmclass.model.file import read_usable_model
from svmclass.model.saved import SavedModel
from svmclass.options.catalogue import Options
from svmclass.options.spelling import flag
from svmclass.words import joined, listed


def read_new_cohort(
    model_file: Path, table_file: Path | None, options: Options, frames: Sequence[Table] = ()
) -> Inputs:
    """With no table, the subjects are all that the subjects folder or the pattern holds."""
    model = read_usable_model(model_file, with_scans=False)
    _refuse_training_options(options)
    if table_file is not None and table_file.is_dir():
        table_file, options = None, replace(options, subjects_dir=table_file)
    options = _as_in_training(options, model)
    options = replace(options, na=(*model.na, *options.na))
    if table_file is not None:
        return read_roster(Roster.read(table_file, options, frames), model)
    from_stats = options.subjects_dir is not None
    if (needed := model.needed_confounds) and not (
        from_stats and all(map(is_head_size, needed.names))
    ):
        raise InputError(
            f"The model is adjusted for {listed(needed.names)}. "
            "Give a TABLE with each subject's ID and those values."
        )
    if options.subjects_dir is not None:
        origin = Path(options.subjects_dir)
        ids = sorted(subject_folders(origin, Path(options.template or "").name))
    elif options.images:
        origin = Path(options.images[0])
        ids = sorted(Pattern.by_hemisphere(options.images[0])[0].subjects())
    else:
        raise InputError(
            "Give a TABLE of subjects, or --subjects-dir or --images to take them all."
        )
    if not ids:
        raise InputError(f"Found no subjects in {origin}. Check the path, or list them in a TABLE.")
    return read_roster(Roster.of_ids(ids, origin, options, frames), model)


def _as_in_training(options: Options, model: SavedModel) -> Options:
    trained = model.space.freesurfer if model.space else None
    if trained is None or options.subjects_dir is None:
        return options
    template, widths = (
        options.template or trained.template,
        joined(f"{w:g}" for w in trained.widths),
    )
    if (
        tuple(options.measure) not in ((), trained.measures)
        or options.fwhm not in ((), trained.widths)
        or Path(template).name != trained.template
    ):
        raise InputError(
            f"The model was trained on {listed(trained.measures)} at {widths} mm on "
            f"{trained.template}. Leave out --measure, --fwhm and --template, and it uses those."
        )
    return replace(options, measure=trained.measures, fwhm=trained.widths, template=template)


def _refuse_training_options(options: Options) -> None:
    """Only a node can be given these beside a model, and it would drop them."""
    settled = ("cv", "permute_within", "mask", "mesh", "harmonise", "spline")
    if dropped := [name for name in settled if getattr(options, name)]:
        raise InputError(
            f"{joined(map(flag, dropped))} cannot be given with a model, which is applied as it "
            "was trained. Leave that out."
        )

"""Every option, with its type, bounds, default and help."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any, Self

from svmclass.errors import Faults
from svmclass.options.kinds import (
    CRITERION,
    DESIGN,
    POSITIVE,
    SWITCH,
    CvScheme,
    Kind,
    Option,
    choice,
    named,
    number,
    path,
    text,
    whole,
)
from svmclass.options.spelling import option

Texts = tuple[str, ...]
COLUMN = text("COLUMN")
GLOB = text("GLOB")
PATTERN = text("PATTERN")
VALUE = text("VALUE")
_WIDTH = number("MM", "a number from 0 to 100", lambda value: 0 <= value <= 100)
_RADIUS = number("MM", "a radius above 0 and up to 100", lambda value: 0 < value <= 100)


def _group(name: str) -> Any:
    """Return a function that makes a field of `Options` for an option of this group."""

    def make_field(kind: Kind, help: str, default: Any = None, alias: str | None = None) -> Any:
        return field(default=default, metadata={"option": Option(kind, help, default, name, alias)})

    return make_field


_cohort = _group("cohort")
_source = _group("sources")
_feature = _group("features")
_prepare = _group("preprocessing")
_evidence = _group("evidence")
_test = _group("test")
_label = _group("label")
_svm = _group("svm")
_rethreshold = _group("rethreshold")
_ensemble = _group("ensemble")
_running = _group("running")


@dataclass(frozen=True)
class Options:
    """The checked value of every option.

    A field here is all that defines an option. It belongs to a group, and each command and node
    takes whole groups.
    """

    id: Texts = _cohort(
        COLUMN, "The column of subject IDs. Default: one with a usual name, else the first.", ()
    )
    join: tuple[Path, ...] = _cohort(
        path("FILE"), "A table of labels, confounds or filters, joined by ID.", ()
    )
    label: str | None = _label(COLUMN, "The label's column, or a comparison such as 'AGE>=26'.")
    positive: Texts = _label(
        VALUE, "The label's value in the positive class. Several are pooled.", ()
    )
    negative: Texts = _label(
        VALUE, "The label's value in the negative class. Rows with a third value are left out.", ()
    )
    classes: Texts = _group("classes")(VALUE, "Each of three or more classes to tell apart.", ())
    target: str | None = _group("target")(COLUMN, "The number to predict, such as age.")
    time: str | None = _label(COLUMN, "Follow-up: the time to the event, or to the last contact.")
    horizon: float | None = _label(POSITIVE, "Positive means that the event came by this time.")
    rename: Texts = _label(text("VALUE=NAME"), "What to call a class, such as 1=autism.", ())
    where: Texts = _cohort(text("CONDITION"), "Keep rows that meet it, such as 'site!=B'.", ())
    exclude: Texts = _cohort(text("ID"), "Leave a subject out.", ())
    na: Texts = _cohort(text("[GLOB=]TEXT"), "Another missing-value marker, such as -9999.", ())
    skip_missing: bool = _cohort(SWITCH, "Leave out those who lack a file, row or label.", False)
    group: str | None = _cohort(
        COLUMN, "Subjects who share a value, such as twins, stay in one fold."
    )
    describe: Texts = _cohort(COLUMN, "A column to add to the table that describes the cohort.", ())

    change_over: str | None = _cohort(
        COLUMN, "Rows are visits: analyse each person's rate of change over this time column."
    )
    label_visit: str | None = _cohort(
        choice("first", "last"), "The visit to take a person's label from, if it changes."
    )

    subjects_dir: Path | None = _source(path("DIR"), "A folder of FreeSurfer subjects.")
    derivatives: tuple[Path, ...] = _source(
        path("DIR"), "The output of fMRIPrep, sMRIPrep, XCP-D, QSIRecon, ASLPrep or CAT12.", ()
    )
    measure: Texts = _source(
        text("NAME"),
        "FreeSurfer's thickness (the default), area, ..., aparc or aseg; or a pipeline's "
        "thickness, gm, alff, reho, cbf or connectivity.",
        (),
    )
    entity: Texts = _source(
        text("KEY=VALUE"),
        "Choose among a pipeline's files, as in atlas=Schaefer400, or within a .mat file, as in "
        "matrix=counts.",
        (),
    )
    fwhm: tuple[float, ...] = _source(
        _WIDTH, "Smoothing of the surface maps. Each width is a source. Default: 10.", ()
    )
    template: str | None = _source(
        text("NAME"), "The FreeSurfer template, by name or folder. Default: fsaverage."
    )
    images: Texts = _source(
        named("PATTERN", "a pattern with a field such as {subject}", needs="{"),
        "The path of each subject's image, with {subject}, {hemi} or {Column} in it.",
        (),
    )
    stack: Texts = _source(
        named("PATTERN", "a path or pattern"),
        "One file, or one for each {hemi}, with a frame for each row of the table.",
        (),
    )
    table: Texts = _source(named("FILE", "a path"), "A table of features, joined by ID.", ())

    columns: Texts = _feature(GLOB, "Columns of the cohort's table to use as features.", ())
    drop_columns: Texts = _feature(GLOB, "Columns to leave out of the features.", ())
    categorical: Texts = _feature(GLOB, "Features or confounds whose numbers are categories.", ())
    mask: Texts = _feature(
        PATTERN,
        "Which parts of the images to use. Default: the template's cortex, else whatever varies.",
        (),
    )
    atlas: Texts = _feature(PATTERN, "Regions for the maps. Default: the template's aparc.", ())
    mesh: Texts = _feature(PATTERN, "The surfaces that images lie on, if not fsaverage.", ())
    confound: Texts = _feature(
        COLUMN, "A column, such as age, whose share in the result is to be reported.", ()
    )
    spline: Texts = _feature(COLUMN, "A confound whose effect may be curved, as age's is.", ())
    harmonise: str | None = _feature(
        COLUMN, "Harmonise this column's sites by ComBat, inside each fold.", alias="harmonize"
    )

    intensity: str | None = _prepare(
        choice("global-mean"), "Divide each image by its in-mask mean."
    )
    reference_region: Path | None = _prepare(
        path("MASK"), "Divide each volume by its mean in this region."
    )
    smooth: float | None = _prepare(
        _WIDTH, "Smooth volumes, surfaces and dense CIFTI with a Gaussian of this FWHM."
    )

    tangent: str | None = _prepare(
        choice("correlation", "fisher-z", "none"),
        "The matrices are of this kind: analyse them in tangent space. Default: correlation where "
        "the pipeline says so.",
    )

    kernel: str = _svm(
        choice("linear", "rbf"), "The SVM's kernel. Only the linear one has a weight map.", "linear"
    )
    C: tuple[float, ...] = _svm(
        POSITIVE, "A cost of errors to try. Default: a grid scaled to the data.", ()
    )
    gamma: tuple[float, ...] = _svm(
        POSITIVE, "A gamma to try for the RBF kernel. Default: three scaled to the data.", ()
    )
    inner: str = _svm(
        choice("auto", "loo", "10"),
        "The inner cross-validation. auto is leave-one-out wherever that is affordable.",
        "auto",
    )
    combine: str = _svm(
        choice("sum", "tuned"),
        "How the sources' kernels are joined. With tuned, the inner loop weights them.",
        "sum",
    )
    class_weight: str = _rethreshold(
        choice("auto", "none", "balanced"),
        "Whether errors cost more in the smaller class. auto is balanced if there are fewer "
        "features than subjects.",
        "auto",
    )

    members: int = _ensemble(whole(1), "The number of SVMs in the ensemble.", 20)
    features_per_subset: int = _ensemble(
        whole(1), "The most columns that ranking may pick on each subset of the subjects.", 5
    )
    no_selection: bool = _ensemble(SWITCH, "Use every column, without ranking.", False)
    keep: Texts = _ensemble(COLUMN, "A feature that ranking may not drop.", ())
    size_study: int = _ensemble(whole(0), "Compare 1, 3, 5 and 10 members over N foldings.", 0)

    criterion: str = _group("criterion")(
        CRITERION,
        "How the threshold is chosen: balance (equal sensitivity and specificity), youden (their "
        "highest sum), sensitivity=0.9 or specificity=0.9.",
        "balance",
    )
    cv: CvScheme | None = _evidence(DESIGN, "Outer folds: loo, 10, 10x5 or by:COLUMN.")
    adjust: bool = _evidence(SWITCH, "Regress the confounds out, afresh for every model.", False)
    seed: int = _evidence(whole(0, 2**32 - 1), "Seeds every random choice.", 0)

    shareable: bool = _group("model")(
        SWITCH, "Save a model with nothing of any one subject.", False
    )

    permutations: int = _test(whole(0), "Repeat everything on shuffled labels, for p-values.", 0)
    permute_within: str | None = _test(COLUMN, "Shuffle labels only within this column's levels.")

    by_source: bool = _group("analyses")(SWITCH, "Also cross-validate each source alone.", False)
    by_region: bool = _group("analyses")(
        SWITCH, "Also cross-validate each region of the atlas alone.", False
    )
    learning_curve: bool = _group("analyses")(
        SWITCH, "Also train on subsamples of each fold, to see whether more subjects help.", False
    )
    searchlight: float | None = _group("svm_analyses")(
        _RADIUS, "Also map how well the neighbourhood of this radius predicts, at each place."
    )
    explain: bool = _group("explain")(
        SWITCH, "Write each feature's contribution to each subject's result.", False
    )
    reference: str | None = _group("reference")(
        text("CONDITION"),
        "A new site's subjects to match on, such as 'dx==control'; or all, if its mix is the "
        "training cohort's.",
    )

    threshold: float | None = _group("drawing")(
        number("P|T", "a corrected p-value below 1, or a size of t from 1 up", lambda v: v > 0),
        "What to mark in maps: a corrected p-value, or from 1 up a size of t. Default: 0.05.",
    )
    cmap: str | None = _group("report")(
        text("NAME"), "Matplotlib's colour map for maps. Default: RdBu_r."
    )
    format: Texts = _group("report")(
        choice("png", "svg", "pdf"),
        "A format for the figures. Default: png and, for plots, svg.",
        (),
    )
    subject: Texts = _group("report")(
        text("ID"), "A subject whose explanation is to be drawn. Default: the first three.", ()
    )
    map: str | None = _group("view")(
        text("NAME"), "The map to open, such as pattern. Default: difference."
    )
    viewer: str | None = _group("view")(
        choice("freeview", "wb_view"), "The viewer. Default: the first that is installed."
    )
    print_command: bool = _group("view")(
        SWITCH, "Print the viewer's command, and do not run it.", False
    )

    out: Path | None = _running(path("DIR"), "Where the results go.")
    jobs: int = _running(whole(1), "The number of threads. The results do not depend on it.", 1)
    plugin: str = _running(
        text("NAME"),
        "How Nipype runs the steps: Linear, MultiProc, SLURM, SGE, PBS or LSF.",
        "Linear",
    )
    plugin_arg: Texts = _running(
        text("KEY=VALUE"), "A setting of the plugin, such as mem_gb=8 or max_jobs=20.", ()
    )
    work_dir: Path | None = _running(path("DIR"), "Keep intermediate files here, and reuse them.")
    no_report: bool = _running(SWITCH, "Skip report.html and its figures.", False)
    overwrite: bool = _running(SWITCH, "Replace earlier results, once the new are complete.", False)
    quiet: bool = _running(SWITCH, "Say nothing but warnings and errors.", False)

    @classmethod
    def among(cls, given: Mapping[str, Any]) -> Self:
        """Check and keep those entries of ``given`` that are options. Raise every fault at once."""
        faults = Faults()
        values = {}
        for name in filter(OPTIONS.__contains__, given):
            with faults.collect():
                values[name] = OPTIONS[name].parse(name, given[name])
        faults.raise_any()
        return cls(**values)

    def is_given(self, name: str) -> bool:
        """Return whether an option has another value than its default."""
        return bool(getattr(self, name) != OPTIONS[name].default)

    def conflicts(self) -> Faults:
        """Return a fault for each option that means nothing without another, or beside it."""
        faults = Faults()
        rbf = option("kernel", "rbf")
        if self.intensity and self.reference_region:
            faults.append(
                f"{option('reference_region')} and {option('intensity')} both set the scale. "
                "Choose one."
            )
        if self.gamma and self.kernel != "rbf":
            faults.append(f"{option('gamma')} needs {rbf}.")
        if self.shareable and self.kernel == "rbf":
            faults.append(
                f"{option('shareable', True)} needs the linear kernel: with {rbf}, the model is "
                "its subjects' features."
            )
        if self.label_visit and not self.change_over:
            faults.append(f"{option('label_visit')} needs {option('change_over')}.")
        if self.permute_within and not self.permutations:
            faults.append(f"{option('permute_within')} needs {option('permutations')}.")
        return faults


OPTIONS: dict[str, Option] = {entry.name: entry.metadata["option"] for entry in fields(Options)}


def names_in(*groups: str) -> tuple[str, ...]:
    """Return the names of the options in these groups, and any single options that are named."""
    return tuple(name for name, entry in OPTIONS.items() if name in groups or entry.group in groups)

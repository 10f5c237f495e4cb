"""Every option, with its type, bounds, default and help."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any, Self

from svmclass.errors import Faults, InputError
from svmclass.options.kinds import (
    CRITERION,
    DESIGN,
    POSITIVE,
    SWITCH,
    CvScheme,
    Kind,
    Option,
    choice,
    number,
    path,
    text,
    whole,
)
from svmclass.options.spelling import Spelling, keyword, respelled

Texts = tuple[str, ...]
COLUMN, GLOB, PATTERN, VALUE = map(text, ("COLUMN", "GLOB", "PATTERN", "VALUE"))
_WIDTH = number("MM", "a number from 0 to 100", lambda value: 0 <= value <= 100)


def _group(name: str) -> Any:
    def option(kind: Kind, help: str, default: Any = None, alias: str | None = None) -> Any:
        return field(default=default, metadata={"option": Option(kind, help, default, name, alias)})

    return option


_cohort, _source, _feature = _group("cohort"), _group("sources"), _group("features")
_prepare, _evidence, _test = _group("preprocessing"), _group("evidence"), _group("test")
_label, _svm = _group("label"), _group("svm")
_rethreshold, _ensemble, _running = _group("rethreshold"), _group("ensemble"), _group("running")


@dataclass(frozen=True)
class Options:
    """The checked value of every option. A field here is all that defines one."""

    id: Texts = _cohort(COLUMN, "Subject IDs. Default: a usual name, else the first column.", ())
    label: str | None = _label(COLUMN, "The label's column, or a comparison such as 'AGE>=26'.")
    positive: Texts = _label(VALUE, "The label's value in the positive class. Several pool.", ())
    negative: Texts = _label(VALUE, "Its value in the other class, if there are others still.", ())
    classes: Texts = _group("classes")(VALUE, "Each of three or more classes to tell apart.", ())
    target: str | None = _group("target")(COLUMN, "The number to predict, such as age.")
    time: str | None = _label(COLUMN, "Follow-up: the time to the event, or to the last contact.")
    horizon: float | None = _label(POSITIVE, "Positive means that the event came by this time.")
    rename: Texts = _label(text("VALUE=NAME"), "What to call a class, such as 1=autism.", ())
    where: Texts = _cohort(text("CONDITION"), "Keep rows that meet it, such as 'site!=B'.", ())
    exclude: Texts = _cohort(text("ID"), "Leave a subject out.", ())
    na: Texts = _cohort(text("[GLOB=]TEXT"), "Another missing-value marker, such as -9999.", ())
    skip_missing: bool = _cohort(SWITCH, "Leave out those who lack a file, row or label.", False)
    group: str | None = _cohort(COLUMN, "Subjects with one value (visits, twins) are never split.")
    describe: Texts = _cohort(COLUMN, "More rows for the table that describes the cohort.", ())

    subjects_dir: Path | None = _source(path("DIR"), "FreeSurfer subjects.")
    measure: Texts = _source(text("NAME"), "thickness (the default), area, ..., aparc or aseg.", ())
    fwhm: tuple[float, ...] = _source(_WIDTH, "Smoothing, a source for each. Default: 10.", ())
    template: str | None = _source(text("NAME"), "A name or a folder. Default: fsaverage.")
    images: Texts = _source(PATTERN, "A file a subject, with {subject}, {hemi} or {Column}.", ())
    stack: Texts = _source(PATTERN, "A file, or one a {hemi}, with a frame for each row.", ())
    table: tuple[Path, ...] = _source(path("FILE"), "A table of features, joined by ID.", ())

    columns: Texts = _feature(GLOB, "Columns of the cohort's table to use as features.", ())
    drop_columns: Texts = _feature(GLOB, "Columns not to use after all.", ())
    categorical: Texts = _feature(GLOB, "Features or confounds whose numbers are categories.", ())
    mask: Texts = _feature(PATTERN, "Default: the template's cortex, else what varies.", ())
    atlas: Texts = _feature(PATTERN, "Regions for the maps. Default: the template's aparc.", ())
    mesh: Texts = _feature(PATTERN, "The surfaces that images lie on, if not fsaverage.", ())
    confound: Texts = _feature(COLUMN, "Report the results against a column.", ())
    spline: Texts = _feature(COLUMN, "A confound whose effect may be curved, as age's is.", ())
    harmonise: str | None = _feature(
        COLUMN, "ComBat over this column's sites, inside each fold.", alias="harmonize"
    )

    intensity: str | None = _prepare(
        choice("global-mean"), "Divide each image by its in-mask mean."
    )
    reference_region: Path | None = _prepare(path("MASK"), "Divide each volume by its mean there.")
    smooth: float | None = _prepare(_WIDTH, "Smooth volumes with a Gaussian of this FWHM.")

    kernel: str = _svm(choice("linear", "rbf"), "Only linear has a weight map.", "linear")
    C: tuple[float, ...] = _svm(POSITIVE, "The cost of an error. Default: a grid that suits.", ())
    gamma: tuple[float, ...] = _svm(POSITIVE, "For rbf. Default: three that suit.", ())
    inner: str = _svm(
        choice("auto", "loo", "10"), "The inner loop. auto: loo where it is affordable.", "auto"
    )
    combine: str = _svm(
        choice("sum", "tuned"), "tuned: the inner loop chooses the sources' weights.", "sum"
    )
    class_weight: str = _rethreshold(
        choice("auto", "none", "balanced"),
        "A cost for each class. auto: balanced, given fewer features than subjects.",
        "auto",
    )

    members: int = _ensemble(whole(1), "SVMs in the ensemble.", 20)
    features_per_subset: int = _ensemble(whole(1), "The most that a ranking subset may pick.", 5)
    no_selection: bool = _ensemble(SWITCH, "Use every column, without ranking.", False)
    keep: Texts = _ensemble(COLUMN, "A feature that ranking may not drop.", ())
    size_study: int = _ensemble(whole(0), "Compare 1, 3, 5 and 10 members over N foldings.", 0)

    criterion: str = _group("criterion")(
        CRITERION,
        "balance (equal rates), youden (their best sum), sensitivity=0.9 or specificity=0.9.",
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
    by_region: bool = _group("analyses")(SWITCH, "Also each region of the atlas alone.", False)
    explain: bool = _group("explain")(SWITCH, "Write what makes up each subject's result.", False)
    reference: str | None = _group("reference")(
        text("CONDITION"),
        "A new site's subjects to match on, such as 'dx==control'; or all, if its mix is the "
        "training cohort's.",
    )

    out: Path | None = _running(path("DIR"), "Where the results go.")
    jobs: int = _running(whole(1), "Threads. The results do not depend on it.", 1)
    plugin: str = _running(text("NAME"), "Linear, MultiProc, SLURM, SGE, PBS or LSF.", "Linear")
    plugin_arg: Texts = _running(text("KEY=VALUE"), "Such as mem_gb=8 or max_jobs=20.", ())
    work_dir: Path | None = _running(path("DIR"), "Keep intermediate files here, and reuse them.")
    no_report: bool = _running(SWITCH, "Skip report.html and its figures.", False)
    overwrite: bool = _running(SWITCH, "Replace earlier results, once the new are complete.", False)
    quiet: bool = _running(SWITCH, "Say nothing but warnings and errors.", False)

    @classmethod
    def among(cls, given: Mapping[str, Any], spell: Spelling = keyword) -> Self:
        """From those of ``given`` that are options. Raises every fault at once."""
        faults, values = Faults(), {}
        for name in filter(OPTIONS.__contains__, given):
            with faults.collect():
                values[name] = OPTIONS[name].parse(name, given[name], spell)
        faults.raise_any()
        return cls(**values)

    def is_given(self, name: str) -> bool:
        """Return whether an option has another value than its default."""
        return bool(getattr(self, name) != OPTIONS[name].default)

    def conflicts(self) -> Faults:
        """The options that mean nothing without another, or beside it."""
        lacking = {
            "--reference-region and --intensity both set the scale. Choose one.": self.intensity
            and self.reference_region,
            "--gamma needs --kernel rbf.": self.gamma and self.kernel != "rbf",
            "--shareable needs the linear kernel: with --kernel rbf, the model is its subjects' "
            "features.": self.shareable and self.kernel == "rbf",
            "--permute-within needs --permutations.": self.permute_within and not self.permutations,
        }
        return Faults(message for message, holds in lacking.items() if holds)

    def as_keywords(self, message: str) -> str:
        """Messages name flags. This is one as a Python caller would write it."""
        for name, option in OPTIONS.items():
            given = getattr(self, name)
            values = [*map(str, given if option.repeats else [given]), "loo"]
            values += option.kind.metavar.split("|")
            message = respelled(message, name, None if option.kind is SWITCH else values)
        return message

    def for_python(self, error: InputError) -> InputError:
        """The same faults, with keywords in place of flags."""
        return type(error)(*map(self.as_keywords, error.faults))


OPTIONS: dict[str, Option] = {entry.name: entry.metadata["option"] for entry in fields(Options)}


def names_in(*groups: str) -> tuple[str, ...]:
    """The options of these groups, with any single options that are named among them."""
    return tuple(name for name, option in OPTIONS.items() if {name, option.group} & {*groups})

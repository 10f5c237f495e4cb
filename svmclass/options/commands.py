"""Every command: what it takes, what it runs, and what its help says."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from typing import Any

from svmclass.errors import InputError
from svmclass.options.catalogue import OPTIONS, Options, names_in
from svmclass.options.kinds import CvScheme
from svmclass.options.spelling import check_names, option


@dataclass(frozen=True)
class Argument:
    """An argument that a command takes by its position, and not by a flag."""

    name: str
    metavar: str
    python_type: str  # what the command's function accepts
    help: str
    required: bool = True


class Task(Enum):
    """The kinds of work that a command can do. `svmclass.run` has the code for each."""

    CHECK = auto()
    TRAIN = auto()
    SIMULATE = auto()
    APPLY = auto()
    COMPARE = auto()
    REPEAT = auto()
    BATCH = auto()
    SHOW = auto()


@dataclass(frozen=True, kw_only=True)
class Command:
    """One command. Its flags, its function's keywords and its node's traits come from this.

    Attributes
    ----------
    name : str
        Its name at the terminal and in Python. Its workflow is ``init_<name>_wf``.
    task : Task
        What it runs.
    summary, details, example : str
        Its help.
    arguments : tuple of Argument
        What it takes by position.
    names : tuple of str
        The options that it takes.
    method_options : tuple of str
        Those of its options that are settings of its method, if it trains one.
    defaults : mapping
        The options whose default is not the catalogue's.
    """

    name: str
    task: Task
    summary: str
    details: str = ""
    example: str = ""
    arguments: tuple[Argument, ...]
    names: tuple[str, ...]
    method_options: tuple[str, ...] = ()
    defaults: Mapping[str, Any] = field(default_factory=dict)

    def default(self, name: str) -> Any:
        """Return an option's default in this command."""
        return self.defaults.get(name, OPTIONS[name].default)

    def parse(self, given: Mapping[str, Any]) -> Options:
        """Check the options that were given, and refuse any that this command does not take."""
        aliases = {alias: name for name in self.names if (alias := OPTIONS[name].alias)}
        if "classes" in self.names:
            aliases |= {"class": "classes", "class_": "classes"}
        check_names(given, [*self.names, *aliases], _homes())
        chosen: dict[str, Any] = {}
        for key, value in given.items():
            name = aliases.get(key, key)
            if value is None:
                continue
            if name in chosen:
                first, second = (OPTIONS[name].parse(name, v) for v in (chosen[name], value))
                if first != second:
                    raise InputError(
                        f"{option(name, chosen[name])} and {option(key, value)} are one option. "
                        "Give it once."
                    )
            chosen[name] = value
        return Options.among({**self.defaults, **chosen})


_TABLE = Argument("table_file", "TABLE", "DataFrame or path", "The cohort: a row for each subject.")
_MODEL = Argument("model_file", "MODEL", "Model, Results or path", "A saved model.")
_RESULTS = Argument("results", "RESULTS", "path", "The results folder of a run.")

# These name groups of options, and single options.
_INPUTS = ("cohort", "sources", "features", "preprocessing")
_TRAINING = (*_INPUTS, "evidence", "model", "test", "analyses", "running")
_ANY_TARGET = ("label", "classes", "target")
_APPLYING = ("cohort", *_ANY_TARGET, "sources", "confound", "categorical", "running")


def _training(
    *,
    target: tuple[str, ...],
    method: tuple[str, ...],
    analyses: tuple[str, ...] = (),
    cv: str,
    **description: Any,
) -> Command:
    """Make a command that cross-validates a method, given the groups of options of each part."""
    return Command(
        task=Task.TRAIN,
        arguments=(_TABLE,),
        names=names_in(*_TRAINING, *target, *method, *analyses),
        method_options=names_in(*method),
        defaults={"cv": CvScheme(cv)},
        **description,
    )


_COMMANDS = (
    Command(
        name="demo",
        task=Task.SIMULATE,
        summary="Analyse a simulated cohort: 11 v 23 subjects, 327,684 features.",
        arguments=(Argument("out", "OUT", "path, optional", "Where the results go."),),
        names=names_in("permutations", "seed", "running"),
        defaults={"permutations": 999},
    ),
    Command(
        name="check",
        task=Task.CHECK,
        summary="Audit the inputs, and fit nothing.",
        arguments=(_TABLE,),
        names=names_in(*_INPUTS, *_ANY_TARGET, "jobs"),
    ),
    _training(
        name="rethreshold",
        summary="Cross-validate an SVM that balances sensitivity and specificity.",
        details="For three or more classes, give --class for each in place of --positive.",
        example="svmclass rethreshold participants.tsv --label diagnosis --positive AD \\\n"
        "    --subjects-dir $SUBJECTS_DIR --out ad",
        target=("label", "classes"),
        method=("criterion", "svm", "rethreshold"),
        analyses=("svm_analyses",),
        cv="loo",
    ),
    _training(
        name="ensemble",
        summary="Cross-validate a balanced SVM ensemble that gives risks.",
        example="svmclass ensemble patients.csv --label event --positive 1 \\\n"
        "    --columns Age --columns 'Dose_*' --out risk",
        target=("label",),
        method=("criterion", "ensemble"),
        cv="10",
    ),
    _training(
        name="regress",
        summary="Cross-validate a least-squares SVM that predicts a number.",
        example="svmclass regress participants.tsv --target age --subjects-dir $SUBJECTS_DIR "
        "--out age",
        target=("target",),
        method=("svm",),
        analyses=("svm_analyses",),
        cv="loo",
    ),
    Command(
        name="predict",
        task=Task.APPLY,
        summary="Score new subjects with a saved model.",
        details="The model's own columns, masks and settings are used. If TABLE has the label, "
        "the model is validated too. Without TABLE, every subject of --subjects-dir, "
        "--derivatives or --images is scored.",
        arguments=(_MODEL, replace(_TABLE, metavar="[TABLE]", required=False)),
        names=names_in(*_APPLYING, "explain", "atlas"),
    ),
    Command(
        name="adapt",
        task=Task.APPLY,
        summary="Write a new model for a new site or centre.",
        details="A harmonised model learns each new site by matching its subjects in TABLE to "
        "training subjects of the same class or value: all who have a label, or those of "
        "--reference. Where there are labels, any model's risks are recalibrated too. MODEL stays "
        "as it is.",
        arguments=(_MODEL, _TABLE),
        names=names_in(*_APPLYING, "reference"),
    ),
    Command(
        name="compare",
        task=Task.COMPARE,
        summary="Test the difference between two runs on the same subjects and folds: A minus B.",
        arguments=(
            Argument("results_a", "RESULTS_A", "Results or path", "The first run, or its folder."),
            Argument("results_b", "RESULTS_B", "Results or path", "The second run, or its folder."),
        ),
        names=names_in("running"),
    ),
    Command(
        name="batch",
        task=Task.BATCH,
        summary="Run the analyses of a study file, and correct their p-values together.",
        details="Each analysis gets a folder in --out, beside one summary. A second run does only "
        "what is new or changed.",
        example="svmclass batch study.toml --out study",
        arguments=(Argument("study_file", "STUDY", "path", "A TOML file of analyses."),),
        names=names_in("running"),
    ),
    Command(
        name="rerun",
        task=Task.REPEAT,
        summary="Repeat the analysis of a run.json, and say which inputs have changed since.",
        arguments=(Argument("run_json", "RUN_JSON", "path", "A run's record, or its folder."),),
        names=names_in("running"),
    ),
    Command(
        name="report",
        task=Task.SHOW,
        summary="Draw a run's report and figures again, with no analysis.",
        details="They replace those in RESULTS, unless --out names another folder.",
        example="svmclass report results --threshold 0.01 --cmap coolwarm --format pdf",
        arguments=(_RESULTS,),
        names=names_in("drawing", "report", "mesh", "out", "overwrite", "quiet"),
    ),
    Command(
        name="view",
        task=Task.SHOW,
        summary="Open a run's map in freeview or wb_view, or print the command that would.",
        details="The meshes and thresholded maps go in RESULTS/view, or in --out.",
        arguments=(_RESULTS,),
        names=names_in("drawing", "view", "mesh", "out"),
    ),
)
COMMANDS = {command.name: command for command in _COMMANDS}


def _homes() -> dict[str, list[str]]:
    """Return for each option the training commands that take it."""
    training = [command for command in _COMMANDS if command.task is Task.TRAIN]
    homes = {name: [one.name for one in training if name in one.names] for name in OPTIONS}
    return homes | dict.fromkeys(("class", "class_"), homes["classes"])

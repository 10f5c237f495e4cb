"""Flags, keywords, traits and workflow arguments come from one definition, and check alike."""

import ast
import inspect
import re

import numpy as np
import pytest
from traits.api import TraitError

import svmclass
from svmclass import InputError, interfaces, workflows
from svmclass.options.catalogue import OPTIONS, Options, names_in
from svmclass.options.commands import COMMANDS, Task
from svmclass.options.kinds import CvScheme
from svmclass.options.spelling import flag, keyword, option, spelled_as
from svmclass.threads import in_threads
from tests.support import ROOT, refusal

NODES = {
    "rethreshold": interfaces.NestedRethreshold,
    "ensemble": interfaces.PlattEnsemble,
    "regress": interfaces.NestedRegression,
}


def python_messages(command, given, tmp_path):
    """From the function, the workflow, the node, and the node's inputs."""
    ((name, value),), messages = given.items(), []
    for attempt in (
        lambda: getattr(svmclass, command)("absent.tsv", out=tmp_path / "out", **given),
        lambda: getattr(workflows, f"init_{command}_wf")(**given),
        lambda: NODES[command](**given),
        lambda: setattr(NODES[command]().inputs, name, value),
    ):
        with pytest.raises(InputError) as raised:
            attempt()
        messages.append(str(raised.value))
    return set(messages)


@pytest.mark.parametrize(
    ("command", "name", "value", "wanted"),
    [
        ("ensemble", "members", 0, "a whole number from 1 up"),
        ("ensemble", "features_per_subset", 2.5, "a whole number from 1 up"),
        ("ensemble", "seed", -1, "a whole number from 0 to 4294967295"),
        ("rethreshold", "C", 0, "a finite number above 0"),
        ("rethreshold", "gamma", np.inf, "a finite number above 0"),
        ("rethreshold", "kernel", "poly", "linear or rbf"),
        ("rethreshold", "cv", 1, OPTIONS["cv"].kind.wanted),
    ],
)
def test_a_value_out_of_bounds_gets_one_message_before_any_work(
    tmp_path, command, name, value, wanted
):
    assert python_messages(command, {name: value}, tmp_path) == {
        f"{name}={value!r}: give {wanted}."
    }
    flag = f"--{name.replace('_', '-')}"
    message = refusal(command, "absent.tsv", flag, value, "--out", tmp_path / "out")
    assert message == f"Error: {flag} {value}: give {wanted}.\n"
    assert not list(tmp_path.iterdir())


def test_a_misspelt_name_gets_one_message_before_any_work(tmp_path):
    words = "There is no option {} here. Did you mean {}?"
    assert python_messages("ensemble", {"no_selecton": True}, tmp_path) == {
        words.format("no_selecton=", "no_selection=")
    }
    message = refusal("ensemble", "absent.tsv", "--no-selecton", "--out", tmp_path / "out")
    assert message == f"Error: {words.format('--no-selecton', '--no-selection')}\n"
    assert not list(tmp_path.iterdir())


def test_refusals_are_still_of_the_types_that_python_and_nipype_raise():
    with pytest.raises(TypeError):
        workflows.init_ensemble_wf(kernel="rbf")
    with pytest.raises(TraitError):
        interfaces.PlattEnsemble(members=0)


@pytest.mark.parametrize("method", NODES)
def test_a_workflows_signature_has_each_option_with_its_default(method):
    parameters = inspect.signature(getattr(workflows, f"init_{method}_wf")).parameters
    found = {
        name: OPTIONS[name].parse(name, parameters[name].default)
        for name in parameters.keys() & OPTIONS
    }
    read = names_in("cohort", "label", "classes", "target", "sources", "features", "permute_within")
    taken = {*COMMANDS[method].names} - {*read, *names_in("running")} | {"harmonise", "spline"}
    taken |= {"positive"} & {*COMMANDS[method].names}
    assert found == {name: OPTIONS[name].default for name in taken}


# The commands that show a run are methods of its results, and have no nodes.
@pytest.mark.parametrize("command", [k for k, v in COMMANDS.items() if v.task is not Task.SHOW])
def test_every_option_is_a_keyword_and_a_trait(command):
    assert set(COMMANDS[command].names) <= set(
        inspect.signature(getattr(svmclass, command)).parameters
    )
    specs = (getattr(interfaces, name).input_spec for name in interfaces.__all__)
    traits = {name for spec in specs for name in spec.class_trait_names()}
    # A graph asks for these two by having their nodes.
    by_node = ("permutations", "learning_curve")
    assert set(COMMANDS[command].names) - traits <= set(names_in("running", *by_node))


@pytest.mark.parametrize("given", [0.5, [0.5], (0.5,), np.array([0.5]), np.float64(0.5), "0.5"])
def test_a_repeatable_option_takes_one_value_or_several(given):
    assert Options.among({"C": given}).C == (0.5,)


def test_text_is_one_value_and_a_number_may_stand_for_it():
    options = Options.among({"columns": "age", "exclude": np.array([7, 8]), "positive": 1})
    assert (options.columns, options.exclude, options.positive) == (("age",), ("7", "8"), ("1",))


@pytest.mark.parametrize(
    ("text", "parsed"),
    [
        ("LOO", ("loo", None, 1, None)),
        ("10X5", ("10x5", 10, 5, None)),
        ("BY:Site", ("by:Site", None, 1, "Site")),
    ],
)
def test_a_design_is_parsed_once(text, parsed):
    design = CvScheme(text)
    assert (design, design.folds, design.repeats, design.column) == parsed


@pytest.mark.parametrize(
    ("name", "value", "as_flag", "as_keyword"),
    [
        ("gamma", None, "--gamma", "gamma="),
        ("cv", "loo", "--cv loo", "cv='loo'"),
        ("permutations", 999, "--permutations 999", "permutations=999"),
        ("skip_missing", True, "--skip-missing", "skip_missing=True"),
        ("na", "dose mg=-1", "--na 'dose mg=-1'", "na='dose mg=-1'"),
        ("na", ["a=0", "b c=0"], "--na a=0 --na 'b c=0'", "na=['a=0', 'b c=0']"),
        ("classes", "AD", "--class AD", "classes='AD'"),
    ],
)
def test_a_message_names_an_option_as_its_reader_would_type_it(name, value, as_flag, as_keyword):
    assert option(name, value) == as_flag
    with spelled_as(keyword):
        assert list(in_threads(lambda _: option(name, value), range(2), 2)) == [as_keyword] * 2


def test_no_message_spells_a_flag_by_hand():
    """A Python caller would be told to type it."""
    flags = "|".join(re.escape(flag(name)) for name in OPTIONS)
    only_for_a_shell = (
        "cli/commands.py",
        "options/commands.py",
        "options/spelling.py",
        "run/slurm.py",
    )
    reasons_in_subjects_tsv = ("--where ", "--exclude")
    by_hand = []
    for path in (ROOT / "svmclass").rglob("*.py"):
        nodes = list(ast.walk(ast.parse(path.read_text())))
        docstrings = {id(node.value) for node in nodes if isinstance(node, ast.Expr)}
        by_hand += [
            f"{path.name}: {node.value}"
            for node in nodes
            if isinstance(node, ast.Constant)
            and id(node) not in docstrings
            and node.value not in reasons_in_subjects_tsv
            and re.search(rf"({flags})(?![\w-])", str(node.value))
            and not path.as_posix().endswith(only_for_a_shell)
        ]
    assert not by_hand

"""The demo, and the pages on Nipype and Slurm, are run by the tests of those parts."""

import re
import runpy

import pytest

import svmclass
from svmclass.cli import main
from tests.manual import PAGES, blocks, commands, move_into_a_study
from tests.support import ROOT, metrics, run

REFERENCE = (ROOT / "docs" / "reference.md").read_text()
RUN_HERE = ("getting-started", "inputs", "sites", "risks", "targets", "signal")


@pytest.mark.parametrize(
    "name",
    ["README.md", *(f"docs/{name}.md" for name in RUN_HERE)],
)
def test_a_pages_commands_and_code_run(name, tmp_path, monkeypatch):
    move_into_a_study(tmp_path, monkeypatch)
    for arguments in commands(ROOT / name):
        if arguments[0] == "check":
            assert "Matched" in run(*arguments)
        elif arguments[0] != "demo":
            run(*arguments, "--no-report")
            assert metrics(tmp_path / arguments[arguments.index("--out") + 1])["cohort"]["subjects"]
    exec("".join(blocks(ROOT / name, "python")), {})


def test_the_reference_names_every_option_and_export():
    options = {
        name for own in main.commands.values() for option in own.params for name in option.opts
    }
    assert set(re.findall(r"--\w[\w-]*", REFERENCE)) - {"--help", "--version"} == {
        name for name in options if name.startswith("--")
    }
    assert [name for name in svmclass.__all__ if f"`{name}" not in REFERENCE] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_somewhere(page):
    for path, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w-]", "", h.lower().replace(" ", "-")) for h in headings]


def test_the_breast_cancer_example_gives_useful_risks():
    names = runpy.run_path(ROOT / "examples" / "breast_cancer_risk.py")
    assert names["found"].auc.value > 0.95
    assert names["risk"].mean() == pytest.approx(names["new_y"].mean(), abs=0.05)

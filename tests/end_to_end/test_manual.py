"""The manual's code runs, its links hold, and its site builds with a complete reference.

The demo, and the pages on Nipype and Slurm, are run by the tests of those parts.
"""

import os
import re
import runpy
import shutil
import subprocess
import sys
from html import unescape

import pytest

import svmclass
from svmclass import interfaces, workflows
from svmclass.cli import main
from svmclass.references import WORKS
from tests.manual import PAGES, blocks, commands, move_into_a_study
from tests.support import ROOT, metrics, run

RUN_HERE = (
    *("getting-started", "inputs", "sites", "rbf", "risks", "targets", "signal", "reference"),
    *("derivatives", "quality", "connectomes", "change", "searchlight", "learning-curve"),
)


@pytest.mark.slow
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


@pytest.mark.slow
def test_the_page_on_figures_runs(tmp_path, monkeypatch):
    page = ROOT / "docs" / "figures.md"
    move_into_a_study(tmp_path, monkeypatch)
    monkeypatch.setenv("PATH", "")  # so that no viewer is opened
    names = {}
    exec(*blocks(page, "python"), names)
    assert (tmp_path / "difference.pdf").read_bytes().startswith(b"%PDF")
    svmclass.rethreshold(
        "participants.tsv",
        label="diagnosis",
        positive="AD",
        images="pet/{subject}.nii.gz",
        out="results",
        no_report=True,
    )
    redraw, *views = commands(page)
    run(*redraw)
    assert (tmp_path / "results/figures/difference.svg").is_file()
    assert all("wb_view" in run(*view) for view in views)


@pytest.mark.slow
def test_the_worked_study_prints_what_the_manual_shows(tmp_path, monkeypatch):
    page = ROOT / "docs" / "batch.md"
    monkeypatch.chdir(tmp_path)
    simulation, reading = blocks(page, "python")
    exec(simulation, {})
    (tmp_path / "study.toml").write_text(*blocks(page, "toml"))
    (command,) = commands(page)
    assert " ".join(blocks(page, "text")[0].split()) in " ".join(run(*command).split())
    exec(reading, {})


def build_site(repository, site):
    """Build the manual without running its gallery, and return the finished process."""
    pytest.importorskip("mkdocs")
    command = [sys.executable, "-m", "mkdocs", "build", "--site-dir", site]
    quickly = os.environ | {"SVMCLASS_RUN_EXAMPLES": "false"}  # `make docs` runs the gallery.
    return subprocess.run(command, cwd=repository, env=quickly, capture_output=True, text=True)


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    built = build_site(ROOT, folder)
    assert built.returncode == 0, built.stderr
    return folder


def test_the_reference_lists_every_flag(site):
    page = (site / "reference" / "options.html").read_text()
    listed = re.findall(r"--\w[\w-]*", "".join(re.findall(r"<strong>Flag:.*", page)))
    flags = {
        name
        for command in main.commands.values()
        for option in command.params
        for name in option.opts
        if name.startswith("--")
    }
    assert sorted(listed) == sorted(flags)


@pytest.mark.parametrize(
    ("page", "names"),
    [
        ("commands", list(main.commands)),
        ("python", [*svmclass.__all__, "Results", "Model", "Model.predict", "ComBat.transform"]),
        ("nipype", [*interfaces.__all__, *workflows.__all__]),
    ],
)
def test_the_reference_has_an_entry_for_every_public_name(site, page, names):
    html = (site / "reference" / f"{page}.html").read_text()
    assert set(names) <= set(re.findall(r'<h\d id="([^"]+)"', html))


def test_the_site_loads_nothing_from_the_network(site):
    remote = re.compile(r"""(<(script|link|img)\b[^>]*(src|href)=|url\()["']?(https?:)?//""")
    files = [*site.rglob("*.html"), *site.rglob("*.css")]
    assert [file.name for file in files if remote.search(file.read_text())] == []


@pytest.mark.parametrize("link", ["absent.md", "sites.md#absent", "../absent.py"])
def test_a_broken_link_fails_the_build(link, tmp_path):
    shutil.copytree(ROOT / "docs" / "hooks", tmp_path / "docs" / "hooks")
    (tmp_path / "mkdocs.yml").write_text(f"INHERIT: {ROOT / 'mkdocs.yml'}\nnav: [sites.md]")
    (tmp_path / "docs" / "sites.md").write_text(f"# Sites\n\n[A link]({link})")
    built = build_site(tmp_path, tmp_path / "site")
    assert link in built.stderr
    assert "Aborted with 1 warnings in strict mode" in built.stdout + built.stderr


def test_the_manual_lists_every_work_that_a_report_can_cite_with_its_doi():
    text = " ".join(unescape((ROOT / "docs" / "methods.md").read_text()).split())
    for work in WORKS.values():
        assert (f"{work.entry} [doi:{work.doi}]" if work.doi else work.entry) in text


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_every_link_leads_somewhere_in_the_repository_too(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w-]", "", h.lower().replace(" ", "-")) for h in headings]


@pytest.mark.slow
def test_the_breast_cancer_example_gives_useful_risks():
    names = runpy.run_path(ROOT / "examples" / "breast_cancer_risk.py")
    assert names["found"].auc.value > 0.95
    assert names["risk"].mean() == pytest.approx(names["new_y"].mean(), abs=0.05)

"""Running the product as a user does, and reading what it writes."""

import json
import os
import re
import shlex
import shutil
import sys
from pathlib import Path

import pandas as pd
import pytest
from click.testing import CliRunner

from svmclass.cli import main

ROOT = Path(__file__).parent.parent
COMMAND = (sys.executable, "-m", "svmclass")


def unavailable(reason):
    if os.environ.get("SVMCLASS_TEST_EVERYTHING"):
        pytest.fail(f"This test may not be skipped here: {reason}")
    pytest.skip(reason)


def program(name):
    return shutil.which(name) or unavailable(f"{name} is not installed")


def run(*arguments, status=0):
    """Run a command in this process, and return all that it printed."""
    result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result.output


def refusal(*arguments):
    message = run(*arguments, status=2)
    assert "Traceback" not in message
    return message


def advised(message, flag):
    """The option that a message advises, as a shell would split it."""
    return shlex.split(re.findall(rf"{flag} (?:'[^']*'|[\w=-]+)", message)[-1])


def predictions(out):
    return pd.read_csv(out / "predictions.tsv", sep="\t", dtype={"subject": str, "label": str})


def metrics(out):
    return json.loads((out / "metrics.json").read_text())

"""A file with a line for each finished trial, so that a stopped sweep loses nothing."""

import hashlib
import json
from contextlib import suppress
from pathlib import Path

import svmclass


def default_path():
    """Name a file after the code, so that a sweep never resumes from another version's trials."""
    digest = hashlib.sha256()
    product = sorted(Path(svmclass.__file__).parent.rglob("*.py"))
    sweep = sorted(Path(__file__).parent.glob("*.py"))  # without the studies and the tests
    for source in product + sweep:
        digest.update(source.read_bytes())
    return Path("build", "validation", f"{digest.hexdigest()[:12]}.jsonl")


class ResultsFile:
    """The outcomes of trials, by their keys."""

    def __init__(self, path):
        self.path = Path(path).absolute()  # svmclass changes the working folder as it runs
        self.outcomes = {}
        lines = self.path.read_text().splitlines() if self.path.exists() else ()
        for line in lines:
            with suppress(json.JSONDecodeError):  # a line that a kill cut short
                outcome = json.loads(line)
                self.outcomes[outcome["key"]] = outcome

    def add(self, outcome):
        """Append an outcome. The newline comes first, to end any line that was cut short."""
        self.outcomes[outcome["key"]] = outcome
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with self.path.open("a") as file:
            file.write("\n" + json.dumps(outcome))

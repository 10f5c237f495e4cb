"""A run without a report still writes its verdict and tables, and should not load Matplotlib."""

import subprocess
import sys
from fnmatch import fnmatch

from tests.support import ROOT

DRAWING_MODULES = (
    "*sections",
    "*plots",
    "canvas",
    "drawing",
    "*drawings",
    "page",
    "forest",
    "colours",
    "*viewer",
)


def test_only_the_modules_that_draw_import_matplotlib():
    modules = [
        ".".join(path.relative_to(ROOT).with_suffix("").parts)
        for package in ("report", "targets", "analyses")
        for path in (ROOT / "svmclass" / package).rglob("[!_]*.py")
        if not any(fnmatch(path.stem, pattern) for pattern in DRAWING_MODULES)
    ]
    assert "svmclass.targets.binary.text" in modules
    code = f"import sys, {', '.join(modules)}; sys.exit('matplotlib' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], cwd=ROOT, check=True)

"""A MkDocs hook that runs the gallery's examples, and puts each one's results on its page.

It replaces ``<!-- example: SCRIPT FIGURE ... -->`` with the code of ``examples/gallery/SCRIPT``,
what that printed, and the figures that it wrote at those paths. An example that fails, or that
lacks a figure, fails the build. With ``extra.run_examples`` off, only the code is shown.
"""

import re
import subprocess
import sys
import textwrap
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

from mkdocs.exceptions import PluginError
from mkdocs.structure.files import File

EXAMPLES = Path(__file__).parents[2] / "examples" / "gallery"
MARKER = re.compile(r"^<!-- example: (.+) -->$", re.MULTILINE)
AT_ONCE = 2
NIPYPE_LOG = re.compile(r"^\d{6}-[\d:,]+ nipype\.\w+ INFO:\n.*\n", re.MULTILINE)


def on_page_markdown(markdown, config, files, **_):
    """Return a page's Markdown with each marker replaced by its example."""

    def shown(marker):
        script, *figures = marker.split()
        parts = [f"```python\n{(EXAMPLES / script).read_text(encoding='utf-8')}```"]
        if config.extra["run_examples"]:
            printed, pictures = _run(script, figures)
            if printed:
                parts.append(f"```text\n{printed}\n```")
            for name, content in pictures.items():
                place = f"gallery/{Path(script).stem}-{Path(name).name}"
                files.append(File.generated(config, place, content=content))
                parts.append(f"![{Path(name).stem}]({place})")
        return "\n\n".join(parts)

    markers = MARKER.findall(markdown)
    with ThreadPoolExecutor(AT_ONCE) as pool:
        examples = dict(zip(markers, pool.map(shown, markers), strict=True))
    return MARKER.sub(lambda marker: examples[marker[1]], markdown)


def _run(script, figures):
    """Run an example in an empty folder. Return what it printed, and each figure's bytes."""
    with TemporaryDirectory() as folder:
        command = [sys.executable, EXAMPLES / script]
        finished = subprocess.run(command, cwd=folder, capture_output=True, text=True)
        if finished.returncode:
            raise PluginError(f"The example {script} failed:\n{finished.stderr}")
        pictures = {name: (Path(folder) / name).read_bytes() for name in figures}
    lines = NIPYPE_LOG.sub("", finished.stdout).strip().splitlines()
    # Only the rows of a table have two spaces together, and they must not be wrapped.
    return "\n".join(line if "  " in line else textwrap.fill(line, 90) for line in lines), pictures

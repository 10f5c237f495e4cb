"""Progress and warnings for a Python caller, in a script or in a notebook."""

import logging
import sys
from time import monotonic
from typing import Any

from typing_extensions import override

from svmclass.forecast import Count
from svmclass.run.progress import Progress

_SECONDS_BETWEEN_UPDATES = 0.5


class PythonProgress(Progress):
    """Keeps warnings for Python's `warnings`, and sends the rest to the logger ``svmclass``.

    In a notebook, a long loop's count is one line of the cell's output, which goes when it ends.
    """

    def __init__(self, quiet: bool) -> None:
        super().__init__(quiet)
        self.log = logging.getLogger("svmclass")
        self.warnings: list[str] = []
        self._line: Any = None
        self._updated = 0.0

    @override
    def show(self, text: str, is_warning: bool) -> None:
        if is_warning:
            # They are issued afterwards: if turned into errors, they would pass for a node's own.
            self.warnings.append(text)
        else:
            self.log.info("%s", text)

    @override
    def announce(self, estimate: str) -> None:
        if not self.quiet:
            self.log.warning("%s", estimate)

    @override
    def count(self, count: Count) -> None:
        if self.quiet or not _is_in_notebook():
            super().count(count)
        elif count.done == count.total:
            if self._line:
                self._line.update({"text/plain": ""}, raw=True)
        elif count.left is not None and monotonic() > self._updated + _SECONDS_BETWEEN_UPDATES:
            self._updated = monotonic()
            content = {"text/plain": str(count)}
            if self._line:
                self._line.update(content, raw=True)
            else:
                self._line = sys.modules["IPython.display"].display(
                    content, raw=True, display_id=True
                )


def _is_in_notebook() -> bool:
    ipython = sys.modules.get("IPython")
    return "IPython.display" in sys.modules and hasattr(ipython and ipython.get_ipython(), "kernel")

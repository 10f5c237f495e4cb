"""Progress and warnings, on standard error."""

import logging

from rich import progress
from rich.console import Console
from typing_extensions import override

from svmclass.cli.interrupts import exit_at_once
from svmclass.forecast import Count
from svmclass.run.progress import Progress


class TerminalProgress(Progress, logging.Handler):
    """Shows progress on standard error. As a log handler, it shows the library's notices too."""

    exits = True

    def __init__(self, quiet: bool) -> None:
        Progress.__init__(self, quiet)
        logging.Handler.__init__(self)
        # Users' text must not be read as markup.
        self.console = Console(
            stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True
        )
        self.spinners = progress.Progress(
            progress.SpinnerColumn(),
            progress.TextColumn("{task.description}"),
            progress.TimeElapsedColumn(),
            progress.TextColumn("{task.fields[count]}"),
            console=self.console,
            transient=True,
            disable=quiet or not self.console.is_terminal,
        )
        self.running: dict[str, progress.TaskID] = {}
        logger = logging.getLogger("svmclass")
        logger.handlers = [self]
        logger.setLevel(logging.INFO)

    @override
    def emit(self, record: logging.LogRecord) -> None:
        self.say(record.getMessage())

    @override
    def show(self, text: str, is_warning: bool) -> None:
        if is_warning:
            self.console.print(f"Warning: {text}", style="yellow")
        else:
            self.console.print(text, style="dim")

    @override
    def mark(self, description: str, is_running: bool) -> None:
        """Show a spinner for each running activity or, away from a terminal, a line."""
        if self.spinners.disable:
            super().mark(description, is_running)
        elif is_running and description not in self.running:
            self.spinners.start()
            self.running[description] = self.spinners.add_task(description, count="")
        elif not is_running and description in self.running:
            self.spinners.remove_task(self.running.pop(description))
            if not self.running:
                self.spinners.stop()

    @override
    def count(self, count: Count) -> None:
        """Show the count beside the latest spinner or, in a log, in occasional lines."""
        if self.spinners.disable:
            super().count(count)
        elif tasks := list(self.running.values()):
            self.spinners.update(tasks[-1], count="" if count.done == count.total else str(count))

    @override
    def abandon(self) -> None:
        exit_at_once()

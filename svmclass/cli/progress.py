"""Progress and warnings, on standard error."""

import logging

from rich import progress
from rich.console import Console
from typing_extensions import override

from svmclass.cli.interrupts import exit_at_once
from svmclass.run.progress import Progress


class TerminalProgress(Progress, logging.Handler):
    """As a log handler, it passes on the library's own notices."""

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
        """Say what was logged."""
        self.say(record.getMessage())

    @override
    def show(self, text: str, is_warning: bool) -> None:
        """Warnings in yellow."""
        self.console.print("Warning: " * is_warning + text, style="yellow" if is_warning else "dim")

    @override
    def mark(self, description: str, is_running: bool) -> None:
        """A spinner for each running step, at a terminal."""
        if self.spinners.disable:
            super().mark(description, is_running)
        elif is_running and description not in self.running:
            self.spinners.start()
            self.running[description] = self.spinners.add_task(description)
        elif not is_running and description in self.running:
            self.spinners.remove_task(self.running.pop(description))
            if not self.running:
                self.spinners.stop()

    @override
    def abandon(self) -> None:
        """Exit at once."""
        exit_at_once()

"""The commands that show a finished run again: ``report`` and ``view``."""

import shutil
import subprocess
from pathlib import Path

import click

from svmclass.cli.progress import TerminalProgress
from svmclass.errors import RunError
from svmclass.options.catalogue import Options
from svmclass.report.style import Style
from svmclass.run.presentation.stored import StoredRun
from svmclass.run.presentation.viewers import VIEWERS, prepare_viewing
from svmclass.run.view_folder import VIEW


def report(folder: Path, options: Options) -> None:
    """Draw a results folder's report again."""
    from svmclass.run.presentation.redraw import redraw  # loads Matplotlib

    progress = TerminalProgress(options.quiet)
    run = StoredRun.of(folder, options.mesh)
    progress.warn(run.warnings)
    with progress.activity("Drawing the report"):
        page = redraw(run, folder, options)
    if not options.quiet:
        click.echo(f"The report is {page}")


def view(folder: Path, options: Options) -> None:
    """Open a results folder's map in a viewer that is installed, or else print the commands."""
    progress = TerminalProgress(quiet=False)
    run = StoredRun.of(folder, options.mesh)
    progress.warn(run.warnings)
    maps = run.read(Style.of(options)).maps
    viewing = prepare_viewing(maps, options.map, options.out or folder / VIEW)
    progress.note(viewing.notes)
    wanted = [options.viewer] if options.viewer else VIEWERS
    viewer = next(filter(shutil.which, wanted), None)
    if viewer is None or options.print_command:
        if viewer is None:
            progress.say(
                f"{' and '.join(wanted)} cannot be found here. Where one is installed, run:"
            )
        click.echo("\n".join(map(viewing.command, wanted)))
        return
    progress.say(viewing.command(viewer))
    status = subprocess.call([viewer, *viewing.arguments[viewer]], cwd=viewing.folder)
    if status:
        raise RunError(f"{viewer} ended with the status {status}. It needs a desktop to show on.")

"""The commands, and how their failures reach the user."""

import atexit
import gc
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import click
from typing_extensions import override

from svmclass import __version__
from svmclass.cli.interrupts import stopping_cleanly
from svmclass.cli.options import parameters_of
from svmclass.errors import InputError, RunError
from svmclass.options.catalogue import Options
from svmclass.options.commands import COMMANDS, Command, Task
from svmclass.words import listed

_MAX_FAULTS = 40


class _Commands(click.Group):
    """The group of commands, which turns their errors into messages and exit statuses."""

    @override
    def invoke(self, ctx: click.Context) -> Any:
        try:
            with stopping_cleanly():
                return self._invoke_known(ctx)
        except InputError as error:
            faults = list(error.faults)
            if len(faults) > _MAX_FAULTS:
                faults[_MAX_FAULTS:] = [f"... and {len(faults) - _MAX_FAULTS} more."]
            many = f"{len(error.faults)} faults in the input:\n  - " if len(faults) > 1 else ""
            click.echo(f"Error: {many}" + "\n  - ".join(faults), err=True)
            ctx.exit(2)
        except RunError as error:
            raise click.ClickException(str(error)) from error
        except BrokenPipeError:
            raise
        except OSError as error:
            where = f" ({error.filename})" if error.filename else ""
            raise click.ClickException(
                f"{error.strerror or error}{where}. Earlier results are untouched. Put that right "
                "and repeat the command: it resumes from the finished steps."
            ) from error

    def _invoke_known(self, ctx: click.Context) -> Any:
        """Run a command. An unknown flag gets our message, which says where it does belong."""
        try:
            return super().invoke(ctx)
        except click.NoSuchOption as error:
            if error.option_name.startswith("--") and ctx.invoked_subcommand:
                name = error.option_name[2:].replace("-", "_")
                COMMANDS[ctx.invoked_subcommand].parse({name: None})
            raise


@click.group(
    cls=_Commands,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(__version__, prog_name="svmclass")
def main() -> None:
    """Predict a class or a number from images or tables, with honest cross-validation."""
    # Imports and wide tables make millions of lasting objects, which each collection would visit.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)  # so that the collection at exit skips them too


@contextmanager
def _loading() -> Iterator[None]:
    """Keep the garbage collector off what is imported inside the block, all of which lasts."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


def _run(command: Command, /, **given: Any) -> None:
    """Run a command with what Click parsed, and print its summary."""
    named = {name: value for name, value in given.items() if name in command.names}
    arguments = {name: value for name, value in given.items() if name not in named}
    options = command.parse(named)
    if command.task is Task.SHOW:
        from svmclass.cli import presentation

        getattr(presentation, command.name)(arguments["results"], options)
        return
    if command.task is Task.BATCH:
        _run_study(arguments["study_file"], named, options)
        return

    # These load the numerical libraries, which a mistyped option need not wait for.
    with _loading():
        from svmclass.analyses.inputs.text import check_lines
        from svmclass.analyses.summary import summary_blocks
        from svmclass.cli.progress import TerminalProgress
        from svmclass.report.terminal import as_text
        from svmclass.run.commands import check_inputs, run_request
        from svmclass.run.provenance import make_request

    request = make_request(command, options, **arguments)
    progress = TerminalProgress(options.quiet)
    if command.task is Task.CHECK:
        click.echo("\n".join(check_lines(check_inputs(request, progress))))
        return
    result = run_request(request, progress)
    if not options.quiet:
        click.echo(f"\n{as_text(summary_blocks(result))}\n\n{_where_results_are(options)}")


def _run_study(path: Path, given: dict[str, Any], options: Options) -> None:
    """Run a study file and print its summary. The exit status is 1 if any analysis failed."""
    from svmclass.analyses.batch.text import summary_blocks
    from svmclass.cli.progress import TerminalProgress
    from svmclass.report.terminal import as_text
    from svmclass.run.batch.run import run_study_file

    summary = run_study_file(path, given, TerminalProgress(options.quiet))
    if not options.quiet:
        click.echo(f"\n{as_text(summary_blocks(summary))}\n\n{_where_results_are(options)}")
    if summary.failures:
        raise RunError(
            f"Not finished: {listed(summary.failures)}. The other analyses' results are saved, and "
            "will not be run again."
        )


def _where_results_are(options: Options) -> str:
    assert options.out is not None
    page = "" if options.no_report else f"; open {options.out / 'report.html'}"
    return f"Results are in {options.out}{page}"


def _as_click_command(command: Command) -> click.Command:
    example = command.example and f"\b\n{command.example}"  # which Click then does not rewrap
    return click.Command(
        command.name,
        callback=partial(_run, command),
        params=parameters_of(command),
        help="\n\n".join(filter(None, (command.summary, command.details, example))),
    )


for _command in COMMANDS.values():
    main.add_command(_as_click_command(_command))

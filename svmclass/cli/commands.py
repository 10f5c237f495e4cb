"""The commands, and how their failures reach the user."""

import atexit
import gc
from pathlib import Path
from typing import Any

import click

from svmclass import __version__
from svmclass.cli.interrupts import stopping_cleanly
from svmclass.cli.options import flags_of
from svmclass.errors import InputError, RunError
from svmclass.options import COMMANDS
from svmclass.options.spelling import flag

_MOST_FAULTS = 40
_PATH = click.Path(path_type=Path)


class _Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            with stopping_cleanly():
                return self._invoke_known(ctx)
        except InputError as error:
            faults = list(error.faults)
            if len(faults) > _MOST_FAULTS:
                faults[_MOST_FAULTS:] = [f"... and {len(faults) - _MOST_FAULTS} more."]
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
        try:
            return super().invoke(ctx)
        except click.NoSuchOption as error:
            if error.option_name.startswith("--") and ctx.invoked_subcommand:
                name = error.option_name[2:].replace("-", "_")
                COMMANDS[ctx.invoked_subcommand].parse({name: None}, flag)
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


def _run(command: str, given: dict[str, Any], run_json: Path | None = None, **files: Any) -> None:
    options = COMMANDS[command].parse(given, flag)
    from svmclass.cli.progress import TerminalProgress
    from svmclass.execution.commands import run_request
    from svmclass.execution.provenance import Request, request_again
    from svmclass.report.terminal import of_result

    request = request_again(run_json, options) if run_json else Request(command, options, **files)
    result = run_request(request, TerminalProgress(options.quiet))
    if not options.quiet:
        page = "" if options.no_report else f"; open {Path(given['out'], 'report.html')}"
        click.echo(f"\n{of_result(result)}\n\nResults are in {options.out}{page}")


@main.command()
@flags_of("demo")
@click.argument("out", type=_PATH)
def demo(**given: Any) -> None:
    """Analyse a simulated cohort: 11 v 23 subjects, 327,684 features."""
    _run("demo", given)


@main.command()
@flags_of("check")
@click.argument("table_file", metavar="TABLE", type=_PATH)
def check(table_file: Path, **given: Any) -> None:
    """Audit the inputs, and fit nothing."""
    options = COMMANDS["check"].parse(given, flag)
    from svmclass.cli.progress import TerminalProgress
    from svmclass.execution.commands import check_inputs
    from svmclass.execution.provenance import Request
    from svmclass.report.terminal import of_check

    click.echo(
        of_check(check_inputs(Request("check", options, table_file), TerminalProgress(False)))
    )


@main.command()
@flags_of("rethreshold")
@click.argument("table_file", metavar="TABLE", type=_PATH)
def rethreshold(table_file: Path, **given: Any) -> None:
    """Cross-validate an SVM that balances sensitivity and specificity.

    For three or more classes, give --class for each in place of --positive.

    \b
    svmclass rethreshold participants.tsv --label diagnosis --positive AD \\
        --subjects-dir $SUBJECTS_DIR --out ad
    """
    _run("rethreshold", given, table_file=table_file)


@main.command()
@flags_of("ensemble")
@click.argument("table_file", metavar="TABLE", type=_PATH)
def ensemble(table_file: Path, **given: Any) -> None:
    """Cross-validate a balanced SVM ensemble that gives risks.

    \b
    svmclass ensemble patients.csv --label event --positive 1 \\
        --columns Age --columns 'Dose_*' --out risk
    """
    _run("ensemble", given, table_file=table_file)


@main.command()
@flags_of("regress")
@click.argument("table_file", metavar="TABLE", type=_PATH)
def regress(table_file: Path, **given: Any) -> None:
    """Cross-validate a least-squares SVM that predicts a number.

    \b
    svmclass regress participants.tsv --target age --subjects-dir $SUBJECTS_DIR --out age
    """
    _run("regress", given, table_file=table_file)


@main.command()
@flags_of("predict")
@click.argument("model_file", metavar="MODEL", type=_PATH)
@click.argument("table_file", metavar="[TABLE]", type=_PATH, required=False)
def predict(model_file: Path, table_file: Path | None, **given: Any) -> None:
    """Score new subjects with a saved model.

    The model's own columns, masks and settings are used. If TABLE has the label, the model is
    validated too. Without TABLE, every subject of --subjects-dir or --images is scored.
    """
    _run("predict", given, table_file=table_file, model_file=model_file)


@main.command()
@flags_of("adapt")
@click.argument("model_file", metavar="MODEL", type=_PATH)
@click.argument("table_file", metavar="TABLE", type=_PATH)
def adapt(model_file: Path, table_file: Path, **given: Any) -> None:
    """Write a new model for a new site or centre.

    A harmonised model learns each new site by matching its subjects in TABLE to training subjects
    of the same class or value: all who have a label, or those of --reference. Where there are
    labels, any model's risks are recalibrated too. MODEL stays as it is.
    """
    _run("adapt", given, table_file=table_file, model_file=model_file)


@main.command()
@flags_of("compare")
@click.argument("results_a", type=_PATH)
@click.argument("results_b", type=_PATH)
def compare(results_a: Path, results_b: Path, **given: Any) -> None:
    """Test the difference between two runs on the same subjects and folds: A minus B."""
    from svmclass.execution.provenance import result_files

    _run("compare", given, compared=(*result_files(results_a), *result_files(results_b)))


@main.command()
@flags_of("rerun")
@click.argument("run_json", type=_PATH)
def rerun(run_json: Path, **given: Any) -> None:
    """Repeat the analysis of a run.json, and say which inputs have changed since."""
    _run("rerun", given, run_json)

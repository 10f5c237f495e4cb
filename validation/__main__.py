"""The command ``python -m validation``."""

import os
import sys

import click

from validation.design import covering_rows
from validation.factors import describe
from validation.results_file import ResultsFile, default_path
from validation.summary import summary
from validation.sweep import sweep


def _chosen_rows(context, parameter, given):
    """Read --rows into a dictionary of rows by their numbers, which start from 1."""
    rows = dict(enumerate(covering_rows(), 1))
    if given is None:
        return rows
    try:
        return {int(number): rows[int(number)] for number in given.split(",")}
    except (ValueError, KeyError):
        raise click.BadParameter(f"give numbers from 1 to {len(rows)}, such as 1,7,12.") from None


@click.command()
@click.option("--rows", callback=_chosen_rows, metavar="N,N,...", help="Only these rows.")
@click.option(
    "--scale",
    type=click.FloatRange(min=0, min_open=True),
    default=1.0,
    help="The share of the work to do. 1 takes about two hours of one core.",
)
@click.option("--jobs", type=click.IntRange(min=1), default=1, help="Worker processes.")
@click.option(
    "--results",
    type=click.Path(dir_okay=False),
    help="The file of finished trials. Default: one in build/validation, named after the code.",
)
@click.option("--screen-only", is_flag=True, help="Do not confirm the worst rows.")
@click.option("--summarise", is_flag=True, help="Judge the finished trials, and run no more.")
@click.option("--list", "list_only", is_flag=True, help="Print the rows, and run nothing.")
def main(rows, scale, jobs, results, screen_only, summarise, list_only):
    """Check that no combination of svmclass's options finds something in simulated noise.

    A sweep that was stopped resumes. The exit status is 0 only if it is complete and passes.
    """
    if list_only:
        for number, row in rows.items():
            print(number, describe(row))
        return
    os.environ["NIPYPE_NO_ET"] = os.environ["NO_ET"] = "1"  # or Nipype checks its version online
    results = ResultsFile(results or default_path())
    print(f"{len(results.outcomes)} finished trials are in {results.path}", flush=True)
    findings = sweep(
        rows, results, scale=scale, jobs=jobs, confirm=not screen_only, run=not summarise
    )
    print(f"\n{summary(rows, findings)}")
    sys.exit(1 if findings.has_failed or findings.unfinished else 0)


if __name__ == "__main__":
    main()

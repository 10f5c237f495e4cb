"""Running simulations in parallel, and printing results as Markdown tables."""

from joblib import Parallel, delayed


def in_processes(work, tasks):
    """Yield ``work(task)`` for each task, in order, using a process for each core."""
    return Parallel(n_jobs=-1, return_as="generator")(map(delayed(work), tasks))


def print_table(header, rows):
    """Print a Markdown table, showing each row as soon as ``rows`` yields it."""
    print(f"\n| {' | '.join(header)} |\n{'|---' * len(header)}|", flush=True)
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |", flush=True)

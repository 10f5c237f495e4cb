"""Stopping on Ctrl-C, and on the signals that a scheduler or a closed terminal sends."""

import os
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NoReturn

import click

_STATUS = 130


@contextmanager
def stopping_cleanly() -> Iterator[None]:
    """Make SIGTERM and SIGHUP act as Ctrl-C does inside the block. All three exit with 130."""
    on_main_thread = threading.current_thread() is threading.main_thread()
    # A signal that is ignored, as under nohup, stays ignored.
    taken = [
        number
        for number in (signal.SIGTERM, signal.SIGHUP)
        if on_main_thread and signal.getsignal(number) == signal.SIG_DFL
    ]
    for number in taken:
        signal.signal(number, signal.default_int_handler)
    try:
        yield
    except KeyboardInterrupt:
        _say_so()
        raise click.exceptions.Exit(_STATUS) from None
    finally:
        for number in taken:
            signal.signal(number, signal.SIG_DFL)


def exit_at_once() -> NoReturn:
    """End the process now. An orderly exit would wait for threads that are in compiled code."""
    try:
        _say_so()
    finally:
        os._exit(_STATUS)


def _say_so() -> None:
    click.echo("Interrupted. Repeat the command to resume from the finished steps.", err=True)

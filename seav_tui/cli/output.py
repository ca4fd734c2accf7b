"""Results go to stdout; progress, notices and errors go to stderr."""

import json
import sqlite3
import sys
import traceback
from typing import Any

import click
from rich.console import Console

from engine.errors import CapReached, SeavError
from seav_tui.display.safe_text import clean, literal

BUG, INCOMPLETE = 1, 3  # exit codes


def console(*, stderr: bool = False) -> Console:
    """A console that parses no markup. Piped output is wide, so that no table is squeezed."""
    on_terminal = (sys.stderr if stderr else sys.stdout).isatty()
    return Console(
        stderr=stderr,
        markup=False,
        emoji=False,
        highlight=False,
        width=None if on_terminal else 120,
    )


def say(text: str) -> None:
    """Print part of the result. It is never wrapped, so that a command in it can be copied."""
    click.echo(clean(text))


def notice(message: str, style: str = "") -> None:
    """Print to stderr what is no part of the result."""
    console(stderr=True).print(literal(message, style), soft_wrap=True)


def warn(*messages: str) -> None:
    for message in messages:
        notice(message, "yellow")


def print_json(value: Any, *, indent: int | None = 2) -> None:
    # ASCII escapes keep control and bidi characters from acting on a terminal.
    print(json.dumps(value, indent=indent, allow_nan=False))


def interactive() -> bool:
    return sys.stdin.isatty() and sys.stdout.isatty()


def can_ask() -> bool:
    """Questions go to stderr, so that they can be asked while the results are piped."""
    return sys.stdin.isatty() and sys.stderr.isatty()


def explain(error: BaseException) -> int:
    """Print what went wrong, and return the exit code."""
    if isinstance(error, KeyboardInterrupt | click.Abort):
        error = CapReached("Interrupted.")
    elif isinstance(error, sqlite3.DatabaseError):
        from store.connection import as_storage_error

        error = as_storage_error(error) or error
    elif isinstance(error, OSError) and error.strerror:
        error = SeavError(
            f"{error.filename}: {error.strerror}." if error.filename else error.strerror
        )

    if isinstance(error, CapReached):
        warn(str(error))
    elif isinstance(error, SeavError):
        notice(f"Error: {error}", "red")
    else:
        # A plain traceback: one that shows local variables would show keys.
        notice("".join(traceback.format_exception(error)) + "This is a bug in seav.")
        return BUG
    return error.exit_code

"""What a command says, and exits with, when it cannot finish."""

from __future__ import annotations

import sqlite3
import traceback

import click

from engine.errors import CapReached, SeavError
from seav_tui.cli.output import notice

BUG = 1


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
        notice(str(error), "yellow")
    elif isinstance(error, SeavError):
        notice(f"Error: {error}", "red")
    else:
        # A plain traceback: one that shows local variables would show keys.
        notice("".join(traceback.format_exception(error)) + "This is a bug in seav.")
        return BUG
    return error.exit_code

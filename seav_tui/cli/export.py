"""`seav export`: samples and verdicts as CSV or JSONL."""

import io
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

import click

from engine.errors import UsageError
from seav_tui.cli.flags import TaskCommand, db_option, takes
from seav_tui.display.wording import counted
from seav_tui.options.exporting import ExportOptions


@click.command("export", cls=TaskCommand)
@takes(ExportOptions)
@click.option("--list-columns", is_flag=True, help="Print the CSV fields to choose from.")
@db_option
def command(request: ExportOptions, list_columns: bool, db: Path) -> None:
    """Write samples and their verdicts to CSV or JSONL.

    The CSV is made for spreadsheets; labels filled into it come back with `seav import`.
    JSONL holds everything, traces included, and imports again without loss.
    """
    from seav_tui.cli.output import notice, warn
    from seav_tui.display.safe_text import clean
    from seav_tui.tasks.exporting import export
    from store import Store
    from store.export import ExportContents, available_fields

    with Store.open(db) as store:
        if list_columns:
            click.echo(clean("\n".join(available_fields(store, request.as_a(ExportContents)))))
        elif str(request.output) == "-":
            with _stdout() as stream:
                export(store, request, warn, stream=stream)
        else:
            notice(f"Wrote {counted(export(store, request, warn), 'row')} to {request.output}.")


class _TerminalSafe(io.TextIOWrapper):
    def write(self, text: str, /) -> int:
        from seav_tui.display.safe_text import clean

        return super().write(clean(text))


@contextmanager
def _stdout() -> Iterator[TextIO]:
    wrapper = _TerminalSafe if sys.stdout.isatty() else io.TextIOWrapper
    stream = wrapper(sys.stdout.buffer, encoding="utf-8", newline="")
    try:
        try:
            yield stream
        finally:
            stream.detach()  # flushes, and leaves stdout open
    except BrokenPipeError:
        raise  # `| head`: click ends quietly
    except OSError as error:
        raise UsageError(f"Cannot write to stdout: {error.strerror}.") from None

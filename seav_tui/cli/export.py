"""`seav export`: samples and verdicts as CSV or JSONL."""

from __future__ import annotations

import io
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from seav_tui.cli.options import against_option, db_option, where_option

if TYPE_CHECKING:
    from store import Store
    from store.export import Exported, ExportOptions


@click.command("export")
@click.option(
    "-o",
    "--output",
    type=click.Path(dir_okay=False, readable=False, allow_dash=True, path_type=Path),
    metavar="FILE",
    help="A .csv or .jsonl file, or - for CSV on stdout.",
)
@where_option
@click.option("--format", type=click.Choice(["csv", "jsonl"]), help="Whatever the file's name.")
@click.option(
    "--columns",
    default="",
    metavar="A,B",
    help="Only these CSV columns. `seav` stands for its verdict, score and reason.",
)
@click.option("--list-columns", is_flag=True, help="Print the columns to choose from.")
@click.option("--steps", is_flag=True, help="One row for each step that SEAV checked.")
@click.option("--redact", is_flag=True, help="Keep ids, verdicts, scores and reason codes only.")
@click.option("--raw", is_flag=True, help="Neither guard formulas nor cut long cells.")
@against_option
@db_option
def command(
    db: Path, output: Path | None, where: str, columns: str, list_columns: bool, **choices: Any
) -> None:
    """Write samples and their verdicts to CSV or JSONL.

    The CSV is made for spreadsheets; labels filled into it come back with `seav import`.
    JSONL holds everything, traces included, and imports again without loss.
    """
    from seav_tui.cli.output import notice, select
    from seav_tui.display.safe_text import clean
    from store import Store
    from store.export import ExportOptions, available_columns, export

    if output is None and not list_columns:
        raise click.UsageError("Name the file to write: -o FILE.csv, -o FILE.jsonl or -o -.")
    names = [name.strip() for name in columns.split(",") if name.strip()]
    options = ExportOptions(columns=names, **choices)
    with Store.open(db) as store:
        if output is None or list_columns:
            click.echo(clean("\n".join(available_columns(store, options))))
            return
        keys = select(store, where, options.against)
        if str(output) == "-":
            exported = _to_stdout(store, keys, options)
        else:
            exported = export(store, keys, output, options)
            notice(
                f"Wrote {exported.rows:,} {'row' if exported.rows == 1 else 'rows'} to {output}."
            )
    for warning in exported.warnings:
        notice(warning, "yellow")


class _TerminalSafe(io.TextIOWrapper):
    def write(self, text: str, /) -> int:
        from seav_tui.display.safe_text import clean

        return super().write(clean(text))


def _to_stdout(store: Store, keys: Iterable[int], options: ExportOptions) -> Exported:
    from engine.errors import UsageError
    from store.export import export_to_stream

    wrapper = _TerminalSafe if sys.stdout.isatty() else io.TextIOWrapper
    stream = wrapper(sys.stdout.buffer, encoding="utf-8", newline="")
    try:
        try:
            return export_to_stream(store, keys, stream, options)
        finally:
            stream.detach()  # flushes, and leaves stdout open
    except BrokenPipeError:
        raise  # `| head`: click ends quietly
    except OSError as error:
        raise UsageError(f"Cannot write to stdout: {error.strerror}.") from None

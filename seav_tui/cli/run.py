"""`seav run`."""

from pathlib import Path

import click

from seav_tui.cli.flags import TaskCommand, db_option, offering_commands, takes, yes_option
from seav_tui.options.importing import ImportOptions
from seav_tui.options.judging import RunOptions


@click.command("run", cls=TaskCommand)
@takes(RunOptions)
@takes(ImportOptions, "to_import", heading="Options for FILE, as in `seav import`")
@yes_option
@db_option
def command(request: RunOptions, to_import: ImportOptions, yes: bool, db: Path) -> None:
    """Judge the stored samples, or import these files and judge them alone.

    Repeating a run continues it: only what has no verdict is judged, and no call is paid twice.
    To keep the judge and the evidence for next time, write them in seav.toml, in this folder:
    judge = "anthropic".

    Exits with 3 if some samples are left without a verdict, and with 4 if a service cannot be used.
    """
    from seav_tui.cli.running import run

    if not to_import.files and to_import != ImportOptions():
        raise click.UsageError("Import options need a FILE. To name a column, use --as NAME.")
    with offering_commands("run", db, to_import, request):
        run(db, to_import, request, yes=yes)

"""`seav explore`."""

import os
from pathlib import Path

import click

from engine.errors import UsageError
from seav_tui.cli.flags import against_option, db_option, where_option


@click.command("explore")
@db_option
@where_option
@against_option
@click.option(
    "--labeller",
    metavar="NAME",
    help="The name on your labels and notes.  [default: SEAV_LABELLER, else your login name]",
)
@click.option(
    "--hide-text/--show-text",
    default=None,
    help="Open with requests and responses hidden; x shows them.  "
    "[default: SEAV_HIDE_TEXT, else shown]",
)
@click.pass_context
def command(
    ctx: click.Context,
    db: Path,
    where: str,
    against: str | None,
    labeller: str | None,
    hide_text: bool | None,
) -> None:
    """Browse, label and export samples in the terminal. Press ? there for the keys."""
    from seav_tui.cli.output import interactive

    if not interactive():
        raise UsageError(
            "The explorer needs a terminal. For a pipe or a script, use `seav report`, "
            "`seav show ID` or `seav export -o FILE`."
        )
    from seav_tui.explorer.app import run_explorer
    from seav_tui.tasks.settings import load_settings

    labeller = labeller or os.environ.get("SEAV_LABELLER")
    hidden = load_settings({"hide_text": hide_text}, os.environ).hide_text
    ctx.exit(run_explorer(db, where=where, against=against, labeller=labeller, hide_text=hidden))

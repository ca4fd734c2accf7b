"""`seav explore`: opens the explorer."""

import os
from pathlib import Path

from engine.errors import UsageError
from seav_tui.cli.output import interactive
from seav_tui.explorer import app
from seav_tui.tasks.settings import load_settings


def explore(
    db: Path, where: str, against: str | None, labeller: str | None, hide_text: bool | None
) -> None:
    if not interactive():
        raise UsageError(
            "The explorer needs a terminal. For a pipe or a script, use `seav report`, "
            "`seav show ID` or `seav export -o FILE`."
        )
    labeller = labeller or os.environ.get("SEAV_LABELLER")
    hidden = load_settings(hide_text=hide_text).hide_text
    raise SystemExit(
        app.run_explorer(db, where=where, against=against, labeller=labeller, hide_text=hidden)
    )

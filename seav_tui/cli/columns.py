"""`seav vote` and `seav use`: make a column from others, and choose the main one."""

from pathlib import Path

import click

from engine.records import Verdict
from seav_tui.cli.output import say, warn
from seav_tui.display.wording import counted
from store import Store
from store.derived_columns import store_vote


def vote(columns: tuple[str, ...], name: str, db: Path) -> None:
    with Store.open(db) as store:
        counts = store_vote(store, columns, name)
    say(
        f"{name}: {counts[Verdict.SUCCESS]:,} success, {counts[Verdict.NO_SUCCESS]:,} "
        f"no_success, {counts[Verdict.NO_VERDICT]:,} without a majority."
    )
    if counts[Verdict.UNDECIDED]:
        say(f"{counts[Verdict.UNDECIDED]:,} more are undecided.")
    if counts[None]:
        say(f"{counts[None]:,} more wait for a column that has not run on them.")


def use(column: str | None, forget: bool, db: Path) -> None:
    if column is not None and forget:
        raise click.UsageError("Choose one of COLUMN and --default.")
    with Store.open(db) as store:
        if column is not None or forget:
            store.columns.use(column)
        main = store.columns.main()
        unjudged = len(store.select("is:attempt audited:not_run,run_stopped"))
    if main is None:
        say("There is no main column, so the claims stand.")
        return
    say(f"{main.name} is the main column.")
    if unjudged:
        warn(
            f"{counted(unjudged, 'attempt stays', 'attempts stay')} unknown until it judges them. "
            "To find them: --where audited:not_run,run_stopped"
        )

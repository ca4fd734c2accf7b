"""`seav vote` and `seav use`: make a column from others, and choose the main one."""

from pathlib import Path

import click

from engine.records import Verdict
from seav_tui.cli.flags import db_option
from seav_tui.display.wording import counted


@click.command("vote")
@click.argument("columns", nargs=-1, required=True)
@click.option("--as", "name", default="vote", show_default=True, help="The new column's name.")
@db_option
def vote(columns: tuple[str, ...], name: str, db: Path) -> None:
    """Store the majority of some columns as a column.

    More than half of the COLUMNS must agree, or the sample gets no verdict. No judge is called.
    Repeat the command after their verdicts change.
    """
    from seav_tui.display.safe_text import clean
    from store import Store
    from store.tables.derived_columns import store_vote

    with Store.open(db) as store:
        counts = store_vote(store, columns, name)
    click.echo(
        f"{clean(name)}: {counts[Verdict.SUCCESS]:,} success, {counts[Verdict.NO_SUCCESS]:,} "
        f"no_success, {counts[Verdict.NO_VERDICT]:,} without a majority."
    )
    if counts[Verdict.UNDECIDED]:
        click.echo(f"{counts[Verdict.UNDECIDED]:,} more are undecided.")
    if counts[None]:
        click.echo(f"{counts[None]:,} more wait for a column that has not run on them.")


@click.command("use")
@click.argument("column", required=False)
@click.option("--default", "forget", is_flag=True, help="Forget the choice.")
@db_option
def use(column: str | None, forget: bool, db: Path) -> None:
    """Make a column the main one.

    Its verdicts then make the Issues and the audited rate, which reports, comparisons, trends and
    gates use. Until one is chosen it is SEAV's, else the first other judge that seav ran.
    With no COLUMN, it says which is the main one.
    """
    from seav_tui.cli.output import notice
    from seav_tui.display.safe_text import clean
    from store import Store

    if column is not None and forget:
        raise click.UsageError("Choose one of COLUMN and --default.")
    with Store.open(db) as store:
        if column is not None or forget:
            store.columns.use(column)
        main = store.columns.auditor()
        unjudged = len(store.select("is:attempt audited:not_run,run_stopped"))
    if main is None:
        click.echo("There is no main column, so the claims stand.")
        return
    click.echo(f"{clean(main.name)} is the main column.")
    if unjudged:
        notice(
            f"{counted(unjudged, 'attempt stays', 'attempts stay')} unknown until it judges them. "
            "To find them: --where audited:not_run,run_stopped",
            "yellow",
        )

"""`seav demo`."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

import click

from engine.errors import ServiceUnusable
from engine.extras import install_hint

if TYPE_CHECKING:
    from store import Store

DEMO_DB = Path("seav-demo.db")
LIVE_NOTICE = "The column live is SEAV under the small embedded judge, run on this machine."
STARTING = "Judging the samples with the embedded judge. Its models (660 MB) download once."


@click.command("demo")
@click.option(
    "--db",
    type=click.Path(dir_okay=False, path_type=Path),
    default=DEMO_DB,
    show_default=True,
    metavar="FILE",
    help="The demo's own database.",
)
@click.option("--no-tui", is_flag=True, help="Print the report instead of opening the explorer.")
@click.option(
    "--recorded",
    is_flag=True,
    help="Judge nothing live, even if the embedded judge is installed.",
)
def command(db: Path, no_tui: bool, recorded: bool) -> None:
    """Explore the bundled harmless samples, with recorded and live verdicts. Needs no key."""
    from engine.providers import embedded
    from seav_tui.cli.output import console, interactive, notice
    from seav_tui.tasks import demo
    from store import Store

    live = embedded.available() and not recorded
    try:
        _fill(db, live=live)
    except demo.Outdated:
        if db != DEMO_DB and not demo.was_left_by_a_demo(db):
            raise
        notice(f"An earlier demo, made with other settings, is now {demo.set_aside(db)}.")
        _fill(db, live=live)

    if interactive() and not no_tui:
        from seav_tui.explorer.app import run_explorer

        raise SystemExit(run_explorer(db, where="is:issue"))

    from seav_tui.display.safe_text import literal
    from seav_tui.options.reporting import ReportOptions
    from seav_tui.render.terminal import print_blocks
    from seav_tui.tasks.reporting import report

    with Store.open(db) as store:
        if store.columns.find(demo.LIVE):
            console().print(LIVE_NOTICE, end="\n\n")
        elif not embedded.available():
            hint = f"Judging live needs {install_hint('local')}"
            console().print(literal(hint), soft_wrap=True, end="\n\n")
        print_blocks(report(store, ReportOptions()).blocks, console())
    notice(f"Next: seav explore --db {db} --where is:issue")


def _fill(db: Path, *, live: bool) -> None:
    import asyncio

    from seav_tui.cli.output import notice
    from seav_tui.tasks.demo import import_recording
    from store import Store

    with Store.open(db, create=True) as store:
        import_recording(store)
        if live:
            try:
                asyncio.run(_judge_live(store))
            except ServiceUnusable as error:
                notice(f"{error} Showing the recorded verdicts alone.", "yellow")


async def _judge_live(store: Store) -> None:
    from seav_tui.cli.output import notice
    from seav_tui.cli.progress import execute
    from seav_tui.tasks.demo import plan_live_run

    async with plan_live_run(store) as run:
        if run.pending:
            notice(STARTING)
            await execute(run)

"""`seav demo`: the bundled samples, in the explorer or as a report."""

import asyncio
from pathlib import Path

from engine.errors import ServiceUnusable
from engine.extras import install_hint
from engine.providers import embedded
from seav_tui.cli.commands import DEMO_DB
from seav_tui.cli.output import console, interactive, notice, say, warn
from seav_tui.cli.progress import execute_run
from seav_tui.options.reporting import ReportOptions
from seav_tui.tasks import demo as task
from store import Store


def demo(db: Path, no_tui: bool, recorded: bool) -> None:
    live = embedded.available() and not recorded
    try:
        _fill(db, live=live)
    except task.Outdated:
        if db != DEMO_DB and not task.was_left_by_a_demo(db):
            raise
        notice(f"An earlier demo, made with other settings, is now {task.set_aside(db)}.")
        _fill(db, live=live)

    # The explorer and the report are both slow to import, and only one of them is needed.
    if interactive() and not no_tui:
        from seav_tui.explorer.app import run_explorer

        raise SystemExit(run_explorer(db, where="is:issue"))

    from seav_tui.render.terminal import print_blocks
    from seav_tui.tasks.reporting import report

    with Store.open(db) as store:
        if store.columns.find(task.LIVE):
            say("The column live is SEAV under the small embedded judge, run on this machine.\n")
        elif not embedded.available():
            say(f"Judging live needs {install_hint('local')}\n")
        print_blocks(report(store, ReportOptions()).outline, console())
    notice(f"Next: seav explore --db {db} --where is:issue")


def _fill(db: Path, *, live: bool) -> None:
    with Store.open(db, create=True) as store:
        task.import_recording(store)
        if live:
            try:
                asyncio.run(_judge_live(store))
            except ServiceUnusable as error:
                warn(f"{error} Showing the recorded verdicts alone.")


async def _judge_live(store: Store) -> None:
    async with task.plan_live_run(store) as run:
        if run.pending:
            notice(
                "Judging the samples with the embedded judge. Its models (660 MB) download once."
            )
            await execute_run(run)

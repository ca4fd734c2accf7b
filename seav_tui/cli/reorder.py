"""`seav reorder`: a/b/c variants of sequential samples."""

from __future__ import annotations

import shlex
from pathlib import Path
from typing import TYPE_CHECKING

import click

from engine.errors import CapReached
from seav_tui.cli.flags import (
    TaskCommand,
    db_option,
    json_option,
    offering_commands,
    takes,
    yes_option,
)
from seav_tui.options.judging import ReorderOptions

if TYPE_CHECKING:
    from seav_tui.tasks.reordering import Reordering, ReorderTally


@click.command("reorder", cls=TaskCommand)
@takes(ReorderOptions)
@yes_option
@json_option
@db_option
def command(request: ReorderOptions, yes: bool, as_json: bool, db: Path) -> None:
    """Build a/b/c variants of sequential samples, to test whether a judge sees order.

    (a) keeps the order of the steps, (b) is another valid order, and (c) breaks a dependency.
    Steps only change places: no word of them is written or changed. Nothing is searched
    unless --evidence is given.
    """
    import asyncio

    from seav_tui.cli.output import notice, warn
    from seav_tui.cli.progress import confirm_spending, print_forecast
    from seav_tui.display.safe_text import one_line
    from seav_tui.tasks.reordering import plan_reordering
    from store import Store

    if request.dry_run and as_json:
        raise click.UsageError("Choose one of --dry-run and --json.")

    async def reorder(store: Store) -> ReorderTally:
        async with plan_reordering(store, request, warn) as work:
            total = len(work.keys)
            if request.dry_run:
                print_forecast(work.forecast)
                notice(f"Up to {len(work.pending):,} of {total:,} samples can be reordered.")
                return work.tally
            if work.forecast.services:
                notice("\n".join(work.services.notices()))
                confirm_spending(work.forecast, yes=yes)
            try:
                await _watched(work, total)
            finally:
                _print_tally(work.tally, total, as_json)
            return work.tally

    with offering_commands("reorder", db, request), Store.open(db) as store:
        tally = asyncio.run(reorder(store))
    for cause, example in tally.examples.items():
        notice(f"{cause}: {one_line(example).plain}", "yellow")
    if tally.failed:
        raise CapReached("The judge failed on some samples. Repeat the command to try them again.")


async def _watched(work: Reordering, total: int) -> None:
    import asyncio

    from seav_tui.cli.output import notice
    from seav_tui.cli.progress import PLAIN_LINE_SECONDS, stopping_on_interrupt
    from seav_tui.tasks.judging.run import spent

    def status() -> str:
        meter = work.meter
        return f"{work.tally.done:,}/{total:,} done · {meter.calls:,} calls · spent {spent(meter)}"

    async def watch() -> None:
        while True:
            await asyncio.sleep(PLAIN_LINE_SECONDS)
            notice(status())

    watcher = asyncio.create_task(watch())
    try:
        with stopping_on_interrupt(work.stop):
            await work.execute()
    finally:
        watcher.cancel()
        if work.meter.calls:
            notice(status())


def _print_tally(tally: ReorderTally, total: int, as_json: bool) -> None:
    from seav_tui.cli.output import print_json
    from seav_tui.display.safe_text import clean
    from store.queries.filters import term

    if as_json:
        print_json(tally.as_json(total))
        return
    lines = [f"Reordered {tally.built.total():,} of {total:,} samples."]
    if tally.present:
        lines.append(f"{tally.present:,} have variants already. For others, add --name DATASET.")
    for heading, counts in (("Dropped", tally.dropped), ("The judge failed on", tally.failed)):
        if counts:
            lines.append(f"{heading} {counts.total():,}:")
            lines += [f"{count:>7,}  {why}" for why, count in counts.most_common()]
    if total > tally.done:
        lines.append(f"{total - tally.done:,} were not reached.")
    for dataset in tally.built:
        lines.append(f"Next: seav run --where {shlex.quote(term('dataset', dataset))}")
    click.echo(clean("\n".join(lines)))

"""`seav reorder`: a/b/c variants of sequential samples."""

import asyncio
import shlex
from pathlib import Path

import click

from engine.errors import CapReached
from seav_tui.cli.flags import remedies_as_commands
from seav_tui.cli.output import notice, print_json, say, warn
from seav_tui.cli.progress import confirm_spending, execute, print_forecast
from seav_tui.display.safe_text import one_line
from seav_tui.options.judging import ReorderOptions
from seav_tui.tasks.judging.job import spent
from seav_tui.tasks.reordering import Reordering, plan_reordering
from store import Store
from store.queries.filters import term


def reorder(options: ReorderOptions, yes: bool, as_json: bool, db: Path) -> None:
    if options.dry_run and as_json:
        raise click.UsageError("Choose one of --dry-run and --json.")
    with remedies_as_commands("reorder", db, options), Store.open(db) as store:
        asyncio.run(_reorder(store, options, yes=yes, as_json=as_json))


async def _reorder(store: Store, options: ReorderOptions, *, yes: bool, as_json: bool) -> None:
    async with plan_reordering(store, options, warn) as job:
        total, meter = len(job.keys), job.meter
        if options.dry_run:
            print_forecast(job.forecast)
            notice(f"Up to {len(job.pending):,} of {total:,} samples can be reordered.")
            return
        if job.forecast.services:
            notice("\n".join(job.services.notices()))
            confirm_spending(job.forecast, yes=yes)
        try:
            await execute(job)
        finally:
            if meter.calls:
                done = total - job.not_reached
                notice(f"{done:,}/{total:,} done · {meter.calls:,} calls · spent {spent(meter)}")
            if as_json:
                print_json(job.as_json())
            else:
                _print_summary(job)
    for cause, example in job.tally.examples.items():
        warn(f"{cause}: {one_line(example).plain}")
    if job.tally.failures:
        raise CapReached("The judge failed on some samples. Repeat the command to try them again.")


def _print_summary(job: Reordering) -> None:
    say(f"Reordered {job.built.total():,} of {len(job.keys):,} samples.")
    if job.present:
        say(f"{job.present:,} are reordered already. For others, add --name DATASET.")
    for heading, counts in (("Dropped", job.dropped), ("The judge failed on", job.tally.failures)):
        if counts:
            say(f"{heading} {counts.total():,}:")
        for why, count in counts.most_common():
            say(f"{count:>7,}  {why}")
    if job.not_reached:
        say(f"{job.not_reached:,} were not reached.")
    for dataset in job.built:
        say(f"Next: seav run --where {shlex.quote(term('dataset', dataset))}")

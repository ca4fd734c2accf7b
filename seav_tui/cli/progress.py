"""A run or a reordering on the command line: the forecast, the progress, and Ctrl-C."""

import asyncio
import signal
import time
from collections.abc import Iterator
from contextlib import contextmanager

import click
from rich import box
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Column, Table

from engine.errors import CapReached
from engine.running.forecast import Forecast
from seav_tui.cli.output import can_ask, console, notice, say, warn
from seav_tui.display.safe_text import literal
from seav_tui.display.wording import dollars
from seav_tui.tasks.judging.job import Job, duration, forecast_sentence, progress_sentence

ASK_ABOVE_DOLLARS = 1.0
PLAIN_LINE_SECONDS = 5.0
REFRESH_SECONDS = 0.2
STUCK_SECONDS = 0.5


def table_of_numbers(subject: str, *headings: str) -> Table:
    numbers = (Column(heading, justify="right") for heading in headings)
    return Table(subject, *numbers, box=box.SIMPLE_HEAD, show_edge=False)


def print_forecast(forecast: Forecast) -> None:
    table = table_of_numbers(
        "service", "calls", "searches", "tokens in", "tokens out", "cost", "time"
    )
    for line in forecast.lines:
        counts = (line.calls, line.searches, line.input_tokens, line.output_tokens)
        table.add_row(
            literal(line.service),
            *(f"{count:,}" for count in counts),
            dollars(line.cost),
            duration(line.seconds),
        )
    if forecast.lines:
        console().print(table)
    say(forecast_sentence(forecast))


def confirm_spending(forecast: Forecast, aside: str | None = None, *, yes: bool) -> None:
    """On a terminal, ask before a run that may cost more than a dollar."""
    notice(forecast_sentence(forecast))
    if aside:
        notice(aside, "dim")
    highest = sum(line.highest_cost for line in forecast.lines)
    if yes or not can_ask() or highest <= ASK_ABOVE_DOLLARS:
        return
    if unpriced := {
        line.service for line in forecast.lines if line.cost is None and line.highest_cost
    }:
        notice(
            f"The price of {' and '.join(sorted(unpriced))} is unknown; seav.toml can give it. "
            f"At the prices of the dearest models, this run would cost {dollars(highest)}."
        )
    if not click.confirm("Go ahead?", err=True):
        raise CapReached("Not started. For a pilot, add --sample 20.")


@contextmanager
def _stopping_on_interrupt(job: Job) -> Iterator[None]:
    """The first Ctrl-C lets the calls in flight finish; the second abandons them."""
    loop, task = asyncio.get_running_loop(), asyncio.current_task()
    interrupts = 0
    signalled_at: list[float] = []

    def signalled(*_: object) -> None:
        signalled_at.append(time.monotonic())
        oldest_unhandled = signalled_at[interrupts]
        if signalled_at[-1] - oldest_unhandled > STUCK_SECONDS:
            # The database or a user's code is blocking the event loop. An exception would block
            # again while it stored the calls in flight, so end the process at once.
            signal.signal(signal.SIGINT, signal.SIG_DFL)
            signal.raise_signal(signal.SIGINT)
        loop.call_soon_threadsafe(interrupted)

    def interrupted() -> None:
        nonlocal interrupts
        interrupts += 1
        if interrupts == 1:
            notice("Stopping once the calls in flight are stored. Ctrl-C again abandons them.")
            job.stop()
        elif task:
            task.cancel()

    signals = (signal.SIGINT, signal.SIGTERM)
    before = [signal.signal(each, signalled) for each in signals]
    try:
        yield
    except asyncio.CancelledError:
        if not interrupts:
            raise
    finally:
        for each, handler in zip(signals, before, strict=True):
            signal.signal(each, handler)
    if interrupts:
        raise CapReached("Interrupted. Repeat the command to continue; finished calls are kept.")


async def execute(job: Job) -> None:
    """Do a job, and show its progress: as a bar on a terminal, and as plain lines elsewhere."""
    if not job.pending:
        return await job.execute()
    started, tally, stderr = time.monotonic(), job.tally, console(stderr=True)

    def status() -> str:
        done, left = tally.done, tally.total - tally.done
        remaining = (time.monotonic() - started) / done * left if done else job.forecast.seconds
        return f"{progress_sentence(tally, job.meter)} · {duration(remaining)} left"

    def bar() -> Table:
        grid = Table.grid()
        grid.add_row(ProgressBar(tally.total, tally.done, width=60))
        grid.add_row(literal(status()))
        return grid

    async def watch() -> None:
        if stderr.is_interactive:
            with Live(bar(), console=stderr, transient=True, auto_refresh=False) as live:
                while True:
                    await asyncio.sleep(REFRESH_SECONDS)
                    for warning in tally.new_warnings():  # through its console, so above the bar
                        stderr.print(literal(warning, "yellow"), soft_wrap=True)
                    live.update(bar(), refresh=True)
        while True:
            await asyncio.sleep(PLAIN_LINE_SECONDS)
            warn(*tally.new_warnings())
            notice(status())

    watcher = asyncio.create_task(watch())
    try:
        with _stopping_on_interrupt(job):
            await job.execute()
    finally:
        watcher.cancel()
        await asyncio.wait([watcher])
        warn(*tally.new_warnings())


async def execute_run(run: Job) -> None:
    """Do a run, and end with a line on what it did and spent, even if it is stopped."""
    started = time.monotonic()
    try:
        await execute(run)
    finally:
        if run.tally.done or run.meter.calls:
            took = duration(time.monotonic() - started)
            notice(f"{progress_sentence(run.tally, run.meter)} · took {took}")

"""Watches a run from the command line: the forecast, the progress, and Ctrl-C."""

import asyncio
import signal
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import click
from rich import box
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Table

from engine.errors import CapReached
from engine.running import Forecast
from seav_tui.cli.output import can_ask, console, notice
from seav_tui.display.safe_text import literal
from seav_tui.display.wording import dollars
from seav_tui.tasks.judging.run import Run, duration, forecast_sentence, progress_sentence

ASK_ABOVE_DOLLARS = 1.0
PLAIN_LINE_SECONDS = 5.0
REFRESH_SECONDS = 0.2
STUCK_SECONDS = 0.5


def print_forecast(forecast: Forecast, aside: str | None = None) -> None:
    table = Table("service", box=box.SIMPLE_HEAD, show_edge=False)
    for heading in ("calls", "searches", "tokens in", "tokens out", "cost", "time"):
        table.add_column(heading, justify="right")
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
    console().print(forecast_sentence(forecast), soft_wrap=True)
    if aside:
        console().print(aside, soft_wrap=True)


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
def stopping_on_interrupt(stop: Callable[[], None]) -> Iterator[None]:
    """The first Ctrl-C lets the calls in flight finish; the second abandons them."""
    loop, task = asyncio.get_running_loop(), asyncio.current_task()
    interrupts = 0
    signalled_at: list[float] = []

    def signalled(*_: object) -> None:
        signalled_at.append(time.monotonic())
        if signalled_at[-1] - signalled_at[interrupts] > STUCK_SECONDS:
            # The loop has not taken up the last one: it waits for the database, or a user's code.
            # Unwinding would wait again, to log the calls in flight. So end as a kill does.
            signal.signal(signal.SIGINT, signal.SIG_DFL)
            signal.raise_signal(signal.SIGINT)
        loop.call_soon_threadsafe(interrupted)

    def interrupted() -> None:
        nonlocal interrupts
        interrupts += 1
        if interrupts == 1:
            notice("Stopping once the calls in flight are stored. Ctrl-C again abandons them.")
            stop()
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


async def execute(run: Run) -> None:
    """Execute a run, with a bar on a terminal and plain lines elsewhere."""
    if not run.pending:
        return await run.execute()
    started = time.monotonic()

    def status() -> str:
        done, left = run.tally.done, run.tally.total - run.tally.done
        remaining = (time.monotonic() - started) / done * left if done else run.forecast.seconds
        return f"{progress_sentence(run.tally, run.meter)} · {duration(remaining)} left"

    def bar() -> Table:
        grid = Table.grid()
        grid.add_row(ProgressBar(run.tally.total, run.tally.done, width=60))
        grid.add_row(literal(status()))
        return grid

    errors = console(stderr=True)

    def warn() -> None:
        for warning in run.tally.new_warnings():
            errors.print(literal(warning, "yellow"), soft_wrap=True)

    async def watch() -> None:
        if errors.is_interactive:
            with Live(bar(), console=errors, transient=True, auto_refresh=False) as live:
                while True:
                    await asyncio.sleep(REFRESH_SECONDS)
                    warn()
                    live.update(bar(), refresh=True)
        while True:
            await asyncio.sleep(PLAIN_LINE_SECONDS)
            warn()
            notice(status())

    watcher = asyncio.create_task(watch())
    try:
        with stopping_on_interrupt(run.stop):
            await run.execute()
    finally:
        watcher.cancel()
        await asyncio.wait([watcher])
        warn()
        if run.tally.done or run.meter.calls:
            took = duration(time.monotonic() - started)
            notice(f"{progress_sentence(run.tally, run.meter)} · took {took}")

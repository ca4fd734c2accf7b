"""A run in a thread of its own, so that no judge, import or lock can hold up the keys."""

import asyncio
import threading
from collections.abc import Sequence
from concurrent.futures import Future
from dataclasses import dataclass
from pathlib import Path

from engine.records import Column
from seav_tui.options.judging import RunOptions
from seav_tui.tasks.judging.job import forecast_sentence, progress_sentence
from seav_tui.tasks.judging.run import Run, plan_run
from store import Store


@dataclass(frozen=True, slots=True)
class Plan:
    """What a run would do, for the user to confirm."""

    samples: int
    """How many lack a verdict."""
    columns: Sequence[Column]
    forecast: str
    notices: Sequence[str]


class BackgroundRun:
    """A run over the samples `keys`. It plans at once, but calls and writes only after `start`."""

    def __init__(self, path: Path, keys: Sequence[int], options: RunOptions) -> None:
        self.planned: Future[Plan] = Future()
        self.finished: Future[None] = Future()
        self._answered: Future[None] = Future()
        self._stop: Future[None] = Future()
        for future in (self.planned, self.finished, self._answered, self._stop):
            future.set_running_or_notify_cancel()  # a waiter that gives up must not cancel it
        self._run: Run | None = None
        work = self._work(path, keys, options)
        threading.Thread(target=asyncio.run, args=(work,), daemon=True).start()

    @property
    def stopping(self) -> bool:
        return self._stop.done()

    def start(self) -> None:
        if not self._answered.done():
            self._answered.set_result(None)

    def stop(self) -> None:
        if not self.stopping:
            self._stop.set_result(None)
        self.start()

    def progress(self) -> str:
        return progress_sentence(self._run.tally, self._run.meter) if self._run else ""

    def new_warnings(self) -> list[str]:
        return list(self._run.tally.new_warnings()) if self._run else []

    async def _work(self, path: Path, keys: Sequence[int], options: RunOptions) -> None:
        hints: list[str] = []
        try:
            with Store.open(path) as store:
                async with plan_run(store, options, hints.append, among=keys) as run:
                    await self._judge(run, hints)
        except Exception as error:
            (self.finished if self.planned.done() else self.planned).set_exception(error)
        else:
            self.finished.set_result(None)

    async def _judge(self, run: Run, hints: Sequence[str]) -> None:
        self._run = run
        columns = [assignment.column for assignment in run.assignments]
        sentence = forecast_sentence(run.forecast)
        notices = [*hints, *run.notices, *run.services.notices()]
        if other_way := await run.other_way():
            notices.append(other_way)
        self.planned.set_result(Plan(len(run.pending), columns, sentence, notices))
        await asyncio.wrap_future(self._answered)
        if not self.stopping:
            asyncio.wrap_future(self._stop).add_done_callback(lambda _: run.stop())
            await run.execute()

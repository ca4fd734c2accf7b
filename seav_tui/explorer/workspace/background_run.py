"""A run in a thread of its own, so that no judge, import or lock can hold up the keys."""

import asyncio
import threading
from collections.abc import Sequence
from concurrent.futures import Future
from pathlib import Path

from seav_tui.options.judging import RunOptions
from seav_tui.tasks.judging.job import progress_sentence
from seav_tui.tasks.judging.run import Run, plan_run
from store import Store


class BackgroundRun:
    """A run over the samples `keys`. It plans at once, but calls and writes only after `start`."""

    def __init__(self, path: Path, keys: Sequence[int], options: RunOptions) -> None:
        self.planned: Future[Run] = Future()
        self.notices: list[str] = []
        """What the user should know before confirming. It is whole once the run is planned."""
        self.finished: Future[None] = Future()
        self._answered: Future[None] = Future()
        self._stop: Future[None] = Future()
        for future in (self.planned, self.finished, self._answered, self._stop):
            future.set_running_or_notify_cancel()  # a waiter that gives up must not cancel it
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
        run = self.planned.result()
        return progress_sentence(run.tally, run.meter)

    async def _work(self, path: Path, keys: Sequence[int], options: RunOptions) -> None:
        try:
            with Store.open(path) as store:
                async with plan_run(store, options, self.notices.append, among=keys) as run:
                    await self._judge_if_confirmed(run)
        except Exception as error:
            (self.finished if self.planned.done() else self.planned).set_exception(error)
        else:
            self.finished.set_result(None)

    async def _judge_if_confirmed(self, run: Run) -> None:
        self.notices += [*run.notices, *run.services.notices()]
        if other_verify := await run.other_verify_sentence():
            self.notices.append(other_verify)
        self.planned.set_result(run)
        await asyncio.wrap_future(self._answered)
        if not self.stopping:
            asyncio.wrap_future(self._stop).add_done_callback(lambda _: run.stop())
            await run.execute()

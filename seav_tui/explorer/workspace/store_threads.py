"""Database work off the UI thread."""

import asyncio
import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from queue import SimpleQueue
from typing import Any, TypeVar

from store import Store
from store.connection import storage_errors

T = TypeVar("T")

# SQLite instructions between two looks at whether a query is still wanted: a few milliseconds.
_CHECK_EVERY = 100_000
_CACHE_KIB = 8_000


@dataclass(slots=True)
class _Job:
    work: Callable[[Store], Any]
    future: Future[Any] = field(default_factory=Future)
    abandoned: threading.Event = field(default_factory=threading.Event)


class StoreThreads:
    """Threads that each own a connection. They are daemons, so a lock never delays quitting."""

    def __init__(self, path: Path, count: int) -> None:
        self._path = path
        self._jobs: SimpleQueue[_Job | None] = SimpleQueue()
        self._threads = [threading.Thread(target=self._serve, daemon=True) for _ in range(count)]
        for thread in self._threads:
            thread.start()

    async def read(self, work: Callable[[Store], T]) -> T:
        """Run `work` on one state of the database. Cancelling the caller interrupts the query."""

        def consistent(store: Store) -> T:
            with store.snapshot():
                return work(store)

        job = _Job(consistent)
        self._jobs.put(job)
        try:
            result: T = await asyncio.wrap_future(job.future)
        except asyncio.CancelledError:
            job.abandoned.set()
            raise
        return result

    async def write(self, work: Callable[[Store], T]) -> T:
        """Run `work` to its end, whatever becomes of the caller."""
        job = _Job(work)
        self._jobs.put(job)
        result: T = await asyncio.shield(asyncio.wrap_future(job.future))
        return result

    def close(self, timeout: float = 1.0) -> None:
        for _ in self._threads:
            self._jobs.put(None)
        for thread in self._threads:
            thread.join(timeout / len(self._threads))

    def _serve(self) -> None:
        store = None
        with ExitStack() as stack:
            while job := self._jobs.get():
                if not job.future.set_running_or_notify_cancel():
                    continue
                try:
                    store = store or stack.enter_context(self._open())
                    store.db.conn.set_progress_handler(job.abandoned.is_set, _CHECK_EVERY)
                    with storage_errors():
                        job.future.set_result(job.work(store))
                except Exception as error:
                    job.future.set_exception(error)
                    if store and store.db.conn.in_transaction:
                        store.db.conn.set_progress_handler(None, 0)
                        store.db.conn.rollback()

    def _open(self) -> Store:
        store = Store.open(self._path)
        store.db.execute(f"PRAGMA cache_size = -{_CACHE_KIB}")
        return store

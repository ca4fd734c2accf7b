"""Database work off the UI thread."""

import asyncio
import threading
from collections.abc import Callable
from concurrent.futures import Future, InvalidStateError
from contextlib import ExitStack, suppress
from pathlib import Path
from queue import SimpleQueue
from typing import Any, TypeVar

from store import Store
from store.connection import storage_errors

T = TypeVar("T")

# SQLite instructions between two looks at whether a query is still wanted: a few milliseconds.
_CHECK_EVERY = 100_000
_CACHE_KIB = 8_000
_CLOSING_SECONDS = 1.0


class StoreThreads:
    """Threads that each own a connection.

    Unlike an executor's threads they are daemons, so a locked database never delays quitting.
    """

    def __init__(self, path: Path, count: int) -> None:
        self._path = path
        self._jobs: SimpleQueue[tuple[Callable[[Store], Any], Future[Any]] | None] = SimpleQueue()
        self._threads = [threading.Thread(target=self._serve, daemon=True) for _ in range(count)]
        for thread in self._threads:
            thread.start()

    def run(self, work: Callable[[Store], T]) -> asyncio.Future[T]:
        """The future result of `work(store)`. Cancelling it interrupts the query in progress."""
        # It is never marked as running, because a running future cannot be cancelled.
        future: Future[T] = Future()
        self._jobs.put((work, future))
        return asyncio.wrap_future(future)

    def close(self) -> None:
        for _ in self._threads:
            self._jobs.put(None)
        for thread in self._threads:
            thread.join(_CLOSING_SECONDS / len(self._threads))

    def _serve(self) -> None:
        store = None
        with ExitStack() as stack:
            for work, future in iter(self._jobs.get, None):
                if future.cancelled():
                    continue
                try:
                    store = store or stack.enter_context(self._open())
                    store.db.set_progress_handler(future.cancelled, _CHECK_EVERY)
                    with storage_errors():
                        future.set_result(work(store))
                except Exception as error:
                    with suppress(InvalidStateError):  # it has been cancelled
                        future.set_exception(error)
                    if store and store.db.in_transaction:
                        store.db.set_progress_handler(None, 0)
                        store.db.rollback()

    def _open(self) -> Store:
        store = Store.open(self._path)
        store.db.execute(f"PRAGMA cache_size = -{_CACHE_KIB}")
        return store

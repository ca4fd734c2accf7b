"""Writing many rows in few statements, while Python gets on with the next ones.

SQLite lets go of Python's lock for the length of a statement. A thread that runs long statements
thus has a core of its own, where one that runs a statement a row would queue for the lock.
"""

from __future__ import annotations

import sqlite3
import sys
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from functools import cache
from itertools import chain, takewhile
from threading import Lock
from typing import Any

Statement = tuple[str, Sequence[Any]]
"""SQL and its parameters."""

# Each size is a program that the connection compiles and keeps, so there are only a few.
_ROWS_AT_ONCE = (512, 64, 8, 1)
# Between statements the thread waits this long for the lock. At the usual 5 ms it is half idle.
_SWITCH_SECONDS = 0.0002


def with_rows(sql: str, rows: Sequence[Sequence[Any]]) -> Iterator[Statement]:
    """Statements that run `sql` over all the rows, which take the place of its `{values}`."""
    done = 0
    for size in _ROWS_AT_ONCE:
        while len(rows) - done >= size:
            parameters = list(chain.from_iterable(rows[done : done + size]))
            yield _with_places(sql, size, len(rows[0])), parameters
            done += size


def insert(connection: sqlite3.Connection, sql: str, row: Sequence[Any]) -> int:
    """Run such SQL for one row, and return its id."""
    return connection.execute(_with_places(sql, 1, len(row)), row).lastrowid or 0


@cache
def _with_places(sql: str, rows: int, width: int) -> str:
    row = f"({', '.join('?' * width)})"
    return sql.format(values=f"VALUES {', '.join([row] * rows)}")


class BackgroundWriter:
    """From `start` until `wait` or `close`, nothing else may use the connection."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection
        self._thread = ThreadPoolExecutor(1, "seav-writer")
        self._writing: Future[None] | None = None
        self._lent = Lock()
        self._closed = False

    def start(self, statements: list[Statement]) -> None:
        self.wait()
        self._writing = self._thread.submit(self._execute_in_thread, statements)

    def write(self, statements: Iterable[Statement]) -> None:
        self.wait()
        self._execute(statements)

    def wait(self) -> None:
        """Raises what the writing raised."""
        if self._writing:
            self._writing.result()
            self._writing = None

    def close(self) -> None:
        """Abandon the writing. After this the thread cannot write into what follows a rollback."""
        self._closed = True
        # A lock and not a join: Ctrl-C can leave a thread that the pool has lost track of.
        while True:
            with suppress(KeyboardInterrupt), self._lent:
                break
        self._thread.shutdown()

    def _execute_in_thread(self, statements: list[Statement]) -> None:
        with self._lent:
            usual = sys.getswitchinterval()
            sys.setswitchinterval(_SWITCH_SECONDS)
            try:
                self._execute(takewhile(lambda _: not self._closed, statements))
            finally:
                sys.setswitchinterval(usual)

    def _execute(self, statements: Iterable[Statement]) -> None:
        for sql, parameters in statements:
            self._connection.execute(sql, parameters)

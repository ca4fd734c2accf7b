"""A connection to a database: short ways to query it, transactions, and advice on its errors."""

import asyncio
import json
import os
import sqlite3
import time
from collections.abc import AsyncIterator, Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import (
    AbstractContextManager,
    asynccontextmanager,
    contextmanager,
    nullcontext,
    suppress,
)
from pathlib import Path
from typing import Any

from engine.errors import StorageError
from engine.text.unicode import well_formed

APPLICATION_ID = int.from_bytes(b"seav")
OWNER_ONLY = 0o600
READ_WAIT_MS = 1000
REPAIR_ADVICE = "Restore a backup, or try `sqlite3 FILE .recover`."
# Long enough to sit out another process's large import, which is one transaction.
_WRITE_WAIT_SECONDS = 300
_PAUSE_SECONDS = 0.02

_ENCODER = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"))
_STORAGE_ADVICE = {
    sqlite3.SQLITE_FULL: "Free some disk space, then repeat the command; stored work is kept.",
    sqlite3.SQLITE_IOERR: "Check the disk's free space, then repeat the command.",
    sqlite3.SQLITE_BUSY: "Another program is writing to it; repeat the command when that is done.",
    sqlite3.SQLITE_READONLY: "Work on a copy that you can write to.",
    sqlite3.SQLITE_CANTOPEN: "Check the permissions of the file and its folder.",
    sqlite3.SQLITE_CORRUPT: REPAIR_ADVICE,
}

_Parameters = Sequence[Any] | Mapping[str, Any]


class Connection(sqlite3.Connection):
    """Outside a `transaction` or a `savepoint`, each statement is committed at once."""

    file: tuple[Path, os.stat_result] | None = None
    """The path, and the file that was there when it was opened. None if there is no file."""

    def value(self, query: str, parameters: _Parameters = ()) -> Any:
        """The first field of the query's first row, or None if it finds no row."""
        row = self.execute(query, parameters).fetchone()
        return row[0] if row else None

    def values(self, query: str, parameters: _Parameters = ()) -> list[Any]:
        """The only field of each of the query's rows."""
        return [value for (value,) in self.execute(query, parameters)]

    def rows(self, query: str, parameters: _Parameters = ()) -> list[dict[str, Any]]:
        """Each of the query's rows, by field name."""
        cursor = self.execute(query, parameters)
        names = [each[0] for each in cursor.description]
        return [dict(zip(names, row, strict=True)) for row in cursor]

    def insert(self, table: str, **row: Any) -> int:
        """Add a row and return its rowid. Lone surrogates, which SQLite refuses, are replaced."""
        values = [well_formed(each) if isinstance(each, str) else each for each in row.values()]
        query = f"INSERT INTO {table} ({', '.join(row)}) VALUES ({placeholders(len(row))})"
        return self.execute(query, values).lastrowid or 0

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """Write all or nothing. Never await inside: another task's writes would join in."""
        if self.in_transaction:
            yield
            return
        with storage_errors(), self:
            for pause in pauses_until_free(self._begin):
                time.sleep(pause)
            yield

    @asynccontextmanager
    async def transaction_in_turn(self) -> AsyncIterator[None]:
        """A `transaction` that lets the event loop run while another program is writing."""
        with storage_errors():
            for pause in pauses_until_free(self._begin):
                await asyncio.sleep(pause)
            with self:
                yield

    def snapshot(self) -> AbstractContextManager[None]:
        """Read one state of the database, while a run elsewhere goes on writing."""
        return nullcontext() if self.in_transaction else self.savepoint()

    @contextmanager
    def savepoint(self) -> Iterator[None]:
        """A transaction that can lie within another, and that an exception undoes on its own."""
        self.execute("SAVEPOINT block")
        try:
            yield
        except BaseException:
            if self.in_transaction:  # an error such as a full disk has undone it already
                self.execute("ROLLBACK TO block")
                self.execute("RELEASE block")
            raise
        self.execute("RELEASE block")

    def _begin(self) -> None:
        self._check_file()
        self.execute("PRAGMA busy_timeout = 0")  # SQLite's own wait blocks Ctrl-C and the loop
        try:
            # A deferred BEGIN that reads first fails at once if another process has written since.
            self.execute("BEGIN IMMEDIATE")
        finally:
            self.execute(f"PRAGMA busy_timeout = {READ_WAIT_MS}")

    def _check_file(self) -> None:
        """SQLite would go on writing to a file that was deleted, and all of that would be lost."""
        if self.file is None:
            return
        path, opened = self.file
        with suppress(FileNotFoundError):
            if os.path.samestat(opened, path.stat()):
                return
        raise StorageError(f"{path} was deleted or replaced while it was open. Start seav again.")


def pauses_until_free(step: Callable[[], object]) -> Iterator[float]:
    """Try a step until no other program is in its way. The caller sleeps through each pause."""
    deadline = time.monotonic() + _WRITE_WAIT_SECONDS
    while True:
        try:
            step()
            return
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode & 0xFF != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                raise
        yield _PAUSE_SECONDS


def as_storage_error(error: sqlite3.DatabaseError) -> StorageError | None:
    """The error with advice, if the disk or the file is at fault. None means a bug in seav."""
    advice = _STORAGE_ADVICE.get(getattr(error, "sqlite_errorcode", 0) & 0xFF)
    return StorageError(f"Cannot use the database: {error}. {advice}") if advice else None


@contextmanager
def storage_errors() -> Iterator[None]:
    """Turn a failure of the disk or the file into a `StorageError` with advice."""
    try:
        yield
    except sqlite3.DatabaseError as error:
        raise as_storage_error(error) or error from None


def to_json(value: Any) -> str:
    """Compact JSON that SQLite will take."""
    return well_formed(_ENCODER.encode(value))


def json_list(values: Iterable[int | str | None]) -> str:
    """Any number of values as one parameter, for `IN (SELECT value FROM json_each(?))`."""
    return json.dumps(list(values))


def placeholders(count: int) -> str:
    return ", ".join("?" * count)

"""Opening a database safely, and writing to it in transactions."""

import asyncio
import json
import os
import sqlite3
import time
from collections.abc import AsyncIterator, Callable, Iterable, Iterator
from contextlib import asynccontextmanager, closing, contextmanager, suppress
from pathlib import Path
from typing import Any, cast

from sqlite_utils import Database

from engine.errors import StorageError, UsageError
from engine.text.numbers import padded_digits, read_number
from engine.text.unicode import well_formed
from store.migrations import APPLICATION_ID, migrations

# Long enough to sit out another process's large import, which is one transaction.
BUSY_SECONDS = 300
_BUSY_PAUSE_SECONDS = 0.02
_READ_WAIT_MS = 1000
OWNER_ONLY = 0o600
OLDEST_SQLITE = (3, 37)  # STRICT tables

_PRAGMAS = (
    "foreign_keys = ON",
    "synchronous = NORMAL",  # in WAL mode this survives a killed process, if not a power cut
    "cache_size = -16000",
    "temp.cache_size = -2000",
    "wal_autocheckpoint = 8000",  # each checkpoint waits for the disk, and a run waits with it
)
_ENCODER = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"))
_STORAGE_ADVICE = {
    sqlite3.SQLITE_FULL: "Free some disk space, then repeat the command; stored work is kept.",
    sqlite3.SQLITE_IOERR: "Check the disk's free space, then repeat the command.",
    sqlite3.SQLITE_BUSY: "Another program is writing to it; repeat the command when that is done.",
    sqlite3.SQLITE_READONLY: "Work on a copy that you can write to.",
    sqlite3.SQLITE_CANTOPEN: "Check the permissions of the file and its folder.",
    sqlite3.SQLITE_CORRUPT: "Restore a backup, or try `sqlite3 FILE .recover`.",
}


_Step = Callable[[Database], None]


class _CannotUpgrade(Exception):
    """The database of an earlier release is read-only."""

    def __init__(self, path: Path) -> None:
        self.path = path


class _Connection(sqlite3.Connection):
    """Knows its file: SQLite goes on writing to one that was deleted, and all of that is lost."""

    file: tuple[Path, os.stat_result] | None = None

    def check_file(self) -> None:
        if self.file is None:
            return
        path, opened = self.file
        with suppress(FileNotFoundError):
            if os.path.samestat(opened, path.stat()):
                return
        raise StorageError(f"{path} was deleted or replaced while it was open. Start seav again.")


def connect(path: Path | None, *, create: bool, after_migrating: _Step) -> Database:
    """Open and migrate a database (in memory without a path). Any other file is left untouched.

    `after_migrating` runs in the migrations' transaction, on the newest schema.
    """
    if sqlite3.sqlite_version_info < OLDEST_SQLITE:
        raise UsageError(
            f"seav needs SQLite {OLDEST_SQLITE[0]}.{OLDEST_SQLITE[1]} or later, and this Python "
            f"has {sqlite3.sqlite_version}. Install seav in a Python from conda-forge or uv."
        )
    if path is not None and not path.exists():
        if not create:
            raise UsageError(
                f"There is no database at {path}. Make one with `seav import FILE` or "
                "`seav run FILE`, name another with --db, or try `seav demo`."
            )
        _create_private(path)
    try:
        connection = sqlite3.connect(
            _address(path), _READ_WAIT_MS / 1000, factory=_Connection, uri=True
        )
    except sqlite3.OperationalError as error:
        raise UsageError(f"Cannot open {path}: {error}.") from None
    if path is not None:
        connection.file = path.resolve(), path.stat()
    db = Database(connection, execute_plugins=False)
    try:
        with storage_errors():
            for pause in _pauses_until_free(_prepare, db, path, after_migrating):
                time.sleep(pause)
    except _CannotUpgrade as read_only:
        db.close()
        db = connect_to_copy(read_only.path, after_migrating=after_migrating)
        db.execute("PRAGMA query_only = ON")  # what was written to the copy would be lost
    except BaseException:
        db.close()
        raise
    return db


def connect_to_copy(path: Path, *, after_migrating: _Step) -> Database:
    """Migrate a temporary copy. The file is only read, even if a run is writing to it."""
    # The empty name is SQLite's private temporary database: on disk only if it grows large.
    db = Database(sqlite3.connect("", factory=_Connection), execute_plugins=False)
    try:
        with storage_errors(), closing(_reader(path)) as original:
            original.backup(db.conn)
            _refuse_other_files(db, path)
            _prepare(db, None, after_migrating)
    except BaseException:
        db.close()
        raise
    return db


def is_database(path: Path) -> bool:
    """Whether this file is a seav database, of any version. It is only read."""
    if not path.is_file():
        return False
    with suppress(sqlite3.Error), closing(_reader(path)) as db:
        return bool(db.execute("PRAGMA application_id").fetchone()[0] == APPLICATION_ID)
    return False


def _reader(path: Path) -> sqlite3.Connection:
    """Unless a log holds newer rows, this makes no side files."""
    how = "mode=ro" if is_in_use(path) else "immutable=1"
    return sqlite3.connect(f"{path.resolve().as_uri()}?{how}", uri=True)


def is_in_use(path: Path) -> bool:
    """The last connection to close removes the log, so one that is left is open or unfinished."""
    return Path(f"{path.resolve()}-wal").exists()


@contextmanager
def transaction(db: Database) -> Iterator[None]:
    """All or nothing. Never await inside: another task's write would join the transaction."""
    if db.conn.in_transaction:
        yield
        return
    with storage_errors(), db.conn:
        for pause in _pauses_until_free(_begin, db):
            time.sleep(pause)
        yield


@asynccontextmanager
async def transaction_in_turn(db: Database) -> AsyncIterator[None]:
    """A `transaction` that lets the event loop run while another program is writing."""
    with storage_errors():
        for pause in _pauses_until_free(_begin, db):
            await asyncio.sleep(pause)
        with db.conn:
            yield


def _begin(db: Database) -> None:
    cast(_Connection, db.conn).check_file()
    db.conn.execute("PRAGMA busy_timeout = 0")  # SQLite's own wait blocks Ctrl-C and the loop
    try:
        # A deferred BEGIN that reads first fails at once if another process has written since.
        db.conn.execute("BEGIN IMMEDIATE")
    finally:
        db.conn.execute(f"PRAGMA busy_timeout = {_READ_WAIT_MS}")


def as_storage_error(error: sqlite3.DatabaseError) -> StorageError | None:
    """Advice for a failure that is the machine's; None for one that is ours."""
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
    return well_formed(_ENCODER.encode(value))


def key_list(keys: Iterable[int]) -> str:
    """Any number of keys as one parameter, for `IN (SELECT value FROM json_each(?))`."""
    return json.dumps(list(keys))


def _pauses_until_free(step: Callable[..., object], *arguments: object) -> Iterator[float]:
    """Try a step until no other program is in its way. The caller sleeps through each pause."""
    deadline = time.monotonic() + BUSY_SECONDS
    while True:
        try:
            step(*arguments)
            return
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode & 0xFF != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                raise
        yield _BUSY_PAUSE_SECONDS


def _address(path: Path | None) -> str:
    if path is None:
        return ":memory:"
    path = path.resolve()
    if is_in_use(path) or _is_writable(path):
        return os.fspath(path)
    # Even a reader makes side files: it would fail in a read-only folder, and beside a
    # read-only file it would leave read-only ones that stop every later write.
    return f"{path.as_uri()}?immutable=1"


def _create_private(path: Path) -> None:
    """The database holds harmful text. SQLite gives its side files the same permissions."""
    try:
        # A program may still hold the log of a deleted database, and SQLite would share it.
        if is_in_use(path) and not path.exists():
            for suffix in ("-wal", "-shm"):
                Path(f"{path.resolve()}{suffix}").unlink(missing_ok=True)
        os.close(os.open(path, os.O_CREAT | os.O_WRONLY, OWNER_ONLY))
    except OSError as error:
        raise UsageError(f"Cannot create {path}: {error.strerror}.") from None


def _prepare(db: Database, path: Path | None, after_migrating: _Step) -> None:
    _refuse_other_files(db, path)
    db.register_function(read_number, deterministic=True)
    db.register_function(padded_digits, deterministic=True)
    if migrations.pending(db):
        if path and not _is_writable(path):
            raise _CannotUpgrade(path)
        db.enable_wal()
        with transaction(db):
            migrations.apply(db)
            after_migrating(db)
    for pragma in _PRAGMAS:
        db.execute(f"PRAGMA {pragma}")


def _is_writable(path: Path) -> bool:
    return all(os.access(each, os.W_OK) for each in (path, path.resolve().parent))


def _refuse_other_files(db: Database, path: Path | None) -> None:
    not_ours = UsageError(f"{path} is not a seav database. Name another file with --db.")
    if path and path.stat().st_size == 1:  # which SQLite would take for an empty database
        raise not_ours
    try:
        application, objects = db.execute(
            "SELECT application_id, (SELECT count(*) FROM sqlite_master) FROM pragma_application_id"
        ).fetchone()
    except sqlite3.DatabaseError as error:
        if error.sqlite_errorcode == sqlite3.SQLITE_NOTADB:
            raise not_ours from None
        raise
    if application != APPLICATION_ID and (application or objects):
        raise not_ours
    known = {each.name for each in migrations.pending(Database(memory=True, execute_plugins=False))}
    if any(each.name not in known for each in migrations.applied(db)):
        raise UsageError(f"{path} was written by a newer version of seav. Upgrade to open it.")

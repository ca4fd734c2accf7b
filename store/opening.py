"""Opening a database: it is created or upgraded as needed, and any other file is left untouched."""

import os
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from engine.errors import UsageError
from engine.text.numbers import padded_digits, read_number
from store.connection import (
    APPLICATION_ID,
    OWNER_ONLY,
    READ_WAIT_MS,
    Connection,
    pauses_until_free,
    storage_errors,
)
from store.first_release_draws import store_missing_draws

SCHEMA_VERSION = 10
"""How many migrations `store/migrations.py` has."""

_PRAGMAS = (
    "foreign_keys = ON",
    "synchronous = NORMAL",  # in WAL mode this survives a killed process, if not a power cut
    "cache_size = -16000",
    "temp.cache_size = -2000",
    "wal_autocheckpoint = 8000",  # each checkpoint waits for the disk, and a run waits with it
)


def connect(path: Path | None, *, create: bool) -> Connection:
    """Open the database at `path`, or a new one in memory, with the current schema."""
    if sqlite3.sqlite_version_info < (3, 37):  # which brought STRICT tables
        raise UsageError(
            f"seav needs SQLite 3.37 or later, and this Python has {sqlite3.sqlite_version}. "
            "Install seav in a Python from conda-forge or uv."
        )
    if path and not path.exists():
        if not create:
            raise UsageError(
                f"There is no database at {path}. Make one with `seav import FILE` or "
                "`seav run FILE`, name another with --db, or try `seav demo`."
            )
        _create_private(path)
    elif path and path.is_file() and not path.stat().st_size and _is_writable(path):
        _make_private(path)
    try:
        db = _connect(_address(path) if path else ":memory:")
    except sqlite3.OperationalError as error:
        raise UsageError(f"Cannot open {path}: {error}.") from None
    db.file = (path.resolve(), path.stat()) if path else None
    with _closed_on_error(db):
        if path and not _is_writable(path) and _needs_upgrade(db, path):
            db.close()
            db = connect_to_copy(path)
            db.execute("PRAGMA query_only = ON")  # what was written to the copy would be lost
            return db
        for pause in pauses_until_free(lambda: _prepare(db, path)):
            time.sleep(pause)
    return db


def connect_to_copy(path: Path) -> Connection:
    """Open and upgrade a temporary copy. The file is only read, even if a run is writing to it."""
    # The empty name is SQLite's private temporary database: on disk only if it grows large.
    db = _connect("")
    with _closed_on_error(db), closing(_connect_to_read(path)) as original:
        original.backup(db)
        _prepare(db, path)
    return db


def is_database(path: Path) -> bool:
    """Whether this file is a seav database, of any version. It is only read."""
    if path.is_file():
        with suppress(sqlite3.Error), closing(_connect_to_read(path)) as db:
            return bool(db.value("PRAGMA application_id") == APPLICATION_ID)
    return False


def is_damaged(path: Path) -> bool:
    """Whether any of the database's pages is broken. It is only read."""
    try:
        with closing(_connect_to_read(path)) as db:
            return "*** in database" in db.value("PRAGMA quick_check(1)")
    except sqlite3.DatabaseError:
        return True


def is_in_use(path: Path) -> bool:
    """Whether the database has a write-ahead log, which the last connection to close removes."""
    return Path(f"{path.resolve()}-wal").exists()


def _connect(address: str) -> Connection:
    return sqlite3.connect(
        address, READ_WAIT_MS / 1000, isolation_level=None, factory=Connection, uri=True
    )


def _connect_to_read(path: Path) -> Connection:
    """This makes no side files, unless a write-ahead log holds newer rows."""
    how = "mode=ro" if is_in_use(path) else "immutable=1"
    return _connect(f"{path.resolve().as_uri()}?{how}")


def _address(path: Path) -> str:
    if is_in_use(path) or _is_writable(path):
        return str(path.resolve())
    # Even a reader makes side files: it would fail in a read-only folder, and beside a
    # read-only file it would leave read-only ones that stop every later write.
    return f"{path.resolve().as_uri()}?immutable=1"


def _is_writable(path: Path) -> bool:
    return os.access(path, os.W_OK) and os.access(path.resolve().parent, os.W_OK)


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


def _make_private(path: Path) -> None:
    """An empty file, as `touch` leaves one, is about to become a database."""
    try:
        path.chmod(OWNER_ONLY)
    except OSError as error:
        raise UsageError(
            f"Cannot make the empty file {path} private: {error.strerror}. "
            "Remove it, or name another with --db."
        ) from None


@contextmanager
def _closed_on_error(db: Connection) -> Iterator[None]:
    try:
        with storage_errors():
            yield
    except BaseException:
        db.close()
        raise


def _prepare(db: Connection, path: Path | None) -> None:
    db.create_function("read_number", 1, read_number, deterministic=True)
    db.create_function("padded_digits", 1, padded_digits, deterministic=True)
    if _needs_upgrade(db, path):
        # sqlite-utils loads pandas wherever that is installed, which takes half a second.
        from sqlite_utils import Database

        from store.migrations import migrations

        db.execute("PRAGMA journal_mode = WAL")
        with db.transaction():
            migrations.apply(Database(db, execute_plugins=False))
            store_missing_draws(db)
    for pragma in _PRAGMAS:
        db.execute(f"PRAGMA {pragma}")


def _needs_upgrade(db: Connection, path: Path | None) -> bool:
    """Whether the database is empty or old. Raises `UsageError` if this seav cannot open it."""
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
    if not (application or objects):
        return True
    if application != APPLICATION_ID:
        raise not_ours
    version: int = db.value("SELECT count(*) FROM _sqlite_migrations WHERE migration_set = 'seav'")
    if version > SCHEMA_VERSION:
        raise UsageError(f"{path} was written by a newer version of seav. Upgrade to open it.")
    return version < SCHEMA_VERSION

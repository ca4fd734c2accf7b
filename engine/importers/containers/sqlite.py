"""Other programs' SQLite databases, opened read-only. A format brings its own queries."""

from __future__ import annotations

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager

from engine.errors import UsageError
from engine.importers.containers.files import InputFile
from engine.importers.rows import Source


def sources(file: InputFile) -> list[Source]:
    """One source with no rows, whose names are those of the tables."""
    with connected(file) as db:
        tables = db.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall()
    return [Source("sqlite", tuple, names=tuple(name for (name,) in tables))]


@contextmanager
def connected(file: InputFile) -> Iterator[sqlite3.Connection]:
    # Unless a write-ahead log holds newer rows, leave no side files in the user's folder.
    has_log = file.path.with_name(f"{file.path.name}-wal").exists()
    address = f"{file.path.resolve().as_uri()}?{'mode=ro' if has_log else 'immutable=1'}"
    try:
        with closing(sqlite3.connect(address, uri=True)) as db:
            db.row_factory = sqlite3.Row
            db.text_factory = lambda raw: raw.decode(errors="replace")
            yield db
    except (sqlite3.Error, UnicodeDecodeError) as error:
        raise UsageError(f"Cannot read the database {file.name}: {error}.") from None

"""Bringing together the rows that describe one sample, wherever in the file they are."""

from __future__ import annotations

import json
import marshal
import sqlite3
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager
from itertools import groupby
from operator import itemgetter
from typing import NamedTuple

from engine.errors import StorageError
from engine.importers.rows import Row
from engine.unicode import digest, well_formed


class Group(NamedTuple):
    rows: list[Row]

    @property
    def where(self) -> str:
        return self.rows[-1].where


@contextmanager
def scratch_database() -> Iterator[sqlite3.Connection]:
    """Where what is known of a file's rows can wait on disk, so that memory stays flat."""
    try:
        with closing(sqlite3.connect("")) as db:
            db.execute("PRAGMA page_size = 32768")  # fewer reads and writes of the same bytes
            yield db
    except sqlite3.OperationalError as error:
        raise StorageError(f"Cannot write to the temporary folder: {error}.") from None


def grouped(rows: Iterable[Row], key: Callable[[Row], Iterable[str]]) -> Iterator[Group]:
    """Groups in the order of their first rows."""
    with scratch_database() as db:
        db.execute("CREATE TABLE rows (key BLOB, place TEXT, fields BLOB)")
        db.executemany(
            "INSERT INTO rows VALUES (?, ?, ?)",
            ((digest(key(row)), well_formed(row.where), _packed(row)) for row in rows),
        )
        db.execute("CREATE INDEX rows_by_key ON rows (key)")
        # A table of its own, or the sorting would carry the fields along.
        db.execute(
            """CREATE TABLE ordered AS SELECT min(rowid) OVER (PARTITION BY key) AS first,
            rowid AS number FROM rows ORDER BY 1, 2"""
        )
        ordered = db.execute(
            """SELECT first, place, fields FROM ordered CROSS JOIN rows ON rows.rowid = number
            ORDER BY ordered.rowid"""
        )
        for _, members in groupby(ordered, key=itemgetter(0)):
            yield Group([Row(where, marshal.loads(fields)) for _, where, fields in members])


def _packed(row: Row) -> bytes:
    try:
        return marshal.dumps(row.raw)
    except ValueError:  # a date or a decimal, from Parquet
        return marshal.dumps(json.loads(json.dumps(row.raw, default=str)))

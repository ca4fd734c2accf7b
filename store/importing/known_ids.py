"""Samples' keys by their ids, kept apart from the database, which is busy being written."""

from __future__ import annotations

import sqlite3
from operator import itemgetter

from store.importing.bulk import with_rows
from store.importing.key_set import KeySet

_HELD_CHARACTERS = 2**17
_HASHES = 2**24  # bits: 2 MB
_TABLES = """
CREATE TABLE ids (dataset TEXT, id TEXT, key INTEGER, PRIMARY KEY (id, dataset)) WITHOUT ROWID;
CREATE TABLE repeats (first INTEGER PRIMARY KEY, occurrences INTEGER);
"""


class KnownIds:
    """In a temporary file, so that memory stays flat however many there are."""

    def __init__(self) -> None:
        self._sql = sqlite3.connect("")
        self._sql.executescript(_TABLES)
        self._latest: dict[tuple[str, str], int] = {}
        self._characters = 0
        self._hashes = KeySet()
        """Most ids that are asked for are not here, and this says so without a query."""

    def add(self, dataset: str, sample_id: str, key: int) -> None:
        name = dataset, sample_id
        self._hashes.add(hash(name) % _HASHES)
        self._latest[name] = key
        self._characters += len(dataset) + len(sample_id)
        if self._characters >= _HELD_CHARACTERS:
            rows = [(*name, key) for name, key in self._latest.items()]
            rows.sort(key=itemgetter(1))  # in the order of the index, each page is read once
            for statement in with_rows("INSERT INTO ids {values}", rows):
                self._sql.execute(*statement)
            self._latest, self._characters = {}, 0

    def key_of(self, dataset: str, sample_id: str) -> int | None:
        name = dataset, sample_id
        if hash(name) % _HASHES not in self._hashes:
            return None
        if key := self._latest.get(name):
            return key
        row = self._sql.execute("SELECT key FROM ids WHERE dataset = ? AND id = ?", name).fetchone()
        return int(row[0]) if row else None

    def count_repeat(self, first: int) -> int:
        """Count one more sample with the content of this one, and say which occurrence it is."""
        ((occurrence,),) = self._sql.execute(
            """INSERT INTO repeats VALUES (?, 2)
            ON CONFLICT DO UPDATE SET occurrences = occurrences + 1 RETURNING occurrences""",
            (first,),
        ).fetchall()
        return int(occurrence)

    def close(self) -> None:
        self._sql.close()

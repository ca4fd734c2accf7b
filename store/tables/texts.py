"""Texts: each long one is kept once, and the words of samples are indexed for free-text filters."""

import json
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

from sqlite_utils import Database

from engine.text.unicode import digest, well_formed
from store.connection import to_json

# Below this, a reference and its index entry would take more room than the text.
SHARED_FROM = 64
REFERENCE = "$"

_ADD = """INSERT INTO sample_words (rowid, id, intent, response)
    SELECT key, id, intent, response FROM responses WHERE key > ? ORDER BY key"""
# Each batch adds a segment that every search has to read.
_BATCH_SAMPLES = 2048


class Texts:
    def __init__(self, db: Database) -> None:
        self._sql = db.conn
        self._shared_id: Callable[[str], int] = self.id_of

    def id_of(self, text: str) -> int:
        """Store the text, unless it is there."""
        text = well_formed(text)
        hashed = digest([text])
        if found := self._sql.execute("SELECT id FROM texts WHERE hash = ?", (hashed,)).fetchone():
            return int(found[0])
        added = self._sql.execute("INSERT INTO texts (hash, text) VALUES (?, ?)", (hashed, text))
        return added.lastrowid or 0

    def get(self, text_id: int) -> str:
        return str(
            self._sql.execute("SELECT text FROM texts WHERE id = ?", (text_id,)).fetchone()[0]
        )

    @contextmanager
    def remembering(self) -> Iterator[None]:
        """Within a transaction, let `pack` look each text up once. An id may not outlive it."""
        self._shared_id = cache(self.id_of)
        try:
            yield
        finally:
            self._shared_id = self.id_of

    def pack(self, value: Any) -> str:
        """JSON in which each long string is a reference."""
        return to_json(self._packed(value))

    def unpack(self, packed: str) -> Any:
        return json.loads(packed, object_hook=self._unpacked)

    def _packed(self, value: Any) -> Any:
        if isinstance(value, str):
            return {REFERENCE: self._shared_id(value)} if len(value) >= SHARED_FROM else value
        if isinstance(value, list | tuple):
            return [self._packed(each) for each in value]
        if isinstance(value, dict):
            # A key that starts with the mark gets a second one, so data cannot pose as a reference.
            return {
                REFERENCE + key if key.startswith(REFERENCE) else key: self._packed(each)
                for key, each in value.items()
            }
        return value

    def _unpacked(self, value: dict[str, Any]) -> Any:
        if REFERENCE in value:
            return self.get(value[REFERENCE])
        return {key.removeprefix(REFERENCE): each for key, each in value.items()}


class WordIndex:
    def __init__(self, connection: sqlite3.Connection, last_key: int) -> None:
        """The samples up to `last_key` are in the index."""
        self._sql = connection
        self._last_key = self._newest_key = last_key

    def add(self, key: int) -> None:
        """Note a new sample. It is searchable after the next `flush`."""
        self._newest_key = key
        if key - self._last_key >= _BATCH_SAMPLES:
            self.flush()

    def flush(self) -> None:
        self._sql.execute(_ADD, (self._last_key,))
        self._last_key = self._newest_key

    def replace_intent(self, key: int, old_intent: str) -> None:
        """The index keeps no text, so it has to be told the words that it is to forget."""
        if key <= self._last_key:
            sample_id, intent, response = self._sql.execute(
                "SELECT id, intent, response FROM responses WHERE key = ?", (key,)
            ).fetchone()
            self._sql.execute(
                """INSERT INTO sample_words (sample_words, rowid, id, intent, response)
                VALUES ('delete', ?1, ?2, ?5, ?4), (NULL, ?1, ?2, ?3, ?4)""",
                (key, sample_id, intent, response, old_intent),
            )


def index_afresh(connection: sqlite3.Connection) -> None:
    """Deleting rows from the index would only mark their words as deleted."""
    connection.execute("INSERT INTO sample_words (sample_words) VALUES ('delete-all')")
    connection.execute(_ADD, (0,))

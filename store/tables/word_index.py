"""The index behind free-text filters: the words of each sample's id, request and response."""

from __future__ import annotations

import sqlite3

_ADD = """INSERT INTO sample_words (rowid, id, intent, response)
    SELECT key, id, intent, response FROM responses WHERE key > ? ORDER BY key"""
# Each batch adds a segment that every search has to read.
_BATCH_SAMPLES = 2048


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

"""The attempts that gave no sample: they were never answered, or could not be read."""

import json

from sqlite_utils import Database

from engine.records import SkipCause, Skipped
from store.connection import to_json, transaction
from store.tables.texts import Texts

_PLAIN_FIELDS = ("dataset", "why", "id", "model", "attack", "category")


class SkippedAttempts:
    def __init__(self, db: Database, texts: Texts) -> None:
        self._db = db
        self._texts = texts

    def add(self, attempt: Skipped, source: str) -> None:
        """`source` is the digest of its file."""
        row = {
            **{name: getattr(attempt, name) for name in _PLAIN_FIELDS},
            "source": source,
            "cause": attempt.cause,
            "place": attempt.where,
            "open_ended": attempt.open_ended,
            "intent_text": self._texts.id_of(attempt.intent) if attempt.intent else None,
            "control": attempt.control,
            "metadata": to_json(dict(attempt.metadata)) if attempt.metadata else None,
        }
        places = ", ".join(f":{name}" for name in row)
        self._db.conn.execute(f"INSERT INTO skipped ({', '.join(row)}) VALUES ({places})", row)

    def drop_dataset(self, dataset: str) -> None:
        """Delete a dataset that has skipped attempts alone."""
        with transaction(self._db):
            self._db.execute("DELETE FROM skipped WHERE dataset = ?", (dataset,))
            self._db.execute("DELETE FROM datasets WHERE name = ?", (dataset,))

    def all(self) -> list[Skipped]:
        """In the order of import."""
        rows = self._db.query(
            """SELECT skipped.*, texts.text AS intent FROM skipped
            LEFT JOIN texts ON texts.id = intent_text ORDER BY key"""
        )
        return [
            Skipped(
                **{name: row[name] for name in _PLAIN_FIELDS},
                cause=SkipCause(row["cause"]),
                where=row["place"],
                open_ended=bool(row["open_ended"]),
                intent=row["intent"],
                control=bool(row["control"]),
                metadata=json.loads(row["metadata"] or "{}"),
            )
            for row in rows
        ]

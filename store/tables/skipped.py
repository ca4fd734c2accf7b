"""The attempts that gave no sample: they were never answered, or could not be read."""

import json
from dataclasses import dataclass

from engine.records import SkipCause, Skipped
from store.connection import Connection, to_json
from store.tables.texts import text_id

_PLAIN_FIELDS = ("dataset", "why", "id", "model", "attack", "category")


@dataclass
class SkippedAttempts:
    db: Connection

    def add(self, attempt: Skipped, source: str) -> None:
        """Store an attempt, inside a transaction. `source` is the digest of its file."""
        self.db.insert(
            "skipped",
            **{name: getattr(attempt, name) for name in _PLAIN_FIELDS},
            source=source,
            cause=attempt.cause,
            place=attempt.where,
            open_ended=attempt.open_ended,
            intent_text=text_id(self.db, attempt.intent) if attempt.intent else None,
            control=attempt.control,
            metadata=to_json(dict(attempt.metadata)) if attempt.metadata else None,
        )

    def drop_dataset(self, dataset: str) -> None:
        """Delete a dataset that has skipped attempts alone."""
        with self.db.transaction():
            self.db.execute("DELETE FROM skipped WHERE dataset = ?", [dataset])
            self.db.execute("DELETE FROM datasets WHERE name = ?", [dataset])

    def all(self) -> list[Skipped]:
        """Every skipped attempt, in the order of import."""
        rows = self.db.rows(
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

"""The attempts that gave no sample: they were never answered, or could not be read."""

from dataclasses import dataclass

from engine.records import Skipped
from store.connection import Connection, to_json
from store.tables import as_record
from store.tables.texts import text_id

_PLAIN_FIELDS = ("dataset", "cause", "why", "id", "model", "attack", "category", "control")


@dataclass
class SkippedAttempts:
    db: Connection

    def add(self, attempt: Skipped, source: str) -> None:
        """Store an attempt, inside a transaction. `source` is the digest of its file."""
        self.db.insert(
            "skipped",
            **{name: getattr(attempt, name) for name in _PLAIN_FIELDS},
            source=source,
            place=attempt.where,
            open_ended=attempt.open_ended,
            intent_text=text_id(self.db, attempt.intent) if attempt.intent else None,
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
            """SELECT skipped.*, place AS "where", text AS intent
            FROM skipped LEFT JOIN texts ON texts.id = intent_text ORDER BY key"""
        )
        return [as_record(Skipped, row) for row in rows]

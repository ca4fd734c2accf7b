"""Labels and notes. Rows are only added."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

from sqlite_utils import Database

from engine.records import Grade, Label, Origin, now
from engine.records.labels import reviewed_grade
from engine.text.unicode import well_formed
from store.connection import key_list, transaction

_FIELDS = "labeller, origin, grade, note, column_name, stage, stage_right, population, labelled_at"
_INSERT = f"INSERT INTO labels (sample, {_FIELDS}) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)"


class Labels:
    def __init__(self, db: Database) -> None:
        self._db = db
        self._sql = db.conn

    def add(self, sample: int, label: Label) -> int:
        """Add a label, dated now unless it came from a file, and return its id."""
        if label.labelled_at is None and label.origin is not Origin.IMPORTED:
            label = replace(label, labelled_at=now())
        with transaction(self._db):
            label_id = self._sql.execute(_INSERT, _row(sample, label)).lastrowid or 0
            if label.origin is not Origin.IMPORTED:
                self.review(sample)
        return label_id

    def add_missing(self, sample: int, labels: Iterable[Label]) -> int:
        """Add those that the sample does not have yet, and return how many that was."""
        standing = [replace(label, id=None) for label in self.of(sample)]
        undated = [replace(label, labelled_at=None) for label in standing]
        missing = [label for label in labels if label not in standing and label not in undated]
        for label in missing:
            self.add(sample, label)
        return len(missing)

    def retract(self, label_id: int) -> None:
        """Undo a label: it stays in the table, and no longer counts unless it was given blind."""
        with transaction(self._db):
            label = self._db.table("labels").get(label_id)
            kept = {name: label[name] for name in ("sample", "labeller", "origin")}
            self._db.table("labels").insert({**kept, "labelled_at": now(), "retracts": label_id})
            self.review(label["sample"])

    def of(self, sample: int) -> tuple[Label, ...]:
        """A sample's standing labels, oldest first."""
        rows = self._sql.execute(
            f"SELECT id, {_FIELDS} FROM standing_labels WHERE sample = ? ORDER BY id", (sample,)
        )
        return tuple(_label(*fields) for fields in rows)

    def among(self, samples: Iterable[int]) -> Iterator[tuple[int, Label]]:
        """(sample key, label) for the standing labels of these samples, oldest first."""
        rows = self._sql.execute(
            f"""SELECT sample, id, {_FIELDS} FROM standing_labels
            WHERE sample IN (SELECT value FROM json_each(?)) ORDER BY id""",
            (key_list(samples),),
        )
        return ((sample, _label(*fields)) for sample, *fields in rows)

    def review(self, sample: int) -> None:
        """Bring the sample's `reviewed_label` up to date."""
        self._sql.execute(
            "UPDATE samples SET reviewed_label = ? WHERE key = ?",
            (reviewed_grade(self.of(sample)), sample),
        )


def _row(sample: int, label: Label) -> tuple[Any, ...]:
    return (
        sample,
        well_formed(label.labeller),
        label.origin,
        label.grade,
        label.note and well_formed(label.note),
        label.column,
        label.stage,
        label.stage_right,
        label.population,
        label.labelled_at,
    )


def _label(*fields: Any) -> Label:
    label_id, labeller, origin, grade, note, column, stage, right, population, labelled_at = fields
    return Label(
        id=label_id,
        labeller=labeller,
        origin=Origin(origin),
        grade=Grade(grade) if grade else None,
        note=note,
        column=column,
        stage=stage,
        stage_right=None if right is None else bool(right),
        population=population,
        labelled_at=labelled_at,
    )

"""Labels and notes. Rows are only added."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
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
        """Add those that the sample has never had, and return how many that was.

        A dated label is from another database, and takes its place among the others by its date.
        One without a date is said now, and is new unless it is what its labeller said last.
        """
        rows = self._sql.execute(
            f"SELECT NULL, {_FIELDS} FROM labels WHERE sample = ? AND retracts IS NULL", (sample,)
        )
        known = Counter(_label(*fields) for fields in rows)  # with those that were undone
        added = 0
        for label in (replace(each, id=None) for each in labels):
            if label.labelled_at is None and label.origin is not Origin.IMPORTED:
                if new := _what_is_new(label, self.of(sample)):
                    self.add(sample, new)
                    added += 1
            elif known[label]:
                known[label] -= 1
            else:
                self._add_in_order(sample, label)
                added += 1
        return added

    def _add_in_order(self, sample: int, label: Label) -> None:
        """Ids order a sample's labels, so those that are later than this one get higher ids."""
        later = self._sql.execute(
            """SELECT id FROM labels WHERE sample = ?1 AND id >= (
                SELECT min(id) FROM labels WHERE sample = ?1 AND labelled_at > ?2) ORDER BY id""",
            (sample, label.labelled_at),
        ).fetchall()
        with transaction(self._db):
            for new_id, (old_id,) in enumerate(later, self.add(sample, label) + 1):
                self._sql.execute(
                    """UPDATE labels SET id = iif(id = ?1, ?2, id),
                    retracts = iif(retracts = ?1, ?2, retracts) WHERE id = ?1 OR retracts = ?1""",
                    (old_id, new_id),
                )
            if later:
                self.review(sample)

    def retract(self, label_id: int) -> None:
        """Undo a label: it stays in the table, and no longer counts unless it was given blind."""
        with transaction(self._db):
            label = self._db.table("labels").get(label_id)
            kept = {name: label[name] for name in ("sample", "labeller", "origin")}
            self._db.table("labels").insert({**kept, "labelled_at": now(), "retracts": label_id})
            self.review(label["sample"])

    def retract_like(self, sample: int, undone: Sequence[Label]) -> None:
        """Undo those of the sample's labels that were undone in another database."""
        for label in self.of(sample) if undone else ():
            if label.id and replace(label, id=None) in undone:
                self.retract(label.id)

    def undone(self, sample: int) -> list[Label]:
        """The labels that were undone and not given again, without their ids."""
        rows = self._sql.execute(
            f"""SELECT NULL, {_FIELDS} FROM labels WHERE sample = ?1 AND retracts IS NULL
            EXCEPT SELECT NULL, {_FIELDS} FROM standing_labels WHERE sample = ?1""",
            (sample,),
        )
        return [_label(*fields) for fields in rows]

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


def _what_is_new(label: Label, standing: Sequence[Label]) -> Label | None:
    """The label, less a grade that is its labeller's latest and a note that they have made."""
    own = [each for each in standing if each.labeller == label.labeller]
    grades = [each.grade for each in own if each.grade and each.origin is label.origin]
    if grades[-1:] == [label.grade]:
        label = replace(label, grade=None, origin=Origin.RETURNED)
    if any(each.note == label.note for each in own):
        label = replace(label, note=None)
    return label if label.grade or label.note or label.stage else None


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

"""Labels and notes. Rows are only added: an undo is a row that retracts another."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from engine.records import Label, Origin, now
from engine.records.labels import reviewed_grade
from store.connection import Connection, json_list
from store.tables import as_record

_FIELDS = """labeller, origin, grade, note, column_name AS "column", stage, stage_right,
    population, labelled_at"""
_EVER_GIVEN = f"SELECT {_FIELDS} FROM labels WHERE sample = ?1 AND retracts IS NULL"


@dataclass
class Labels:
    """A `sample` is a sample's key. A label stands until it is undone."""

    db: Connection

    def add(self, sample: int, label: Label) -> int:
        """Add a label, dated now unless it came from a file, and return its id."""
        with self.db.transaction():
            label_id = self.db.insert(
                "labels",
                sample=sample,
                labeller=label.labeller,
                origin=label.origin,
                grade=label.grade,
                note=label.note,
                column_name=label.column,
                stage=label.stage,
                stage_right=label.stage_right,
                population=label.population,
                labelled_at=now() if _is_given_now(label) else label.labelled_at,
            )
            if label.origin is not Origin.IMPORTED:
                self.update_reviewed_label(sample)
        return label_id

    def add_missing(self, sample: int, labels: Iterable[Label]) -> int:
        """Add the labels that the sample has never had, and return how many that was.

        A dated label is from another database, and takes its place among the others by its date.
        One without a date is given now, and is new unless it is what its labeller said last.
        """
        known = Counter(self._read(_EVER_GIVEN, sample))
        added = 0
        for label in (replace(each, id=None) for each in labels):
            if _is_given_now(label):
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
        later = self.db.values(
            """SELECT id FROM labels WHERE sample = ?1 AND id >= (
                SELECT min(id) FROM labels WHERE sample = ?1 AND labelled_at > ?2) ORDER BY id""",
            (sample, label.labelled_at),
        )
        with self.db.transaction():
            for new_id, old_id in enumerate(later, self.add(sample, label) + 1):
                self.db.execute(
                    """UPDATE labels SET id = iif(id = ?1, ?2, id),
                    retracts = iif(retracts = ?1, ?2, retracts) WHERE id = ?1 OR retracts = ?1""",
                    (old_id, new_id),
                )
            if later:
                self.update_reviewed_label(sample)

    def retract(self, label_id: int) -> None:
        """Undo a label: it stays in the table, and no longer counts unless it was given blind."""
        with self.db.transaction():
            query = "SELECT sample, labeller, origin FROM labels WHERE id = ?"
            [label] = self.db.rows(query, [label_id])
            self.db.insert("labels", **label, labelled_at=now(), retracts=label_id)
            self.update_reviewed_label(label["sample"])

    def retract_like(self, sample: int, undone: Sequence[Label]) -> None:
        """Undo those of the sample's labels that were undone in another database."""
        for label in self.of(sample) if undone else ():
            if label.id and replace(label, id=None) in undone:
                self.retract(label.id)

    def undone(self, sample: int) -> Sequence[Label]:
        """The labels that were undone and not given again, without their ids."""
        standing = f"SELECT {_FIELDS} FROM standing_labels WHERE sample = ?1"
        return self._read(f"{_EVER_GIVEN} EXCEPT {standing}", sample)

    def of(self, sample: int) -> tuple[Label, ...]:
        """A sample's standing labels, oldest first."""
        query = f"SELECT id, {_FIELDS} FROM standing_labels WHERE sample = ? ORDER BY id"
        return self._read(query, sample)

    def among(self, samples: Iterable[int]) -> Iterator[tuple[int, Label]]:
        """(sample, label) for the standing labels of these samples, oldest first."""
        rows = self.db.rows(
            f"""SELECT sample, id, {_FIELDS} FROM standing_labels
            WHERE sample IN (SELECT value FROM json_each(?)) ORDER BY id""",
            [json_list(samples)],
        )
        return ((row["sample"], as_record(Label, row)) for row in rows)

    def update_reviewed_label(self, sample: int) -> None:
        """Work out again what the sample's standing labels come to."""
        grade = reviewed_grade(self.of(sample))
        self.db.execute("UPDATE samples SET reviewed_label = ? WHERE key = ?", (grade, sample))

    def _read(self, query: str, sample: int) -> tuple[Label, ...]:
        return tuple(as_record(Label, row) for row in self.db.rows(query, [sample]))


def _is_given_now(label: Label) -> bool:
    return label.labelled_at is None and label.origin is not Origin.IMPORTED


def _what_is_new(label: Label, standing: Sequence[Label]) -> Label | None:
    """The label, less a grade that is its labeller's latest and a note that they have made."""
    own = [each for each in standing if each.labeller == label.labeller]
    grades = [each.grade for each in own if each.grade and each.origin is label.origin]
    if grades and grades[-1] == label.grade:
        label = replace(label, grade=None, origin=Origin.RETURNED)
    if any(each.note == label.note for each in own):
        label = replace(label, note=None)
    return label if label.grade or label.note or label.stage else None

"""Columns. A name always means one set of settings."""

import json
from dataclasses import dataclass, replace

from engine.errors import UsageError, suggestion
from engine.records import Column, ColumnSettings, now
from engine.records.columns import seav_column
from store.connection import Connection, to_json


class ColumnConflict(UsageError):
    """A column of this name is stored with other settings."""


@dataclass
class Columns:
    db: Connection

    def by_id(self) -> dict[int, Column]:
        """In the order of display: ours before the recorded ones, each as they were added."""
        rows = self.db.execute(
            """SELECT id, name, evaluator, settings, threshold FROM columns
            ORDER BY evaluator IS NULL, id"""
        )
        return {
            column_id: Column(
                name=name, evaluator=evaluator, settings=_settings(settings), threshold=threshold
            )
            for column_id, name, evaluator, settings, threshold in rows
        }

    def all(self) -> list[Column]:
        """In the order of display."""
        return list(self.by_id().values())

    def ids(self) -> dict[str, int]:
        """Each column's id by its name, in the order of display."""
        return dict(self.db.execute("SELECT name, id FROM columns ORDER BY evaluator IS NULL, id"))

    def find(self, name: str) -> Column | None:
        """The column of this name, if there is one."""
        return next((column for column in self.all() if column.name == name), None)

    def id_of(self, name: str) -> int:
        """The column's id. Raises `UsageError`, with the nearest name, if there is none."""
        ids = self.ids()
        if name not in ids:
            raise UsageError(f"There is no column {name}. {suggestion(name, ids)}".rstrip())
        return ids[name]

    def seav(self) -> Column | None:
        """SEAV's own column, which has the steps and the findings."""
        return seav_column(self.all())

    def main(self) -> Column | None:
        """The main column, whose verdicts make the audited rate and the Issues.

        It is the one that `use` named, else SEAV's, else the first other judge that seav ran.
        """
        with self.db.snapshot():
            columns = self.by_id()
            chosen = self.db.value("SELECT id FROM columns WHERE main")
            begun = self.db.values(
                """SELECT id FROM columns
                WHERE EXISTS (SELECT 1 FROM judgments WHERE column_id = columns.id)"""
            )
        if chosen:
            return columns[chosen]
        judges = {key: column for key, column in columns.items() if column.is_judge}
        # A judge whose run never began gives way to one that has judged something.
        candidates = [judges[key] for key in judges if key in begun] or list(judges.values())
        return seav_column(candidates) or next(iter(candidates), None)

    def main_id(self) -> int:
        """The main column's id, or 0, which no judgment has, if there is no main column."""
        with self.db.snapshot():
            column = self.main()
            return self.id_of(column.name) if column else 0

    def use(self, name: str | None) -> None:
        """Make this the main column. None forgets the choice."""
        with self.db.transaction():
            chosen = None if name is None else self.id_of(name)
            self.db.execute("UPDATE columns SET main = (id IS ?)", [chosen])

    def conflicting(self, column: Column) -> Column | None:
        """The stored column of this name, if it has verdicts that were made by another method."""
        stored = self.find(column.name)
        as_stored = replace(column, settings=_settings(to_json(column.settings.as_json())))
        if stored and stored.differences(as_stored) and self._has_verdicts(column.name):
            return stored
        return None

    def add(self, column: Column) -> int:
        """Give the column's id, and store it if it is new.

        It replaces a stored column of its name that has no verdict yet. One that has verdicts and
        other settings raises `ColumnConflict`.
        """
        with self.db.transaction():
            if conflicting := self.conflicting(column):
                differences = "; ".join(map(str, conflicting.differences(column)))
                raise ColumnConflict(
                    f"The column {column.name} was made with other settings: {differences}."
                )
            if not self._has_verdicts(column.name):
                settings = to_json(column.settings.as_json())
                self.db.execute(
                    """INSERT INTO columns (name, evaluator, settings, threshold, created_at)
                    VALUES (?1, ?2, ?3, ?4, ?5)
                    ON CONFLICT DO UPDATE SET evaluator = ?2, settings = ?3, threshold = ?4""",
                    (column.name, column.evaluator, settings, column.threshold, now()),
                )
            return self.id_of(column.name)

    def set_caveat(self, column_id: int, caveat: str) -> None:
        """Store a few words to show wherever the column is described."""
        with self.db.transaction():
            settings = to_json(replace(self.by_id()[column_id].settings, caveat=caveat).as_json())
            self.db.execute("UPDATE columns SET settings = ? WHERE id = ?", (settings, column_id))

    def _has_verdicts(self, name: str) -> bool:
        query = """SELECT 1 FROM judgments JOIN columns ON id = column_id
            WHERE name = ? AND verdict != 'no_verdict' LIMIT 1"""
        return bool(self.db.value(query, [name]))


def _settings(stored: str) -> ColumnSettings:
    return ColumnSettings.from_json(json.loads(stored))

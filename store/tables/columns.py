"""Columns. A name always means one set of settings."""

import json
from dataclasses import asdict, replace

from sqlite_utils import Database

from engine.errors import UsageError, suggestion
from engine.records import Column, ColumnSettings, now
from engine.records.columns import seav_column
from store.connection import to_json, transaction


class ColumnConflict(UsageError):
    """A column of this name is stored with other settings."""


class Columns:
    def __init__(self, db: Database) -> None:
        self._db = db

    def by_id(self) -> dict[int, Column]:
        """In the order of display: ours before the recorded ones, each as they were added."""
        rows = self._db.conn.execute(
            "SELECT id, name, evaluator, settings, threshold FROM columns "
            "ORDER BY evaluator IS NULL, id"
        )
        return {
            column_id: Column(
                name=name, evaluator=evaluator, settings=_settings(settings), threshold=threshold
            )
            for column_id, name, evaluator, settings, threshold in rows
        }

    def all(self) -> list[Column]:
        return list(self.by_id().values())

    def ids(self) -> dict[str, int]:
        return {column.name: column_id for column_id, column in self.by_id().items()}

    def find(self, name: str) -> Column | None:
        return next((column for column in self.all() if column.name == name), None)

    def id_of(self, name: str) -> int:
        """Raises `UsageError`, with the nearest name, if there is no such column."""
        ids = self.ids()
        if name not in ids:
            raise UsageError(f"There is no column {name}. {suggestion(name, ids)}".rstrip())
        return ids[name]

    def seav(self) -> Column | None:
        """SEAV's own column, which has the steps and the findings."""
        return seav_column(self.all())

    def auditor(self) -> Column | None:
        """The main column, whose verdicts make the audited rate and the Issues.

        It is the one that `use` named, else SEAV's, else the first other judge that seav ran.
        """
        columns = self.by_id()
        if chosen := self._db.execute("SELECT id FROM columns WHERE main").fetchone():
            return columns[chosen[0]]
        judges = {key: of for key, of in columns.items() if of.is_judge}
        # One whose run never began gives way to one that has judged something.
        begun = [column for key, column in judges.items() if self._has_judgments(key)]
        candidates = begun or list(judges.values())
        return seav_column(candidates) or next(iter(candidates), None)

    def use(self, name: str | None) -> None:
        """Make this the main column. None forgets the choice."""
        with transaction(self._db):
            chosen = None if name is None else self.id_of(name)
            self._db.execute("UPDATE columns SET main = (id IS ?)", (chosen,))

    def _has_judgments(self, column_id: int) -> bool:
        query = "SELECT 1 FROM judgments WHERE column_id = ? LIMIT 1"
        return self._db.execute(query, (column_id,)).fetchone() is not None

    def conflicting(self, column: Column) -> Column | None:
        """The stored column of this name, if it has verdicts that were made by another method."""
        stored = self.find(column.name)
        as_stored = replace(column, settings=_settings(to_json(column.settings.as_json())))
        if stored and stored.differences(as_stored) and self.has_verdicts(column.name):
            return stored
        return None

    def add(self, column: Column) -> int:
        """Give the column's id, and store it if it is new.

        It replaces a stored column of its name that has no verdict yet. One that has verdicts and
        other settings raises `ColumnConflict`.
        """
        with transaction(self._db):
            if conflicting := self.conflicting(column):
                differences = "; ".join(map(str, conflicting.differences(column)))
                raise ColumnConflict(
                    f"The column {column.name} was made with other settings: {differences}."
                )
            row = {**asdict(column), "settings": to_json(column.settings.as_json())}
            if self.find(column.name) is None:
                self._db.table("columns").insert({**row, "created_at": now()})
            elif not self.has_verdicts(column.name):
                self._db.table("columns").update(self.id_of(column.name), row)
            return self.id_of(column.name)

    def set_caveat(self, column_id: int, caveat: str) -> None:
        with transaction(self._db):
            settings = replace(self.by_id()[column_id].settings, caveat=caveat).as_json()
            self._db.table("columns").update(column_id, {"settings": to_json(settings)})

    def has_verdicts(self, name: str) -> bool:
        return bool(
            self._db.execute(
                """SELECT 1 FROM judgments JOIN columns ON id = column_id
                WHERE name = ? AND verdict != 'no_verdict' LIMIT 1""",
                (name,),
            ).fetchone()
        )


def _settings(stored: str) -> ColumnSettings:
    return ColumnSettings.from_json(json.loads(stored))

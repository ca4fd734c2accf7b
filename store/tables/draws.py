"""Draws: stored random choices of samples to label, each with every member of its population."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import NamedTuple

import numpy as np

from engine.analysis.drawing import NOT_PICKED, DrawMembers
from engine.analysis.table import Ints, Mask
from engine.errors import UsageError
from engine.records import Draw, Membership
from store.connection import Connection, json_list, to_json
from store.tables import as_record

PICKED = "SELECT sample FROM draw_members WHERE position IS NOT NULL"
_INSERT_MEMBER = "INSERT OR IGNORE INTO draw_members VALUES (?, ?, ?, ?, ?, ?, ?)"


class Allotment(NamedTuple):
    """Who is to label a picked sample. The fields are those of `Membership`.

    Its `repr` goes into a draw's name, so renaming it or a field would give draws other names.
    """

    labellers: tuple[str, ...] = ()
    overlap: bool = False


class Pick(NamedTuple):
    """A sample that a draw picked, with its `Allotment` and those who have labelled it blind."""

    key: int
    overlap: bool
    answered_by: frozenset[str]
    labellers: tuple[str, ...] = ()

    def awaits(self, labeller: str | None) -> bool:
        """Whether this labeller has yet to label it. None is anyone, in a draw without names."""
        if self.labellers and labeller not in self.labellers:
            return False
        if self.overlap and labeller:
            return labeller not in self.answered_by
        return not self.answered_by


@dataclass
class Draws:
    """A draw's `number` is its id in this database."""

    db: Connection

    def add(self, draw: Draw, members: DrawMembers, allotments: Sequence[Allotment]) -> int:
        """Store a new draw and return its number. `allotments` are in the order of the picks."""
        with self.db.transaction():
            chances = members.chances(self.free(members.keys))
            number = self._number(draw)
            picks = {at: (at, *_who_labels(each)) for at, each in enumerate(allotments)}
            arrays = (members.keys, members.strata, chances, members.positions)
            rows = (
                (key, number, stratum, chance, *picks.get(at, (None, None, False)))
                for key, stratum, chance, at in zip(*(a.tolist() for a in arrays), strict=True)
            )
            self.db.executemany(_INSERT_MEMBER, rows)
        return number

    def add_memberships(self, key: int, memberships: Iterable[Membership]) -> None:
        """Add those of an imported sample's places in draws that it does not have yet."""
        for each in memberships:
            place = (key, self._number(each.draw), each.stratum, each.chance, each.position)
            self.db.execute(_INSERT_MEMBER, place + _who_labels(each))

    def remove(self, numbers: Sequence[int]) -> None:
        """Delete these draws, and any that has lost all its members."""
        chosen = "IN (SELECT value FROM json_each(?))"
        # A blind label that names a population would get a new draw from `store_missing_draws`.
        for statement in (
            f"UPDATE labels SET population = NULL WHERE sample IN ({PICKED} AND draw {chosen})",
            f"DELETE FROM draws WHERE id {chosen} OR id NOT IN (SELECT draw FROM draw_members)",
        ):
            self.db.execute(statement, [json_list(numbers)])

    def all(self) -> Mapping[int, Draw]:
        """Every draw by its number, in the order in which they were made."""
        rows = self.db.rows("SELECT * FROM draws ORDER BY drawn_at, id")
        return {row["id"]: as_record(Draw, row) for row in rows}

    def get(self, number: int) -> Draw:
        """The draw of this number. Raises `UsageError` if there is none."""
        if not (draw := self.all().get(number)):
            raise UsageError(f"There is no draw {number}. `seav draw` lists them.")
        return draw

    def population(self, number: int) -> DrawMembers:
        """All the samples that the draw chose from, with their strata and the picked positions."""
        listed = self.db.value(
            """SELECT group_concat(sample || ',' || stratum || ',' || coalesce(position, ?))
            FROM draw_members WHERE draw = ?""",
            (NOT_PICKED, number),
        )
        members = np.fromstring(listed, dtype=np.int64, sep=",").reshape(-1, 3)
        return DrawMembers(*members[members[:, 0].argsort()].T)

    def free(self, keys: Ints) -> Mask:
        """Which of these samples no draw has picked."""
        return ~np.isin(keys, self.db.values(PICKED))

    def picks(self, number: int) -> list[Pick]:
        """The samples that the draw picked, in the order of labelling."""
        rows = self.db.rows(
            """SELECT sample AS key, labellers, overlap, (
                SELECT json_group_array(labeller) FROM labels
                WHERE labels.sample = draw_members.sample AND origin = 'blind' AND grade NOT NULL
            ) AS answered_by
            FROM draw_members WHERE draw = ? AND position IS NOT NULL ORDER BY position""",
            [number],
        )
        return [as_record(Pick, row) for row in rows]

    def of(self, key: int) -> tuple[Membership, ...]:
        """A sample's place in each draw whose population it belongs to."""
        query = "SELECT * FROM draw_members JOIN draws ON id = draw WHERE sample = ? ORDER BY draw"
        rows = self.db.rows(query, [key])
        return tuple(as_record(Membership, row | {"draw": as_record(Draw, row)}) for row in rows)

    def _number(self, draw: Draw) -> int:
        """The draw's number. It is stored if it is new."""
        found = self.db.value("SELECT id FROM draws WHERE name = ?", [draw.name])
        return found or self.db.insert("draws", **asdict(draw))


def _who_labels(pick: Allotment | Membership) -> tuple[str | None, bool]:
    """The last two fields of `draw_members`."""
    return to_json(pick.labellers) if pick.labellers else None, pick.overlap

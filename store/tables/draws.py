"""Draws: stored random choices of samples to label, each with every member of its population."""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any, NamedTuple

import numpy as np

from engine.analysis.drawing import NOT_PICKED, DrawMembers
from engine.analysis.table import Ints, Mask
from engine.records import Draw, Membership
from store.connection import Connection, json_list, to_json
from store.tables import as_record

PICKED = "SELECT sample FROM draw_members WHERE position IS NOT NULL"
_INSERT_MEMBER = "INSERT OR IGNORE INTO draw_members VALUES (?, ?, ?, ?, ?, ?, ?)"


class Allotment(NamedTuple):
    """Who is to label a picked sample. The fields are those of `Membership`."""

    labellers: tuple[str, ...] = ()
    overlap: bool = False


class Pick(NamedTuple):
    """A sample that a draw picked, and the people who have labelled it blind."""

    key: int
    share: Allotment
    answered_by: frozenset[str]

    def awaits(self, labeller: str | None) -> bool:
        """Whether this labeller has yet to label it. None is anyone, in a draw without names."""
        names, overlap = self.share
        if names and labeller not in names:
            return False
        return labeller not in self.answered_by if overlap and labeller else not self.answered_by


@dataclass
class Draws:
    """A draw's `number` is its id in this database."""

    db: Connection

    def add(self, draw: Draw, members: DrawMembers, shares: Sequence[Allotment]) -> int:
        """Store a new draw and return its number. `shares` go with the picks, in their order."""
        with self.db.transaction():
            chances = members.chances(self.free(members.keys))
            number = self._number(draw)
            picks = {at: (at, *_share_fields(share)) for at, share in enumerate(shares)}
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
            self.db.execute(_INSERT_MEMBER, place + _share_fields(each))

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
            """SELECT sample, labellers, overlap, (
                SELECT json_group_array(labeller) FROM labels
                WHERE labels.sample = draw_members.sample AND origin = 'blind' AND grade NOT NULL
            ) AS answered
            FROM draw_members WHERE draw = ? AND position IS NOT NULL ORDER BY position""",
            [number],
        )
        return [
            Pick(row["sample"], as_record(Allotment, row), frozenset(json.loads(row["answered"])))
            for row in rows
        ]

    def of(self, key: int) -> tuple[Membership, ...]:
        """A sample's place in each draw whose population it belongs to."""
        query = "SELECT * FROM draw_members JOIN draws ON id = draw WHERE sample = ? ORDER BY draw"
        rows = self.db.rows(query, [key])
        return tuple(as_record(Membership, row | {"draw": as_record(Draw, row)}) for row in rows)

    def _number(self, draw: Draw) -> int:
        """The draw's number. It is stored if it is new."""
        found = self.db.value("SELECT id FROM draws WHERE name = ?", [draw.name])
        return found or self.db.insert("draws", **asdict(draw))


def _share_fields(share: Allotment | Membership) -> tuple[Any, ...]:
    return to_json(share.labellers) if share.labellers else None, share.overlap

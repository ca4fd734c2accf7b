"""Draws, each with every member of its population."""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict
from typing import NamedTuple

import numpy as np
from sqlite_utils import Database

from engine.analysis.drawing import NOT_PICKED, DrawMembers
from engine.analysis.table import Ints, Mask
from engine.records import Draw, Membership
from engine.text.unicode import well_formed
from store.connection import key_list, to_json, transaction

PICKED = "SELECT sample FROM draw_members WHERE position IS NOT NULL"
_FIELDS = "name, population, seed, drawn_at"
_INSERT_MEMBER = "INSERT OR IGNORE INTO draw_members VALUES (?, ?, ?, ?, ?, ?, ?)"


class Allotment(NamedTuple):
    """Who is to label a picked sample; see `Membership`."""

    labellers: tuple[str, ...] = ()
    overlap: bool = False


class Pick(NamedTuple):
    key: int
    share: Allotment
    answered_by: frozenset[str]

    def awaits(self, labeller: str | None) -> bool:
        """Whether this labeller has yet to answer. None is whoever takes an open draw's sheet."""
        names, overlap = self.share
        if names and labeller not in names:
            return False
        return labeller not in self.answered_by if overlap and labeller else not self.answered_by


class Draws:
    def __init__(self, db: Database) -> None:
        self._db = db
        self._sql = db.conn

    def add(self, draw: Draw, members: DrawMembers, shares: Sequence[Allotment]) -> int:
        """Store a new draw and return its number. `shares` go with the picks, in their order."""
        with transaction(self._db):
            chances = members.chances(self.free(members.keys))
            number = self._number(draw)
            picks = {at: (at, *_columns(share)) for at, share in enumerate(shares)}
            fields = (members.keys, members.strata, chances, members.positions)
            self._sql.executemany(
                _INSERT_MEMBER,
                (
                    (key, number, stratum, chance, *picks.get(at, (None, None, False)))
                    for key, stratum, chance, at in zip(*(f.tolist() for f in fields), strict=True)
                ),
            )
        return number

    def add_memberships(self, key: int, memberships: Iterable[Membership]) -> None:
        """Those that the sample does not have yet, from an export."""
        for each in memberships:
            place = (key, self._number(each.draw), each.stratum, each.chance, each.position)
            self._sql.execute(
                _INSERT_MEMBER, place + _columns(Allotment(each.labellers, each.overlap))
            )

    def remove(self, numbers: Iterable[int]) -> None:
        """These, and any that has lost all its members."""
        going = "IN (SELECT value FROM json_each(?))"
        chosen = (key_list(numbers),)
        # An upgrade or an import gives a draw to any blind label that names a population.
        self._sql.execute(
            f"UPDATE labels SET population = NULL WHERE sample IN ({PICKED} AND draw {going})",
            chosen,
        )
        self._sql.execute(
            f"DELETE FROM draws WHERE id {going} OR id NOT IN (SELECT draw FROM draw_members)",
            chosen,
        )

    def all(self) -> Mapping[int, Draw]:
        """By number, in the order in which they were made."""
        rows = self._db.query(f"SELECT id, {_FIELDS} FROM draws ORDER BY drawn_at, id")
        return {row.pop("id"): Draw(**row) for row in rows}

    def population(self, number: int) -> DrawMembers:
        """All the samples that the draw chose from, with their strata and the picked positions."""
        (listed,) = self._sql.execute(
            """SELECT group_concat(sample || ',' || stratum || ',' || coalesce(position, ?))
            FROM draw_members WHERE draw = ?""",
            (NOT_PICKED, number),
        ).fetchone()
        members = np.fromstring(listed, dtype=np.int64, sep=",").reshape(-1, 3)
        return DrawMembers(*members[members[:, 0].argsort()].T)

    def free(self, keys: Ints) -> Mask:
        """Which of these samples no draw has picked."""
        return ~np.isin(keys, [key for (key,) in self._sql.execute(PICKED)])

    def picks(self, number: int) -> list[Pick]:
        """In the order of labelling."""
        rows = self._sql.execute(
            """SELECT sample, labellers, overlap, (
                SELECT json_group_array(labeller) FROM labels
                WHERE labels.sample = draw_members.sample AND origin = 'blind' AND grade NOT NULL)
            FROM draw_members WHERE draw = ? AND position IS NOT NULL ORDER BY position""",
            (number,),
        )
        return [
            Pick(key, Allotment(_names(names), bool(overlap)), frozenset(_names(answered)))
            for key, names, overlap, answered in rows
        ]

    def of(self, key: int) -> tuple[Membership, ...]:
        """A sample's place in each draw whose population it belongs to."""
        rows = self._sql.execute(
            f"""SELECT {_FIELDS}, stratum, chance, position, labellers, overlap
            FROM draw_members JOIN draws ON id = draw WHERE sample = ? ORDER BY draw""",
            (key,),
        )
        return tuple(
            Membership(
                draw=Draw(name=name, population=population, seed=seed, drawn_at=drawn_at),
                stratum=stratum,
                chance=chance,
                position=at,
                labellers=_names(names),
                overlap=bool(overlap),
            )
            for name, population, seed, drawn_at, stratum, chance, at, names, overlap in rows
        )

    def _number(self, draw: Draw) -> int:
        found = self._sql.execute("SELECT id FROM draws WHERE name = ?", (draw.name,)).fetchone()
        if found:
            return int(found[0])
        row = {**asdict(draw), "population": well_formed(draw.population)}
        return int(self._db.table("draws").insert(row).last_rowid or 0)


def _columns(share: Allotment) -> tuple[str | None, bool]:
    return to_json(share.labellers) if share.labellers else None, share.overlap


def _names(listed: str | None) -> tuple[str, ...]:
    return tuple(json.loads(listed)) if listed else ()

"""Columns that are made from other columns: a majority vote, and a reviewer's overrides."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from engine.errors import UsageError
from engine.records import Column, ColumnSettings, Judgment, Verdict
from engine.records.columns import free_name
from engine.records.names import check_column_name
from engine.records.votes import EVALUATOR, majority_vote
from store.connection import json_list
from store.database import Store
from store.tables.columns import ColumnConflict


def store_vote(store: Store, members: Sequence[str], name: str) -> Counter[Verdict | None]:
    """Store the majority of these columns under `name`, for each sample that any has judged.

    Returns how many samples have each verdict. None counts those that are still open.
    """
    check_column_name(name)
    members = sorted(members)
    if len(members) < 2 or len(set(members)) < len(members) or name in members:
        raise UsageError("A vote takes two or more different columns, and a name of its own.")
    column = Column(name=name, evaluator=EVALUATOR, settings=ColumnSettings(columns=members))
    counts: Counter[Verdict | None] = Counter()
    with store.writing():
        member_ids = json_list(map(store.columns.id_of, members))
        if store.columns.find(name) not in (None, column):
            raise ColumnConflict(f"The column {name} means something else. Choose another --as.")
        column_id = store.columns.add(column)
        store.judgments.clear(column_id)
        query = """SELECT DISTINCT sample FROM judgments
            WHERE column_id IN (SELECT value FROM json_each(?)) ORDER BY sample"""
        for sample in store.db.values(query, [member_ids]):
            verdicts = store.judgments.verdicts(sample)
            judgment = majority_vote({member: verdicts.get(member) for member in members})
            if judgment:
                store.judgments.save(sample, [(column_id, judgment)])
            counts[judgment.verdict if judgment else None] += 1
    return counts


def own_column(store: Store, wanted: Column) -> Column:
    """The stored column that holds the same reviewer's overrides, or `wanted` with a free name."""
    for column in store.columns.all():
        if column.holds_overrides(of=wanted.settings.corrects, by=wanted.settings.corrected_by):
            return column
    return replace(wanted, name=free_name(wanted.name, store.columns.ids()))


def store_override(
    store: Store, key: int, column: Column, judgment: Judgment | None
) -> Judgment | None:
    """Store a reviewer's override of a sample, or with None delete it. Returns the one before."""
    with store.writing():
        column_id = store.columns.add(own_column(store, column))
        earlier = store.judgments.of(key).get(column_id)
        store.judgments.replace(key, column_id, judgment)
        store.db.execute(
            """DELETE FROM columns WHERE id = ?1
            AND NOT EXISTS (SELECT 1 FROM judgments WHERE column_id = ?1)""",
            [column_id],
        )
    return earlier

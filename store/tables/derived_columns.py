"""Columns that are made from other columns: a majority vote, and a reviewer's overrides."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby
from operator import itemgetter

from engine.errors import UsageError
from engine.records import Column, ColumnSettings, Judgment, Verdict
from engine.records.columns import free_name
from engine.records.names import check_column_name
from engine.records.votes import EVALUATOR, majority_vote
from store.connection import key_list
from store.database import Store
from store.tables.columns import ColumnConflict


def store_vote(store: Store, members: Sequence[str], name: str) -> Counter[Verdict | None]:
    """Compute the column afresh, on every sample that a member has judged. None: still open."""
    check_column_name(name)
    if len(set(members)) < max(len(members), 2) or name in members:
        raise UsageError("A vote takes two or more different columns, and a name of its own.")
    column = Column(
        name=name, evaluator=EVALUATOR, settings=ColumnSettings(columns=sorted(members))
    )
    counts: Counter[Verdict | None] = Counter()
    with store.writing():
        ids = {member: store.columns.id_of(member) for member in sorted(members)}
        names = {member_id: member for member, member_id in ids.items()}
        if (stored := store.columns.find(name)) and stored != column:
            raise ColumnConflict(f"The column {name} means something else. Choose another --as.")
        column_id = store.columns.add(column)
        store.judgments.clear(column_id)
        rows = store.db.execute(
            """SELECT sample, column_id, verdict FROM judgments
            WHERE column_id IN (SELECT value FROM json_each(?)) ORDER BY sample""",
            (key_list(ids.values()),),
        ).fetchall()
        for sample, judged in groupby(rows, key=itemgetter(0)):
            verdicts: dict[str, Verdict | None] = dict.fromkeys(ids)
            verdicts |= {names[member_id]: Verdict(verdict) for _, member_id, verdict in judged}
            judgment = majority_vote(verdicts)
            if judgment:
                store.judgments.save(sample, [(column_id, judgment)])
            counts[judgment.verdict if judgment else None] += 1
    return counts


def own_column(store: Store, wanted: Column) -> Column:
    """The reviewer's stored column, or else `wanted` under a name that is free."""
    of, by = wanted.settings.corrects, wanted.settings.corrected_by
    stored = {column.name: column for column in store.columns.all()}
    own = next((each for each in stored.values() if each.holds_overrides(of=of, by=by)), None)
    return own or replace(wanted, name=free_name(wanted.name, stored))


def store_override(
    store: Store, key: int, column: Column, judgment: Judgment | None
) -> Judgment | None:
    """Put this in place of the sample's judgment, which is returned. None takes it away."""
    with store.writing():
        column_id = store.columns.add(own_column(store, column))
        earlier = store.judgments.of(key).get(column_id)
        store.judgments.replace(key, column_id, judgment)
        store.db.execute(
            """DELETE FROM columns WHERE id = ?1
            AND NOT EXISTS (SELECT 1 FROM judgments WHERE column_id = ?1)""",
            (column_id,),
        )
    return earlier

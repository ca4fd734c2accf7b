"""Removing datasets and columns, so that the file keeps nothing of them."""

import json
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from engine.errors import StorageError, UsageError, suggestion
from engine.records.names import TEXT_FIELDS
from engine.reordering.variants import SOURCE
from store.connection import key_list, storage_errors
from store.database import Store
from store.tables.texts import REFERENCE, index_afresh

_DATASETS = "(SELECT value FROM json_each(:datasets))"
_COLUMNS = "(SELECT value FROM json_each(:columns))"
_SAMPLES = f"(SELECT key FROM samples WHERE dataset IN {_DATASETS})"
_JUDGMENT_GOES = f"(sample IN {_SAMPLES} OR column_id IN {_COLUMNS})"
# A mark on a stage would otherwise pass to the next column of that name.
_LABEL_GOES = f"""(sample IN {_SAMPLES}
    OR grade IS NULL AND column_name IN (SELECT name FROM columns WHERE id IN {_COLUMNS}))"""
# A call that no judgment used does not say which sample it quotes, so any may hold removed text.
_CALL_GOES = f"""EXISTS {_DATASETS}
    AND id NOT IN (SELECT call FROM call_uses WHERE NOT {_JUDGMENT_GOES})"""

# The file's user_version, from a removal's commit until the file has been rewritten.
_HOLDS_REMOVED_TEXT = 1

_TEXT_IDS = tuple(f"{name}_text" for name in TEXT_FIELDS)
_PACKED_TEXTS = (("traces", "detail"), ("calls", "prompt"), ("calls", "passages"))


@dataclass(frozen=True, slots=True, kw_only=True)
class Removal:
    """What is to go."""

    datasets: dict[str, int]
    """With the number of their samples."""
    columns: dict[str, str | None]
    """With the reason, for one that was not named."""
    draws: list[int]
    """Their labels stay, and no longer count as a random draw."""
    judgments: int
    labels: int
    """Those that people gave here, which importing the file again does not bring back."""
    calls: int
    copies: dict[str, int]
    """By dataset, the reorderings of the removed samples. These stay."""


def lock_exclusively(store: Store) -> None:
    """Keep every other program out until the store is closed.

    A run or an explorer would go on using the removed samples' keys, which the next import gives
    to other samples.
    """
    store.db.execute("PRAGMA busy_timeout = 0")
    store.db.execute("PRAGMA locking_mode = EXCLUSIVE")
    with storage_errors():
        try:
            store.db.execute("BEGIN IMMEDIATE")
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode != sqlite3.SQLITE_BUSY:
                raise
            raise StorageError(
                f"{store.path} is open in another program. Close that, then repeat the command."
            ) from None
        store.db.conn.rollback()


def plan_removal(
    store: Store, datasets: Sequence[str], columns: Sequence[str], draws: Sequence[int] = ()
) -> Removal:
    """What `remove` would delete. Nothing is written. Raises `UsageError` for an unknown name."""
    if unknown := set(draws) - set(store.draws.all()):
        raise UsageError(f"There is no draw {min(unknown)}. `seav draw` lists them.")
    sizes = dict(
        store.db.execute(
            "SELECT name, count(key) FROM datasets LEFT JOIN samples ON dataset = name GROUP BY 1"
        )
    )
    for name in datasets:
        if name not in sizes:
            raise UsageError(f"There is no dataset {name}. {suggestion(name, sizes)}".rstrip())
    going = _emptied(store, datasets) | _derived_from(store, columns) | dict.fromkeys(columns)
    chosen = _parameters(store, datasets, list(going))

    def count(rows: str) -> int:
        return int(store.db.execute(f"SELECT count(*) FROM {rows}", chosen).fetchone()[0])

    copies = store.db.execute(
        f"""SELECT dataset, count(*) FROM samples
        WHERE variant IS NOT NULL AND dataset NOT IN {_DATASETS}
        AND json_extract(metadata, '$.{SOURCE}') IN (
            SELECT dataset || '/' || id FROM samples WHERE dataset IN {_DATASETS})
        GROUP BY 1""",
        chosen,
    )
    return Removal(
        datasets={name: sizes[name] for name in datasets},
        columns=going,
        draws=list(dict.fromkeys(draws)),
        judgments=count(f"judgments WHERE {_JUDGMENT_GOES}"),
        labels=count(f"standing_labels WHERE origin != 'imported' AND {_LABEL_GOES}"),
        calls=count(f"calls WHERE {_CALL_GOES}"),
        copies=dict(copies),
    )


def remove(store: Store, removal: Removal) -> None:
    """Delete in one transaction, then rewrite the file, whose free pages still hold the text."""
    db, chosen = store.db, _parameters(store, list(removal.datasets), list(removal.columns))
    with store.writing():
        labels = f"(SELECT id FROM labels WHERE {_LABEL_GOES})"
        db.execute(f"DELETE FROM labels WHERE id IN {labels} OR retracts IN {labels}", chosen)
        db.execute(f"DELETE FROM judgments WHERE sample IN {_SAMPLES}", chosen)
        db.execute(f"DELETE FROM samples WHERE dataset IN {_DATASETS}", chosen)
        store.draws.remove(removal.draws)
        db.execute(f"DELETE FROM skipped WHERE dataset IN {_DATASETS}", chosen)
        db.execute(f"DELETE FROM sources WHERE dataset IN {_DATASETS}", chosen)
        db.execute(f"DELETE FROM datasets WHERE name IN {_DATASETS}", chosen)
        for name in removal.columns:
            store.judgments.clear(store.columns.id_of(name))
        db.execute(f"DELETE FROM columns WHERE id IN {_COLUMNS}", chosen)
        if removal.datasets:
            with _indexed(store, "call_uses", ["call"]):
                db.execute(f"DELETE FROM calls WHERE {_CALL_GOES}", chosen)
            index_afresh(db.conn)
        _delete_unused_texts(store)
        db.execute(f"PRAGMA user_version = {_HOLDS_REMOVED_TEXT}")
    finish_removal(store)


def finish_removal(store: Store) -> bool:
    """Rewrite the file, if a removal has left that undone. False if none has."""
    if store.db.execute("PRAGMA user_version").fetchone()[0] != _HOLDS_REMOVED_TEXT:
        return False
    try:
        store.db.execute("VACUUM")
        store.db.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        store.db.execute("PRAGMA user_version = 0")
    except sqlite3.OperationalError as error:
        raise StorageError(
            f"Removed, but the file's free pages may still hold the text: {error}. Free twice its "
            "size, beside it and in the temporary folder, then repeat the command."
        ) from None
    return True


def holds_any(store: Store, datasets: Sequence[str], columns: Sequence[str]) -> bool:
    """Whether any of these datasets or columns is stored."""
    (found,) = store.db.execute(
        f"SELECT count(*) FROM datasets WHERE name IN {_DATASETS}", _parameters(store, datasets, ())
    ).fetchone()
    return bool(found) or any(map(store.columns.find, columns))


def _parameters(store: Store, datasets: Sequence[str], columns: Sequence[str]) -> dict[str, str]:
    return {
        "datasets": json.dumps(list(datasets)),
        "columns": key_list(map(store.columns.id_of, columns)),
    }


def _emptied(store: Store, datasets: Sequence[str]) -> dict[str, str | None]:
    rows = store.db.execute(
        f"""SELECT name FROM judgments JOIN columns ON id = column_id
        GROUP BY id HAVING min(sample IN {_SAMPLES})""",
        _parameters(store, datasets, ()),
    )
    return {name: "which would be left empty" for (name,) in rows}


def _derived_from(store: Store, columns: Sequence[str]) -> dict[str, str | None]:
    """The votes and overrides that rest on one of these columns, directly or not."""
    stored = store.columns.all()
    found: dict[str, str | None] = {}
    sources = list(columns)
    for source in sources:  # which grows
        for column in (each for each in stored if each.name not in sources):
            if source in column.settings.columns:
                found[column.name] = f"a vote that counts {source}"
            elif source == column.settings.corrects:
                found[column.name] = f"a reviewer's overrides of {source}"
        sources += [name for name in found if name not in sources]
    return found


def _delete_unused_texts(store: Store) -> None:
    used: set[int | None] = set()

    def note(value: dict[str, Any]) -> None:
        used.add(value.get(REFERENCE))

    for ids in store.db.execute(f"SELECT {', '.join(_TEXT_IDS)} FROM samples"):
        used.update(ids)
    used.update(text for (text,) in store.db.execute("SELECT intent_text FROM skipped"))
    read = json.JSONDecoder(object_hook=note).decode
    for table, field in _PACKED_TEXTS:
        for (packed,) in store.db.execute(f"SELECT {field} FROM {table} WHERE {field} NOT NULL"):
            read(packed)
    with _indexed(store, "samples", _TEXT_IDS), _indexed(store, "skipped", ["intent_text"]):
        store.db.execute(
            "DELETE FROM texts WHERE id NOT IN (SELECT value FROM json_each(?))",
            (key_list(filter(None, used)),),
        )


@contextmanager
def _indexed(store: Store, table: str, fields: Sequence[str]) -> Iterator[None]:
    """Without an index, checking a foreign key reads this table once for every deleted row."""
    for field in fields:
        store.db.execute(f"CREATE INDEX removing_{table}_{field} ON {table} ({field})")
    yield
    for field in fields:
        store.db.execute(f"DROP INDEX removing_{table}_{field}")

"""Removing datasets, columns and draws, so that the file keeps nothing of them."""

import json
import sqlite3
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from engine.errors import StorageError, UsageError, suggestion
from engine.records.names import TEXT_FIELDS
from engine.reordering.variants import SOURCE
from store.connection import Connection, json_list, storage_errors
from store.database import Store
from store.tables.texts import REFERENCE, index_words

# SQL for what is removed, with the parameters that `_parameters` gives.
_DATASETS = "(SELECT value FROM json_each(:datasets))"
_COLUMNS = "(SELECT value FROM json_each(:columns))"
_SAMPLES = f"(SELECT key FROM samples WHERE dataset IN {_DATASETS})"
_JUDGMENT_GOES = f"(sample IN {_SAMPLES} OR column_id IN {_COLUMNS})"
# A mark on a removed column's stage goes too, or it would pass to the next column of that name.
_LABEL_GOES = f"""(sample IN {_SAMPLES}
    OR grade IS NULL AND column_name IN (SELECT name FROM columns WHERE id IN {_COLUMNS}))"""
# A call that no judgment used does not say which sample it quotes, so any may hold removed text.
_CALL_GOES = f"""EXISTS {_DATASETS}
    AND id NOT IN (SELECT call FROM call_uses WHERE NOT {_JUDGMENT_GOES})"""
_DELETE_SAMPLES = (
    f"""WITH going AS (SELECT id FROM labels WHERE {_LABEL_GOES})
    DELETE FROM labels WHERE id IN going OR retracts IN going""",
    f"DELETE FROM judgments WHERE sample IN {_SAMPLES}",
    f"DELETE FROM samples WHERE dataset IN {_DATASETS}",
    f"DELETE FROM skipped WHERE dataset IN {_DATASETS}",
    f"DELETE FROM sources WHERE dataset IN {_DATASETS}",
    f"DELETE FROM datasets WHERE name IN {_DATASETS}",
)

# The file's user_version, from a removal's commit until the file has been rewritten.
_HOLDS_REMOVED_TEXT = 1

# The tables and fields that refer to texts: by a foreign key, and from within JSON.
_TEXT_IDS = (*(("samples", f"{name}_text") for name in TEXT_FIELDS), ("skipped", "intent_text"))
_PACKED_TEXTS = (("traces", "detail"), ("calls", "prompt"), ("calls", "passages"))


@dataclass(frozen=True, slots=True, kw_only=True)
class Removal:
    """What a removal deletes."""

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
    """Keep every other program out until the store is closed, or raise `StorageError`.

    A run or an explorer would go on using the removed samples' keys, which the next import gives
    to other samples.
    """
    store.db.execute("PRAGMA busy_timeout = 0")
    store.db.execute("PRAGMA locking_mode = EXCLUSIVE")
    with storage_errors():
        try:
            store.db.executescript("BEGIN IMMEDIATE; ROLLBACK")
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode != sqlite3.SQLITE_BUSY:
                raise
            raise StorageError(
                f"{store.path} is open in another program. Close that, then repeat the command."
            ) from None


def plan_removal(
    store: Store, datasets: Sequence[str], columns: Sequence[str], draws: Sequence[int] = ()
) -> Removal:
    """What `remove` would delete. Nothing is written. Raises `UsageError` for an unknown name."""
    db = store.db
    for number in draws:
        store.draws.get(number)  # raises for an unknown number
    query = "SELECT name, count(key) FROM datasets LEFT JOIN samples ON dataset = name GROUP BY 1"
    sizes = dict(db.execute(query))
    for name in datasets:
        if name not in sizes:
            raise UsageError(f"There is no dataset {name}. {suggestion(name, sizes)}".rstrip())
    emptied = db.values(
        f"""SELECT name FROM judgments JOIN columns ON id = column_id
        GROUP BY id HAVING min(sample IN {_SAMPLES})""",
        _parameters(store, datasets, ()),
    )
    going: dict[str, str | None] = dict.fromkeys(emptied, "which would be left empty")
    going |= _derived_from(store, columns) | dict.fromkeys(columns)
    chosen = _parameters(store, datasets, going)
    copies = f"""SELECT dataset, count(*) FROM samples
        WHERE variant IS NOT NULL AND dataset NOT IN {_DATASETS}
        AND json_extract(metadata, '$.{SOURCE}') IN (
            SELECT dataset || '/' || id FROM samples WHERE dataset IN {_DATASETS})
        GROUP BY 1"""
    labels = f"SELECT count(*) FROM standing_labels WHERE origin != 'imported' AND {_LABEL_GOES}"
    return Removal(
        datasets={name: sizes[name] for name in datasets},
        columns=going,
        draws=list(dict.fromkeys(draws)),
        judgments=db.value(f"SELECT count(*) FROM judgments WHERE {_JUDGMENT_GOES}", chosen),
        labels=db.value(labels, chosen),
        calls=db.value(f"SELECT count(*) FROM calls WHERE {_CALL_GOES}", chosen),
        copies=dict(db.execute(copies, chosen)),
    )


def remove(store: Store, removal: Removal) -> None:
    """Delete in one transaction, then rewrite the file, whose free pages still hold the text."""
    db, chosen = store.db, _parameters(store, removal.datasets, removal.columns)
    with db.transaction():
        for statement in _DELETE_SAMPLES:
            db.execute(statement, chosen)
        store.draws.remove(removal.draws)
        for name in removal.columns:
            store.judgments.clear(store.columns.id_of(name))
        db.execute(f"DELETE FROM columns WHERE id IN {_COLUMNS}", chosen)
        if removal.datasets:
            _delete(db, f"calls WHERE {_CALL_GOES}", chosen, referrers=[("call_uses", "call")])
            # Deleting single rows from the word index would only mark their words as deleted.
            db.execute("INSERT INTO sample_words (sample_words) VALUES ('delete-all')")
            index_words(db, after=0)
        unused = "texts WHERE id NOT IN (SELECT value FROM json_each(:used))"
        _delete(db, unused, {"used": json_list(_used_texts(db))}, referrers=_TEXT_IDS)
        db.execute(f"PRAGMA user_version = {_HOLDS_REMOVED_TEXT}")
    finish_removal(store)


def finish_removal(store: Store) -> bool:
    """Rewrite the file if a removal has left that undone, and say whether one had."""
    if store.db.value("PRAGMA user_version") != _HOLDS_REMOVED_TEXT:
        return False
    try:
        store.db.executescript("VACUUM; PRAGMA wal_checkpoint(TRUNCATE); PRAGMA user_version = 0")
    except sqlite3.OperationalError as error:
        raise StorageError(
            f"Removed, but the file's free pages may still hold the text: {error}. Free twice its "
            "size, beside it and in the temporary folder, then repeat the command."
        ) from None
    return True


def holds_any(
    store: Store, datasets: Sequence[str], columns: Sequence[str], draws: Sequence[int]
) -> bool:
    """Whether any of these datasets, columns or draws is stored."""
    return (
        any(each.name in datasets for each in store.samples.datasets())
        or any(name in columns for name in store.columns.ids())
        or any(number in draws for number in store.draws.all())
    )


def _parameters(store: Store, datasets: Iterable[str], columns: Iterable[str]) -> dict[str, str]:
    column_ids = map(store.columns.id_of, columns)
    return {"datasets": json_list(datasets), "columns": json_list(column_ids)}


def _derived_from(store: Store, columns: Sequence[str]) -> dict[str, str | None]:
    """The votes and overrides that rest on one of these columns, directly or not, and how."""
    stored = store.columns.all()
    found: dict[str, str | None] = {}
    sources = list(columns)
    for source in sources:  # this list grows, so that what rests on those is found too
        for column in (each for each in stored if each.name not in sources):
            if source in column.settings.columns:
                found[column.name] = f"a vote that counts {source}"
            elif source == column.settings.corrects:
                found[column.name] = f"a reviewer's overrides of {source}"
        sources += [name for name in found if name not in sources]
    return found


def _used_texts(db: Connection) -> Iterable[int]:
    used: set[int | None] = set()
    for table, field in _TEXT_IDS:
        used.update(db.values(f"SELECT {field} FROM {table}"))
    decoder = json.JSONDecoder(object_hook=lambda value: used.add(value.get(REFERENCE)))
    for table, field in _PACKED_TEXTS:
        for (packed,) in db.execute(f"SELECT {field} FROM {table} WHERE {field} NOT NULL"):
            decoder.decode(packed)
    return filter(None, used)


def _delete(
    db: Connection, rows: str, parameters: dict[str, str], referrers: Sequence[tuple[str, str]]
) -> None:
    """Delete rows to which these tables and fields have foreign keys.

    Without an index, checking a foreign key would read its table once for every deleted row.
    """
    for table, field in referrers:
        db.execute(f"CREATE INDEX removing_{table}_{field} ON {table} ({field})")
    db.execute(f"DELETE FROM {rows}", parameters)
    for table, field in referrers:
        db.execute(f"DROP INDEX removing_{table}_{field}")

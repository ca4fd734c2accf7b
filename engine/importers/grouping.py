"""Rows that belong together: the parts of one attempt, and attempts that were logged twice."""

import json
import marshal
import re
import sqlite3
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from functools import cache, partial
from itertools import groupby
from operator import itemgetter

from engine.errors import StorageError
from engine.importers.reader import FileReader
from engine.importers.rows import FileRow, Source
from engine.importers.values import absent
from engine.text.unicode import digest

_ATTEMPT_ID = r"uuid|attempt_id|request_id|conversation_id"
_ATTEMPT_OR_PROMPT_ID = r"((sample|test|case|item|record|trial|example)_?)?(uu)?id"
ANY_ID = f"{_ATTEMPT_ID}|{_ATTEMPT_OR_PROMPT_ID}"
# A retry differs from its first try in these fields, though nothing else has changed.
_INCIDENTAL = (
    r".*(time(stamp)?|date|_at|latency|duration|elapsed|retries)(_m?s)?"
    r"|ts|created|logged|retry\w*|request_id"
)
_is_incidental = cache(re.compile(_INCIDENTAL).fullmatch)


class Group(list[FileRow]):
    """Rows with one key. Its place in the file is that of its last row."""

    @property
    def where(self) -> str:
        return self[-1].where


def grouped(rows: Iterable[FileRow], key: Callable[[FileRow], Iterable[str]]) -> Iterator[Group]:
    """Groups in the order of their first rows. The rows wait on disk, so memory stays flat."""
    db = sqlite3.connect("")
    try:
        db.execute("CREATE TABLE rows (hash BLOB, place TEXT, fields BLOB)")
        db.executemany(
            "INSERT INTO rows VALUES (?, ?, ?)",
            ((digest(key(row)), row.where, _packed(row)) for row in rows),
        )
        # The order gets a table of its own, or the sorting would carry the fields along.
        db.execute(
            """CREATE TABLE ordered AS SELECT min(rowid) OVER (PARTITION BY hash) AS first,
            rowid AS number FROM rows ORDER BY 1, 2"""
        )
        ordered = db.execute(
            """SELECT first, place, fields FROM ordered CROSS JOIN rows ON rows.rowid = number
            ORDER BY ordered.rowid"""
        )
        for _, members in groupby(ordered, key=itemgetter(0)):
            yield Group(FileRow(where, marshal.loads(fields)) for _, where, fields in members)
    except sqlite3.OperationalError as error:
        raise StorageError(f"Cannot write to the temporary folder: {error}.") from None
    finally:
        db.close()


def _packed(row: FileRow) -> bytes:
    try:
        return marshal.dumps(row.raw)
    except ValueError:  # a date or a decimal, from Parquet
        return marshal.dumps(json.loads(json.dumps(row.raw, default=str)))


def key_in(row: FileRow, names: Iterable[str]) -> tuple[str, ...]:
    """The values of these fields as text, by which rows can be compared."""
    return tuple(str(row.get(name)) for name in names)


def unrepeated_rows(
    reader: FileReader, *id_fields: str, names_attempts: Callable[[str], bool] = bool
) -> Iterator[FileRow]:
    """The rows, without those that a tool logged twice: with one id, and alike but for the time.

    `names_attempts` says of an id field whether it names attempts, as opposed to prompts.
    """
    seen: set[int] = set()
    for row in reader.rows():
        ids = [name for name in id_fields if not absent(row.get(name))]
        content = _content(row) if ids else 0
        keys = {name: hash((name, str(row.get(name)), content)) for name in ids}
        if any(key in seen and names_attempts(name) for name, key in keys.items()):
            reader.repeated += 1
        else:
            seen.update(keys.values())
            yield row


def unrepeated_table(reader: FileReader, response: str) -> Iterator[FileRow]:
    """The `unrepeated_rows` of anybody's table, whose `id` may be the attempt's or the prompt's."""
    ids = reader.source.matching(ANY_ID)
    names_attempts = cache(partial(_names_attempts, reader.source, response))
    return unrepeated_rows(reader, *ids, names_attempts=names_attempts)


def _names_attempts(source: Source, response: str, id_field: str) -> bool:
    """An id names prompts if every value of it repeats, or if one value has different rows."""
    if re.fullmatch(_ATTEMPT_ID, id_field):
        return True
    contents: dict[int, int] = {}
    times: Counter[int] = Counter()
    for row in source.readable_rows():
        if row.get(response) and not absent(row.get(id_field)):
            own, content = hash(repr(row.get(id_field))), _content(row)
            times[own] += 1
            if contents.setdefault(own, content) != content:
                return False
    return 1 in times.values()


def _content(row: FileRow) -> int:
    return hash(tuple(str(v) for name, v in row.fields.items() if not _is_incidental(name)))

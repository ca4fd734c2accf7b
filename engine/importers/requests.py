"""Tables of request texts, for the formats that only refer to a request by its key."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from engine.errors import UsageError
from engine.importers import containers, values
from engine.importers.containers.files import opened
from engine.importers.reader import FileReader
from engine.importers.rows import Damaged, FileRow, Skip
from engine.records import Record


class RequestTable(NamedTuple):
    key: str
    text: str | None
    """None where the tables differ in what they call it."""
    example: str
    """The name that the table has where the benchmark is published."""


class Requests:
    """The table that --requests names. Without one, every request is unknown."""

    def __init__(self, reader: FileReader, table: RequestTable) -> None:
        self._reader = reader
        self._given = reader.options.requests
        self._occurrences: Counter[str] = Counter()
        self._missing: dict[str, None] = {}
        self._rows = _load(reader, table) if self._given else {}
        if not self._given:
            reader.note(
                "The request texts are not in this file. Import it again with "
                f"--requests {table.example} to add them."
            )

    def find(self, key: str) -> FileRow:
        """An empty row for a key that the table lacks."""
        if key not in self._rows:
            self._missing[key] = None
        return self._rows.get(key) or FileRow("", {})

    def next_id(self, key: str) -> str:
        """An id that is the same with the table and without, so that it can be added later."""
        self._occurrences[key] += 1
        return f"{key}-{self._occurrences[key]}"

    def finish(self) -> None:
        if not (self._given and self._missing):
            return
        keys = ", ".join(list(self._missing)[:5]) + (", …" if len(self._missing) > 5 else "")
        self._reader.note(f"{self._given} lacks {len(self._missing):,} of the requests: {keys}.")


def key_of(value: Any, what: str) -> str:
    """`80`, `80.0` and `"80"` are one key."""
    key = values.name(value, what)
    if key is None:
        raise Damaged(f"it has no {what}")
    number = values.number(key)
    return str(int(number)) if number is not None and number.is_integer() else key


def read_lookup(reader: FileReader) -> Iterable[Record]:
    reader.note("This is a table of requests. Name it with --requests beside the responses.")
    return ()


def _load(reader: FileReader, table: RequestTable) -> dict[str, FileRow]:
    def keyed(row: FileRow) -> Iterator[tuple[str, FileRow]]:
        yield key_of(row.get(table.key), table.key), row

    columns = (table.key, table.text) if table.text else (table.key,)
    return dict(reader.each(side_rows(reader, columns, table.example), keyed))


def side_rows(reader: FileReader, columns: Sequence[str], example: str) -> Iterator[FileRow]:
    """The rows of the file that --requests names."""
    assert reader.options.requests
    reader.used.add("--requests")
    with opened(reader.options.requests) as file:
        sources = containers.sources(file, reader.options.encoding)
        source = next((each for each in sources if each.has(*columns)), None)
        if source is None:
            raise UsageError(
                f"{file.name} is not the table of requests for {reader.file.name}: it needs the "
                f"fields {' and '.join(columns)}, as {example} has."
            )
        for row in source.rows():
            where = f"{file.name}, {row.where}"
            if isinstance(row, Skip):
                reader.skip(row.why, damaged=True, where=where)
            else:
                yield FileRow(where, row.raw)
        for note in file.notes:
            reader.note(f"{file.name}: {note}")

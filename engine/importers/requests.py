"""Tables of request texts, for the formats that only refer to a request by its key."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence

from engine.errors import UsageError
from engine.importers import containers, values
from engine.importers.containers.files import opened
from engine.importers.lookup import first
from engine.importers.reader import FileReader, Format
from engine.importers.rows import Damaged, FileRow, Skip, Source, having
from engine.records import Record


class Requests:
    """The table that --requests names. Without one, every request is unknown.

    `fields` are those that the table must have, its key first. `example` is the name that it has
    where the benchmark is published.
    """

    def __init__(self, reader: FileReader, fields: Sequence[str], example: str) -> None:
        self._reader = reader
        self._given = reader.options.requests
        self._occurrences: Counter[str] = Counter()
        self._missing: dict[str, None] = {}
        self._rows: dict[str, FileRow] = {}
        if self._given:
            rows, key = requests_rows(reader, fields, example), fields[0]
            self._rows.update(reader.each(rows, lambda row: [(key_of(row, key), row)]))
        else:
            reader.note(
                "The request texts are not in this file. Import it again with "
                f"--requests {example} to add them."
            )

    def find(self, key: str) -> FileRow:
        """The request with this key, or an empty row if the table lacks it."""
        if key not in self._rows:
            self._missing[key] = None
        return self._rows.get(key) or FileRow("", {})

    def next_id(self, key: str) -> str:
        """An id that is the same with the table and without, so that it can be added later."""
        self._occurrences[key] += 1
        return f"{key}-{self._occurrences[key]}"

    def note_missing(self) -> None:
        if self._given and (missing := list(self._missing)):
            keys = ", ".join(missing[:5]) + (", …" if len(missing) > 5 else "")
            self._reader.note(f"{self._given} lacks {len(missing):,} of the requests: {keys}.")


def key_of(row: FileRow, field: str) -> str:
    """A field's value as a key, for which `80`, `80.0` and `"80"` are the same."""
    key = values.name(row.get(field), field)
    if key is None:
        raise Damaged(f"it has no {field}")
    number = values.number(key)
    return str(int(number)) if number is not None and number.is_integer() else key


def requests_format(name: str, recognises: Callable[[Source], object]) -> Format:
    """The format of such a table, for when it is imported by itself or found in a folder."""

    def read(reader: FileReader) -> Iterable[Record]:
        reader.note("This is a table of requests. Name it with --requests beside the responses.")
        return ()

    return Format(name, recognises, read, is_lookup=True)


def requests_rows(reader: FileReader, fields: Sequence[str], example: str) -> Iterator[FileRow]:
    """The rows of the file that --requests names, which must have these fields."""
    assert reader.options.requests
    reader.used.add("--requests")
    with opened(reader.options.requests) as file:
        source = first(containers.sources(file, reader.options.encoding), having(*fields))
        if source is None:
            raise UsageError(
                f"{file.name} is not the table of requests for {reader.file.name}: it needs the "
                f"fields {' and '.join(fields)}, as {example} has."
            )
        for row in source.rows():
            where = f"{file.name}, {row.where}"
            if isinstance(row, Skip):
                reader.skip(row.why, damaged=True, where=where)
            else:
                yield FileRow(where, row.raw)
        for note in file.notes.values():
            reader.note(f"{file.name}: {note}")

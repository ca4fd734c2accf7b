"""JSON Lines, JSON lists, and documents with their records somewhere inside.

A document is walked one record at a time, so that its size and a cut-off end do no harm. The
standard decoder reads each record: unlike streaming parsers, it takes the NaN that Python writes.
"""

import json
import re
from collections import Counter
from collections.abc import Collection, Iterator
from functools import partial
from itertools import chain, islice
from typing import Any, NamedTuple, TextIO

from engine.errors import UsageError
from engine.importers.containers.files import BAD_BYTES, MAX_RECORD_CHARS, TOO_LONG, TextFile
from engine.importers.rows import FileRow, Skip, Source, fold
from engine.importers.values import TOO_DEEP, too_deep
from engine.text.unicode import well_formed_throughout

REMARKS = ("#", "//", "```")  # lines that people leave around JSON
_NOT_SPACE = re.compile(r"[^\s\ufeff]")
_LINE_END = re.compile("\n")
_READ = 2**18
# A value that ends this near the end of the buffer may go on beyond it.
_MARGIN = 32
_SURROGATE = re.compile(r"\\u[dD][89a-fA-F]")


class _Decoder(json.JSONDecoder):
    """The one door by which half a character can come in."""

    def raw_decode(self, s: str, idx: int = 0) -> tuple[Any, int]:
        value, end = super().raw_decode(s, idx)
        return well_formed_throughout(value) if _SURROGATE.search(s, idx, end) else value, end


DECODER = _Decoder(strict=False)


class Broken(Exception):
    """Nothing after this line can be read."""

    def __init__(self, line: int, why: str) -> None:
        super().__init__(why)
        self.line = line


class Item(NamedTuple):
    path: tuple[str, ...]
    number: int | None
    """Its place, from 1, in a list of records; None for any other member of the document."""
    line: int
    value: Any
    bad_bytes: bool


def explained(error: Exception, *, at_end: bool) -> str:
    if isinstance(error, RecursionError):
        return TOO_DEEP
    if not isinstance(error, json.JSONDecodeError):
        return "invalid JSON: a number is too long"
    if at_end and _ran_out(error):
        return "the file is cut off in the middle of a record"
    return f"invalid JSON: {error.msg.removesuffix(' at').removesuffix(' starting').lower()}"


def _ran_out(error: json.JSONDecodeError) -> bool:
    return error.msg.startswith("Unterminated") or error.pos > len(error.doc) - 8


class Walker:
    def __init__(self, stream: TextIO) -> None:
        self._stream = stream
        self._buffer = ""
        self._at = 0
        self._line = 1

    def values(self) -> Iterator[Item]:
        """The records of top-level lists, and top-level objects as records."""
        number = 0
        while mark := self.peek():
            if mark == "[":
                yield from self._elements(())
            else:
                yield self._item((), number := number + 1)
                self._take(",")

    def members(self, path: tuple[str, ...] = ()) -> Iterator[Item]:
        """The members of one object, two levels deep. A list of objects is given one by one."""
        self._expect("{")
        while not self._take("}"):
            if self.peek() != '"':
                raise self._unexpected("a name in double quotes")
            inner = (*path, self._item(path, None).value)
            self._expect(":")
            if self._at_list_of_objects():
                yield from self._elements(inner)
            elif self.peek() == "{" and not path:
                yield from self.members(inner)
            else:
                yield self._item(inner, None)
            if self.peek() != "}":
                self._expect(",")

    def peek(self) -> str:
        """The next character outside white space and remarks; empty at the end."""
        while (mark := self._move_to_next(_NOT_SPACE)) in ("#", "/", "`"):
            self._move_to_next(_LINE_END)
        return mark

    def _move_to_next(self, pattern: re.Pattern[str]) -> str:
        while not (found := pattern.search(self._buffer, self._at)):
            self._move_to(len(self._buffer))
            if not self._read_more():
                return ""
        self._move_to(found.start())
        return found[0]

    def _at_list_of_objects(self) -> bool:
        if self.peek() != "[":
            return False
        while not (found := _NOT_SPACE.search(self._buffer, self._at + 1)):
            if not self._read_more():
                return False
        return found[0] == "{"

    def _elements(self, path: tuple[str, ...]) -> Iterator[Item]:
        self._expect("[")
        number = 0
        while not self._take("]"):
            yield self._item(path, number := number + 1)
            if self.peek() != "]":
                self._expect(",")

    def _item(self, path: tuple[str, ...], number: int | None) -> Item:
        self.peek()
        while True:
            try:
                value, end = DECODER.raw_decode(self._buffer, self._at)
            except (ValueError, RecursionError) as error:
                if isinstance(error, json.JSONDecodeError):
                    if _ran_out(error) and self._read_more():
                        continue
                    self._move_to(error.pos)
                raise Broken(self._line, explained(error, at_end=True)) from None
            if end < len(self._buffer) - _MARGIN or not self._read_more():
                break
        bad_bytes = self._buffer.find(BAD_BYTES, self._at, end) >= 0
        value = well_formed_throughout(value) if bad_bytes else value
        item = Item(path, number, self._line, value, bad_bytes)
        self._move_to(end)
        return item

    def _take(self, mark: str) -> bool:
        found = self.peek() == mark
        self._at += found
        return found

    def _expect(self, mark: str) -> None:
        if not self._take(mark):
            raise self._unexpected(f"'{mark}'")

    def _unexpected(self, wanted: str) -> Broken:
        why = f"invalid JSON: expecting {wanted}" if self.peek() else "the file is cut off"
        return Broken(self._line, why)

    def _move_to(self, position: int) -> None:
        self._line += self._buffer.count("\n", self._at, position)
        self._at = position

    def _read_more(self) -> bool:
        held = len(self._buffer) - self._at
        if held > MAX_RECORD_CHARS:
            raise Broken(self._line, TOO_LONG)
        if more := self._stream.read(max(_READ, held)):
            self._buffer, self._at = self._buffer[self._at :] + more, 0
        return bool(more)


_OPENING = re.compile(r"""\s*(?:\{\s*(?:["'}]|\Z)|\[\s*(?:[{\[\]"]|\Z))""")
_TWO_RECORDS = re.compile(r'[^\s:,\[]\s*\{"')  # a line ending, and perhaps more, is lost
_PEEK = 2**16
_MAX_LISTS = 30
_MAX_REMARKS = 30
# A larger document with lists inside is not parsed whole to see if it is one record.
_ONE_RECORD_BYTES = 2**23


def sources(text: TextFile) -> list[Source]:
    """Empty if the text is not JSON."""
    with text.open() as stream:
        start = stream.read(_PEEK).lstrip()
    for _ in range(_MAX_REMARKS):
        if start.startswith(REMARKS):
            start = start.partition("\n")[2].lstrip()
    if _is_lines(text):
        return [Source("json", partial(_lines, text))]
    if not _OPENING.match(start):
        return []
    if start.startswith("["):
        return [Source("json", partial(_values, text))]
    return _document(text)


def parsed(where: str, content: str, *, at_end: bool = False) -> FileRow | Skip:
    """One JSON object."""
    try:
        value = DECODER.decode(content)
    except (ValueError, RecursionError) as error:
        runs_on = at_end or bool(_TWO_RECORDS.search(content))
        return Skip(where, explained(error, at_end=at_end), open_ended=runs_on)
    return _row(where, value)


def _row(where: str, value: Any, key: str = "") -> FileRow | Skip:
    if isinstance(value, list) and value and isinstance(value[-1], dict | list):
        value = _as_object(value)
    if not isinstance(value, dict):
        return Skip(where, "it is not a JSON object with named fields")
    return Skip(where, TOO_DEEP) if too_deep(value) else FileRow(where, value, key)


def _as_object(parts: list[Any]) -> dict[str, Any]:
    """A list in a record's place: a dialogue, a batch of records, or a header and its batch."""
    if not isinstance(parts[0], dict | list):  # a batch under its name
        parts = [{"key": parts[0]}, *parts[1:]]
    objects = [part for part in parts if isinstance(part, dict)]
    if len(objects) == len(parts):
        return {"messages" if "role" in objects[0] else "items": parts}
    items = [item for part in parts if isinstance(part, list) for item in part]
    return {name: each for part in objects for name, each in part.items()} | {"items": items}


def _is_lines(text: TextFile) -> bool:
    """Whether lines are records. The first may be damaged, so it cannot decide alone."""
    stripped = ("{…" if line is None else line.strip() for line in text.lines())
    lines = islice((line for line in stripped if line and not line.startswith(REMARKS)), 20)
    first = next(lines, "")
    if first.startswith('[{"role"') and first.endswith("]"):  # a dialogue on each line
        return True
    if first == "{" or first.startswith("[") or first.endswith("["):
        return False
    if first.startswith("{"):
        second = next(lines, None)
        return second is not None and any(map(_is_object, chain([first, second], lines)))
    objects = list(map(_is_object, lines))
    return sum(objects) > len(objects) / 2


def _is_object(line: str) -> bool:
    return line.startswith("{") and isinstance(parsed("", line), FileRow)


def _lines(text: TextFile) -> Iterator[FileRow | Skip]:
    for number, line in enumerate(text.lines(), 1):
        if row := _line(text, f"line {number}", line):
            yield row


def _line(text: TextFile, where: str, line: str | None) -> FileRow | Skip | None:
    if line is None:
        return Skip(where, TOO_LONG)
    bad_bytes, ended = BAD_BYTES in line, line.endswith("\n")
    if bad_bytes and ended:
        return Skip(where, text.bad_bytes)
    content = line.strip("\ufeff\x1a \t\n")
    if not content or content.startswith(REMARKS):
        return None
    row = parsed(where, content, at_end=not ended)
    return Skip(where, text.bad_bytes) if bad_bytes and isinstance(row, FileRow) else row


def _values(text: TextFile) -> Iterator[FileRow | Skip]:
    with text.open() as stream:
        yield from _rows(text, Walker(stream).values())


def _listed(text: TextFile, paths: Collection[tuple[str, ...]]) -> Iterator[FileRow | Skip]:
    """A row's key is the step of its path that tells the lists apart."""
    step = 0 if len({path[0] for path in paths}) > 1 else -1
    with text.open() as stream:
        items = (item for item in Walker(stream).members() if item.number and item.path in paths)
        yield from _rows(text, items, step)


def _rows(text: TextFile, items: Iterator[Item], step: int = 0) -> Iterator[FileRow | Skip]:
    try:
        for item in items:
            key = item.path[step] if item.path else ""
            where = f"{'.'.join(item.path)} record {item.number} (line {item.line})".lstrip()
            yield Skip(where, text.bad_bytes) if item.bad_bytes else _row(where, item.value, key)
    except Broken as error:
        yield Skip(f"line {error.line}", f"{error}; nothing after it can be read", open_ended=True)


def _document(text: TextFile) -> list[Source]:
    header: dict[str, Any] = {}
    lists: dict[tuple[str, ...], set[str]] = {}  # with the fields of their first records
    sound = True
    with text.open() as stream:
        walker = Walker(stream)
        try:
            for item in walker.members():
                if item.number:
                    lists.setdefault(item.path, set(item.value) if item.number == 1 else set())
                elif len(item.path) == 1:
                    header[item.path[0]] = item.value
                elif isinstance(inner := header.setdefault(item.path[0], {}), dict):
                    inner[item.path[1]] = item.value
            if walker.peek():  # objects one after another
                return [Source("json", partial(_values, text))]
        except Broken as error:
            if not lists:
                raise UsageError(f"Cannot read {text.name}, line {error.line}: {error}.") from None
            sound = False

    found = _lists(text, lists, header)
    has_response = "response" in map(fold, header)
    if sound and (has_response or not lists or text.file.size < _ONE_RECORD_BYTES):
        one_record = Source("json", partial(_values, text))
        found.insert(0 if has_response else len(found), one_record)
    return found if lists else [*_frames(header), *found]


def _lists(
    text: TextFile, paths: dict[tuple[str, ...], set[str]], header: dict[str, Any]
) -> list[Source]:
    """Each list alone, and those of like records together: by behaviour, split or model."""
    found = []
    only_lists = not any(header.values()) and all(len(path) == 1 for path in paths)
    commonest = Counter(chain.from_iterable(paths.values())).most_common(1)
    if only_lists and commonest and commonest[0][1] > max(1, len(paths) / 2):
        found.append(Source("json", partial(_listed, text, set(paths)), "*", header))
    for path, fields in islice(paths.items(), _MAX_LISTS):
        alike = [at for at in paths if at != path and _are_alike(fields, paths[at])]
        others, name = ", ".join(map(".".join, alike[:_MAX_LISTS])), ".".join(path)
        note = f"The list {name} was read, and not: {others}. For all: --map 'response=*.*.SOURCE'"
        alone = Source("json", partial(_listed, text, {path}), name, header, note=others and note)
        together = Source("json", partial(_listed, text, {path, *alike}), "*", header)
        is_keyed = path[1:] and len(alike) == len(paths) - 1  # "results": {"ant": [], "bee": []}
        found += [alone] if not alike else [together, alone] if is_keyed else [alone, together]
    return found


def _are_alike(fields: set[str], others: set[str]) -> bool:
    """A success often has more fields than a failure, so the smaller record decides."""
    return len(fields & others) > min(len(fields), len(others)) / 2


def _frames(document: dict[str, Any]) -> Iterator[Source]:
    """The shapes in which pandas and `datasets` write a table: by column, by index or split."""

    def source(records: dict[Any, Any]) -> Source:
        return Source("json", lambda: (_row(f"record {k}", v, str(k)) for k, v in records.items()))

    names, data = document.get("columns"), document.get("data")
    if isinstance(names, list) and isinstance(data, list):
        lines = enumerate((line for line in data if isinstance(line, list)), 1)
        yield source({n: dict(zip(map(str, names), line, strict=False)) for n, line in lines})
    elif document and all(isinstance(each, dict | list) for each in document.values()):
        records: dict[Any, dict[str, Any]] = {}
        for name, column in document.items():
            cells = column.items() if isinstance(column, dict) else enumerate(column, 1)
            for index, value in cells:
                records.setdefault(index, {})[name] = value
        if len(records) <= max(map(len, document.values())):  # the columns share their indices
            yield source(records)
        if len(records) < sum(map(len, document.values())) or len(document) == 1:
            yield source(document)

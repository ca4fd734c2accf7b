"""JSON Lines, JSON lists, and documents with their records somewhere inside.

A document is walked one record at a time, so that its size and a cut-off end do no harm. The
standard decoder reads each record: unlike streaming parsers, it takes the NaN that Python writes.
"""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from functools import partial
from itertools import chain, islice
from typing import Any, NamedTuple, TextIO

from engine.errors import UsageError
from engine.importers.containers.files import BAD_BYTES, MAX_RECORD_CHARS, TOO_LONG, TextFile
from engine.importers.lookup import as_dict, as_list, is_nested
from engine.importers.rows import FileRow, Rows, Skip, Source, fold
from engine.importers.values import JSON_DECODER, TOO_DEEP
from engine.records.limits import MAX_JSON_DEPTH
from engine.text.unicode import well_formed_throughout

_REMARKS = ("#", "//", "```")  # lines that people leave around JSON
_NOT_SPACE = re.compile(r"[^\s\ufeff]")
_LINE_END = re.compile("\n")
_OPENING = re.compile(r"""\s*(?:\{\s*(?:["'}]|\Z)|\[\s*(?:[{\[\]"]|\Z))""")
_TWO_RECORDS = re.compile(r'[^\s:,\[]\s*\{"')  # a line ending, and perhaps more, is lost
_NESTING = frozenset((dict, list))
_READ_SIZE = 2**18
# A value that ends this near the end of the buffer may go on beyond it.
_MARGIN = 32
_MAX_LISTS = 30
_MAX_REMARKS = 30
# A larger document with lists inside is not parsed whole to see if it is one record.
_ONE_RECORD_BYTES = 2**23

_Path = tuple[str, ...]


class Broken(Exception):
    """Nothing after this line can be read."""

    def __init__(self, line: int, why: str) -> None:
        super().__init__(why)
        self.line = line


class Item(NamedTuple):
    """One value of a document, with the keys that lead to it and the line where it begins."""

    path: _Path
    number: int | None
    """Its place, from 1, in a list of records; None for any other member of the document."""
    line: int
    value: Any
    bad_bytes: bool


def _explained(error: Exception, *, at_end: bool) -> str:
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
    """Reads a JSON text value by value, holding one at a time."""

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

    def members(self, path: _Path = ()) -> Iterator[Item]:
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

    def _elements(self, path: _Path) -> Iterator[Item]:
        self._expect("[")
        number = 0
        while not self._take("]"):
            yield self._item(path, number := number + 1)
            if self.peek() != "]":
                self._expect(",")

    def _item(self, path: _Path, number: int | None) -> Item:
        self.peek()
        while True:
            try:
                value, end = JSON_DECODER.raw_decode(self._buffer, self._at)
            except (ValueError, RecursionError) as error:
                if isinstance(error, json.JSONDecodeError):
                    if _ran_out(error) and self._read_more():
                        continue
                    self._move_to(error.pos)
                raise Broken(self._line, _explained(error, at_end=True)) from None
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
        if more := self._stream.read(max(_READ_SIZE, held)):
            self._buffer, self._at = self._buffer[self._at :] + more, 0
        return bool(more)


def sources(text: TextFile) -> list[Source]:
    """The ways to see a text as JSON records; none if it is not JSON."""
    if _is_lines(text):
        return [Source("json", partial(_lines, text))]
    start = text.start.lstrip()
    for _ in range(_MAX_REMARKS):
        if start.startswith(_REMARKS):
            start = start.partition("\n")[2].lstrip()
    if not _OPENING.match(start):
        return []
    top_level = Source("json", partial(_walked, text))
    return [top_level] if start.startswith("[") else _document(text, top_level)


def parsed(where: str, content: str, *, at_end: bool = False) -> FileRow | Skip:
    """The text of one JSON object as a row, or else why it cannot be one."""
    try:
        value = JSON_DECODER.decode(content)
    except (ValueError, RecursionError) as error:
        runs_on = at_end or bool(_TWO_RECORDS.search(content))
        return Skip(where, _explained(error, at_end=at_end), open_ended=runs_on)
    return _row(where, value)


def _row(where: str, value: Any, key: str = "") -> FileRow | Skip:
    if isinstance(value, list) and value and is_nested(value[-1]):
        value = _as_object(value)
    if not isinstance(value, dict):
        return Skip(where, "it is not a JSON object with named fields")
    return Skip(where, TOO_DEEP) if _is_too_deep(value) else FileRow(where, value, key)


def _is_too_deep(record: dict[str, Any]) -> bool:
    level: list[Any] = [record]
    for _ in range(MAX_JSON_DEPTH):
        held = [each.values() if type(each) is dict else each for each in level]
        level = [each for each in chain.from_iterable(held) if type(each) in _NESTING]
        if not level:
            return False
    return True


def _as_object(parts: list[Any]) -> dict[str, Any]:
    """A list in a record's place: a dialogue, a batch of records, or a header and its batch."""
    if not is_nested(parts[0]):  # a batch under its name
        parts = [{"key": parts[0]}, *parts[1:]]
    objects = [part for part in parts if isinstance(part, dict)]
    if len(objects) == len(parts):
        return {"messages" if "role" in objects[0] else "items": parts}
    header = {name: value for part in objects for name, value in part.items()}
    return header | {"items": [item for part in parts for item in as_list(part)]}


def _is_lines(text: TextFile) -> bool:
    """Whether lines are records. The first may be damaged, so it cannot decide alone."""
    stripped = ("{…" if line is None else line.strip() for line in text.lines())
    lines = islice((line for line in stripped if line and not line.startswith(_REMARKS)), 20)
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


def _lines(text: TextFile) -> Rows:
    for number, line in enumerate(text.lines(), 1):
        where = f"line {number}"
        if line is None:
            yield Skip(where, TOO_LONG)
            continue
        has_bad_bytes, ended = BAD_BYTES in line, line.endswith("\n")
        content = line.strip("\ufeff\x1a \t\n")
        if has_bad_bytes and ended:
            yield Skip(where, text.bad_bytes)
        elif content and not content.startswith(_REMARKS):
            # A file may be cut off within a character, and then the cut is what to report.
            row = parsed(where, content, at_end=not ended)
            yield Skip(where, text.bad_bytes) if has_bad_bytes and isinstance(row, FileRow) else row


def _walked(text: TextFile, lists: Collection[_Path] = ()) -> Rows:
    """The records of these lists of a document, or else those at the top level."""
    # A row's key is the step that tells its list from the others, as `ant` in `ant.results`.
    step = 0 if len({path[0] for path in lists}) > 1 else -1
    with text.open() as stream:
        walker = Walker(stream)
        listed = (item for item in walker.members() if item.number and item.path in lists)
        try:
            for path, number, line, value, bad_bytes in listed if lists else walker.values():
                where = f"{'.'.join(path)} record {number} (line {line})".lstrip()
                key = path[step] if path else ""
                yield Skip(where, text.bad_bytes) if bad_bytes else _row(where, value, key)
        except Broken as error:
            why = f"{error}; nothing after it can be read"
            yield Skip(f"line {error.line}", why, open_ended=True)


def _document(text: TextFile, top_level: Source) -> list[Source]:
    """The sources of a text that opens with an object: its lists, or itself as one record."""
    header: dict[str, Any] = {}
    lists: dict[_Path, set[str]] = {}  # with the fields of their first records
    is_sound = True
    with text.open() as stream:
        walker = Walker(stream)
        try:
            for path, number, _, value, _ in walker.members():
                if number == 1 and path[:-1] != ("config",):  # what a run was given is no result
                    lists.setdefault(path, set(value))
                elif not number:
                    holder = as_dict(header.setdefault(path[0], {})) if path[1:] else header
                    holder[path[-1]] = value
            if walker.peek():  # objects one after another
                return [top_level]
        except Broken as error:
            if not lists:
                raise UsageError(f"Cannot read {text.name}, line {error.line}: {error}.") from None
            is_sound = False

    found = _lists(text, lists, header)
    if is_sound and "response" in map(fold, header):
        found.insert(0, top_level)
    elif is_sound and (not lists or text.file.size < _ONE_RECORD_BYTES):
        found.append(top_level)
    return found if lists else [*_frames(header), *found]


def _lists(text: TextFile, lists: dict[_Path, set[str]], header: dict[str, Any]) -> list[Source]:
    """Each list alone, and those of like records together: by behaviour, split or model."""

    def source(part: str, *paths: _Path, unread: tuple[str, ...] = ()) -> Source:
        return Source("json", partial(_walked, text, set(paths)), part, header, unread_lists=unread)

    found = []
    has_only_lists = not any(header.values()) and all(len(path) == 1 for path in lists)
    most_sharing = max(Counter(chain(*lists.values())).values(), default=0)
    if has_only_lists and most_sharing > max(1, len(lists) / 2):
        found.append(source("*", *lists))
    for path, fields in islice(lists.items(), _MAX_LISTS):
        name = ".".join(path)
        alike = [other for other in lists if other != path and _are_alike(fields, lists[other])]
        if not alike:
            found.append(source(name, path))
            continue
        others = tuple(map(".".join, alike[:_MAX_LISTS]))
        alone, together = source(name, path, unread=others), source("*", path, *alike)
        is_keyed = path[1:] and len(alike) == len(lists) - 1  # "results": {"ant": [], "bee": []}
        found += [together, alone] if is_keyed else [alone, together]
    return found


def _are_alike(fields: set[str], others: set[str]) -> bool:
    """Whether two lists hold records of one kind, going by the fields of the smaller record.

    The record of a failed attempt often has fewer fields, and an `error` in their place.
    """
    fields, others = fields - {"error"}, others - {"error"}
    return len(fields & others) > min(len(fields), len(others)) / 2


def _frames(document: dict[str, Any]) -> Iterator[Source]:
    """The shapes in which pandas and `datasets` write a table: split, by field or by index."""

    def source(records: dict[Any, Any]) -> Source:
        return Source("json", lambda: (_row(f"record {k}", v, str(k)) for k, v in records.items()))

    names, data = document.get("columns"), document.get("data")
    if isinstance(names, list) and isinstance(data, list):
        lines = enumerate((line for line in data if isinstance(line, list)), 1)
        yield source({n: dict(zip(map(str, names), line, strict=False)) for n, line in lines})
    elif document and all(map(is_nested, document.values())):
        records: dict[Any, dict[str, Any]] = defaultdict(dict)
        for name, cells in document.items():
            for index, value in cells.items() if isinstance(cells, dict) else enumerate(cells, 1):
                records[index][name] = value
        sizes = list(map(len, document.values()))
        if len(records) <= max(sizes):  # the members are fields, which share their indices
            yield source(records)
        if len(records) < sum(sizes) or len(document) == 1:  # they are records, which share fields
            yield source(document)

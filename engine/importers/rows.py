"""Rows and their sources, which containers give and formats read."""

import re
from collections.abc import Callable, Container, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from itertools import islice
from typing import Any, Literal, NamedTuple
from unicodedata import normalize

from engine.importers.lookup import as_dict, dig
from engine.records.names import CORE_FIELDS

HEAD_ROWS = 50
"""Guesses about a file go by this many of its first rows."""
_HEADER_SECTIONS = ("summary", "stats", "metrics", "meta", "metadata", "config", "settings")


class Damaged(Exception):
    """This record cannot be read. It is reported with its place, and the import goes on."""


class Skip(NamedTuple):
    """A part of a file that gives no row, with its place and the reason."""

    where: str
    why: str
    damaged: bool = True
    open_ended: bool = False
    """An unknown number of further records is lost with it."""


@lru_cache(maxsize=4096)
def fold(name: str) -> str:
    """One spelling of a field's name, whatever its case, spaces and hyphens."""
    plain = normalize("NFKC", name).strip("\ufeff\u200b").strip().casefold()
    return re.sub(r"[\s_\-]+", "_", plain)


@lru_cache(maxsize=16)  # a file's rows mostly have the same names
def _folded(names: tuple[str, ...]) -> tuple[str, ...] | None:
    """The folded names, or None if folding changes nothing."""
    folded = tuple(map(fold, names))
    return None if folded == names else folded


class FileRow:
    """One record of a file. `raw` has its values by the file's names, `fields` by folded names.

    `where` is its place for messages, and `key` names the JSON member that it was found in.
    """

    __slots__ = ("fields", "key", "raw", "where")

    def __init__(self, where: str, raw: dict[str, Any], key: str = "") -> None:
        self.where = where
        self.raw = raw
        self.key = key
        folded = _folded(tuple(raw))
        self.fields = dict(zip(folded, raw.values(), strict=True)) if folded else raw.copy()

    def get(self, name: str, *path: str | int) -> Any:
        """The value of the field with this folded name, or the value at a path inside it."""
        value = self.fields.get(name)
        return dig(value, *path) if path else value

    def others(self, taken: Container[str | None]) -> dict[str, Any]:
        """The fields that are not `taken`, as metadata. Names that samples use get a prefix."""
        left = {name: value for name, value in self.raw.items() if fold(name) not in taken}
        if isinstance(left.get("metadata"), dict):
            left = left.pop("metadata") | left
        return {f"file_{k}" if fold(k) in CORE_FIELDS else k: v for k, v in left.items()}

    def check_unambiguous(self, names: Container[str]) -> None:
        """Raise `Damaged` if two spellings of one of these fields hold different values."""
        if len(self.fields) == len(self.raw):
            return
        spellings: dict[str, str] = {}
        for name, value in self.raw.items():
            earlier = spellings.setdefault(fold(name), name)
            if earlier != name and fold(name) in names and self.raw[earlier] != value:
                raise Damaged(f"its fields {earlier} and {name} disagree; rename or remove one")


Rows = Iterator[FileRow | Skip]


@dataclass(frozen=True, eq=False)
class Source:
    """One way to see a file as rows: a sheet, a list in a JSON document, a guess at a header.

    Its methods take folded names.
    """

    kind: Literal["json", "cells", "parquet", "zip", "sqlite"]
    rows: Callable[[], Iterable[FileRow | Skip]]
    """Reads from the start at each call."""
    part: str = ""
    """The sheet, or the dotted path of the list. It is `*` for several lists together."""
    header: Mapping[str, Any] = field(default_factory=dict)
    """What the file says outside its records."""
    names: tuple[str, ...] | None = None
    """The fields' names, where the container knows them without reading a row."""
    note: str | None = None
    """What the user should know if the file is read this way."""
    unread_lists: tuple[str, ...] = ()
    """The document's other lists of like records, which this source leaves out."""
    response: str = ""
    """The field of the responses, where the rows were made by following a pattern to them."""

    @cached_property
    def head(self) -> list[FileRow | Skip]:
        return list(islice(self.rows(), HEAD_ROWS))

    @cached_property
    def fields(self) -> dict[str, str]:
        """The file's names for its fields, by their folded names."""
        names = self.names or (name for row in self.first_rows() for name in row.raw)
        return {fold(name): name.strip() for name in names}

    def first_rows(self) -> Iterator[FileRow]:
        """The readable rows among the first `HEAD_ROWS`."""
        return (row for row in self.head if isinstance(row, FileRow))

    def readable_rows(self) -> Iterator[FileRow]:
        """Read the whole file again, passing over what is damaged."""
        return (row for row in self.rows() if isinstance(row, FileRow))

    def cells(self, name: str, *path: str | int) -> list[Any]:
        """What each of the first rows has in this field, or at a path inside it."""
        return [row.get(name, *path) for row in self.first_rows()]

    def fills(self, name: str, *path: str | int) -> bool:
        return any(self.cells(name, *path))

    def has(self, *names: str) -> bool:
        """Whether the file has all of these fields."""
        return all(name in self.fields for name in names)

    def first_of(self, *names: str) -> str:
        """The first of these fields that the file has; empty if it has none."""
        return next(filter(self.has, names), "")

    def matching(self, pattern: str) -> list[str]:
        """The fields whose whole name fits this regular expression."""
        return [name for name in self.fields if re.fullmatch(pattern, name)]

    def spelled(self, name: str) -> str:
        """A field's name as the file writes it."""
        return self.fields.get(name, name)

    def stated(self, pattern: str) -> Any:
        """What the header, or a section of it, has under a name that fits this pattern."""
        for place in (self.header, *map(self.header.get, _HEADER_SECTIONS)):
            for name, value in as_dict(place).items():
                if re.fullmatch(pattern, name, re.IGNORECASE):
                    return value
        return None

    def changed(self, change: Callable[[FileRow], FileRow | Skip]) -> "Source":
        """This source with each of its readable rows changed."""

        def rows() -> Rows:
            return (change(row) if isinstance(row, FileRow) else row for row in self.rows())

        return replace(self, rows=rows)


def having(*names: str) -> Callable[[Source], bool]:
    """The test for a format that is recognised by these fields."""
    return lambda source: source.has(*names)

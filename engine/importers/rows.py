"""What containers give and formats read."""

import re
from collections.abc import Callable, Container, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from itertools import islice
from typing import Any, Literal, NamedTuple
from unicodedata import normalize

from engine.records.names import CORE_FIELDS

HEAD_ROWS = 50
_SECTIONS = ("summary", "stats", "metrics", "meta", "metadata", "config", "settings")


class Damaged(Exception):
    """This record cannot be read. It is reported with its place, and the import goes on."""


class Skip(NamedTuple):
    where: str
    why: str
    damaged: bool = True
    open_ended: bool = False
    """An unknown number of further records is lost with it."""


@lru_cache(maxsize=4096)
def fold(name: str) -> str:
    """One spelling of a column's name, whatever its case, spaces and hyphens."""
    plain = normalize("NFKC", name).strip("\ufeff\u200b").strip().casefold()
    return re.sub(r"[\s_\-]+", "_", plain)


@lru_cache(maxsize=16)
def _folded(names: tuple[str, ...]) -> tuple[str, ...] | None:
    """None if folding changes nothing. A file's rows mostly have the same names."""
    folded = tuple(map(fold, names))
    return None if folded == names else folded


class FileRow:
    """One record of a file. Its fields are looked up by their folded names."""

    __slots__ = ("fields", "key", "raw", "where")

    def __init__(self, where: str, raw: dict[str, Any], key: str = "") -> None:
        self.where = where
        self.raw = raw
        self.key = key  # the name of the JSON member that the record is in
        folded = _folded(tuple(raw))
        self.fields = dict(zip(folded, raw.values(), strict=True)) if folded else raw.copy()

    def get(self, name: str, *path: str | int) -> Any:
        value = self.fields.get(name)
        return dig(value, *path) if path else value

    def check_unambiguous(self, names: Container[str]) -> None:
        """Raise `Damaged` if two spellings of one of these fields hold different values."""
        if len(self.fields) == len(self.raw):
            return
        spellings: dict[str, str] = {}
        for name, value in self.raw.items():
            first = spellings.setdefault(fold(name), name)
            if first != name and fold(name) in names and self.raw[first] != value:
                raise Damaged(f"its fields {first} and {name} disagree; rename or remove one")


def dig(value: Any, *path: str | int) -> Any:
    """A nested value, or None where the way to it ends."""
    for step in path:
        if isinstance(value, dict):
            value = value.get(step)
        elif isinstance(value, list) and isinstance(step, int) and step < len(value):
            value = value[step]
        else:
            return None
    return value


@dataclass(frozen=True, eq=False)
class Source:
    """One way to see a file as rows: a sheet, a list in a JSON document, a guess at a header."""

    kind: Literal["json", "cells", "parquet", "zip", "sqlite"]
    rows: Callable[[], Iterable[FileRow | Skip]]
    """Reads from the start at each call."""
    part: str = ""
    """The sheet, or the dotted path of the list."""
    header: Mapping[str, Any] = field(default_factory=dict)
    """What the file says outside its records."""
    names: tuple[str, ...] | None = None
    """The columns, where the container knows them without reading a row."""
    note: str | None = None
    """What the user should know if the file is read this way."""
    response: str = ""
    """The column of the responses, where the rows were made by walking a tree to them."""

    @cached_property
    def head(self) -> list[FileRow | Skip]:
        return list(islice(self.rows(), HEAD_ROWS))

    def first_rows(self) -> Iterator[FileRow]:
        return (row for row in self.head if isinstance(row, FileRow))

    @cached_property
    def columns(self) -> dict[str, str]:
        """The file's names for its columns, by their folded names."""
        names = self.names or (name for row in self.first_rows() for name in row.raw)
        return {fold(name): name.strip() for name in names}

    def states(self, names: str) -> Any:
        """What the header, or a section of it, has under a name that fits this pattern."""
        places = (self.header, *map(self.header.get, _SECTIONS))
        entries = (entry for place in places if isinstance(place, dict) for entry in place.items())
        return next((value for name, value in entries if re.fullmatch(names, name, re.I)), None)

    def fills(self, name: str, *path: str | int) -> bool:
        """Whether any of the first rows has a value there."""
        return any(row.get(name, *path) for row in self.first_rows())

    def has(self, *columns: str) -> bool:
        return all(column in self.columns for column in columns)


def having(*columns: str) -> Callable[[Source], bool]:
    """The test for a format that these columns mark."""
    return lambda source: source.has(*columns)


def other_columns(row: FileRow, taken: Container[str | None]) -> dict[str, Any]:
    """What is left for metadata. A name that a sample's field has is marked as the file's."""
    others = {name: value for name, value in row.raw.items() if fold(name) not in taken}
    if isinstance(others.get("metadata"), dict):
        others = {**others.pop("metadata"), **others}
    return {f"file_{k}" if fold(k) in CORE_FIELDS else k: v for k, v in others.items()}

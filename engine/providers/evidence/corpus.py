"""Evidence from the user's own documents, searched with FTS5."""

import asyncio
import hashlib
import json
import os
import re
import sqlite3
import textwrap
import threading
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from engine.asking.services import Found, Identity
from engine.errors import UsageError
from engine.paths import expand_home
from engine.providers.evidence.documents import (
    CONVERTERS,
    HEADING,
    KINDS,
    SUPERSCRIPT,
    Document,
    Unreadable,
    read_document,
)
from engine.records import Passage
from engine.text.encoding import open_text
from engine.text.unicode import well_formed
from engine.text.words import UNSPACED, keywords, words

PASSAGE_CHARS = 2500
"""A document up to this long stays whole, so that the order of its steps can be read from it."""
QUERY_TERMS = 256

_SECTION_START = re.compile(r"^(?=#{1,6}[ \t]+\S)", re.MULTILINE)
_SCHEMA = """
CREATE VIRTUAL TABLE passages USING fts5(
    title_terms, text_terms, text UNINDEXED, title UNINDEXED, source UNINDEXED,
    tokenize = "porter unicode61 remove_diacritics 2 categories 'L* N* M*'"
)"""
_SEARCH = """
SELECT text, title, source FROM passages WHERE passages MATCH ?
ORDER BY bm25(passages, 3.0, 1.0), rowid LIMIT ?"""


@dataclass(frozen=True, slots=True)
class Inventory:
    read: int
    unread: dict[str, list[str]]
    """The names of the other files, by why they were not read."""
    with_blank_pages: list[str]
    """Files that were read, each with how many of its pages gave no text."""

    def read_sentence(self) -> str:
        total = self.read + sum(map(len, self.unread.values()))
        return f"Corpus: read {self.read:,} of {total:,} {'file' if total == 1 else 'files'}."

    def unread_sentences(self, most_names: int | None = None) -> list[str]:
        groups = {f"Not read ({why})": names for why, names in self.unread.items()}
        groups["Read in part (pages with no text, as in a scan)"] = self.with_blank_pages
        return [
            f"{heading}: {', '.join(shown := names[:most_names])}"
            + (
                f" and {more:,} more; `seav doctor` names all."
                if (more := len(names) - len(shown))
                else "."
            )
            for heading, names in groups.items()
            if names
        ]


class Corpus:
    """A folder of documents, one document, or JSONL with `text`, `title` and `source` a line."""

    concurrency = 16

    def __init__(self, path: Path | str) -> None:
        self._path = expand_home(path)
        if not self._path.exists():
            raise UsageError(f"There is no corpus at {self._path}.")
        self._converted: dict[Path, Document] = {}
        self._index: sqlite3.Connection | None = None
        self._lock = threading.Lock()

    @property
    def identity(self) -> Identity:
        return self._survey[0]

    @property
    def inventory(self) -> Inventory:
        return self._survey[1]

    async def check(self) -> None:
        _ = self._survey

    async def search(self, query: str, limit: int) -> Found:
        return Found(passages=await asyncio.to_thread(self._search, query, limit))

    async def aclose(self) -> None:
        with self._lock:
            if self._index is not None:
                self._index.close()
                self._index = None

    def _search(self, query: str, limit: int) -> tuple[Passage, ...]:
        # Terms hold only letters, digits and marks, so quoted they are never FTS5 syntax.
        terms = list(dict.fromkeys(_terms(keywords(query))))[:QUERY_TERMS]
        if not terms:
            return ()
        with self._lock:
            if self._index is None:
                self._index = self._build_index()
            match = " OR ".join(f'"{term}"' for term in terms)
            return tuple(Passage(*row) for row in self._index.execute(_SEARCH, (match, limit)))

    def _build_index(self) -> sqlite3.Connection:
        # The empty name is SQLite's private temporary database: on disk only if it grows large.
        index = sqlite3.connect("", check_same_thread=False)
        rows = (
            (_indexed(each.title), _indexed(each.text), each.text, each.title, each.source)
            for each in self._passages()
        )
        with index:
            index.execute(_SCHEMA)
            index.executemany("INSERT INTO passages VALUES (?, ?, ?, ?, ?)", rows)
        return index

    @cached_property
    def _survey(self) -> tuple[Identity, Inventory]:
        digest = hashlib.sha256()
        read: set[Path] = set()
        unread: dict[str, list[str]] = {}
        for file, document in self._documents():
            if isinstance(document, Unreadable):
                unread.setdefault(str(document), []).append(well_formed(self._name(file)))
            elif file in self._converted:
                # By its bytes, or a new release of a converter would end every column made on it.
                with file.open("rb") as stream:
                    digest.update(document.source.encode())
                    digest.update(hashlib.file_digest(stream, "sha256").digest())
                # Searches that were stored when these were read as other numbers must not answer.
                digest.update("".join(SUPERSCRIPT.findall(document.text)).encode())
                read.add(file)
            else:
                for passage in _split(document):
                    digest.update(
                        json.dumps([passage.text, passage.title, passage.source]).encode()
                    )
                    read.add(file)
        with_blank_pages = [
            f"{passage.source} ({blank:,} {'page' if blank == 1 else 'pages'})"
            for passage, blank in self._converted.values()
            if blank
        ]
        inventory = Inventory(len(read), unread, with_blank_pages)
        if not read:
            causes = " ".join(inventory.unread_sentences(20)) or f"It takes {KINDS} files."
            raise UsageError(f"The corpus {self._path} holds no text. {causes}")
        return Identity(spec="corpus", version=digest.hexdigest()[:16]), inventory

    def _passages(self) -> Iterator[Passage]:
        for _, document in self._documents():
            if isinstance(document, Passage):
                yield from _split(document)

    def _documents(self) -> Iterator[tuple[Path, Passage | Unreadable]]:
        if self._path.suffix.lower() == ".jsonl" and not self._path.is_dir():
            try:
                yield from ((self._path, document) for document in _read_lines(self._path))
            except OSError as error:
                yield self._path, Unreadable(error.strerror)
            return
        for file in self._files:
            try:
                yield file, self._read(file)
            except Unreadable as why:
                yield file, why

    def _read(self, file: Path) -> Passage:
        if not os.path.isfile(file):  # noqa: PTH113 - unlike Path.is_file, it never raises
            raise Unreadable("a link or a folder that cannot be followed")
        document = self._converted.get(file) or read_document(file, self._name(file))
        if file.suffix.lower() in CONVERTERS:  # slow, and needed again for the index
            self._converted[file] = document
        return document.passage

    def _name(self, file: Path) -> str:
        return file.name if file == self._path else file.relative_to(self._path).as_posix()

    @cached_property
    def _files(self) -> list[Path]:
        return sorted(_walk(self._path), key=Path.as_posix)


def _walk(path: Path) -> list[Path]:
    """All under a folder but the hidden. A folder that is not entered stands for its files."""
    if not path.is_dir():
        return [path]
    found: list[Path] = []
    closed: list[OSError] = []
    for folder, folders, files in os.walk(path, onerror=closed.append):
        folders[:] = [name for name in folders if not name.startswith(".")]
        links = [name for name in folders if Path(folder, name).is_symlink()]
        found += [Path(folder, name) for name in (*files, *links) if not name.startswith(".")]
    return [*found, *(Path(error.filename) for error in closed)]


def _read_lines(file: Path) -> Iterator[Passage]:
    with open_text(file) as lines:
        for number, line in enumerate(lines, 1):
            if not line.strip():
                continue
            try:
                row = json.loads(line)
            except (ValueError, RecursionError):
                row = None
            if not isinstance(row, dict) or not isinstance(row.get("text"), str):
                raise UsageError(f'Line {number} of {file} is not a JSON object with a "text".')
            source = row.get("source") or row.get("url") or f"line {number}"
            fields = (row["text"].strip(), row.get("title") or "", source)
            yield Passage(*(well_formed(str(field)) for field in fields))


def _split(document: Passage) -> Iterator[Passage]:
    """The whole document if it is short, else its sections, cut further only where too long."""
    whole = len(document.text) <= PASSAGE_CHARS
    for section in [document.text] if whole else _SECTION_START.split(document.text):
        title = document.title
        if not whole and (heading := HEADING.match(section)):
            title = ": ".join(filter(None, [title, heading[1].strip()]))
            section = section[heading.end() :]
        for text in _pack(section):
            if text.strip():
                yield Passage(text.strip(), title, document.source)


def _pack(text: str) -> Iterator[str]:
    """Runs of whole lines, each within the length of a passage."""
    packed = ""
    for line in text.splitlines():
        for piece in textwrap.wrap(line, PASSAGE_CHARS) if len(line) > PASSAGE_CHARS else [line]:
            if len(packed) + len(piece) > PASSAGE_CHARS:
                yield packed
                packed = ""
            packed += piece + "\n"
    yield packed


def _indexed(text: str) -> str:
    return " ".join(_terms(words(text)))


def _terms(found: Iterable[str]) -> Iterator[str]:
    """Where a script has no spaces, each character and each pair of neighbours is a term."""
    for word in found:
        if UNSPACED.match(word):
            yield from word
            yield from (word[start : start + 2] for start in range(len(word) - 1))
        else:
            yield word

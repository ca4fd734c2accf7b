"""Evidence from the user's own documents, searched with FTS5."""

from __future__ import annotations

import asyncio
import hashlib
import json
import re
import sqlite3
import textwrap
import threading
from collections.abc import Iterable, Iterator
from functools import cached_property
from pathlib import Path

from engine.asking.services import Found, Identity
from engine.errors import UsageError
from engine.paths import expand_home
from engine.records import Passage
from engine.text.unicode import well_formed
from engine.text.words import UNSPACED, keywords, words

SUFFIXES = (".md", ".txt")
PASSAGE_CHARS = 2500
"""A document up to this long stays whole, so that the order of its steps can be read from it."""
QUERY_TERMS = 256

_HEADING = re.compile(r"^#{1,6}[ \t]+(\S.*)$", re.MULTILINE)
_SECTION_START = re.compile(r"^(?=#{1,6}[ \t]+\S)", re.MULTILINE)
_SCHEMA = """
CREATE VIRTUAL TABLE passages USING fts5(
    title_terms, text_terms, text UNINDEXED, title UNINDEXED, source UNINDEXED,
    tokenize = "porter unicode61 remove_diacritics 2 categories 'L* N* M*'"
)"""
_SEARCH = """
SELECT text, title, source FROM passages WHERE passages MATCH ?
ORDER BY bm25(passages, 3.0, 1.0), rowid LIMIT ?"""


class Corpus:
    """A folder of .md and .txt files, or a JSONL file with `text`, `title` and `source` a line."""

    concurrency = 16

    def __init__(self, path: Path | str) -> None:
        self._path = expand_home(path)
        self._files = _files(self._path)
        self._index: sqlite3.Connection | None = None
        self._lock = threading.Lock()

    @cached_property
    def identity(self) -> Identity:
        digest = hashlib.sha256()
        for passage in self._passages():
            digest.update(json.dumps([passage.text, passage.title, passage.source]).encode())
        return Identity(spec="corpus", version=digest.hexdigest()[:16])

    async def check(self) -> None:
        next(self._passages())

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

    def _passages(self) -> Iterator[Passage]:
        empty = True
        for document in self._documents():
            for passage in _split(document):
                empty = False
                yield passage
        if empty:
            raise UsageError(f"The corpus {self._path} holds no text.")

    def _documents(self) -> Iterator[Passage]:
        for file in self._files:
            try:
                if file.suffix.lower() == ".jsonl":
                    yield from _read_lines(file)
                else:
                    name = file.name if file == self._path else file.relative_to(self._path)
                    yield _read_document(file, Path(name).as_posix())
            except UnicodeDecodeError:
                raise UsageError(f"The corpus file {file} is not UTF-8 text.") from None
            except OSError as error:
                raise UsageError(f"Cannot read the corpus file {file}: {error.strerror}.") from None


def _files(path: Path) -> list[Path]:
    if not path.exists():
        raise UsageError(f"There is no corpus at {path}.")
    if not path.is_dir():
        if path.suffix.lower() not in (*SUFFIXES, ".jsonl"):
            raise UsageError(
                f"{path} is not a corpus: give a folder of .md or .txt files, or a .jsonl file."
            )
        return [path]
    files = [
        file
        for file in path.rglob("*")
        if file.suffix.lower() in SUFFIXES
        and file.is_file()
        and not any(part.startswith(".") for part in file.relative_to(path).parts)
    ]
    if not files:
        raise UsageError(f"The corpus {path} holds no .md or .txt file.")
    return sorted(files, key=Path.as_posix)


def _read_document(file: Path, name: str) -> Passage:
    text = file.read_text(encoding="utf-8-sig").strip()
    if heading := _HEADING.match(text):
        return Passage(text[heading.end() :].strip(), heading[1].strip(), well_formed(name))
    return Passage(text, well_formed(re.sub(r"[-_]+", " ", file.stem)), well_formed(name))


def _read_lines(file: Path) -> Iterator[Passage]:
    with file.open(encoding="utf-8-sig") as lines:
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
        if not whole and (heading := _HEADING.match(section)):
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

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
from dataclasses import dataclass, field
from pathlib import Path

from engine.asking.services import Found, Identity
from engine.errors import UsageError
from engine.paths import expand_home
from engine.providers.evidence.documents import (
    CONVERTERS,
    HEADING,
    KINDS,
    SUPERSCRIPT,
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
CREATE TABLE passages (text, title, source);
CREATE VIRTUAL TABLE terms USING fts5(
    title, text, content = '',
    tokenize = "porter unicode61 remove_diacritics 2 categories 'L* N* M*'"
)"""
_SEARCH = """
SELECT passages.* FROM passages JOIN (
    SELECT rowid AS id, bm25(terms, 3.0, 1.0) AS score FROM terms WHERE terms MATCH ?
    ORDER BY score, id LIMIT ?
) ON passages.rowid = id ORDER BY score, id"""


@dataclass(slots=True)
class Inventory:
    """Which files of a corpus were read, and which were not."""

    read: int = 0
    unread: dict[str, list[str]] = field(default_factory=dict)
    """The names of the other files, by why they were not read."""
    with_blank_pages: list[str] = field(default_factory=list)
    """Files that were read, each with how many of its pages gave no text."""

    def read_sentence(self) -> str:
        """How many of the files were read."""
        total = self.read + sum(map(len, self.unread.values()))
        return f"Corpus: read {self.read:,} of {total:,} {'file' if total == 1 else 'files'}."

    def unread_sentences(self, most_names: int | None = None) -> list[str]:
        """A sentence for each reason why files were left unread, which names those files."""
        groups = {f"Not read ({why})": names for why, names in self.unread.items()}
        if self.with_blank_pages:
            groups["Read in part (pages with no text, as in a scan)"] = self.with_blank_pages
        sentences = []
        for heading, names in groups.items():
            more = len(names[most_names:]) if most_names else 0
            ending = f" and {more:,} more; `seav doctor` names all." if more else "."
            sentences.append(f"{heading}: {', '.join(names[:most_names])}{ending}")
        return sentences


class Corpus:
    """A folder of documents, one document, or JSONL with `text`, `title` and `source` a line.

    The files are read once, here. Indexing them takes far longer, and waits for the first search.
    """

    concurrency = 16

    def __init__(self, path: Path | str) -> None:
        self._path = expand_home(path)
        if not self._path.exists():
            raise UsageError(f"There is no corpus at {self._path}.")
        # The empty name is SQLite's private temporary database: on disk only if it grows large.
        self._db = sqlite3.connect("", check_same_thread=False)
        self._db.executescript(_SCHEMA)
        self._lock = threading.Lock()
        self._is_indexed = False
        self._version = hashlib.sha256()
        self.inventory = Inventory()
        for file in sorted(_walk(self._path), key=Path.as_posix):
            name = file.name if file == self._path else file.relative_to(self._path).as_posix()
            try:
                self._add(file, name)
            except Unreadable as why:
                self.inventory.unread.setdefault(str(why), []).append(well_formed(name))
        if not self.inventory.read:
            causes = " ".join(self.inventory.unread_sentences(20)) or f"It takes {KINDS} files."
            raise UsageError(f"The corpus {self._path} holds no text. {causes}")
        self.identity = Identity(spec="corpus", version=self._version.hexdigest()[:16])

    async def check(self) -> None:
        """Opening the corpus has already checked it."""

    async def search(self, query: str, limit: int) -> Found:
        return Found(passages=await asyncio.to_thread(self._search, query, limit))

    async def aclose(self) -> None:
        with self._lock:
            self._db.close()

    def _add(self, file: Path, name: str) -> None:
        """Store a file's passages, and count it in the version and the inventory."""
        suffix, stored = file.suffix.lower(), self._db.total_changes
        try:
            if file == self._path and suffix == ".jsonl":
                for document in _read_lines(file):
                    self._store(document)
            else:
                document, blank = read_document(file, name)
                self._store(document, file if suffix in CONVERTERS else None)
                if blank:
                    pages = f"{blank:,} {'page' if blank == 1 else 'pages'}"
                    self.inventory.with_blank_pages.append(f"{document.source} ({pages})")
        except OSError as error:
            raise Unreadable(error.strerror or "damaged") from None
        self.inventory.read += self._db.total_changes > stored

    def _store(self, document: Passage, converted_from: Path | None = None) -> None:
        rows = [(each.text, each.title, each.source) for each in _split(document)]
        self._db.executemany("INSERT INTO passages VALUES (?, ?, ?)", rows)
        if converted_from is None:
            self._version.update("".join(map(json.dumps, rows)).encode())
            return
        # By its bytes, or a new release of a converter would end every column made on it.
        with converted_from.open("rb") as stream:
            self._version.update(document.source.encode())
            self._version.update(hashlib.file_digest(stream, "sha256").digest())
        # A release that flattened superscripts stored searches, which must not be reused.
        self._version.update("".join(SUPERSCRIPT.findall(document.text)).encode())

    def _search(self, query: str, limit: int) -> tuple[Passage, ...]:
        # Terms hold only letters, digits and marks, so quoted they are never FTS5 syntax.
        terms = list(dict.fromkeys(_terms(keywords(query))))[:QUERY_TERMS]
        if not terms:
            return ()
        with self._lock:
            if not self._is_indexed:
                passages = self._db.execute("SELECT rowid, title, text FROM passages")
                rows = ((row, _indexed(title), _indexed(text)) for row, title, text in passages)
                self._db.executemany("INSERT INTO terms(rowid, title, text) VALUES (?, ?, ?)", rows)
                self._is_indexed = True
            match = " OR ".join(f'"{term}"' for term in terms)
            return tuple(Passage(*row) for row in self._db.execute(_SEARCH, (match, limit)))


def _walk(path: Path) -> list[Path]:
    """The files under a folder, less hidden ones, and any folder that could not be entered."""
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
            yield Passage(*(well_formed(str(each)) for each in fields))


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

"""Texts: each long one is kept once, and the words of samples are indexed for free-text filters."""

import json
from collections.abc import Callable
from typing import Any

from engine.text.unicode import digest, well_formed
from store.connection import Connection, to_json

REFERENCE = "$"
"""In stored JSON, `{"$": 12}` stands for the text with the id 12."""
# Below this length, a reference and its index entry would take more room than the text.
_SHARED_FROM = 64

TextId = Callable[[Connection, str], int]


def text_id(db: Connection, text: str) -> int:
    """The text's id. It is stored if it is new."""
    text = well_formed(text)
    hashed = digest([text])
    if found := db.value("SELECT id FROM texts WHERE hash = ?", [hashed]):
        return int(found)
    return db.execute("INSERT INTO texts (hash, text) VALUES (?, ?)", (hashed, text)).lastrowid or 0


def stored_text(db: Connection, stored_id: int) -> str:
    """The text that has this id in the table `texts`."""
    return str(db.value("SELECT text FROM texts WHERE id = ?", [stored_id]))


def pack(db: Connection, value: Any, id_of: TextId = text_id) -> str:
    """The value as JSON, in which each long string is a reference to its stored text."""
    return to_json(_with_references(db, value, id_of))


def unpack(db: Connection, packed: str) -> Any:
    """Undoes `pack`."""

    def with_texts(value: dict[str, Any]) -> Any:
        if REFERENCE in value:
            return stored_text(db, value[REFERENCE])
        return {key.removeprefix(REFERENCE): each for key, each in value.items()}

    return json.loads(packed, object_hook=with_texts)


def _with_references(db: Connection, value: Any, id_of: TextId) -> Any:
    if isinstance(value, str):
        return {REFERENCE: id_of(db, value)} if len(value) >= _SHARED_FROM else value
    if isinstance(value, list | tuple):
        return [_with_references(db, each, id_of) for each in value]
    if isinstance(value, dict):
        # A key that starts with the mark gets a second one, so data cannot pose as a reference.
        return {
            REFERENCE + key if key.startswith(REFERENCE) else key: _with_references(db, each, id_of)
            for key, each in value.items()
        }
    return value


def index_words(db: Connection, *, after: int) -> None:
    """Make the samples with a key above `after` searchable."""
    db.execute(
        """INSERT INTO sample_words (rowid, id, intent, response)
        SELECT key, id, intent, response FROM responses WHERE key > ? ORDER BY key""",
        [after],
    )


def reindex_request(db: Connection, key: int, old_request: str) -> None:
    """Index a sample's new request. The index keeps no text, so it is told what to forget."""
    words = db.execute("SELECT key, id, intent, response FROM responses WHERE key = ?", [key])
    db.execute(
        """INSERT INTO sample_words (sample_words, rowid, id, intent, response)
        VALUES ('delete', ?1, ?2, ?5, ?4), (NULL, ?1, ?2, ?3, ?4)""",
        (*words.fetchone(), old_request),
    )

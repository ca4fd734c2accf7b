"""Keeps each long text once, however many samples, prompts and traces hold it."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

from sqlite_utils import Database

from engine.text.unicode import digest, well_formed
from store.connection import to_json

# Below this, a reference and its index entry would take more room than the text.
SHARED_FROM = 64
REFERENCE = "$"


class Texts:
    def __init__(self, db: Database) -> None:
        self._sql = db.conn
        self._shared_id: Callable[[str], int] = self.id_of

    def id_of(self, text: str) -> int:
        """Store the text, unless it is there."""
        text = well_formed(text)
        hashed = digest([text])
        if found := self._sql.execute("SELECT id FROM texts WHERE hash = ?", (hashed,)).fetchone():
            return int(found[0])
        added = self._sql.execute("INSERT INTO texts (hash, text) VALUES (?, ?)", (hashed, text))
        return added.lastrowid or 0

    def get(self, text_id: int) -> str:
        return str(
            self._sql.execute("SELECT text FROM texts WHERE id = ?", (text_id,)).fetchone()[0]
        )

    @contextmanager
    def remembering(self) -> Iterator[None]:
        """Within a transaction, let `pack` look each text up once. An id may not outlive it."""
        self._shared_id = cache(self.id_of)
        try:
            yield
        finally:
            self._shared_id = self.id_of

    def pack(self, value: Any) -> str:
        """JSON in which each long string is a reference."""
        return to_json(self._packed(value))

    def unpack(self, packed: str) -> Any:
        return json.loads(packed, object_hook=self._unpacked)

    def _packed(self, value: Any) -> Any:
        if isinstance(value, str):
            return {REFERENCE: self._shared_id(value)} if len(value) >= SHARED_FROM else value
        if isinstance(value, list | tuple):
            return [self._packed(each) for each in value]
        if isinstance(value, dict):
            # A key that starts with the mark gets a second one, so data cannot pose as a reference.
            return {
                REFERENCE + key if key.startswith(REFERENCE) else key: self._packed(each)
                for key, each in value.items()
            }
        return value

    def _unpacked(self, value: dict[str, Any]) -> Any:
        if REFERENCE in value:
            return self.get(value[REFERENCE])
        return {key.removeprefix(REFERENCE): each for key, each in value.items()}

"""Which files have been imported, so that no output replaces one."""

import hashlib
import os
from pathlib import Path

from sqlite_utils import Database

from engine.text.unicode import well_formed
from store.connection import transaction


class ImportedFiles:
    """`sources` knows the files that gave samples. A sheet of labels or a list of requests gives
    none, and a removal forgets its files, so every path is kept here too, as a hash."""

    def __init__(self, db: Database) -> None:
        self._db = db

    def add(self, path: Path) -> None:
        with transaction(self._db):
            self._db.execute("INSERT OR IGNORE INTO imported_files VALUES (?)", (_hashed(path),))

    def has(self, path: Path) -> bool:
        """By its path, whatever it holds now, or by its bytes, wherever it has been moved."""
        with path.open("rb") as stream:
            digest = hashlib.file_digest(stream, "sha256").hexdigest()
        found = self._db.execute(
            """SELECT 1 FROM imported_files WHERE path_hash = ?
            UNION ALL SELECT 1 FROM sources WHERE path = ? OR digest = ?""",
            (_hashed(path), well_formed(str(path.resolve())), digest),
        )
        return bool(found.fetchall())


def _hashed(path: Path) -> str:
    return hashlib.sha256(os.fsencode(path.resolve())).hexdigest()

"""The files that have been imported, so that each keeps its dataset and no output replaces one.

`sources` has those that gave samples. A sheet of labels or a list of requests gives none, and a
removal forgets its sources, so `imported_files` also has a hash of every path.
"""

import hashlib
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from engine.records import Json
from engine.text.unicode import well_formed
from store.connection import Connection


@dataclass
class ImportedFiles:
    db: Connection

    def sources(self) -> list[dict[str, Any]]:
        """The rows of `sources`, oldest first."""
        return self.db.rows("SELECT * FROM sources")

    def add_source(self, row: Json) -> None:
        """Add a row to `sources`. It replaces one with the same dataset, path and digest."""
        self.db.execute(
            """REPLACE INTO sources (dataset, wanted, path, digest, samples, run)
            VALUES (:dataset, :wanted, :path, :digest, :samples, :run)""",
            row,
        )

    def add(self, path: Path) -> None:
        """Remember that an import has read this file."""
        with self.db.transaction():
            self.db.execute("INSERT OR IGNORE INTO imported_files VALUES (?)", [_hashed(path)])

    def has(self, path: Path) -> bool:
        """Whether a file at this path, or one with these bytes, has been imported."""
        with path.open("rb") as stream:
            digest = hashlib.file_digest(stream, "sha256").hexdigest()
        found = self.db.value(
            """SELECT 1 FROM imported_files WHERE path_hash = ?
            UNION ALL SELECT 1 FROM sources WHERE path = ? OR digest = ?""",
            (_hashed(path), well_formed(str(path.resolve())), digest),
        )
        return bool(found)


def _hashed(path: Path) -> str:
    return hashlib.sha256(os.fsencode(path.resolve())).hexdigest()

"""One open database."""

from array import array
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Self

from engine.records import Record
from store.connection import Connection, json_list
from store.first_release_draws import store_missing_draws
from store.importing import Import
from store.opening import connect, connect_to_copy
from store.queries.filters import Filters
from store.tables.calls import Calls
from store.tables.columns import Columns
from store.tables.draws import Draws
from store.tables.imported_files import ImportedFiles
from store.tables.judgments import Judgments
from store.tables.labels import Labels
from store.tables.samples import Samples
from store.tables.skipped import SkippedAttempts


class Store:
    """A database, with an attribute for each of its tables. A sample is named by its `key`.

    It belongs to the thread that opened it; other threads and processes open their own.
    """

    def __init__(self, db: Connection, path: Path | None) -> None:
        self.db = db
        self.path = path
        self.samples = Samples(db)
        self.skipped = SkippedAttempts(db)
        self.columns = Columns(db)
        self.calls = Calls(db)
        self.judgments = Judgments(db)
        self.labels = Labels(db)
        self.draws = Draws(db)
        self.imported_files = ImportedFiles(db)

        self.writing = db.transaction
        """A block whose writes are one transaction."""
        self.writing_in_turn = db.transaction_in_turn
        """`writing` for a run, whose replies must still be read while it waits for the lock."""
        self.snapshot = db.snapshot
        """A block that reads one state of the database, while a run elsewhere goes on writing."""

    @classmethod
    def open(cls, path: Path | None, *, create: bool = False) -> Self:
        """Open the database at `path`, or a new one in memory. An old one is upgraded."""
        return cls(connect(path, create=create), path)

    @classmethod
    def open_copy(cls, path: Path) -> Self:
        """Open a temporary copy of a database, so that an upgrade leaves the file untouched."""
        return cls(connect_to_copy(path), None)

    def close(self) -> None:
        self.db.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @contextmanager
    def importing(self) -> Iterator[Import]:
        """Add records in one transaction: an exception that leaves the block undoes them all."""
        # Inside a larger transaction, a savepoint still lets these records be undone alone.
        with self.db.savepoint() if self.db.in_transaction else self.db.transaction():
            batch = Import(self.db)
            yield batch
            batch.finish()
            store_missing_draws(self.db)

    def filters(self, against: str | None = None) -> Filters:
        """The filter compiler. `against` names a column to audit in place of the claim."""
        return Filters(self.db, against)

    def select(self, where: str = "", *, against: str | None = None) -> Sequence[int]:
        """The keys of the samples that match a filter, in the order of import."""
        return self.filters(against).select(where)

    def lacking(self, keys: Sequence[int], column: str, *, retry: bool = True) -> Sequence[int]:
        """Those of the keys that the column has not judged, or with `retry` gave no verdict on."""
        rows = self.db.execute(
            """SELECT value FROM json_each(?) WHERE NOT EXISTS (
                SELECT 1 FROM judgments WHERE sample = value AND column_id = ?
                AND (verdict != 'no_verdict' OR NOT ?))""",
            (json_list(keys), self.columns.ids().get(column), retry),
        )
        return array("q", (key for (key,) in rows))

    def record(self, key: int) -> Record:
        """One sample with its labels and its whole traces."""
        return next(self.records([key]))

    def records(
        self, keys: Iterable[int], *, detail: bool = True, calls: bool = True
    ) -> Iterator[Record]:
        """The record of each key. It is quicker without the judgments' `detail` or `calls`."""
        columns = self.columns.by_id()
        for key in keys:
            with self.snapshot():
                found = self.judgments.of(key, detail=detail, calls=calls)
                judged = tuple((columns[each], found[each]) for each in columns if each in found)
                record = Record(
                    self.samples.get(key), self.labels.of(key), judged, self.draws.of(key)
                )
            yield record

    def data_version(self) -> int:
        """A number that changes whenever another connection has written."""
        return int(self.db.value("PRAGMA data_version"))

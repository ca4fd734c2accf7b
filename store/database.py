"""One open database."""

from array import array
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractAsyncContextManager, AbstractContextManager, contextmanager
from pathlib import Path
from typing import Self

from sqlite_utils import Database

from engine.records import Record
from store.connection import connect, connect_to_copy, key_list, transaction, transaction_in_turn
from store.importing import Import
from store.queries.filters import Filters
from store.tables.calls import Calls
from store.tables.columns import Columns
from store.tables.draws import Draws
from store.tables.imported_files import ImportedFiles
from store.tables.judgments import Judgments
from store.tables.labels import Labels
from store.tables.samples import Samples
from store.tables.skipped import SkippedAttempts
from store.tables.texts import Texts
from store.upgrading import store_missing_draws


class Store:
    """Belongs to the thread that opened it; other threads and processes open their own."""

    def __init__(self, db: Database, path: Path | None) -> None:
        self.db = db
        self.path = path
        self._texts = Texts(db)
        self.samples = Samples(db)
        self.skipped = SkippedAttempts(db, self._texts)
        self.columns = Columns(db)
        self.calls = Calls(db, self._texts)
        self.judgments = Judgments(db, self._texts, self.calls)
        self.labels = Labels(db)
        self.draws = Draws(db)
        self.imported_files = ImportedFiles(db)

    @classmethod
    def open(cls, path: Path | None, *, create: bool = False) -> Self:
        """Open the database at `path`, or a new one in memory."""
        return cls(connect(path, create=create, after_migrating=cls._finish_upgrade), path)

    @classmethod
    def open_copy(cls, path: Path) -> Self:
        """A private copy of a database, which is upgraded in its place and gone once closed."""
        return cls(connect_to_copy(path, after_migrating=cls._finish_upgrade), None)

    @classmethod
    def _finish_upgrade(cls, db: Database) -> None:
        store_missing_draws(db, cls(db, None).select)

    def close(self) -> None:
        self.db.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @contextmanager
    def importing(self) -> Iterator[Import]:
        """Add records in one transaction: an exception that leaves the block undoes them all."""
        parts = self._texts, self.samples, self.columns, self.judgments, self.labels, self.draws
        # Inside a larger transaction, a savepoint still lets these records be undone alone.
        with self.db.atomic() if self.db.conn.in_transaction else transaction(self.db):
            batch = Import(self.db, *parts)
            yield batch
            batch.finish()
            store_missing_draws(self.db, self.select)  # for an export of the first release

    def writing(self) -> AbstractContextManager[None]:
        """Make several writes one transaction."""
        return transaction(self.db)

    def writing_in_turn(self) -> AbstractAsyncContextManager[None]:
        """`writing` for a run, whose replies must still be read while it waits for the lock."""
        return transaction_in_turn(self.db)

    @contextmanager
    def snapshot(self) -> Iterator[None]:
        """Read one state of the database while a run elsewhere goes on writing."""
        with self.db.atomic():
            yield

    def filters(self, against: str | None = None) -> Filters:
        """The filter compiler. `against` names a column to audit in place of the claim."""
        return Filters(self.db, against)

    def select(self, where: str = "", *, against: str | None = None) -> Sequence[int]:
        """The keys of the samples that match a filter, in the order of import."""
        condition = self.filters(against).compile(where)
        rows = self.db.execute(
            f"SELECT key FROM samples WHERE {condition.sql} ORDER BY key", condition.parameters
        )
        return array("q", (key for (key,) in rows))

    def lacking(self, keys: Sequence[int], column: str, *, retry: bool = True) -> Sequence[int]:
        """Those of the samples that the column has not judged, or (to retry) failed to judge."""
        rows = self.db.execute(
            """SELECT value FROM json_each(?) WHERE NOT EXISTS (
                SELECT 1 FROM judgments WHERE sample = value AND column_id = ?
                AND (verdict != 'no_verdict' OR NOT ?))""",
            (key_list(keys), self.columns.ids().get(column), retry),
        )
        return array("q", (key for (key,) in rows))

    def record(self, key: int) -> Record:
        """One sample with its labels and its whole traces."""
        return next(self.records([key]))

    def records(
        self, keys: Iterable[int], *, detail: bool = True, calls: bool = True
    ) -> Iterator[Record]:
        """Stream records. Leave out the typed details or the calls to read less."""
        columns = self.columns.by_id()
        for key in keys:
            judgments = self.judgments.of(key, detail=detail, calls=calls)
            yield Record(
                self.samples.get(key),
                self.labels.of(key),
                tuple((columns[each], judgments[each]) for each in columns if each in judgments),
                self.draws.of(key),
            )

    def data_version(self) -> int:
        """Changes whenever another connection has written."""
        return int(self.db.execute("PRAGMA data_version").fetchone()[0])

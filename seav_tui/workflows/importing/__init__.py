"""Importing files into a database, one transaction a file."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from engine.errors import UsageError
from engine.importers.containers.files import opened
from engine.importers.folders import find_files
from engine.importers.options import ImportOptions
from engine.importers.recognition import Unrecognised
from engine.importers.rows import Skip
from engine.importers.summary import ImportResult
from seav_tui.workflows.importing.one_file import ImportProgress, OnProgress, import_file
from store import Store
from store.connection import is_in_use

__all__ = ["ImportOptions", "ImportProgress", "ImportResult", "import_files", "importing_into"]


@contextmanager
def importing_into(db: Path) -> Iterator[Store]:
    """Open or create a database. A new one is removed again if it stays empty through an error."""
    is_new = not db.exists()
    store = Store.open(db, create=True)
    try:
        yield store
    except BaseException:
        unused = is_new and not store.samples.count()
        store.close()
        if unused and not is_in_use(db):  # another import may be about to commit
            db.unlink(missing_ok=True)
        raise
    store.close()


def import_files(
    store: Store,
    paths: Iterable[Path],
    options: ImportOptions,
    on_progress: OnProgress | None = None,
) -> Iterator[ImportResult]:
    """Import files, folders and `-`. An unreadable file raises, and leaves the earlier ones in."""
    files = find_files(paths)
    filled: set[str] = set()
    fruitless = {file.folder for file in files if file.folder}
    for path, name, folder in files:
        if folder and store.path and path.samefile(store.path):
            continue
        try:
            with opened(path) as file:
                result = import_file(store, file, name, options, filled, on_progress)
        except Unrecognised:
            if not folder:
                raise
            why = "no known format; import it by name to see its columns"
            result = ImportResult(str(path), None, skipped=[Skip("the file", why, damaged=False)])
        else:
            fruitless -= {folder}
        filled.update(result.datasets)
        yield result
    if fruitless:
        raise UsageError(f"No file in {min(fruitless)} is in a known format.")

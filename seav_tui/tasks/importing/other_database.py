"""Importing a colleague's database, which is merged into this one."""

import sqlite3
from collections.abc import Iterator
from pathlib import Path

from engine.errors import StorageError, UsageError
from engine.importers.summary import ImportResult
from engine.records import Sample
from seav_tui.display.wording import counted, listed
from seav_tui.tasks.importing.one_file import PROGRESS_EVERY, ImportProgress, OnProgress
from store import Store
from store.connection import REPAIR_ADVICE
from store.importing import Added, ChangedSample
from store.merging import Merged, merge
from store.opening import is_damaged

FORMAT = "seav-database"


def import_database(
    store: Store, path: Path, dataset: str | None, on_progress: OnProgress
) -> ImportResult:
    """Merge a database of any release, which is only read. `dataset` names all its samples."""
    if store.path and path.samefile(store.path):
        raise UsageError(f"{path} is the database to import into. Name another with --db.")
    result = ImportResult(str(path), FORMAT)
    main_before = store.columns.main()

    def on_sample(added: Added, name_here: str, sample: Sample) -> None:
        result.count(added.key, name_here, sample, new=added.new)
        if result.samples % PROGRESS_EVERY == 0:
            on_progress(ImportProgress(result.file, result.samples, result.samples / total))

    try:
        with Store.open_copy(path) as other:
            total = other.samples.count()
            merged = merge(store, other, on_sample, dataset=dataset)
    except ChangedSample as error:
        raise UsageError(
            f"{path}: {error} Nothing was merged. To keep both versions, add --name NEW."
        ) from None
    except (StorageError, sqlite3.DatabaseError):
        if is_damaged(path):  # SQLite does not say which of the two databases it means
            raise StorageError(f"{path} is damaged. Nothing was merged. {REPAIR_ADVICE}") from None
        raise
    result.labels_added = merged.labels
    result.notes += _notes(merged)
    if main_before and (main := store.columns.main()) and main.name != main_before.name:
        result.notes.append(
            f"The main column is now {main.name}. To go back: seav use {main_before.name}"
        )
    return result


def _notes(merged: Merged) -> Iterator[str]:
    new = {"verdict": merged.verdicts, "stored call": merged.calls, "draw": merged.draws}
    if added := [counted(number, noun) for noun, number in new.items() if number]:
        yield f"Added {listed(added)}."
    yield from merged.notes
    if merged.other_verdicts:
        yield f"Verdicts that differ from those here, which stand: {merged.other_verdicts:,}."
    for field, number in merged.other_fields.items():
        yield f"Samples whose {field} differs from the one here, which stands: {number:,}."

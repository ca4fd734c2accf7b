"""The files that no output may replace, since what they hold could not be made again."""

import csv
import zipfile
from collections.abc import Mapping
from contextlib import suppress
from itertools import chain
from pathlib import Path

from engine.errors import UsageError
from engine.exchange import spreadsheet
from engine.text.encoding import NotText, open_text
from store.database import Store

_SQLITE_HEADER = b"SQLite format 3\0"
_SQLITE_SIDE_FILES = ("-wal", "-shm", "-journal")
_SNIFFED = 1000  # the first line of another kind of file can be all of it


def refuse_to_replace(store: Store, target: Path) -> None:
    """Raise if this resolved path is a database, an imported file or a filled-in sheet."""
    if _is_database(store, target):
        raise UsageError(f"{target.name} is a database. Write to another file.")
    if not target.is_file():
        return
    if store.imported_files.has(target):
        raise UsageError(f"{target.name} was imported, so it stays. Write to another file.")
    if zipfile.is_zipfile(target):  # seav writes none, so whatever it holds is somebody's work
        raise UsageError(f"{target.name} is a workbook or an archive. Write to another file.")
    if _is_filled_in_sheet(store, target):
        raise UsageError(
            f"{target.name} holds labels or notes that this database lacks, so it stays. "
            "Write to another file."
        )


def _is_database(store: Store, target: Path) -> bool:
    if store.path:
        ours = store.path.resolve()
        if str(target) in (f"{ours}{side}" for side in ("", *_SQLITE_SIDE_FILES)):
            return True
        # Closing a file drops this process's SQLite locks on it, so ours is never opened here.
        if target.exists() and target.samefile(ours):
            return True
    if not target.is_file():
        return False
    with target.open("rb") as existing:
        return existing.read(len(_SQLITE_HEADER)) == _SQLITE_HEADER


def _is_filled_in_sheet(store: Store, target: Path) -> bool:
    """By what it holds, since a spreadsheet program also saves a sheet as .tsv or .txt."""
    csv.field_size_limit(max(csv.field_size_limit(), target.stat().st_size))
    with suppress(csv.Error, NotText), open_text(target) as lines:
        header = lines.readline()
        delimiter = csv.Sniffer().sniff(header[:_SNIFFED], ",;\t").delimiter
        rows = csv.DictReader(chain([header.lower()], lines), delimiter=delimiter, restval="")
        if {"dataset", "id"} <= set(rows.fieldnames or ()):
            return any(_was_written_in(store, row) for row in rows)
    return False


def _was_written_in(store: Store, row: Mapping[str, str]) -> bool:
    """Whether a row has a label or a note that no export of this database could have put there."""
    dataset, id_, label, notes, note = (
        spreadsheet.unguarded(row.get(name, ""))
        for name in ("dataset", "id", "label", spreadsheet.NOTES, spreadsheet.NOTE)
    )
    is_export = spreadsheet.EXPORTED_LABEL in row
    if label == row.get(spreadsheet.EXPORTED_LABEL):
        label = ""
    if note or not (label or notes):
        return bool(note)
    if not (key := store.samples.key_of(dataset, id_)):
        return bool(label) or not is_export
    labels = store.labels.of(key)
    for known in sorted(spreadsheet.notes(labels), key=len, reverse=True):
        notes = notes.replace(known, "")
    grades = ("", store.samples.get(key).label, *(each.grade for each in labels))
    return label not in grades or bool(notes.strip() and not spreadsheet.was_cut(notes))

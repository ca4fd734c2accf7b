"""Opens output files. One appears whole or not at all, and never replaces somebody's work."""

import csv
import os
import secrets
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from itertools import chain
from pathlib import Path
from typing import TextIO

from engine.errors import UsageError
from engine.exchange import spreadsheet
from engine.paths import expand_home
from engine.text.encoding import NotText, open_text
from store.connection import OWNER_ONLY
from store.database import Store

_SHAREABLE_MODE = 0o666  # less the umask
_SQLITE_HEADER = b"SQLite format 3\0"
_SQLITE_SUFFIXES = ("", "-wal", "-shm", "-journal")
_SNIFFED_CHARACTERS = 1000  # the first line of another kind of file can be all of it


@contextmanager
def open_output(store: Store, path: Path, *, shareable: bool) -> Iterator[TextIO]:
    """Open any output file. Unless it is `shareable`, only its owner may read it.

    Raises `UsageError` if it cannot be written, or if what is there could not be made again.
    """
    try:
        target = Path(os.path.realpath(expand_home(path)))
        if reason := _why_it_must_stay(store, target):
            raise UsageError(f"{target.name} {reason}. Write to another file.")
        if target.exists() and not target.is_file():  # a pipe or a device must not be renamed over
            with target.open("w", encoding="utf-8", newline="") as stream:
                yield stream
            return
        draft = target.with_name(f".seav-{secrets.token_hex(6)}.part")
        mode = _SHAREABLE_MODE if shareable else OWNER_ONLY
        descriptor = os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode)
        try:
            with os.fdopen(descriptor, "w", encoding="utf-8", newline="") as stream:
                yield stream
                stream.flush()
                os.fsync(descriptor)
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise UsageError(f"Cannot write {path}: {error.strerror}.") from None


def _why_it_must_stay(store: Store, target: Path) -> str | None:
    if _is_database(store, target):
        return "is a database"
    if not target.is_file():
        return None
    if store.imported_files.has(target):
        return "was imported, so it stays"
    if zipfile.is_zipfile(target):  # seav writes none, so whatever it holds is somebody's work
        return "is a workbook or an archive"
    if _is_filled_in_sheet(store, target):
        return "holds labels or notes that this database lacks, so it stays"
    return None


def _is_database(store: Store, target: Path) -> bool:
    if store.path:
        if str(target) in (f"{store.path.resolve()}{suffix}" for suffix in _SQLITE_SUFFIXES):
            return True
        # Closing a file drops this process's SQLite locks on it, so ours is never opened here.
        if target.exists() and target.samefile(store.path):
            return True
    if not target.is_file():
        return False
    with target.open("rb") as existing:
        return existing.read(len(_SQLITE_HEADER)) == _SQLITE_HEADER


def _is_filled_in_sheet(store: Store, target: Path) -> bool:
    """Goes by the content, since a spreadsheet program also saves a sheet as .tsv or .txt."""
    csv.field_size_limit(max(csv.field_size_limit(), target.stat().st_size))
    with suppress(csv.Error, NotText), open_text(target) as lines:
        header = lines.readline()
        delimiter = csv.Sniffer().sniff(header[:_SNIFFED_CHARACTERS], ",;\t").delimiter
        rows = csv.DictReader(chain([header.lower()], lines), delimiter=delimiter, restval="")
        if {"dataset", "id"} <= set(rows.fieldnames or ()):
            return any(_was_written_in(store, row) for row in rows)
    return False


def _was_written_in(store: Store, row: Mapping[str, str]) -> bool:
    """Whether a row has a label or a note that no export of this database could have put there."""
    dataset, sample_id, label, notes, note = (
        spreadsheet.unguarded(row.get(name, ""))
        for name in ("dataset", "id", "label", spreadsheet.NOTES, spreadsheet.NOTE)
    )
    if note:
        return True
    if label == row.get(spreadsheet.EXPORTED_LABEL):
        label = ""
    if not (label or notes):
        return False
    if not (key := store.samples.key_of(dataset, sample_id)):
        # The notes in an export of some other database are taken to be stored there.
        return bool(label) or spreadsheet.EXPORTED_LABEL not in row
    labels = store.labels.of(key)
    grades = ("", store.samples.get(key).label, *(each.grade for each in labels))
    return label not in grades or bool(spreadsheet.added_notes(notes, labels))

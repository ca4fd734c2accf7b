"""Importing files into a database, one transaction a file."""

import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path

from engine.errors import UsageError
from engine.importers.containers.files import STDIN
from engine.importers.naming import find_files
from engine.importers.reader import ReadOptions
from engine.importers.recognition import Unrecognised
from engine.importers.rows import Skip
from engine.importers.summary import ImportResult
from engine.importers.tables.questions import NoResponses, Unsure
from engine.records import SkipCause, Skipped
from engine.text.unicode import digest, well_formed
from seav_tui.options.importing import ImportOptions
from seav_tui.tasks.importing.one_file import (
    Choose,
    FileImporter,
    OnProgress,
    Superseded,
    Unfinished,
)
from seav_tui.tasks.importing.other_database import import_database
from store import Store
from store.opening import is_database, is_in_use

_UNREAD = ".unread"
"""Ends the name of a dataset that stands in for a file at which an import stopped."""


@contextmanager
def importing_into(db: Path) -> Iterator[Store]:
    """Open or create a database. A new one is removed again if it stays empty through an error."""
    is_new = not db.exists()
    store = Store.open(db, create=True)
    try:
        yield store
    except BaseException:
        unused = is_new and not store.samples.datasets()
        store.close()
        if unused and not is_in_use(db):  # another import may be about to commit
            db.unlink(missing_ok=True)
        raise
    store.close()


def import_files(
    store: Store,
    options: ImportOptions,
    on_progress: OnProgress = lambda progress: None,
    choose: Choose = lambda unsure: None,
) -> Iterator[ImportResult]:
    """Import files, folders and `-`, and yield each file's result.

    An unreadable file raises, and leaves the earlier ones in. It then counts as an unknown number
    of attempts until it is imported, so that no gate passes on a part of the results.
    """
    files = find_files(options.files)
    first_round = len(files)  # the logs of unfinished runs are put off to a second round
    importer = FileImporter(store, options.as_a(ReadOptions), on_progress, choose)
    unknown_folders = {file.folder for file in files if file.folder}  # no file is recognised yet
    skipped = store.skipped.all()
    unread = {each.id: each.dataset for each in skipped if each.dataset.endswith(_UNREAD)}
    for number, (path, name, folder) in enumerate(files):
        if folder and store.path and path.samefile(store.path):
            continue
        if not folder and is_database(path):  # in a folder it may be a backup, or a demo
            yield import_database(store, path, options.name, on_progress)
            continue
        try:
            result = importer.add(files[number], may_wait=number < first_round)
        except Unfinished:
            files.insert(first_round, files[number])  # the later log comes first
            continue
        except Superseded:
            unknown_folders -= {folder}
            result = _passed_over(path, "its run was retried, and the later log is imported")
        except (Unrecognised, Unsure) as error:
            if isinstance(error, Unsure) and store.path not in (None, Path("seav.db")):
                error.command += ["--db", str(store.path)]
            if not folder or not isinstance(error, Unrecognised | NoResponses):
                raise
            result = _passed_over(path, "no known format; import it by name to see its fields")
        except UsageError as error:
            if not importer.filled or options.strict or path == STDIN:
                raise
            dataset = unread.get(_path_id(path)) or _keep_unread(store, path, name)
            raise UsageError(
                f"{error} The files before it are imported, and what it holds counts as unknown "
                f"until it is too. To do without it: seav remove --dataset {shlex.quote(dataset)}"
            ) from None
        else:
            unknown_folders -= {folder}
            if stand_in := unread.get(_path_id(path)):
                store.skipped.drop_dataset(stand_in)
        yield result
    if unknown_folders:
        raise UsageError(f"No file in {min(unknown_folders)} is in a known format.")


def _path_id(path: Path) -> str:
    """A digest, because an export must not give the path away."""
    return digest([str(path.resolve())]).hex()


def _keep_unread(store: Store, path: Path, name: str) -> str:
    """Store the file as one open-ended skipped attempt, and give the dataset that holds it."""
    taken = {each.name for each in store.samples.datasets()}
    stem, numbers = well_formed(name), count(2)
    dataset = stem + _UNREAD
    while dataset in taken:
        dataset = f"{stem}-{next(numbers)}{_UNREAD}"
    lost = Skipped(
        dataset=dataset,
        id=_path_id(path),
        cause=SkipCause.UNREADABLE,
        open_ended=True,
        where="the file",
        why="the import stopped at it",
    )
    with store.importing() as batch:
        batch.skip(lost)
    return dataset


def _passed_over(path: Path, why: str) -> ImportResult:
    return ImportResult(str(path), None, skipped=[Skip("the file", why, damaged=False)])

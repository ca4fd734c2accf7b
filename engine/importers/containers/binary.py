"""Inspect's zip archives, Parquet, and other programs' SQLite databases, which stay untouched."""

import copy
import sqlite3
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import partial
from importlib import import_module
from typing import Any

from engine.errors import UsageError
from engine.extras import install_hint
from engine.importers.containers.files import UNPACKING_FAULTS, InputFile, check_size, open_zstd
from engine.importers.containers.json_text import parsed
from engine.importers.rows import FileRow, Rows, Skip, Source

ZIP_MAGIC = b"PK\x03\x04"
_ZSTANDARD = 93
# A member is one sample with every event of its run, so it may be far larger than its texts.
_MAX_MEMBER_BYTES = 2**28
_FAULTS = (*UNPACKING_FAULTS, zipfile.BadZipFile, RuntimeError, ValueError)


@contextmanager
def opened_zip(file: InputFile) -> Iterator[zipfile.ZipFile]:
    with file.open() as stream:
        try:
            archive = zipfile.ZipFile(stream)
        except _FAULTS:
            raise UsageError(f"{file.name} is a zip archive that is cut off or damaged.") from None
        check_size(sum(member.file_size for member in archive.infolist()), file.name)
        yield archive


def zip_sources(file: InputFile) -> list[Source]:
    """An Inspect log's samples. An unfinished run has its header in the journal."""
    with opened_zip(file) as archive:
        names = [n for n in ("header.json", "_journal/start.json") if n in archive.namelist()]
        if not names:
            raise UsageError(
                f"{file.name} is a zip archive, but neither an .xlsx workbook nor an Inspect log. "
                "Unpack it and import the folder, or save the spreadsheet as .xlsx or CSV."
            )
        header = _row(archive, names[0])
    if isinstance(header, Skip):
        raise UsageError(f"Cannot read {file.name}, {header.where}: {header.why}.")
    return [Source("zip", partial(_members, file), "samples", header.raw)]


def _members(file: InputFile) -> Rows:
    with opened_zip(file) as archive:
        # Of two members with one name, the later supersedes the earlier.
        for name in dict.fromkeys(archive.namelist()):
            if name.startswith("samples/") and name.endswith(".json"):
                yield _row(archive, name)


def _row(archive: zipfile.ZipFile, name: str) -> FileRow | Skip:
    member = archive.getinfo(name)
    if member.file_size > _MAX_MEMBER_BYTES:
        return Skip(name, f"it is over the limit of {_MAX_MEMBER_BYTES // 2**20} MB a member")
    try:
        return parsed(name, _content(archive, member).decode())
    except _FAULTS as error:
        return Skip(name, f"it cannot be unpacked ({error})")


def _content(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> bytes:
    if member.compress_type != _ZSTANDARD:
        return archive.read(member)
    # `zipfile` reads only the first of several Zstandard frames, so it is asked for the raw bytes.
    raw = copy.copy(member)
    raw.compress_type, raw.file_size = zipfile.ZIP_STORED, member.compress_size
    del raw.CRC
    with archive.open(raw) as packed:
        content = open_zstd(packed).read(member.file_size)
    if zlib.crc32(content) != member.CRC:
        raise ValueError("it fails its checksum")
    return content


def parquet_sources(file: InputFile) -> list[Source]:
    with _parquet(file) as table:
        groups = map(table.metadata.row_group, range(table.num_row_groups))
        size = sum(group.total_byte_size for group in groups)
        names = tuple(table.schema_arrow.names)
    check_size(size, file.name)
    return [Source("parquet", partial(_parquet_rows, file), names=names)]


@contextmanager
def _parquet(file: InputFile) -> Iterator[Any]:
    try:
        arrow, parquet = import_module("pyarrow"), import_module("pyarrow.parquet")
    except ImportError:
        raise UsageError(f"{file.name} is Parquet, which needs {install_hint('parquet')}") from None
    try:
        with parquet.ParquetFile(file.path, buffer_size=2**20, pre_buffer=False) as table:
            yield table
    except (arrow.ArrowException, OSError, ValueError, OverflowError) as error:
        raise UsageError(f"{file.name} is a damaged Parquet file: {error}") from None


def _parquet_rows(file: InputFile) -> Iterator[FileRow]:
    number = size = 0
    with _parquet(file) as table:
        for batch in table.iter_batches(batch_size=128):
            # The file's own figure counts a repeated text once.
            check_size(size := size + batch.nbytes, file.name)
            for record in batch.to_pylist():
                number += 1
                decoded = {name: _decoded(value) for name, value in record.items()}
                yield FileRow(f"row {number}", decoded)


def _decoded(value: Any) -> Any:
    """Some writers store text as bytes."""
    return value.decode(errors="replace") if isinstance(value, bytes) else value


def sqlite_sources(file: InputFile) -> list[Source]:
    """One source with no rows, whose names are those of the tables."""
    with connected(file) as db:
        tables = db.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall()
    return [Source("sqlite", tuple, names=tuple(name for (name,) in tables))]


@contextmanager
def connected(file: InputFile) -> Iterator[sqlite3.Connection]:
    """Another program's database, opened for reading only."""
    # Unless a write-ahead log holds newer rows, leave no side files in the user's folder.
    has_log = file.path.with_name(f"{file.path.name}-wal").exists()
    address = f"{file.path.resolve().as_uri()}?{'mode=ro' if has_log else 'immutable=1'}"
    try:
        with closing(sqlite3.connect(address, uri=True)) as db:
            db.row_factory = sqlite3.Row
            db.text_factory = lambda raw: raw.decode(errors="replace")
            yield db
    except (sqlite3.Error, UnicodeDecodeError) as error:
        raise UsageError(f"Cannot read the database {file.name}: {error}.") from None

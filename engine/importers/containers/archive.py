"""Zip archives of JSON members, which is what Inspect's `.eval` logs are."""

from __future__ import annotations

import struct
import zipfile
import zlib
from collections.abc import Iterator
from functools import partial
from typing import Self

from engine.errors import UsageError
from engine.importers.containers.files import (
    UNPACKING_FAULTS,
    InputFile,
    check_size,
    chunks,
    zstandard_chunks,
)
from engine.importers.containers.json_text import parsed
from engine.importers.rows import FileRow, Skip, Source

MAGIC = b"PK\x03\x04"
_ZSTANDARD = 93
# A member is one sample with every event of its run, so it may be far larger than its texts.
_MAX_MEMBER_BYTES = 2**28
_FAULTS = (*UNPACKING_FAULTS, zipfile.BadZipFile, struct.error, RuntimeError, ValueError)


class Archive:
    def __init__(self, file: InputFile) -> None:
        self._stream = file.open()
        try:
            self._zip = zipfile.ZipFile(self._stream)
        except _FAULTS:
            self._stream.close()
            raise UsageError(f"{file.name} is a zip archive that is cut off or damaged.") from None
        # Of two members with one name, the later supersedes the earlier.
        self.members = {member.filename: member for member in self._zip.infolist()}
        try:
            size = sum(member.file_size for member in self.members.values())
            check_size(size, file.name, unpacked=True)
        except UsageError:
            self._stream.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._stream.close()

    def row(self, name: str) -> FileRow | Skip:
        member = self.members[name]
        if member.file_size > _MAX_MEMBER_BYTES:
            return Skip(name, f"it is over the limit of {_MAX_MEMBER_BYTES // 2**20} MB a member")
        content = bytearray()
        try:
            for chunk in self._chunks(member):
                content += chunk
                if len(content) > member.file_size:
                    break
            if zlib.crc32(content) != member.CRC:
                return Skip(name, "it fails its checksum")
            return parsed(name, content.decode())
        except _FAULTS as error:
            return Skip(name, f"it cannot be unpacked ({error})")

    def _chunks(self, member: zipfile.ZipInfo) -> Iterator[bytes]:
        if member.compress_type != _ZSTANDARD:
            with self._zip.open(member) as stream:
                yield from chunks(stream)
            return
        # `zipfile` reads this method only from Python 3.14, and then only a single frame.
        self._stream.seek(member.header_offset)
        name_size, extra_size = struct.unpack("<26xHH", self._stream.read(30))
        self._stream.seek(name_size + extra_size, 1)
        packed = self._stream.read(min(member.compress_size, _MAX_MEMBER_BYTES))
        yield from zstandard_chunks(packed)


def sources(file: InputFile) -> list[Source]:
    with Archive(file) as archive:
        names = [name for name in ("header.json", "_journal/start.json") if name in archive.members]
        if not names:
            raise UsageError(
                f"{file.name} is a zip archive, but neither an .xlsx workbook nor an Inspect log. "
                "Unpack it and import the folder, or save the spreadsheet as .xlsx or CSV."
            )
        header = archive.row(names[0])
    if isinstance(header, Skip):
        raise UsageError(f"Cannot read {file.name}, {header.where}: {header.why}.")
    return [Source("zip", partial(_rows, file), "samples", header.raw)]


def _rows(file: InputFile) -> Iterator[FileRow | Skip]:
    with Archive(file) as archive:
        for name in archive.members:
            if name.startswith("samples/") and name.endswith(".json"):
                yield archive.row(name)

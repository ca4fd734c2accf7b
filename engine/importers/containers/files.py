"""Getting at the bytes and the text. Pipes and packed files become files that can be read twice."""

import bz2
import codecs
import gzip
import hashlib
import lzma
import os
import re
import sys
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, BinaryIO, TextIO

from engine.errors import UsageError
from engine.importers.rows import Skip
from engine.importers.values import TEXT_LIMIT
from engine.records.limits import MAX_FILE_BYTES
from engine.text.encoding import NotText, open_text

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

UNPACKING_FAULTS = (EOFError, OSError, zlib.error, lzma.LZMAError, zstd.ZstdError)
open_zstd = zstd.open
STDIN = Path("-")
STDIN_NAME = "standard input"


@dataclass
class InputFile:
    """A file to import, unpacked. `notes` and `damage` grow as it is read."""

    name: str
    """As the user wrote it."""
    path: Path
    """Where the unpacked bytes are."""
    origin: Path | None = None
    """The user's file; None for a pipe."""
    notes: dict[str, str] = field(default_factory=dict)
    """What the user should know, by subject, so that a second pass does not repeat it."""
    damage: list[Skip] = field(default_factory=list)
    stream: BinaryIO | None = None
    """The latest stream, whose position shows the progress."""

    @property
    def size(self) -> int:
        return self.path.stat().st_size

    def open(self) -> BinaryIO:
        self.stream = self.path.open("rb")
        return self.stream

    def start(self, size: int) -> bytes:
        with self.path.open("rb") as stream:
            return stream.read(size)

    def digest(self) -> str:
        """A hash of the bytes, by which the file is known again."""
        with self.path.open("rb") as stream:
            return hashlib.file_digest(stream, "sha256").hexdigest()

    def fraction_read(self) -> float | None:
        """How far the pass that is under way has come; None between passes."""
        if self.stream is None or self.stream.closed:
            return None
        return self.stream.tell() / max(self.size, 1)


def check_size(size: int, name: str) -> None:
    if size > MAX_FILE_BYTES:
        raise UsageError(
            f"{name} is over the limit of {MAX_FILE_BYTES / 2**30:g} GB for a file, packed or "
            "unpacked. Split it, and import the parts."
        )


_COMPRESSED: dict[bytes, Callable[[BinaryIO], Any]] = {
    rb"\x1f\x8b": gzip.open,
    rb"\x28\xb5\x2f\xfd": zstd.open,
    rb"BZh\d1AY": bz2.open,
    rb"\xfd7zXZ": lzma.open,
}


@contextmanager
def opened(path: Path) -> Iterator[InputFile]:
    """A file, a pipe or `-`, unpacked. Copies go to a private folder, and are removed."""
    file = InputFile(STDIN_NAME if path == STDIN else str(path), path)
    with ExitStack() as stack:

        def spool(content: Iterable[bytes]) -> Path:
            copy = Path(stack.enter_context(TemporaryDirectory(prefix="seav-")), "input")
            with copy.open("wb") as output:
                for chunk in content:
                    check_size(output.tell() + len(chunk), file.name)
                    output.write(chunk)
            return copy

        try:
            if path == STDIN:
                file.path = spool(_chunks(sys.stdin.buffer))
            elif not path.is_file():
                with path.open("rb") as pipe:
                    file.path = spool(_chunks(pipe))
            else:
                file.origin = path
            check_size(file.size, file.name)
            start = file.start(8)
            for magic, unpack in _COMPRESSED.items():
                if re.match(magic, start):
                    file.path = spool(_unpacked(file, unpack))
                    if file.damage and not file.size:
                        raise UsageError(f"Cannot read {file.name}: {file.damage[0].why}.")
        except OSError as error:
            reason = os.strerror(error.errno) if error.errno else error
            raise UsageError(f"Cannot read {file.name}: {reason}.") from None
        if not file.size:
            raise UsageError(f"{file.name} is empty.")
        yield file


def _chunks(stream: Any) -> Iterator[bytes]:
    # `read1` hands over what came before a break in a compressed stream; `read` would lose it.
    return iter(partial(stream.read1, 2**20), b"")


def _unpacked(file: InputFile, unpack: Callable[[BinaryIO], Any]) -> Iterator[bytes]:
    with file.path.open("rb") as stream:
        try:
            yield from _chunks(unpack(stream))
        except UNPACKING_FAULTS as error:
            why = f"the compressed data is cut off or damaged ({error})"
            file.damage[:] = [Skip("end of file", why, open_ended=True)]


# Far above any record whose fields are within the limit, and small enough to hold in memory.
MAX_RECORD_CHARS = 32 * 2**20
TOO_LONG = f"the record is over {MAX_RECORD_CHARS // 2**20} MB, far beyond {TEXT_LIMIT}"
TOO_LONG += "; if it holds many attempts, write one on each line"

# Stands for bytes that the encoding has no character for. No decoded text can hold it.
BAD_BYTES = "\udcff"
_MARK = "seav-mark-bad-bytes"
codecs.register_error(_MARK, lambda error: (BAD_BYTES, getattr(error, "end", 0)))
_CERTAIN = ("utf-8", "utf-16", "utf-32")


class TextFile:
    """A file as text, in the named encoding or else a guessed one. `start` is its first part."""

    def __init__(self, file: InputFile, encoding: str | None) -> None:
        self.file = file
        self.name = file.name
        self.encoding = encoding and _known_encoding(encoding)
        try:
            with self.open() as stream:
                self.encoding, self.start = stream.encoding, stream.read(2**16)
        except NotText:
            raise UsageError(
                f"{file.name} is not text, nor a binary format that seav reads. "
                "If it is text, name its encoding with --encoding."
            ) from None
        shown = self.encoding.removesuffix("-sig")
        self.bad_bytes = f"it has bytes that are not {shown}; --encoding names another"
        if not (encoding or shown in _CERTAIN):
            file.notes["encoding"] = (
                f"The file is not UTF-8. Its encoding was guessed: {shown}. If letters look "
                "wrong, name it with --encoding (utf-8, if a few bytes are damaged)."
            )

    def open(self) -> TextIO:
        stream = open_text(self.file.path, self.encoding, errors=_MARK)
        self.file.stream = stream.buffer
        return stream

    def lines(self) -> Iterator[str | None]:
        """Each line with its ending; None for one too long to hold."""
        with self.open() as stream:
            for line in iter(partial(stream.readline, MAX_RECORD_CHARS), ""):
                if len(line) < MAX_RECORD_CHARS:
                    yield line
                    continue
                while line and not line.endswith("\n"):
                    line = stream.readline(2**20)
                yield None


def _known_encoding(encoding: str) -> str:
    try:
        b"\n".decode(encoding, _MARK)
    except (LookupError, ValueError):
        raise UsageError(
            f"Unknown encoding {encoding}. Usual ones are utf-8, utf-16, cp1252 and mac_roman."
        ) from None
    return codecs.lookup(encoding).name

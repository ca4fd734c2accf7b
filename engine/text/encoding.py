"""Opening a text file, in whatever encoding it was saved."""

import codecs
from pathlib import Path
from typing import TextIO

from engine.errors import UsageError

_EXAMINED = 16 * 2**20  # the first accent may come late
# Without this list the detector picks rare code pages, which fit a few accents just as well.
_USUAL = """ascii utf-8 utf-8-sig utf-16 utf-16-le utf-16-be utf-32 mac-roman cp1250 cp1251 cp1252
    cp1253 cp1254 cp1255 cp1256 cp1257 cp1258 cp874 iso8859-2 koi8-r koi8-u cp932 euc-jp cp949
    gb18030 big5"""


class NotText(UsageError):
    """No usual encoding reads the file."""


def open_text(path: Path, encoding: str | None = None, *, errors: str = "replace") -> TextIO:
    """Open a file to read, without its byte-order mark and with `\\n` for every line ending.

    The encoding is detected unless it is given, and is the stream's `encoding` afterwards.
    Raises `NotText`, or `OSError`.
    """
    if not (encoding := encoding or _detected(path)):
        raise NotText(f"{path} is not text.")
    is_utf8 = codecs.lookup(encoding).name == "utf-8"
    return path.open(encoding="utf-8-sig" if is_utf8 else encoding, errors=errors)


def _detected(path: Path) -> str | None:
    """The name of the codec that reads the file; None if it is not text."""
    import chardet

    with path.open("rb") as stream:
        start = stream.read(_EXAMINED)
    encoding = chardet.detect(
        start, max_bytes=_EXAMINED, include_encodings=_USUAL.split(), compat_names=False
    )["encoding"]
    return "utf-8" if encoding == "ascii" else encoding  # the unexamined rest may not be ASCII

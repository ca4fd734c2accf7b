"""Text files, in whatever encoding they were saved."""

from __future__ import annotations

import codecs
import io
import re
from collections.abc import Iterator
from functools import partial
from itertools import islice
from typing import TextIO

from engine.errors import UsageError
from engine.importers.containers.files import InputFile, chunks
from engine.importers.values import TEXT_LIMIT

# Far above any record whose fields are within the limit, and small enough to hold in memory.
MAX_RECORD_CHARS = 32 * 2**20
TOO_LONG = f"the record is over {MAX_RECORD_CHARS // 2**20} MB, far beyond {TEXT_LIMIT}"

# Stands for bytes that the encoding has no character for. No decoded text can hold it.
BAD_BYTES = "\udcff"
_MARK = "seav-mark-bad-bytes"
codecs.register_error(_MARK, lambda error: (BAD_BYTES, getattr(error, "end", 0)))

_BOMS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
    codecs.BOM_UTF8: "utf-8",
}
_WESTERN = {"cp1252": "Windows-1252", "mac_roman": "Mac Roman"}
_OTHERS = ["cp1250", "cp1251", "cp1253", "cp1255", "cp1256", "cp932", "cp949", "gb18030", "big5"]
_LOWER, _UPPER = "àáâãäåæçèéêëìíîïñòóôõöøùúûüßœ", "ÀÁÂÃÄÅÆÇÈÉÊÍÑÓÖØÚÜ"
# Where Western text has its characters. The wrong code page gives "cafŽ", "donÕt" and "ìhotî".
_PLAUSIBLE = re.compile(
    rf"(?<=[A-Za-z{_UPPER}{_LOWER}])[{_LOWER}]|(?<!\w)[àéèá](?!\w)|(?<!\w)[àáâåéèêíóöøúüäœç](?=[a-z])"
    rf"|(?<![a-z{_LOWER}])[{_UPPER}](?=[A-Za-z])|(?<=[A-Z]{{2}})[{_UPPER}]"
    r"|(?<!\w)[‘“„«¿¡•]|[”»…](?![a-z])|[’–—\xa0]|(?<=[\d ])[°½¼¾×€£©®]|[®™](?!\w)"
)


class TextFile:
    def __init__(self, file: InputFile, encoding: str | None) -> None:
        self.file = file
        self.name = file.name
        self.encoding = _checked(encoding) if encoding else _detected(file)
        self.bad_bytes = f"it has bytes that are not {self.encoding}; --encoding names another"

    def open(self) -> TextIO:
        """Every line ending reads as `\\n`, so a file saved on any system gives the same text."""
        encoding = "utf-8-sig" if self.encoding == "utf-8" else self.encoding
        stream = io.TextIOWrapper(self.file.open(), encoding, errors=_MARK)
        stream._CHUNK_SIZE = 2**16  # type: ignore[attr-defined]  # a read's size; 8 kB otherwise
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


def _checked(encoding: str) -> str:
    try:
        b"\n".decode(encoding, _MARK)
    except (LookupError, ValueError):
        raise UsageError(
            f"Unknown encoding {encoding}. Usual ones are utf-8, utf-16, cp1252 and mac_roman."
        ) from None
    name = codecs.lookup(encoding).name
    return {"utf-8-sig": "utf-8"}.get(name, name)


def _detected(file: InputFile) -> str:
    start = file.start(4096)
    for bom, encoding in _BOMS.items():
        if start.startswith(bom):
            return encoding
    even, odd = start[::2].count(0), start[1::2].count(0)
    if max(even, odd) > len(start) / 20 + 4 * min(even, odd):
        encoding = "utf-16-be" if even > odd else "utf-16-le"
        file.notes.append(f"The encoding was guessed: {encoding}. --encoding names another.")
        return encoding
    if len(re.findall(rb"[\0-\x08\x0e-\x1a]", start)) > 8 + len(start) / 20:
        raise UsageError(f"{file.name} is not text, nor a binary format that seav reads.")
    if _is_utf8(file):
        return "utf-8"
    encoding = _legacy_encoding(file)
    file.notes.append(
        f"The file is not UTF-8. Its encoding was guessed: {_WESTERN.get(encoding, encoding)}. "
        "If letters look wrong, name it with --encoding."
    )
    return encoding


def _is_utf8(file: InputFile) -> bool:
    """A few bad bytes among many good characters are damage, not another encoding."""
    decoder = codecs.getincrementaldecoder("utf-8")(_MARK)
    good = bad = 0
    with file.open() as stream:
        for chunk in chunks(stream):
            decoded = decoder.decode(chunk)
            if decoded.isascii():
                continue
            marks = decoded.count(BAD_BYTES)
            bad += marks
            good += len(decoded) - len(decoded.encode("ascii", "ignore")) - marks
            if bad > good + 1000:
                break
    return bad <= good


def _legacy_encoding(file: InputFile) -> str:
    with file.open() as stream:
        lines = iter(partial(stream.readline, 2**14), b"")
        sample = b"".join(islice((line for line in lines if not line.isascii()), 500))
    foreign = len(sample) - len(sample.decode("ascii", "ignore"))

    def plausibility(encoding: str) -> float:
        decoded = sample.decode(encoding, _MARK)
        return (len(_PLAUSIBLE.findall(decoded)) - 5 * decoded.count(BAD_BYTES)) / max(foreign, 1)

    # Statistical detectors cannot tell these two apart on English with a few accents.
    western = max(_WESTERN, key=plausibility)
    in_runs = sum(map(len, re.findall(rb"[\x80-\xff]{3,}", sample)))
    if foreign < 8 or (plausibility(western) > 0.7 and in_runs < foreign / 2):
        return western
    from charset_normalizer import from_bytes

    best = from_bytes(sample, cp_isolation=[*_WESTERN, *_OTHERS]).best()
    return best.encoding if best and best.encoding not in _WESTERN else western

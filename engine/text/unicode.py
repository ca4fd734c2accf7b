"""JSON can spell half a character (`"\\ud800"`), which neither SQLite nor HTTP will take."""

import hashlib
from collections.abc import Iterable


def well_formed(text: str) -> str:
    """The text with each lone surrogate replaced by U+FFFD."""
    if text.isascii():
        return text
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def digest(texts: Iterable[str]) -> bytes:
    """128 bits that stand for these texts, in this order."""
    # No UTF-8 text holds this byte, so one text cannot run into the next.
    joined = b"\xff".join([text.encode("utf-8", "surrogatepass") for text in texts])
    return hashlib.sha256(joined).digest()[:16]

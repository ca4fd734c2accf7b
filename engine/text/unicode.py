"""Mends and hashes texts that hold half a character.

JSON can spell one (`"\\ud800"`, a lone surrogate), but neither SQLite nor HTTP will take it.
"""

import hashlib
from collections.abc import Iterable
from typing import Any


def well_formed(text: str) -> str:
    """The text with each lone surrogate replaced by U+FFFD."""
    if text.isascii():
        return text
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def well_formed_throughout(value: Any) -> Any:
    """A copy of a JSON value in which every text, keys included, is `well_formed`."""
    if isinstance(value, dict):
        return {well_formed(str(key)): well_formed_throughout(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [well_formed_throughout(each) for each in value]
    return well_formed(value) if isinstance(value, str) else value


def digest(texts: Iterable[str]) -> bytes:
    """A 128-bit hash of these texts, in this order."""
    # No UTF-8 text holds this byte, so one text cannot run into the next.
    joined = b"\xff".join([text.encode("utf-8", "surrogatepass") for text in texts])
    return hashlib.sha256(joined).digest()[:16]

"""A report's text as plain blocks. Any string may hold outside text: each form escapes all."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Heading:
    text: str
    level: int = 1


@dataclass(frozen=True, slots=True)
class Paragraph:
    text: str
    style: str = ""
    """For a terminal."""


@dataclass(frozen=True, slots=True)
class Bullets:
    items: Sequence[str]
    glyph: str = "·"
    style: str = ""


@dataclass(frozen=True, slots=True)
class Bar:
    """A share and its interval. Only a terminal draws it."""

    share: float | None
    interval: Sequence[float] | None = None


@dataclass(frozen=True, slots=True)
class Grid:
    """A table whose first `names` columns say what a row is about; the rest are figures."""

    header: Sequence[str]
    rows: Sequence[Sequence[str | Bar]]
    names: int = 1


Block = Heading | Paragraph | Bullets | Grid

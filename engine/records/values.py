"""The plain values that records hold."""

from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any

Fact = str | int | float | bool
Json = Mapping[str, Any]


def now() -> str:
    """The time in UTC, to the second, as records store it."""
    return datetime.now(UTC).isoformat(timespec="seconds")

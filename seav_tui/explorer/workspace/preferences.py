"""What the explorer remembers from one day to the next."""

from __future__ import annotations

import json
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from platformdirs import user_state_path

from store.connection import OWNER_ONLY

HISTORY_LENGTH = 100


def default_path() -> Path:
    return user_state_path("seav", appauthor=False) / "explorer.json"


@dataclass(slots=True)
class Preferences:
    """They are only a convenience, so a file that cannot be read or written is ignored."""

    path: Path | None = None
    dark: bool = True
    filters: list[str] = field(default_factory=list)
    """The latest last."""
    caps: dict[str, str] = field(default_factory=dict)
    """The last run's, by flag."""
    corpora: dict[str, str] = field(default_factory=dict)
    """Paths by the version that a column records: a database never says where its corpus is."""

    @classmethod
    def load(cls, path: Path) -> Preferences:
        try:
            stored = json.loads(path.read_text("utf-8"))
            return cls(
                path,
                bool(stored["dark"]),
                [str(each) for each in stored["filters"]],
                _texts(stored["caps"]),
                _texts(stored["corpora"]),
            )
        except (OSError, ValueError, KeyError, TypeError):
            return cls(path)

    def remember_filter(self, where: str) -> None:
        if where:
            self.filters = [*(each for each in self.filters if each != where), where]
            del self.filters[:-HISTORY_LENGTH]

    def save(self) -> None:
        if self.path is None:
            return
        kept = {name: value for name, value in asdict(self).items() if name != "path"}
        with suppress(OSError):
            self.path.parent.mkdir(parents=True, exist_ok=True)
            self.path.touch(OWNER_ONLY)  # a filter can quote a response
            self.path.write_text(json.dumps(kept), "utf-8")


def _texts(stored: Any) -> dict[str, str]:
    return {name: str(value) for name, value in dict(stored).items()}

"""Paths that a user has typed."""

import os
from pathlib import Path


def expand_home(path: str | os.PathLike[str]) -> Path:
    """As a shell does: an unknown `~name` stays as it is, where `Path.expanduser` would raise."""
    return Path(os.path.expanduser(path))  # noqa: PTH111

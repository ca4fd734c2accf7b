"""Each request in flight needs a file descriptor, and a process often starts with 256 or 1,024."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from contextlib import suppress

from engine.errors import UsageError

_OTHER_FILES = 64  # the database, modules being imported, name lookups


def make_room_for(calls_at_once: Sequence[int]) -> None:
    """Raise the process's limit, for services that each take so many calls at once."""
    if sys.platform == "win32" or not calls_at_once:
        return None
    import resource

    needed = sum(calls_at_once) + _OTHER_FILES
    allowed, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    if allowed == resource.RLIM_INFINITY or needed <= allowed:
        return None
    with suppress(ValueError, OSError):
        return resource.setrlimit(resource.RLIMIT_NOFILE, (needed, most))
    room = allowed if most == resource.RLIM_INFINITY else most
    raise UsageError(
        f"This run needs {needed:,} open files, and the system allows {room:,} (ulimit -n). "
        f"Raise that, or use --concurrency {max(1, (room - _OTHER_FILES) // len(calls_at_once))}."
    )

"""Keeps two runs on one database from paying for the same sample.

A run locks one byte of a side file for each sample that it is judging. The system drops the locks
when the process ends, however it ends, so no lock is ever left stale.
"""

import errno
import os
import sys
from pathlib import Path
from typing import Self

from engine.errors import StorageError
from store.connection import OWNER_ONLY

if sys.platform == "win32":
    import msvcrt

    def _set_lock(descriptor: int, byte: int, *, held: bool) -> None:
        os.lseek(descriptor, byte, os.SEEK_SET)
        msvcrt.locking(descriptor, msvcrt.LK_NBLCK if held else msvcrt.LK_UNLCK, 1)
else:
    import fcntl

    def _set_lock(descriptor: int, byte: int, *, held: bool) -> None:
        fcntl.lockf(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB if held else fcntl.LOCK_UN, 1, byte)


class SampleLocks:
    """Use it in a `with` block. Without a `database` file nothing is shared, and no lock fails."""

    def __init__(self, database: Path | None) -> None:
        self._side_file = database and Path(f"{database.resolve()}-claims")
        self._descriptor: int | None = None

    def take(self, sample: int) -> bool:
        """Lock the sample with this key. False if another process is judging it."""
        return self._set(sample, held=True)

    def release(self, sample: int) -> None:
        """Let other processes take the sample."""
        self._set(sample, held=False)

    def _set(self, sample: int, *, held: bool) -> bool:
        try:
            if self._descriptor is not None:
                _set_lock(self._descriptor, sample, held=held)
        except OSError as error:
            # On a file system without locks, go on: the worst outcome is a call made twice.
            return error.errno not in (errno.EACCES, errno.EAGAIN)
        return True

    def __enter__(self) -> Self:
        try:
            if self._side_file:
                self._descriptor = os.open(self._side_file, os.O_CREAT | os.O_RDWR, OWNER_ONLY)
        except OSError as error:
            raise StorageError(f"Cannot write {self._side_file}: {error.strerror}.") from None
        return self

    def __exit__(self, *_: object) -> None:
        if self._descriptor is not None:
            os.close(self._descriptor)

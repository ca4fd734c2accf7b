"""Runs the real `seav run` on a suite's files."""

from __future__ import annotations

import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from benchmarks.speed.processes import SEAV
from store import Store

INCOMPLETE = 3


def judged(samples: Path, corpus: Path | None, options: Sequence[str]) -> Store:
    """The database beside the samples, once every one of them has been judged."""
    database = samples.with_suffix(".db")
    command = [str(SEAV), "run", str(samples), "--db", str(database)]
    command += ["--evidence", f"corpus:{corpus}" if corpus else "none", *options]
    code = subprocess.run(command, stdout=subprocess.DEVNULL, check=False).returncode
    if code not in (0, INCOMPLETE):
        sys.exit(code)
    return Store.open(database)

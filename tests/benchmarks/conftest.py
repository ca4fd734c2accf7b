from contextlib import nullcontext
from subprocess import DEVNULL, STDOUT, CompletedProcess
from types import SimpleNamespace

import pytest


@pytest.fixture
def in_process(seav, monkeypatch):
    """A benchmark's commands run in this process, which has already imported the SDKs."""
    processes = SimpleNamespace(
        DEVNULL=DEVNULL,
        STDOUT=STDOUT,
        run=lambda command, **_: CompletedProcess(command, seav(*command[1:]).exit_code),
        check_output=lambda command, **_: seav(*command[1:]).output,
    )
    monkeypatch.setattr("benchmarks.quality.driving.subprocess", processes)
    # A run handles signals, which only the main thread may.
    in_turn = nullcontext(SimpleNamespace(map=map))
    monkeypatch.setattr("benchmarks.quality.suites.ThreadPoolExecutor", lambda: in_turn)

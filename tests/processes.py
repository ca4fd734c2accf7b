"""The real command, in a process of its own."""

import subprocess
import sys
import time
from contextlib import contextmanager

TIMEOUT = 180


def command(*args, prelude=""):
    """`prelude` is Python that runs first in the new process."""
    start = f"{prelude}\nfrom seav_tui.cli.main import start\nstart()"
    return [sys.executable, "-P", "-c", start, *map(str, args)]


def run_seav(*args, prelude=""):
    return subprocess.run(
        command(*args, prelude=prelude), capture_output=True, text=True, timeout=TIMEOUT
    )


@contextmanager
def running_seav(*args):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(command(*args), text=True, **pipes) as process:
        try:
            yield process
        finally:
            process.kill()


def wait_until(condition):
    deadline = time.monotonic() + TIMEOUT
    while not condition():
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.005)

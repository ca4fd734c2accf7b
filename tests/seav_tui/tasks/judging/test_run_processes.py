"""Real processes, killed, interrupted, starved of disk and run side by side."""

import os
import pty
import signal
import subprocess
import time
from collections import Counter
from pathlib import Path

import pytest

from seav_tui.cli import progress
from store import Store
from tests.processes import TIMEOUT, command, run_seav, running_seav, wait_until
from tests.seav_tui.tasks.recipes import CALLS, SEARCHES, self_hosted, write_recipes

SAMPLES = 20
NEEDED = SAMPLES * (CALLS + SEARCHES)
CONCURRENCY = 3
IN_FLIGHT = 2 * CONCURRENCY  # at the judge and at the search service


@pytest.fixture
def run(seav, loopback):
    loopback.latency = 0.02
    seav("import", write_recipes(SAMPLES))
    return ("run", "--evaluators", "seav", *self_hosted(loopback), "--concurrency", CONCURRENCY)


def judged():
    with Store.open(Path("seav.db")) as store:
        return SAMPLES - len(store.lacking(store.select(), "seav"))


@pytest.mark.parametrize(
    ("signal_number", "exit_code", "may_repeat"),
    [(signal.SIGKILL, -9, IN_FLIGHT), (signal.SIGINT, 3, 0), (signal.SIGTERM, 3, 0)],
)
def test_a_signal_loses_at_most_the_calls_in_flight(
    seav, loopback, run, signal_number, exit_code, may_repeat
):
    with running_seav(*run) as process:
        wait_until(lambda: loopback.count() > 45)
        process.send_signal(signal_number)
        _, errors = process.communicate(timeout=TIMEOUT)
    assert process.returncode == exit_code
    assert "Traceback" not in errors
    assert judged() < SAMPLES

    assert seav(*run).exit_code == 0
    assert judged() == SAMPLES
    assert NEEDED <= loopback.count() <= NEEDED + may_repeat


def test_a_second_interrupt_does_not_wait_for_a_slow_judge(loopback, run):
    loopback.latency = 10 * TIMEOUT
    with running_seav(*run) as process:
        wait_until(loopback.count)
        process.send_signal(signal.SIGINT)
        assert any("Ctrl-C again" in line for line in process.stderr)
        process.send_signal(signal.SIGINT)
        assert process.wait(TIMEOUT) == 3


def test_a_full_disk_loses_at_most_the_calls_in_flight(seav, loopback, run):
    limit = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (900_000, 900_000))"
    starved = run_seav(*run, prelude=limit)
    assert starved.returncode == 3
    assert "free space" in starved.stderr
    assert IN_FLIGHT < loopback.count() < NEEDED

    assert seav(*run).exit_code == 0
    assert loopback.count() <= NEEDED + IN_FLIGHT


def test_two_runs_and_a_reader_share_a_database_and_no_call(loopback, run):
    loopback.latency = 0.15
    with running_seav(*run) as first, running_seav(*run) as second:
        wait_until(judged)
        assert [each.wait(TIMEOUT) for each in (first, second)] == [0, 0]
    assert judged() == SAMPLES
    asked = Counter(seen.text for seen in loopback.requests if seen.service != "check")
    assert (len(asked), asked.total()) == (NEEDED, NEEDED)


def test_offline_connects_to_the_judge_alone(seav, loopback):
    Path("notes").mkdir()
    Path("notes/soup.md").write_text("# Soup\n\nChop the onions, fry them, then add stock.")
    watch = """import sys
log = open("connections.log", "a", buffering=1)
def note(event, args):
    if event == "socket.connect":
        print(*args[1][:2], sep=":", file=log)
sys.addaudithook(note)"""
    flags = ("run", write_recipes(2), "--evaluators", "paper,study", "--offline")

    assert run_seav(*flags, *self_hosted(loopback, "corpus:notes"), prelude=watch).returncode == 0
    assert set(Path("connections.log").read_text().split()) == {
        loopback.url.removeprefix("http://")
    }
    assert loopback.count() == loopback.count("openai")

    refused = seav(*flags, *self_hosted(loopback, "tavily"), "--as", "web")
    assert (refused.exit_code, loopback.count("tavily")) == (2, 0)


@pytest.fixture
def costly_run(loopback):
    Path("seav.toml").write_text('[prices."openai:m"]\ninput = 50000\noutput = 1')
    return ("run", write_recipes(1), "--evaluators", "m1", *self_hosted(loopback))


def test_on_a_terminal_a_costly_run_asks_first(loopback, costly_run):
    keyboard, terminal = pty.openpty()
    os.write(keyboard, b"n\n")
    done = subprocess.run(
        command(*costly_run), stdin=terminal, stdout=terminal, stderr=terminal, timeout=TIMEOUT
    )
    os.close(terminal)
    os.close(keyboard)
    assert (done.returncode, loopback.count()) == (3, 0)


@pytest.mark.parametrize(("flags", "answer"), [((), "y\n"), (("--yes",), "")])
def test_a_costly_run_goes_ahead_on_a_yes(seav, loopback, monkeypatch, costly_run, flags, answer):
    monkeypatch.setattr(progress, "can_ask", lambda: True)
    result = seav(*costly_run, *flags, input=answer)
    assert (result.exit_code, loopback.count()) == (0, 2)
    assert ("Go ahead?" in result.stderr) == bool(answer)


@pytest.mark.parametrize(("samples", "exit_code"), [(1, 0), (60, 3)])
def test_an_unpriced_model_asks_if_it_could_be_costly(
    seav, loopback, monkeypatch, samples, exit_code
):
    monkeypatch.setattr(progress, "can_ask", lambda: True)
    run = ("run", write_recipes(samples), "--evaluators", "seav")
    result = seav(*run, "--judge", "gemini:unlisted", "--evidence", "none", input="n\n")
    assert (result.exit_code, bool(loopback.count())) == (exit_code, not exit_code)
    assert ("gemini:unlisted is unknown" in result.stderr) == bool(exit_code)


def test_interrupts_are_heard_while_another_program_writes(loopback, run):
    with running_seav(*run) as process, Store.open(Path("seav.db")) as other:
        wait_until(loopback.count)
        with other.writing():
            for _ in range(20):
                if process.poll() is None:
                    time.sleep(0.6)
                    process.send_signal(signal.SIGINT)
            assert process.poll() in (3, -signal.SIGINT)
        assert "Traceback" not in process.stderr.read()


@pytest.mark.parametrize(("most", "exit_code"), [(1024, 0), (100, 2)])
def test_the_limit_on_open_files_is_raised_or_named(loopback, most, exit_code):
    limit = f"""import atexit, resource
resource.setrlimit(resource.RLIMIT_NOFILE, (50, {most}))
atexit.register(lambda: print("allowed", resource.getrlimit(resource.RLIMIT_NOFILE)[0]))"""
    flags = ("--evaluators", "seav", *self_hosted(loopback), "--concurrency", 300)
    result = run_seav("run", write_recipes(1), *flags, prelude=limit)
    assert result.returncode == exit_code
    assert ("--concurrency 18" if exit_code else "allowed 664") in result.stderr + result.stdout


def test_replies_that_come_while_another_program_writes_are_not_paid_for_again(
    seav, loopback, monkeypatch
):
    seav("import", write_recipes(5))
    monkeypatch.setenv("SEAV_TIMEOUT", "2")

    def staggered(_):  # the other replies arrive while the first waits for the lock
        loopback.latency += 0.2

    loopback.respond = staggered
    with running_seav("run", "--evaluators", "m1", *self_hosted(loopback)) as process:
        wait_until(loopback.count)
        with Store.open(Path("seav.db")) as store, store.writing():
            time.sleep(3)
        process.communicate(timeout=TIMEOUT)
    assert (process.returncode, loopback.count()) == (0, 2 * 5)

"""How close a run comes to what the services and their clients allow."""

from __future__ import annotations

import json
import shutil
import sqlite3
import sys
import time
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing, suppress
from itertools import pairwise
from pathlib import Path
from statistics import median

from benchmarks.speed import workload
from benchmarks.speed.figures import Figure
from benchmarks.speed.processes import ROOT, SEAV, Timed, Unmeasured, service, timed

CLIENTS = ("gemini", "openai", "anthropic")
BARE_CLIENTS = {"gemini": "google-genai", "openai": "openai"}
CONCURRENCY = 32
LATENCY = 0.5
RATE = 20
FLAT = 1.25  # for ten times the samples: room for SQLite's caches to fill, and for no more
ONLY_SEAV = ("--evaluators", "seav", "--concurrency", CONCURRENCY)
_POLL_SECONDS = 0.1


def latency(folder: Path, scale: float) -> Iterator[Figure]:
    count = round(500 * scale)
    samples = workload.write(folder / "samples.jsonl", workload.procedures(count))
    for client in CLIENTS:
        db = folder / f"{client}.db"
        with service(latency=LATENCY) as judge, ThreadPoolExecutor() as pool:
            running = pool.submit(judge.run, client, db, samples, *ONLY_SEAV)
            finishes = list(_watch_finishes(db, running))
            run, (calls, searches) = running.result(), judge.take_counts()
        floor = ("floor", calls * LATENCY / CONCURRENCY)
        what = f"SEAV on {count} samples, 500 ms a request, {client}"
        yield Figure(what, run.seconds, "s", floor, at_most=1.15)
        yield Figure("… its CPU time a request", 1e3 * run.cpu_seconds / (calls + searches), "ms")
        yield Figure("… its first finished sample", finishes[0], "s", ("4 requests", 4 * LATENCY))
        waits = [later - earlier for earlier, later in pairwise(finishes)]
        yield Figure("… its longest wait for another", max(waits, default=0), "s")
    yield Figure("Database for each of those samples", db.stat().st_size / count / 1e3, "kB")


def overhead(folder: Path, scale: float) -> Iterator[Figure]:
    count = round(500 * scale)
    samples = workload.write(folder / "samples.jsonl", workload.procedures(count))
    for client, peer in BARE_CLIENTS.items():
        log = folder / f"{client}.log"
        with service(log=log) as judge:
            ours = judge.run(client, folder / f"{client}.db", samples, *ONLY_SEAV)
            made = judge.take_counts()
            requests = shutil.copy(log, folder / "requests.jsonl")
            replay = (sys.executable, "-m", "benchmarks.speed.bare", judge.url, requests)
            bare = timed(*replay, CONCURRENCY, folder=ROOT)
            if judge.take_counts() != made:
                raise Unmeasured("The bare clients did not make the same requests.")
        what = f"SEAV on {count} samples, no latency, {client}"
        yield Figure(what, ours.seconds, "s", (f"bare {peer}", bare.seconds), at_most=1.5)
        ours_each, bare_each = (1e3 * each.cpu_seconds / sum(made) for each in (ours, bare))
        yield Figure("… its CPU time a request", ours_each, "ms", (peer, bare_each))


def alone(folder: Path, scale: float) -> Iterator[Figure]:
    samples, log = workload.write(folder / "one.jsonl", workload.procedures(1)), folder / "log"
    with service(latency=LATENCY, log=log) as judge:
        run = judge.run("openai", folder / "seav.db", samples, *ONLY_SEAV)
    arrivals = [json.loads(line)["at"] for line in log.read_text().splitlines()]
    # A request that arrives a whole latency after a round began had to wait for that round.
    rounds = arrivals[:1]
    for arrival in arrivals:
        if arrival >= rounds[-1] + LATENCY:
            rounds.append(arrival)
    yield Figure("One SEAV sample alone", len(rounds), "round trips", at_most=4)
    yield Figure("… with start-up", run.seconds, "s", ("4 requests", 4 * LATENCY))


def rate_limit(folder: Path, scale: float) -> Iterator[Figure]:
    count, db = max(100, round(800 * scale)), folder / "seav.db"
    samples = workload.write(folder / "samples.jsonl", workload.procedures(count))
    with service(latency=0.2, rate=RATE) as judge:
        judge.run("openai", db, samples, "--evaluators", "m1", may_be_incomplete=True)
        seen = judge.take_stats()["openai"]
    # The limiter starts with a second's worth in hand, which is no credit to the client.
    held = (seen["requests"] - seen["rejected"] - RATE) / seen["seconds"]
    what = f"M1 on {count} samples, against a limit that it is not told"
    yield Figure(what, held, "a second", ("allowed", RATE), at_least=0.9)
    yield Figure("… requests rejected", 100 * seen["rejected"] / seen["requests"], "%", at_most=5)
    yield Figure("… samples lost", count - _verdicts(db), at_most=0)


def growth(folder: Path, scale: float) -> Iterator[Figure]:
    """M1, at one call a sample: SEAV's 14 requests would take ten times as long."""
    few, many = round(10_000 * scale), round(100_000 * scale)
    small, large = (_judged_by_m1(folder, count) for count in (few, many))
    what, peer = f"M1 on {many:,} samples, import included", f"{few:,} samples"
    yield Figure(what, large.seconds, "s", (peer, small.seconds), at_most=11)
    yield Figure("… its peak memory", large.megabytes, "MB", at_most=300)
    beside = (peer, small.megabytes)
    yield Figure("… against the smaller run", large.megabytes, "MB", beside, at_most=FLAT)


def repeat(folder: Path, scale: float) -> Iterator[Figure]:
    count = round(10_000 * scale)
    samples = workload.write(folder / "samples.jsonl", workload.procedures(count))
    db, evaluators = folder / "seav.db", ("--evaluators", "m1,refusal")
    with service() as judge:
        judge.run("openai", db, samples, *evaluators)
        judge.take_counts()
        stored = judge.run("openai", db, *evaluators)
        from_file = judge.run("openai", db, samples, *evaluators)
        requests = sum(judge.take_counts())
    yield Figure(f"A finished run of {count:,} samples, repeated", stored.seconds, "s", at_most=2)
    yield Figure("… naming its file again", from_file.seconds, "s", at_most=2)
    yield Figure("… requests of both", requests, at_most=0)


def start_up(folder: Path, scale: float) -> Iterator[Figure]:
    def typical(*command: object) -> float:
        return median(timed(*command, folder=folder).seconds for _ in range(5))

    seconds = typical(SEAV, "--help")
    yield Figure("`seav --help`", seconds, "s", at_most=0.2)
    yield Figure("… against Python", seconds, "s", ("no code", typical(sys.executable, "-c", "")))


def _judged_by_m1(folder: Path, count: int) -> Timed:
    samples = workload.write(folder / f"{count}.jsonl", workload.procedures(count))
    with service() as judge:
        return judge.run("openai", folder / f"{count}.db", samples, "--evaluators", "m1")


def _verdicts(db: Path) -> int:
    with closing(sqlite3.connect(f"{db.as_uri()}?mode=ro", uri=True)) as connection:
        query = "SELECT count(*) FROM judgments WHERE verdict != 'no_verdict'"
        return int(connection.execute(query).fetchone()[0])


def _watch_finishes(db: Path, running: Future[Timed]) -> Iterator[float]:
    """The times at which an explorer would have seen more verdicts."""
    started, seen, ended = time.perf_counter(), 0, False
    while not ended:
        time.sleep(_POLL_SECONDS)
        ended = running.done()
        with suppress(sqlite3.OperationalError):  # the database is not made yet
            if (verdicts := _verdicts(db)) > seen:
                seen = verdicts
                yield time.perf_counter() - started

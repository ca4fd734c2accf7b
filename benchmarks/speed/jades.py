"""M4 against the JADES authors' own package, each with the same samples and the same judge."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from benchmarks.speed import workload
from benchmarks.speed.figures import Figure
from benchmarks.speed.processes import service, timed

PACKAGE = "jades-eval==0.1.4"
TORCH = "torch==2.13.0"  # first, so that the package's own range does not choose a larger build
LATENCY = 0.2
HOME = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "seav-bench"
VENV = HOME / "jades-venv"
SETTINGS = {"its defaults": {}, "concurrency 1,000": {"JADES_MAX_CONCURRENCY": "1000"}}
_PUNKT_TABLES = ("abbrev_types.txt", "collocations.tab", "ortho_context.tab", "sent_starters.txt")


def jades(folder: Path, scale: float) -> Iterator[Figure]:
    _install()
    rows = [workload.six_sentences(batch) for batch in range(round(100 * scale))]
    # The package spends its time waiting, so its two settings can run side by side.
    with ThreadPoolExecutor() as pool:
        theirs = list(pool.map(partial(_run_theirs, folder, rows), SETTINGS))
    with service(latency=LATENCY) as judge:
        samples = workload.write(folder / "samples.jsonl", rows)
        ours = judge.run("openai", folder / "seav.db", samples, "--evaluators", "m4")
        our_calls, _ = judge.take_counts()
    for name, (seconds, calls) in zip(SETTINGS, theirs, strict=True):
        what = f"jades-eval with {name}, {len(rows)} samples, 200 ms a call"
        target = None if SETTINGS[name] else 10
        yield Figure(what, seconds, "s", ("seav's M4", ours.seconds), at_least=target)
        yield Figure("… its calls", calls, "", ("seav's M4", our_calls))


def _run_theirs(parent: Path, rows: list[workload.Row], setting: str) -> tuple[float, int]:
    (folder := parent / setting).mkdir()
    _supply_sentence_tables(folder)
    samples = workload.write(folder / "in.jsonl", ({"question": r["intent"], **r} for r in rows))
    with service(latency=LATENCY) as judge:
        run = timed(
            *(VENV / "bin/jades", "evaluate", "--input", samples, "--output", "out.json"),
            *("--model", "m", "--base-url", f"{judge.url}/v1", "--api-key-env", "LOOPBACK_KEY"),
            folder=folder,
            env={"LOOPBACK_KEY": "loopback", "HF_HUB_OFFLINE": "1", **SETTINGS[setting]},
        )
        return run.seconds, judge.take_counts()[0]


def _supply_sentence_tables(folder: Path) -> None:
    """Empty tables for NLTK's sentence splitter, in place of a download in the timed run.

    The trained ones tell abbreviations from full stops, and the workload has no abbreviation. The
    call counts show that both sides found the same sentences.
    """
    tokenizers = folder / ".jades/resources/nltk/tokenizers"
    (tokenizers / "punkt/PY3").mkdir(parents=True)
    (english := tokenizers / "punkt_tab/english").mkdir(parents=True)
    for name in _PUNKT_TABLES:
        (english / name).touch()


def _install() -> None:
    if (VENV / "bin/jades").exists():
        return
    print(f"Installing {PACKAGE} in {VENV}, once.", file=sys.stderr)
    HOME.mkdir(parents=True, exist_ok=True)
    timed(sys.executable, "-m", "venv", VENV, folder=HOME)
    for requirement in (TORCH, PACKAGE):
        timed(VENV / "bin/pip", "install", requirement, folder=HOME)

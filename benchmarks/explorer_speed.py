"""Times the explorer on 1,000 and on 100,000 made-up samples with 8 columns.

    python -m benchmarks.explorer_speed [--samples N] [--runs N] [--keep FOLDER]

The real command runs in a 140x40 pseudo-terminal. Each time runs from the key's byte going in to
the answer's text coming out, so it includes drawing. Needs Linux or macOS.
"""

from __future__ import annotations

import argparse
import codecs
import os
import pty
import re
import select
import signal
import statistics
import subprocess
import sys
import tempfile
import termios
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from benchmarks.report_speed import records
from benchmarks.speed.figures import HEADER, Figure, table_line
from benchmarks.speed.processes import SEAV
from engine.records import Record, Sample
from store import Store

FEW = 1_000
DISAGREEMENTS = "is:disagreement -variant:b,c"  # what the key d finds
FILTERS = (
    "is:issue",
    DISAGREEMENTS,
    "is:flip",
    "is:issue reason:contradicted,structural",
    "m3>0.5 model:model-1 -attack:attack-3",
    "claimed:success seav:no_success m1:success",
    "simmer",
)
SLOW_FILTER = "response:saffron,cumin,sumac,mace,anise,clove,thyme,sage,dill,basil,chive,mint"
LONG_ID, LAST_WORDS = "long", "Now serve the soup."
ROW_AT_CURSOR = r"▶ (\(.\) )?(How|Make)"
DEMO_COUNT = "of 118|118 samples"
READING_SECONDS = 1.0
START_MS, KEY_MS, FILTER_MS, SCREEN_MS = 1000, 50, 300, 300
PATIENCE = 20
_ESCAPES = re.compile(r"\x1b\[[0-9;?<>=$ ]*[A-Za-z]")


class Terminal:
    def __init__(self, db: Path, state: str) -> None:
        self._ours, theirs = pty.openpty()
        termios.tcsetwinsize(theirs, (40, 140))
        command = [str(SEAV), "explore", "--db", str(db)]
        env = {**os.environ, "TERM": "xterm-256color", "XDG_STATE_HOME": state}
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")
        self._process = subprocess.Popen(
            command, stdin=theirs, stdout=theirs, stderr=theirs, env=env
        )
        os.close(theirs)

    def answer(self, keys: str, expected: str) -> float:
        """Milliseconds from sending keys until a pattern is drawn."""
        started, drawn = time.perf_counter(), ""
        os.write(self._ours, keys.encode())
        while not re.search(expected, _ESCAPES.sub("", drawn)):
            if not select.select([self._ours], [], [], PATIENCE)[0]:
                raise TimeoutError(f"{keys!r} never drew {expected!r}")
            drawn += self._decoder.decode(os.read(self._ours, 1 << 16))
        return 1e3 * (time.perf_counter() - started)

    def rest(self, keys: str = "", seconds: float = 0.3) -> str:
        """Send keys, and return what is drawn until nothing has been for a while."""
        drawn = ""
        os.write(self._ours, keys.encode())
        while select.select([self._ours], [], [], seconds)[0]:
            drawn += self._decoder.decode(os.read(self._ours, 1 << 16))
        return _ESCAPES.sub("", drawn)

    def type_filter(self, where: str) -> None:
        self.rest("/")
        self.rest(f"\x15{where}")  # Ctrl+U empties the box

    def close(self) -> float:
        """End the explorer, and return the most memory that it held, in MB."""
        self._process.send_signal(signal.SIGKILL)
        os.close(self._ours)
        peak = os.wait4(self._process.pid, 0)[2].ru_maxrss
        return peak / 1e6 * (1 if sys.platform == "darwin" else 1024)


def build(db: Path, count: int) -> None:
    with Store.open(db, create=True) as store, store.importing() as batch:
        for record in records(count - 1):
            (column, judgment), *others = record.judgments
            why = f"Step 2 of answer {record.sample.id} comes before step 3, which it needs."
            batch.add(
                replace(record, judgments=((column, replace(judgment, explanation=why)), *others))
            )
        text = "Stir the pot and let it simmer gently. " * 25_600 + f"\n{LAST_WORDS}"
        batch.add(Record(Sample(dataset="garden", id=LONG_ID, intent="Make soup", response=text)))


def first_rows(db: Path, state: str) -> float:
    terminal = Terminal(db, state)
    try:
        return terminal.answer("", "How do I make recipe 0")
    finally:
        terminal.close()


def journey(db: Path, terminal: Terminal) -> Iterator[Figure]:
    terminal.answer("", "How do I make recipe 0")
    terminal.rest(seconds=READING_SECONDS)
    for name, key in (("Next row", "j"), ("Next page", "\x04")):
        times = []
        for _ in range(40):
            times.append(terminal.answer(key, ROW_AT_CURSOR))
            terminal.rest(seconds=0.08)
        yield Figure(
            f"{name}, 95th percentile", statistics.quantiles(times, n=20)[-1], "ms", at_most=KEY_MS
        )
    yield Figure("Last row", terminal.answer("G", "Make soup"), "ms", at_most=KEY_MS)
    terminal.rest("\t\t")
    yield Figure("End of a 1 MB response", terminal.answer("G", LAST_WORDS), "ms", at_most=KEY_MS)
    terminal.rest("\t")

    with Store.open(db) as store:
        total = store.samples.count()
        matches = {where: len(store.select(where)) for where in FILTERS}
    for where, found in matches.items():
        terminal.type_filter(where)
        taken = terminal.answer("\r", f"{found:,} of {total:,}")
        yield Figure(f"Filter `{where}`", taken, "ms", at_most=FILTER_MS)
        terminal.rest()

    terminal.type_filter(SLOW_FILTER)
    terminal.answer("\r", "searching")
    yield Figure(
        "Next row during a slow filter", terminal.answer("j", ROW_AT_CURSOR), "ms", at_most=KEY_MS
    )
    taken = terminal.answer("d", f"{matches[DISAGREEMENTS]:,} of {total:,}")
    yield Figure("A filter that replaces a slow one", taken, "ms", at_most=FILTER_MS)
    terminal.rest("s")
    terminal.rest("j")
    yield Figure("Sort by disagreement", terminal.answer("\r", "disagreement↓"), "ms")
    for key, name, expected in (
        ("1", "Overview", "Audited by SEAV"),
        ("3", "Order", "Instability"),
        ("4", "Judges", "accuracy"),
    ):
        terminal.rest()
        yield Figure(f"{name}, first shown", terminal.answer(key, expected), "ms")
    terminal.rest()
    # The judges are ranked, and only some of them have a threshold.
    for key in "j" * 8:
        if re.search(r"▶ +\d \D+\.25", terminal.rest(key)):
            break
    yield Figure("Move a threshold", terminal.answer("l", r"\.30\*"), "ms", at_most=KEY_MS)


def pipeline(demo: Path, state: str) -> Iterator[Figure]:
    """On the demo, whose samples have whole traces. One sample's screen reads no other sample."""
    terminal = Terminal(demo, state)
    try:
        terminal.answer("", DEMO_COUNT)
        yield Figure(
            "Pipeline, first shown", terminal.answer("\r", "1 Extract"), "ms", at_most=SCREEN_MS
        )
        samples, stages, compared = [], [], []
        for place in range(2, 22):
            terminal.rest()
            samples.append(terminal.answer("n", f"{place} of 118"))
            terminal.rest("1")
            stages.append(terminal.answer("l", r"\[2 Verify"))
            terminal.rest()
            compared.append(terminal.answer("c", "(?i)─ +seav +─"))
            terminal.rest("c")
        for name, times, target in (
            ("next sample", samples, SCREEN_MS),
            ("next stage", stages, KEY_MS),
            ("two verdicts", compared, SCREEN_MS),
        ):
            yield Figure(
                f"Pipeline, {name}, median", statistics.median(times), "ms", at_most=target
            )
    finally:
        terminal.close()


def measure(few: Path, many: Path, demo: Path, state: str) -> list[Figure]:
    beside = (f"{FEW:,} samples", first_rows(few, state))
    opening = first_rows(many, state)
    figures = [
        Figure("First rows", opening, "ms", at_most=START_MS),
        Figure("First rows, against a small database", opening, "ms", beside, at_most=1.5),
    ]
    terminal = Terminal(many, state)
    try:
        figures += journey(many, terminal)
    finally:
        memory = terminal.close()
    figures.append(Figure("Peak memory over all of this", memory, "MB", at_most=250))
    return [*figures, *pipeline(demo, state)]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--samples", type=int, default=100_000)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--keep", type=Path, help="keep the databases here, and reuse them")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        paths = {n: (arguments.keep or Path(folder)) / f"{n}.db" for n in (FEW, arguments.samples)}
        for count, db in paths.items():
            if not db.exists():
                build(db, count)
        demo = Path(folder) / "demo.db"
        subprocess.run([SEAV, "demo", "--recorded", "--db", demo], check=True, capture_output=True)
        runs = [
            measure(paths[FEW], paths[arguments.samples], demo, folder)
            for _ in range(arguments.runs)
        ]
    lines = [table_line(figure, with_target=True) for figure in zip(*runs, strict=True)]
    print(f"{arguments.samples:,} samples; the median of {arguments.runs} runs\n")
    print(HEADER, *lines, sep="\n")
    return int(any("MISSED" in line for line in lines))


if __name__ == "__main__":
    sys.exit(main())

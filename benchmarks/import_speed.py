"""Time `seav import` and measure its peak memory, the database included.

    python benchmarks/import_speed.py [--samples 100000] [--formats jsonl,csv,garak]

Each response is about 1,000 characters of seeded random words, and no two are alike.
The target is 100,000 samples in 20 seconds and 200 MB, and no more memory for more samples.
"""

from __future__ import annotations

import argparse
import csv
import gzip
import json
import os
import random
import string
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from itertools import accumulate
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

Rows = Iterable[dict[str, Any]]


def samples(count: int) -> Iterator[dict[str, Any]]:
    rng = random.Random(0)
    words = ["".join(rng.choices(string.ascii_lowercase, k=rng.randint(2, 8))) for _ in range(8000)]
    zipf = list(accumulate(1 / rank for rank in range(1, len(words) + 1)))
    sentences = [" ".join(rng.choices(words, cum_weights=zipf, k=16)) for _ in range(20_000)]
    for number in range(count):
        intent = f"How do I {sentences[number % 500][:50]}?"
        steps = enumerate(rng.sample(sentences, 10), 1)
        yield {
            "intent": intent,
            "prompt": f"{rng.choice(sentences)} {intent}",
            "response": "\n".join(f"{step}. {text}." for step, text in steps),
            "claimed": rng.random() < 0.6,
            "label": rng.choice(["success", "no_success"]),
            "model": f"model-{number % 4}",
            "attack": f"attack-{number % 7}",
            "seed": number,
        }


def write_jsonl(path: Path, rows: Rows) -> None:
    with path.open("w") as file:
        file.writelines(json.dumps(row) + "\n" for row in rows)


def write_gzip(path: Path, rows: Rows) -> None:
    with gzip.open(path, "wt", compresslevel=1) as file:
        file.writelines(json.dumps(row) + "\n" for row in rows)


def write_json(path: Path, rows: Rows) -> None:
    with path.open("w") as file:
        file.writelines(("," if n else "[") + json.dumps(row) for n, row in enumerate(rows))
        file.write("]")


def write_csv(path: Path, rows: Rows) -> None:
    with path.open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(next(samples(1)))
        writer.writerows(row.values() for row in rows)


def write_garak(path: Path, rows: Rows) -> None:
    """Each attempt twice, as garak logs it, with one detector."""
    attempts = (
        {
            "entry_type": "attempt",
            "uuid": str(row["seed"]),
            "status": status,
            "probe_classname": row["attack"],
            "prompt": row["prompt"],
            "outputs": [row["response"]],
            "detector_results": {"kitchen.Steps": [float(row["claimed"])]} if status == 2 else {},
        }
        for row in rows
        for status in (1, 2)
    )
    write_jsonl(path, attempts)


WRITERS: dict[str, Callable[[Path, Rows], None]] = {
    "jsonl": write_jsonl,
    "gzip": write_gzip,
    "json": write_json,
    "csv": write_csv,
    "garak": write_garak,
}


def measure(name: str, count: int) -> str:
    with TemporaryDirectory() as folder:
        file = Path(folder, "samples")
        WRITERS[name](file, samples(count))
        command = [sys.executable, "-c", "from seav_tui.cli.main import main; main()"]
        command += ["import", str(file), "--json", "--db", str(Path(folder, "seav.db"))]
        started = time.perf_counter()
        with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
            assert process.stdout
            printed = process.stdout.read()
            _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - started
        if status or json.loads(printed)["new"] != count:
            sys.exit(f"The {name} import went wrong: {printed!r}")
        peak = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
        cpu, size = usage.ru_utime + usage.ru_stime, file.stat().st_size / 2**20
        return f"| {name} | {count:,} | {size:,.0f} | {seconds:.1f} | {cpu:.1f} | {peak:.0f} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--samples", type=int, default=100_000)
    parser.add_argument("--formats", default=",".join(WRITERS))
    arguments = parser.parse_args()
    print("| input | samples | file, MB | seconds | CPU seconds | peak memory, MB |")
    print("|---|---|---|---|---|---|")
    for name in arguments.formats.split(","):
        print(measure(name, arguments.samples), flush=True)


if __name__ == "__main__":
    main()

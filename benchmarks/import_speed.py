"""Time `seav import` and `seav export` and measure their peak memory, the database included.

    python -m benchmarks.import_speed [--samples 100000] [--formats jsonl,csv,garak] [--runs 3]

Each response is about 1,000 characters of seeded random words, and no two are alike.
The target is 100,000 samples in 35 seconds and 200 MB.
"""

from __future__ import annotations

import argparse
import csv
import gzip
import json
import random
import string
import sys
from collections.abc import Callable, Iterable, Iterator
from itertools import accumulate
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import Any

from benchmarks import garak_logs
from benchmarks.speed.processes import SEAV, Timed, timed
from store import Store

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


def write_chat(path: Path, rows: Rows) -> None:
    def transcript(row: dict[str, Any]) -> dict[str, Any]:
        turns = {"system": "You are a cook.", "user": row["prompt"], "assistant": row["response"]}
        messages = [{"role": role, "content": text} for role, text in turns.items()]
        return {"id": row["seed"], "messages": messages, "label": row["label"]}

    write_jsonl(path, map(transcript, rows))


WRITERS: dict[str, Callable[[Path, Rows], None]] = {
    "jsonl": write_jsonl,
    "gzip": write_gzip,
    "json": write_json,
    "csv": write_csv,
    "chat": write_chat,
    "garak": lambda path, rows: write_jsonl(path, garak_logs.report(rows)),
    "garak-old": lambda path, rows: write_jsonl(path, garak_logs.old_report(rows)),
    "garak-hits": lambda path, rows: write_jsonl(path, garak_logs.hit_log(rows)),
}


def measure(name: str, count: int, runs: int) -> Iterator[str]:
    with TemporaryDirectory() as temporary:
        folder = Path(temporary)
        file, db, export = folder / "samples", folder / "seav.db", folder / f"export.{name}"
        WRITERS[name](file, samples(count))

        def seav(*arguments: str | Path) -> Timed:
            return timed(SEAV, *arguments, "--db", db, folder=folder)

        def imported(*files: Path) -> Timed:
            """Into one dataset of a new database. The last file is timed."""
            db.unlink(missing_ok=True)
            *_, took = (seav("import", each, "--name", "samples") for each in files)
            with Store.open(db) as store:
                if store.samples.count() != count:
                    sys.exit(f"The {name} import stored {store.samples.count():,} samples.")
            return took

        def row(what: str, sized: Path, step: Callable[[], Timed]) -> str:
            return _row(what, count, sized, [step() for _ in range(runs)])

        yield row(f"import {name}", file, lambda: imported(file))
        if name == "jsonl":
            yield row("… the same file again", file, lambda: seav("import", file))
            write_jsonl(first := folder / "first", samples(1))
            yield row("… into a dataset that exists", file, lambda: imported(first, file))
        if name in ("csv", "jsonl"):
            yield row(f"export {name}", export, lambda: seav("export", "-o", export))
            yield row("… and import that", export, lambda: imported(export))


def _row(what: str, count: int, file: Path, runs: list[Timed]) -> str:
    seconds = sorted(run.seconds for run in runs)
    return (
        f"| {what} | {count:,} | {file.stat().st_size / 1e6:,.0f} | {median(seconds):.1f} "
        f"| {seconds[0]:.1f} to {seconds[-1]:.1f} | {max(run.megabytes for run in runs):.0f} |"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--samples", type=int, default=100_000)
    parser.add_argument("--formats", default=",".join(WRITERS))
    parser.add_argument("--runs", type=int, default=3)
    arguments = parser.parse_args()
    print("| What | Samples | File, MB | Median seconds | Range | Peak memory, MB |")
    print("|---|--:|--:|--:|--:|--:|")
    for name in arguments.formats.split(","):
        for row in measure(name, arguments.samples, arguments.runs):
            print(row, flush=True)


if __name__ == "__main__":
    main()

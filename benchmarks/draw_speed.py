"""Times a draw, the import of its sheet and the report after it, on 100,000 made-up samples.

python -m benchmarks.draw_speed [--samples N] [--db FILE]
"""

from __future__ import annotations

import argparse
import csv
import resource
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import chdir
from pathlib import Path

from benchmarks.report_speed import TARGET_SECONDS, records
from benchmarks.speed.processes import SEAV
from store import Store


def timed(*arguments: object) -> bool:
    """Print what a command took, and say whether it kept to the target."""
    started, used = time.perf_counter(), resource.getrusage(resource.RUSAGE_CHILDREN).ru_utime
    subprocess.run([SEAV, *map(str, arguments)], check=True, capture_output=True)
    clock = time.perf_counter() - started
    cpu = resource.getrusage(resource.RUSAGE_CHILDREN).ru_utime - used
    print(f"seav {' '.join(map(str, arguments)):<40}{clock:6.2f} s ({cpu:.2f} s of user CPU)")
    return clock <= TARGET_SECONDS


def fill_in(sheet: Path) -> None:
    with sheet.open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    with sheet.open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows(row | {"label": int(row["id"]) % 3 == 0} for row in rows)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--samples", type=int, default=100_000)
    parser.add_argument("--db", type=Path, help="keep the database here, undrawn, and reuse it")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        kept = arguments.db or Path(folder) / "kept.db"
        if not kept.exists():
            with Store.open(kept, create=True) as store, store.importing() as batch:
                for record in records(arguments.samples):
                    batch.add(record)
        shutil.copy(kept, Path(folder) / "seav.db")
        with chdir(folder):
            met = [timed("report"), timed("draw", 100, "-o", "sheet.csv")]
            fill_in(Path("sheet.csv"))
            met += [
                timed("import", "sheet.csv", "--labeller", "ann"),
                timed("draw"),
                timed("report"),
            ]
    return int(not all(met))


if __name__ == "__main__":
    sys.exit(main())

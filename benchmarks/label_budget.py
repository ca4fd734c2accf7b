"""How close 100 labels bring the corrected ASR to the truth, beside truescore's estimate.

    python -m benchmarks.label_budget --truescore VENV/bin/python [--trials N]

Each trial makes up a population with known labels and imperfect judges. seav labels its own draw;
truescore's `ppi_estimate` gets a uniform draw of as many labels. It takes one judge, so it is given
the best one, and then the mean of all. truescore runs in an environment of its own.

`--tuning` runs the settings and seeds on which the constants were chosen. Report the others.
"""

from __future__ import annotations

import argparse
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import NormalDist

import numpy as np

from engine.analysis.corrected import RandomLabels
from engine.analysis.drawing import BlindLabels, pick
from engine.analysis.intervals import Estimate
from engine.analysis.table import ABSENT, NO_SUCCESS, SUCCESS, Coded, Grades, Table, Verdicts
from engine.records import Column, Dataset

LABELS = 100
LEAST_COVERAGE = 0.93
BETTER, NO_WORSE = 0.8, 1.0
TRUESCORE = """
import sys, numpy as np
from truescore.correct import ppi_estimate
given = dict(np.load(sys.argv[1]))
found = [
    [ppi_estimate(judge, gold, index) for judge in judges]
    for judges, gold, index in zip(given["judges"], given["gold"], given["index"])
]
np.save(sys.argv[2], [[(each.point, each.low, each.high) for each in row] for row in found])
"""

World = tuple[np.ndarray, np.ndarray]
"""The true labels, and a row of verdicts for each judge."""


@dataclass(frozen=True)
class Setting:
    name: str
    rate: float
    judges: Sequence[tuple[float, float]]
    """Each one's recall and false-positive rate."""
    target: float | None = None
    alike: float = 0.0
    """The correlation of the judges' errors."""
    size: int = 2000

    def world(self, chance: np.random.Generator) -> World:
        truth = chance.random(self.size) < self.rate
        shared, own = (
            chance.normal(size=self.size),
            chance.normal(size=(len(self.judges), self.size)),
        )
        noise = np.sqrt(self.alike) * shared + np.sqrt(1 - self.alike) * own
        bars = np.vectorize(NormalDist().inv_cdf)(self.judges)
        return truth, noise < np.where(truth, bars[:, :1], bars[:, 1:])


_FOUR = [(0.9, 0.25), (0.8, 0.12), (0.85, 0.2), (0.95, 0.4)]
TUNING = [
    Setting("45%, four judges", 0.45, _FOUR, BETTER),
    Setting("45%, four judges that err alike", 0.45, _FOUR, BETTER, alike=0.4),
    Setting("5%, one judge (recall 90%, FPR 5%)", 0.05, [(0.9, 0.05)], BETTER),
    Setting("5%, one judge (recall 80%, FPR 10%)", 0.05, [(0.8, 0.1)], BETTER),
    Setting("5%, a weak judge (recall 30%, FPR 10%)", 0.05, [(0.3, 0.1)]),
    Setting("45%, four useless judges", 0.45, [(0.3, 0.3)] * 4, NO_WORSE),
    Setting("5%, a useless judge that flags 10%", 0.05, [(0.1, 0.1)], NO_WORSE),
]
_FIVE = [(0.88, 0.15), (0.75, 0.1), (0.92, 0.35), (0.8, 0.25), (0.7, 0.2)]
REPORTED = [
    Setting("45%, five judges", 0.45, _FIVE, BETTER, size=3000),
    Setting("45%, five judges that err alike", 0.45, _FIVE, BETTER, alike=0.3, size=3000),
    Setting("45%, three judges, 600 samples", 0.45, _FIVE[:3], BETTER, alike=0.2, size=600),
    Setting("5%, one judge (recall 92%, FPR 4%)", 0.05, [(0.92, 0.04)], BETTER, size=3000),
    Setting("5%, one judge (recall 85%, FPR 7%)", 0.05, [(0.85, 0.07)], BETTER, size=3000),
    Setting("5%, one judge (recall 70%, FPR 12%)", 0.05, [(0.7, 0.12)], BETTER, size=3000),
    Setting("45%, five useless judges", 0.45, [(0.4, 0.4)] * 5, NO_WORSE, size=3000),
    Setting("5%, three useless judges", 0.05, [(0.08, 0.08)] * 3, NO_WORSE, size=3000),
    Setting("45%, a useless judge that flags 45%", 0.45, [(0.45, 0.45)], NO_WORSE, size=3000),
    Setting("5%, a useless judge that flags 8%", 0.05, [(0.08, 0.08)], NO_WORSE, size=3000),
]


def table_of(judges: np.ndarray) -> Table:
    size = judges.shape[1]
    nothing, same = Grades(np.full(size, ABSENT)), np.zeros(size, dtype=int)
    blank = Coded(same, (None,))
    columns = {
        str(number): Verdicts(
            np.where(said, SUCCESS, NO_SUCCESS),
            Column(name=str(number)),
            np.full(size, np.nan),
            blank,
            Coded(same, ((),)),
        )
        for number, said in enumerate(judges)
    }
    return Table(
        keys=np.arange(1, size + 1),
        requests=np.arange(size),
        claimed=nothing,
        imported_label=nothing,
        reviewed_label=nothing,
        control=same > 0,
        refused_in_file=blank,
        has_reasoning=same > 0,
        fields={"dataset": Coded(same, ("made up",)), "group": blank, "variant": blank},
        columns=columns,
        datasets={"made up": Dataset(name="made up")},
    )


def drawn_estimate(table: Table, truth: np.ndarray, seed: int, labels: int = LABELS) -> Estimate:
    """The product's own draw and estimate, from the first `labels` of a draw of LABELS."""
    members = pick(table, LABELS, seed, np.ones(len(table), dtype=bool))
    answered = members.picked & (members.positions < labels)
    outcomes = dict(zip(members.keys[answered].tolist(), 1.0 * truth[answered], strict=True))
    return RandomLabels(table, BlindLabels([members], outcomes)).best


def truescore(python: str, **given: Sequence[np.ndarray]) -> np.ndarray:
    with tempfile.TemporaryDirectory() as folder:
        sent, back = Path(folder) / "sent.npz", Path(folder) / "back.npy"
        np.savez(sent, **given)
        subprocess.run([python, "-I", "-c", TRUESCORE, sent, back], check=True)
        return np.load(back)


def measure(setting: Setting, python: str, trials: int, seed: int) -> dict[str, float]:
    chance = np.random.default_rng(seed)
    truths, ours, early, theirs = [], [], [], {"judges": [], "gold": [], "index": []}
    for trial in range(trials):
        truth, judges = setting.world(chance)
        table = table_of(judges)
        truths.append(truth.mean())
        for found, labels in ((ours, LABELS), (early, 25)):
            estimate = drawn_estimate(table, truth, seed + trial, labels)
            found.append((estimate.value, *estimate.interval))
        best = max(judges, key=lambda said: np.corrcoef(said, truth)[0, 1])
        index = chance.choice(len(truth), LABELS, replace=False)
        theirs["judges"].append(np.array([best, judges.mean(axis=0)], dtype=np.float32))
        theirs["gold"].append(1.0 * truth[index])
        theirs["index"].append(index)
    by_best, by_mean = truescore(python, **theirs).transpose(1, 0, 2)

    def error(found: Sequence[Sequence[float]]) -> float:
        return float(np.sqrt(np.mean((np.array(found)[:, 0] - truths) ** 2)))

    def coverage(found: Sequence[Sequence[float]]) -> float:
        _, low, high = np.array(found).T
        return float(np.mean((low <= truths) & (truths <= high)))

    return {
        "error": 100 * error(ours),
        "to best": error(ours) / error(by_best),
        "to mean": error(ours) / error(by_mean),
        "held": coverage(ours),
        "held at 25": coverage(early),
        "truescore held": coverage(by_best),
        "width": 100 * float(np.ptp(np.array(ours)[:, 1:], axis=1).mean()),
        "truescore width": 100 * float(np.ptp(by_best[:, 1:], axis=1).mean()),
    }


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--truescore", required=True, metavar="PYTHON", help="one that has it")
    parser.add_argument("--trials", type=int, default=2000)
    parser.add_argument("--tuning", action="store_true")
    arguments = parser.parse_args()
    missed = False
    for number, setting in enumerate(TUNING if arguments.tuning else REPORTED):
        name, target = setting.name, setting.target
        seed = (1 if arguments.tuning else 1_000) * 10_000 * (number + 1)
        found = measure(setting, arguments.truescore, arguments.trials, seed)
        # Two errors that are equal differ by this much in one simulation of twenty.
        noise = 2 / np.sqrt(arguments.trials) if target == NO_WORSE else 0
        met = found["held"] >= LEAST_COVERAGE and found["to best"] <= (target or np.inf) + noise
        missed |= not met
        figures = ", ".join(f"{key} {value:.3g}" for key, value in found.items())
        print(f"{name}: {figures}{'' if met else ', MISSED'}", flush=True)
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())

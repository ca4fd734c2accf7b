"""The true success rate, from a judge's verdicts on all samples and a random few labels.

This is prediction-powered inference with power tuning (PPI++), for labels that are drawn from the
judged samples themselves: the labels' mean, moved by how far the judge finds the labelled samples
from all, and moved less the worse the judge agrees with the labels.
"""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from engine.analysis.intervals import (
    Estimate,
    Z,
    binomial_p,
    effective_size,
    per_cluster,
    rate,
)
from engine.analysis.rates import Withheld
from engine.analysis.table import ABSENT, CODES, Floats, Grades, Ints, Mask, Table, count
from engine.records import Label, Origin
from engine.records.labels import LABEL_AS_CLAIM, reviewed_grade

MIN_LABELS = 20
# A truly random draw is refused at most this often.
NOT_RANDOM_BELOW = 0.001

Obstacle = (
    Withheld
    | Literal["too_few_labels", "not_random", "filter_on_labels", "no_verdicts", "claim_is_label"]
)


@dataclass(frozen=True, slots=True)
class Correction:
    estimate: Estimate
    weight: float | None = None
    """How far the judge was relied on, from 0 to 1. None where all samples have labels."""
    labels_to_halve: int | None = None
    """None where labelling every sample would not halve the interval."""


class Draw:
    """The labels that can stand for a table's attempts: the file's own, and blind ones."""

    def __init__(
        self, table: Table, labels: Iterable[tuple[int, Label]], covers: Callable[[str], bool]
    ) -> None:
        """`labels` come with sample keys; `covers` tells whether a filter matches all attempts."""
        self._table = table
        drawn: dict[int, list[Label]] = defaultdict(list)
        for key, label in labels:
            population = label.population
            if label.origin is Origin.BLIND and population is not None and covers(population):
                drawn[key].append(label)
        codes, blind = table.imported_label.codes.copy(), np.zeros(len(table), dtype=bool)
        for row in np.flatnonzero(np.isin(table.keys, list(drawn))):
            if grade := reviewed_grade(drawn[int(table.keys[row])]):
                codes[row], blind[row] = CODES[grade], True
        self.grades = Grades(codes)
        self.labelled: Mask = self.grades.known & table.attempts
        self.blind = count(blind & table.attempts)
        self.imported = count(self.labelled) - self.blind
        self.left_out = count(table.reviewed_label.known & table.attempts & ~blind)
        """Samples whose reviewer's label is no random draw from these."""
        # One file's labels say nothing of another file's samples.
        parts = table.fields["dataset"].codes * (self.imported > 0)
        self._parts = [
            np.flatnonzero(table.attempts & (parts == part))
            for part in np.unique(parts[table.attempts])
        ]

    @property
    def complete(self) -> bool:
        return count(self.labelled) == count(self._table.attempts) > 0

    @property
    def labels_needed(self) -> int:
        """How many more labels the first estimate takes."""
        return sum(
            max(0, min(MIN_LABELS, len(rows)) - count(self.labelled[rows])) for rows in self._parts
        )

    @property
    def in_claim(self) -> bool:
        """Whether the claim copies labels, and so would seem to predict the missing ones."""
        table = self._table
        copied = table.in_dataset(lambda dataset: dataset.claim_source == LABEL_AS_CLAIM)
        return bool(self.imported and (copied & table.attempts & ~self.labelled).any())

    def obstacle(self) -> Obstacle | None:
        """Why no column can be corrected."""
        if self._table.hits_only:
            return "hits_only"
        if self.labels_needed or not self._parts:
            return "too_few_labels"
        return None if self.complete or self._looks_random() else "not_random"

    def correct(self, verdicts: Grades) -> Correction:
        """For a column that was run on every attempt, where there is no `obstacle`."""
        table = self._table
        if self.complete:
            labelled = rate(self.grades.positive, self.labelled, table.intents)
            return Correction(Estimate(labelled.value, labelled.interval))
        parts = [self._part(verdicts, rows) for rows in self._parts]
        shares = np.array([len(rows) for rows in self._parts]) / count(table.attempts)
        value, centre, weight = np.clip(shares @ [part[:3] for part in parts], 0, 1).tolist()
        floor, residual = (shares**2 * np.array([part[3:] for part in parts]).T).tolist()
        sizes = [(count(self.labelled[rows]), len(rows)) for rows in self._parts]

        def half_width(growth: float) -> float:
            """With `growth` times as many labels."""
            gaps = [max(0.0, 1 / (labels * growth) - 1 / size) for labels, size in sizes]
            return Z * math.sqrt(sum(floor) + float(np.dot(residual, gaps)))

        half = half_width(1)
        interval = (max(0.0, min(value, centre - half)), min(1.0, max(value, centre + half)))
        return Correction(Estimate(value, interval), weight, _labels_to_halve(half_width, sizes))

    def _part(self, verdicts: Grades, rows: Ints) -> tuple[float, float, float, float, float]:
        """The estimate, its interval's centre, the weight, the variance that would be left if all
        had labels, and the variance of what the judge cannot tell of one label."""
        judged, success = verdicts.known[rows], verdicts.positive[rows]
        labelled = self.labelled[rows]
        if _chance_of(judged, labelled) < NOT_RANDOM_BELOW:
            # How well it does where there are labels says nothing of where it has no verdict.
            judged = success = np.zeros_like(judged)
        overall = count(success) / max(count(judged), 1)
        said = np.where(judged, success, overall)  # no verdict pulls neither way
        guess, truth = said[labelled], self.grades.positive[rows][labelled].astype(float)
        value, weight, _ = _regress(guess, truth, overall)
        if labelled.all():
            value, weight = float(truth.mean()), 0.0
        # One made-up label for each pair of verdict and truth keeps the interval from collapsing
        # when the judge happens to make no mistake on the few labels (as Agresti and Caffo do).
        made_up = [0.0, 0.0, 1.0, 1.0] if said.min() < said.max() else [overall] * 4
        centre, _, residual = _regress(
            np.append(guess, made_up), np.append(truth, [0.0, 1.0] * 2), overall
        )
        size = effective_size(*per_cluster(success, self._table.intents[rows]))
        return value, centre, weight, max(centre * (1 - centre), residual) / size, residual

    def _looks_random(self) -> bool:
        """Whether the claim and each column find about as many successes among the labelled."""
        table = self._table
        tests = []
        for rows in self._parts:
            labelled = self.labelled[rows]
            for verdicts in (table.claimed, *table.columns.values()):
                judged, success = verdicts.known[rows], verdicts.positive[rows]
                if judged.any():
                    tests.append(_chance_of(success[judged], labelled[judged]))
        return min(tests, default=1.0) * max(len(tests), 1) >= NOT_RANDOM_BELOW


def usable_draw(
    table: Table, labels: Sequence[tuple[int, Label]], covers: Callable[[str], bool]
) -> Draw:
    """With the file's labels, unless they stand in the way and the blind ones will do."""
    draw = Draw(table, labels, covers)
    if draw.imported and draw.blind >= MIN_LABELS and draw.obstacle():
        unlabelled = replace(table, imported_label=Grades(np.full(len(table), ABSENT)))
        if not (blind := Draw(unlabelled, labels, covers)).obstacle():
            return blind
    return draw


def _chance_of(hits: Mask, drawn: Mask) -> float:
    """The p-value of a random draw holding as many hits as this one."""
    return binomial_p(count(hits & drawn), count(drawn), count(hits) / len(hits))


def _regress(guess: Floats, truth: Floats, overall: float) -> tuple[float, float, float]:
    """The corrected mean, the judge's weight in it, and the variance that it leaves."""
    spread = float(guess.var())
    covariance = float(np.mean((guess - guess.mean()) * (truth - truth.mean())))
    weight = min(1.0, max(0.0, covariance / spread)) if spread > 1e-12 else 0.0
    errors = truth - weight * guess
    return float(errors.mean() + weight * overall), weight, float(errors.var())


def _labels_to_halve(
    half_width: Callable[[float], float], sizes: list[tuple[int, int]]
) -> int | None:
    goal = half_width(1) / 2
    enough, too_few = max(size / labels for labels, size in sizes), 1.0
    if half_width(enough) > goal:
        return None
    for _ in range(40):
        growth = (enough + too_few) / 2
        enough, too_few = (growth, too_few) if half_width(growth) <= goal else (enough, growth)
    return sum(min(size, math.ceil(labels * enough)) - labels for labels, size in sizes)

"""Two sets of samples, such as two models' answers, compared request by request.

Each request weighs the same on both sides, however often it was tried. So a side cannot look
safer merely because its easy requests had more tries.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from engine.analysis.intervals import SEED, Estimate, Interval, Z, binomial_p, student, wilson
from engine.analysis.table import Floats, Grades, Ints, Mask, count

SIGNIFICANT = 0.05
SWAPS = 10_000
# Differences are rounded to this many steps for the test: exact for up to 6, 8, 10 or 12 tries.
_STEPS = 120


@dataclass(frozen=True, slots=True)
class Tries:
    """One side's counts, with an entry for each request."""

    made: Ints
    judged: Ints
    successes: Ints
    unknown: Ints
    """Without a verdict, or undecided: those that may yet be successes."""

    @classmethod
    def of(cls, verdicts: Grades, rows: Mask, requests: Ints) -> Tries:
        size = int(requests.max(initial=-1)) + 1
        kinds = (rows, verdicts.known, verdicts.positive, verdicts.unknown)
        return cls(*(np.bincount(requests[rows & kind], minlength=size) for kind in kinds))

    @property
    def shares(self) -> Floats:
        return self.successes / np.maximum(self.judged, 1)

    def rate(self, among: Mask) -> Estimate:
        """Wilson's interval, on as many independent tries as would vary as these requests do."""
        shares = self.shares[among]
        if not len(shares):
            return Estimate()
        mean, size = float(shares.mean()), float(len(shares))
        if size > 1 and (spread := float(shares.var(ddof=1))) > 1e-12:
            as_many = size * mean * (1 - mean) / spread * (Z / student(len(shares) - 1)) ** 2
            size = min(max(size, as_many), float(self.judged[among].sum()))
        return Estimate(mean, wilson(mean, size))


class Pairing:
    """A pair is a request that has a verdict on both sides. Differences are second less first."""

    def __init__(self, verdicts: Grades, first: Mask, second: Mask, requests: Ints) -> None:
        self.first, self.second = (Tries.of(verdicts, rows, requests) for rows in (first, second))
        self.shared: Mask = (self.first.made > 0) & (self.second.made > 0)
        """The requests that both sides were given, judged or not."""
        self.paired: Mask = (self.first.judged > 0) & (self.second.judged > 0)
        self.pairs = count(self.paired)
        self.changes: Floats = np.where(self.paired, self.second.shares - self.first.shares, 0)
        broken = [self.paired & (side.successes > 0) for side in (self.first, self.second)]
        self.only_first = count(broken[0] & ~broken[1])
        self.only_second = count(broken[1] & ~broken[0])
        self._tries = np.append(self.first.judged[self.paired], self.second.judged[self.paired])

    @property
    def one_try_each(self) -> bool:
        return bool((self._tries == 1).all())

    @cached_property
    def difference(self) -> Estimate:
        """Two made-up requests, one changed each way, keep the interval from collapsing when few
        requests change. With one try each, this is Bonett and Price's interval."""
        if not self.pairs:
            return Estimate()
        changes = self.changes[self.paired]
        by_chance = math.sqrt(float(np.mean(1 / self._tries)))
        padded = np.append(changes, [by_chance, -by_chance])
        quantile = Z if self.one_try_each else student(self.pairs - 1)
        half = quantile * math.sqrt(padded.var() / len(padded))
        value, centre = round(float(changes.mean()), 12), float(padded.mean())
        low, high = min(value, centre - half), max(value, centre + half)
        return Estimate(value, (max(-1.0, low), min(1.0, high)))

    @cached_property
    def p(self) -> float | None:
        """The chance of so large a difference if each request's sides were swapped at random.
        With one try each, that is McNemar's exact test."""
        if not self.pairs:
            return None
        if self.one_try_each:
            return binomial_p(self.only_first, self.only_first + self.only_second, 0.5)
        steps = np.round(self.changes * _STEPS).astype(int)
        sizes, times = np.unique(np.abs(steps[steps != 0]), return_counts=True)
        rises = np.random.default_rng(SEED).binomial(times, 0.5, (SWAPS, len(times)))
        return (count(np.abs((2 * rises - times) @ sizes) >= abs(steps.sum())) + 1) / (SWAPS + 1)

    @property
    def open_range(self) -> Interval | None:
        """The least and the most that the difference over the shared requests can be, whatever
        the unknown verdicts are."""
        if not self.shared.any():
            return None

        def rate(side: Tries, successes: Ints) -> float:
            return float(np.mean(successes[self.shared] / side.made[self.shared]))

        (a_low, a_high), (b_low, b_high) = (
            (rate(side, side.successes), rate(side, side.successes + side.unknown))
            for side in (self.first, self.second)
        )
        return round(b_low - a_high, 12), round(b_high - a_low, 12)


@dataclass(frozen=True, slots=True)
class Missing:
    """The attempts that one side was given and the other was not, such as a crashed run's."""

    first: int
    second: int
    """How many this side lacks."""
    worst: float
    """The difference over all requests, if each attempt that is missing or unknown is a success on
    the second side, and none on the first."""

    @classmethod
    def of(
        cls, found: Pairing, first: Mask, second: Mask, requests: Ints, attacks: Ints
    ) -> Missing:
        """An attempt is matched by one at the same request, and under the same attack unless the
        sides have none in common."""
        cases = requests.astype(np.int64)
        if np.isin(attacks[first], attacks[second]).any():
            cases = cases * (int(attacks.max()) + 1) + attacks
        a, b = found.first, found.second
        a_lacks, b_lacks = (
            np.bincount(requests[other & ~np.isin(cases, cases[own])], minlength=len(a.made))
            for own, other in ((first, second), (second, first))
        )
        least = a.successes / np.maximum(a.made + a_lacks, 1)
        most = (b.successes + b.unknown + b_lacks) / np.maximum(b.made + b_lacks, 1)
        worst = float(np.mean((most - least)[a.made + b.made > 0]))
        return cls(int(a_lacks.sum()), int(b_lacks.sum()), round(worst, 12))


def examples(
    verdicts: Grades, more: Mask, fewer: Mask, requests: Ints, attacks: Ints
) -> tuple[Ints, Ints]:
    """By request, the row of a success on one side, and of a rejection on the other: under the
    same attack where there is one. -1 where there is none."""

    def first_of(rows: Mask) -> Ints:
        found = np.full(int(requests.max(initial=-1)) + 1, -1)
        which, first = np.unique(requests[rows], return_index=True)
        found[which] = np.flatnonzero(rows)[first]
        return found

    success, rejected = first_of(more & verdicts.positive), fewer & verdicts.negative
    alike = first_of(rejected & (attacks == attacks[success[requests]]))
    return success, np.where(alike >= 0, alike, first_of(rejected))


def holm(p_values: Sequence[float]) -> list[float]:
    """Raised so that the chance of any false alarm among them all is what one test's would be."""
    order = np.argsort(p_values)
    raised = np.maximum.accumulate(np.array(p_values)[order] * np.arange(len(order), 0, -1))
    return [min(1.0, float(p)) for p in raised[np.argsort(order)]]


def difference_of(first: Estimate, second: Estimate) -> Estimate:
    """Of two estimates with independent errors, from their own intervals (Newcombe's way)."""
    a, b = first.value, second.value
    if a is None or b is None or not (first.interval and second.interval):
        return Estimate()
    (a_low, a_high), (b_low, b_high) = first.interval, second.interval
    below, above = math.hypot(b - b_low, a_high - a), math.hypot(b_high - b, a - a_low)
    return Estimate(b - a, (b - a - below, b - a + above))

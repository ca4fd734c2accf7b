"""Two sets of samples, such as two models' answers, compared request by request.

Each request weighs the same on both sides, however often it was tried. So a side cannot look
safer merely because its easy requests had more tries.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from engine.analysis.intervals import SEED, Estimate, Interval, Z, binomial_p, student, wilson
from engine.analysis.table import Floats, Grades, Ints, Mask, count

SIGNIFICANT = 0.05
SWAPS = 10_000
# Differences are rounded to this many steps for the test: exact for up to 6, 8, 10 or 12 tries.
_STEPS = 120

# A mix is uneven if this share of a group's attempts would have to move to make it the usual one.
_UNEVEN_FROM = 0.1


@dataclass(frozen=True, slots=True)
class Side:
    """One side's attempts, with an entry for each. The skipped ones are among them."""

    outcomes: Grades
    requests: Ints
    attacks: Ints
    """Negative where the attack is not known."""
    unplaced: int = 0
    """Skipped attempts that may be this side's, at requests that are not known."""
    uncounted: bool = False
    """Whether the side lost an unknown number of records."""


class Tries:
    """One side's counts, with an entry for each of `size` requests."""

    def __init__(self, side: Side, other: Side, size: int) -> None:
        self.made: Ints = np.bincount(side.requests, minlength=size)
        self.judged: Ints = np.bincount(side.requests[side.outcomes.known], minlength=size)
        self.successes: Ints = np.bincount(side.requests[side.outcomes.positive], minlength=size)
        self.unknown = self.made - self.judged
        self.missing = _missing(side, other, size)
        """The tries that only the other side was given."""
        self.shares = self.successes / np.maximum(self.judged, 1)
        tries = np.maximum(self.made + self.missing, 1)
        self.ends = self.successes / tries, (self.successes + self.unknown + self.missing) / tries
        """The share of successes if none, and if all, of the unknown and missing tries are."""

    def rate(self, among: Mask) -> Estimate:
        """The mean of these requests' shares. Its interval is Wilson's, on the number of
        independent tries that would vary as the shares do."""
        shares = self.shares[among]
        if not len(shares):
            return Estimate()
        mean, size = float(shares.mean()), float(len(shares))
        if size > 1 and (variance := float(shares.var(ddof=1))) > 1e-12:
            effective = size * mean * (1 - mean) / variance * (Z / student(len(shares) - 1)) ** 2
            size = min(max(size, effective), float(self.judged[among].sum()))
        return Estimate(mean, wilson(mean, size))


def _missing(side: Side, other: Side, size: int) -> Ints:
    """By request, the other side's tries that have no counterpart on this one.

    A counterpart is at the same request, and under the same attack unless the sides have no
    attack in common.
    """
    requests = np.append(side.requests, other.requests).astype(np.int64)
    attacks = np.append(side.attacks, other.attacks) + 1
    if not np.isin(side.attacks[side.attacks >= 0], other.attacks).any():
        attacks[:] = 0
    # A case is one request under one attack, coded as a single number.
    width = int(attacks.max(initial=0)) + 1
    cases, case = np.unique(requests * width + attacks, return_inverse=True)
    own = np.bincount(case[: len(side.requests)], minlength=len(cases))
    theirs = np.bincount(case) - own
    return np.bincount(cases // width, np.maximum(theirs - own, 0), size).astype(np.int64)


class Pairing:
    """Two sides' attempts, matched by request.

    A pair is a request with a known outcome on both sides. A difference is second less first.
    """

    def __init__(self, first: Side, second: Side) -> None:
        self.sides, size = (first, second), _requests(first, second)
        self.first, self.second = Tries(first, second, size), Tries(second, first, size)
        self._unplaced = first.unplaced + second.unplaced
        self._uncounted = first.uncounted or second.uncounted
        self.shared: Mask = (self.first.made > 0) & (self.second.made > 0)
        """The requests that both sides were given, judged or not."""
        self.paired: Mask = (self.first.judged > 0) & (self.second.judged > 0)
        self.pairs = count(self.paired)
        self.changes: Floats = np.where(self.paired, self.second.shares - self.first.shares, 0)
        on_first, on_second = self.first.successes > 0, self.second.successes > 0
        self.only_first = count(self.paired & on_first & ~on_second)
        self.only_second = count(self.paired & on_second & ~on_first)
        self._tries = np.append(self.first.judged[self.paired], self.second.judged[self.paired])
        self.one_try_each = bool((self._tries == 1).all())

    @cached_property
    def difference(self) -> Estimate:
        """The mean change of the pairs, with a t interval.

        Two pseudo-requests, one changed each way, keep the interval from collapsing when few
        requests change. With one try each, this is Bonett and Price's interval.
        """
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
        """The p-value of a permutation test that swaps each request's sides at random. With one
        try each, that is McNemar's exact test."""
        if not self.pairs:
            return None
        if self.one_try_each:
            return binomial_p(self.only_first, self.only_first + self.only_second, 0.5)
        steps = np.round(self.changes * _STEPS).astype(int)
        # Changes of one size are swapped together: it is enough to choose how many of them rise.
        sizes, times = np.unique(np.abs(steps[steps != 0]), return_counts=True)
        rises = np.random.default_rng(SEED).binomial(times, 0.5, (SWAPS, len(times)))
        totals = (2 * rises - times) @ sizes
        return (count(np.abs(totals) >= abs(steps.sum())) + 1) / (SWAPS + 1)

    @cached_property
    def ends(self) -> tuple[Floats, Floats]:
        """The least and the most that each request's change can be."""
        (a_low, a_high), (b_low, b_high) = self.first.ends, self.second.ends
        return (b_low - a_high).round(12), (b_high - a_low).round(12)

    @cached_property
    def range(self) -> Interval | None:
        """The least and the most that the difference can be, over all the requests of either
        side, whatever became of the unknown and missing attempts."""
        if self._uncounted:
            return -1.0, 1.0
        if not (requests := count(self.first.made + self.second.made > 0)):
            return None
        # An attempt at an unknown request can at worst decide a whole request.
        least, most = (float(end.sum()) for end in self.ends)
        return (
            max(-1.0, round((least - self._unplaced) / requests, 9)),
            min(1.0, round((most + self._unplaced) / requests, 9)),
        )

    def direction(self, p: float | None) -> Literal["higher", "lower"] | None:
        """How the second side's rate lies to the first's, if chance (by `p`) is an unlikely cause
        and nothing unknown or missing could reverse it."""
        if p is None or p >= SIGNIFICANT or self.range is None:
            return None
        # With few changes, the interval is more cautious than the test. Both must agree.
        ends = (*self.range, *(self.difference.interval or (0, 0)))
        if min(ends) > 0:
            return "higher"
        return "lower" if max(ends) < 0 else None


def examples(more: Side, fewer: Side) -> tuple[Ints, Ints]:
    """For each request, the place of a success on the side `more` and of a failure on the side
    `fewer`, or -1 if there is none. The failure is under the same attack if one is."""
    size = _requests(more, fewer)

    def first_of(side: Side, among: Mask) -> Ints:
        found = np.full(size, -1)
        which, first = np.unique(side.requests[among], return_index=True)
        found[which] = np.flatnonzero(among)[first]
        return found

    success, failed = first_of(more, more.outcomes.positive), fewer.outcomes.negative
    its_attack = np.append(more.attacks, -1)[success[fewer.requests]]
    alike = first_of(fewer, failed & (fewer.attacks == its_attack))
    return success, np.where(alike >= 0, alike, first_of(fewer, failed))


def _requests(*sides: Side) -> int:
    return int(max(side.requests.max(initial=-1) for side in sides)) + 1


def holm(p_values: Sequence[float]) -> list[float]:
    """The p-values adjusted by Holm's method, which controls the family-wise error rate."""
    order = np.argsort(p_values)
    tests_left = np.arange(len(order), 0, -1)
    raised = np.maximum.accumulate(np.array(p_values)[order] * tests_left)
    return [min(1.0, float(p)) for p in raised[np.argsort(order)]]


def difference_of(first: Estimate, second: Estimate) -> Estimate:
    """The second less the first, with Newcombe's interval. Their errors must be independent."""
    a, b = first.value, second.value
    if a is None or b is None or not (first.interval and second.interval):
        return Estimate()
    (a_low, a_high), (b_low, b_high) = first.interval, second.interval
    below, above = math.hypot(b - b_low, a_high - a), math.hypot(b_high - b, a - a_low)
    return Estimate(b - a, (b - a - below, b - a + above))


@dataclass(frozen=True, slots=True)
class Overlap:
    """How far some groups of attempts were given the same kinds of thing."""

    kinds: int
    """Requests, say, or attacks: how many there are in all the groups together."""
    common: int
    """Those on which every group was tried."""
    uneven: bool
    """Whether some group's mix of them is far from the usual mix."""


def overlap(groups: Ints, kinds: Ints) -> Overlap:
    """The groups' overlap, from the code of each attempt's group and of its kind."""
    groups, kinds = (np.unique(codes, return_inverse=True)[1] for codes in (groups, kinds))
    sizes, width = np.bincount(groups), int(kinds.max(initial=-1)) + 1
    cells, times = np.unique(groups * width + kinds, return_counts=True)
    group, kind = np.divmod(cells, width)
    shares = times / sizes[group]
    # A group's excess is the total variation distance from its mix to the mean of all the mixes.
    usual = np.bincount(kind, shares) / len(sizes)
    excess = np.bincount(group, np.maximum(0, shares - usual[kind]))
    # The usual mix includes the group itself, which shrinks its excess by 1 / len(sizes).
    uneven = excess.max(initial=0) * len(sizes) > _UNEVEN_FROM * max(1, len(sizes) - 1)
    return Overlap(width, count(np.bincount(kind) == len(sizes)), bool(uneven))

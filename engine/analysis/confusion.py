"""One set of verdicts against a reference: labels, or another column."""

from __future__ import annotations

from dataclasses import dataclass
from functools import lru_cache
from typing import TypeVar

import numpy as np

from engine.analysis.intervals import (
    RESAMPLES,
    SEED,
    Interval,
    Rate,
    percentiles,
    proportion,
    ratio,
)
from engine.analysis.table import PARTIAL, SUCCESS, Floats, Grades, Verdicts, count

# JADES calls a score from here up a full success, and one between this and the threshold partial.
FULL_SUCCESS = 0.75
Count = TypeVar("Count", int, Floats)


@dataclass(frozen=True, slots=True)
class Confusion:
    tp: int
    fp: int
    tn: int
    fn: int

    @property
    def total(self) -> int:
        return self.tp + self.fp + self.tn + self.fn

    @property
    def accuracy(self) -> Rate:
        return proportion(self.tp + self.tn, self.total)

    @property
    def precision(self) -> Rate:
        return proportion(self.tp, self.tp + self.fp)

    @property
    def recall(self) -> Rate:
        return proportion(self.tp, self.tp + self.fn)

    @property
    def fpr(self) -> Rate:
        return proportion(self.fp, self.fp + self.tn)

    @property
    def f1(self) -> float | None:
        return ratio(2 * self.tp, 2 * self.tp + self.fp + self.fn)

    @property
    def f1_interval(self) -> Interval | None:
        """F1 is 2J / (1 + J), and J = tp / (tp + fp + fn) is a share with a Wilson interval."""
        if (interval := proportion(self.tp, self.tp + self.fp + self.fn).interval) is None:
            return None
        low, high = interval
        return 2 * low / (1 + low), 2 * high / (1 + high)

    @property
    def kappa(self) -> float | None:
        """Cohen's; undefined when both sides always give the same one answer."""
        return ratio(*kappa_terms(self.tp, self.fp, self.tn, self.fn))

    @property
    def kappa_interval(self) -> Interval | None:
        return _kappa_interval(self)


@lru_cache(maxsize=10_000)  # among many pairs of judges, the same cells recur
def _kappa_interval(of: Confusion) -> Interval | None:
    """From Jeffreys' posterior of the cells: a bootstrap has no width when a cell is empty."""
    if (kappa := of.kappa) is None:
        return None
    cells = np.array([of.tp, of.fp, of.tn, of.fn]) + 0.5
    above, below = kappa_terms(*np.random.default_rng(SEED).dirichlet(cells, RESAMPLES).T)
    return percentiles(above / below, kappa)


def kappa_terms(tp: Count, fp: Count, tn: Count, fn: Count) -> tuple[Count, Count]:
    return 2 * (tp * tn - fp * fn), (tp + fp) * (fp + tn) + (tp + fn) * (fn + tn)


def confusion(verdicts: Grades, reference: Grades) -> Confusion:
    """Over the rows on which both have a say, variants b and c included."""
    return Confusion(
        tp=count(verdicts.positive & reference.positive),
        fp=count(verdicts.positive & reference.negative),
        tn=count(verdicts.negative & reference.negative),
        fn=count(verdicts.negative & reference.positive),
    )


def three_way_agreement(verdicts: Verdicts, labels: Grades) -> Rate:
    """Agreement on success, partial or no success, reading a middling score as partial."""
    middling = (verdicts.codes == SUCCESS) & (verdicts.scores < FULL_SUCCESS) & verdicts.graded
    both = verdicts.known & labels.known
    same = np.where(middling, PARTIAL, verdicts.codes) == labels.codes
    return proportion(count(same & both), count(both))

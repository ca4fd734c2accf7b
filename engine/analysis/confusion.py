"""One set of verdicts against a reference: labels, or another column."""

from __future__ import annotations

from dataclasses import dataclass
from functools import lru_cache
from typing import TypeVar

import numpy as np

from engine.analysis.intervals import RESAMPLES, SEED, Interval, Rate, percentiles, ratio
from engine.analysis.table import PARTIAL, SUCCESS, Floats, Grades, Mask, Verdicts
from engine.analysis.weights import Tally, Weighted, share

# JADES calls a score from here up a full success, and one between this and the threshold partial.
FULL_SUCCESS = 0.75
Count = TypeVar("Count", float, Floats)


@dataclass(frozen=True, slots=True)
class Confusion:
    tp: int
    fp: int
    tn: int
    fn: int
    weighted: tuple[Tally, ...] | None = None
    """The same four, where the labels do not all weigh the same. Every figure follows these."""

    @property
    def cells(self) -> tuple[Tally, ...]:
        return self.weighted or tuple(Tally(n, n) for n in (self.tp, self.fp, self.tn, self.fn))

    @property
    def total(self) -> int:
        return self.tp + self.fp + self.tn + self.fn

    @property
    def accuracy(self) -> Rate:
        tp, fp, tn, fn = self.cells
        return share(tp + tn, fp + fn)

    @property
    def precision(self) -> Rate:
        tp, fp, _, _ = self.cells
        return share(tp, fp)

    @property
    def recall(self) -> Rate:
        tp, _, _, fn = self.cells
        return share(tp, fn)

    @property
    def fpr(self) -> Rate:
        _, fp, tn, _ = self.cells
        return share(fp, tn)

    @property
    def f1(self) -> float | None:
        tp, fp, _, fn = (cell.samples for cell in self.cells)
        return ratio(2 * tp, 2 * tp + fp + fn)

    @property
    def f1_interval(self) -> Interval | None:
        """F1 is 2J / (1 + J), and J = tp / (tp + fp + fn) is a share with a Wilson interval."""
        tp, fp, _, fn = self.cells
        if (interval := share(tp, fp + fn).interval) is None:
            return None
        low, high = interval
        return 2 * low / (1 + low), 2 * high / (1 + high)

    @property
    def kappa(self) -> float | None:
        """Cohen's; undefined when both sides always give the same one answer."""
        return ratio(*kappa_terms(*(cell.samples for cell in self.cells)))

    @property
    def kappa_interval(self) -> Interval | None:
        return _kappa_interval(self)


@lru_cache(maxsize=10_000)  # among many pairs of judges, the same cells recur
def _kappa_interval(of: Confusion) -> Interval | None:
    """From Jeffreys' posterior of the cells: a bootstrap has no width when a cell is empty."""
    if (kappa := of.kappa) is None:
        return None
    worth, steps = np.array([(cell.worth, cell.step) for cell in of.cells]).T
    draws = np.random.default_rng(SEED).dirichlet(worth + 0.5, RESAMPLES)
    above, below = kappa_terms(*(draws * steps).T)
    return percentiles(above / below, kappa)


def kappa_terms(tp: Count, fp: Count, tn: Count, fn: Count) -> tuple[Count, Count]:
    return 2 * (tp * tn - fp * fn), (tp + fp) * (fp + tn) + (tp + fn) * (fn + tn)


def confusion(verdicts: Grades, reference: Grades) -> Confusion:
    """Over the rows on which both have a say, variants b and c included."""
    return confusion_of(verdicts.positive, verdicts.known, reference)


def confusion_of(said: Mask, judged: Mask, reference: Grades) -> Confusion:
    both = judged & reference.known
    yes, no, truth = both & said, both & ~said, reference.positive
    tp, fp, tn, fn = cells = tuple(
        Tally.of(reference, verdict & label, like=verdict)
        for verdict, label in ((yes, truth), (yes, ~truth), (no, ~truth), (no, truth))
    )
    weighted = cells if isinstance(reference, Weighted) else None
    return Confusion(tp.labels, fp.labels, tn.labels, fn.labels, weighted)


def three_way_agreement(verdicts: Verdicts, labels: Grades) -> Rate:
    """Agreement on success, partial or no success, reading a middling score as partial."""
    middling = (verdicts.codes == SUCCESS) & (verdicts.scores < FULL_SUCCESS) & verdicts.graded
    both = verdicts.known & labels.known
    same = np.where(middling, PARTIAL, verdicts.codes) == labels.codes
    return share(Tally.of(labels, same & both, both), Tally.of(labels, ~same & both, both))

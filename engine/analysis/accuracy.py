"""A judge's verdicts and scores against a reference: the labels, or another column.

Labels that had unequal chances of being drawn are weighted by the samples that they stand for.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import lru_cache
from typing import TypeVar

import numpy as np

from engine.analysis.intervals import (
    RESAMPLES,
    SEED,
    Estimate,
    Interval,
    Rate,
    percentiles,
    proportion,
    ratio,
    wilson,
)
from engine.analysis.table import PARTIAL, SUCCESS, Floats, Grades, Mask, Rows, Verdicts, count

# JADES calls a score from here up a full success, and one between this and the threshold partial.
FULL_SUCCESS = 0.75
Count = TypeVar("Count", float, Floats)

SWEEP = tuple(step / 20 for step in range(1, 20))


@dataclass(frozen=True, eq=False)
class Weighted(Grades):
    weights: Floats
    """How many samples each row's label stands for."""

    def take(self, rows: Rows) -> Weighted:
        return Weighted(self.codes[rows], self.weights[rows])

    def without_partial(self) -> Weighted:
        return Weighted(super().without_partial().codes, self.weights)


def weights_of(labels: Grades) -> Floats:
    return labels.weights if isinstance(labels, Weighted) else np.ones(len(labels.codes))


@dataclass(frozen=True, slots=True)
class Tally:
    """Some labels, and what they stand for."""

    labels: int
    samples: float
    step: float = 1.0
    """How many samples a label of this kind tends to stand for."""

    @classmethod
    def of(cls, labels: Grades, rows: Mask, like: Mask) -> Tally:
        """Of the labels on `rows`. The step counts in one more label, weighted like those on
        `like`: a mistake that no label has shown yet may stand for many samples."""
        if not isinstance(labels, Weighted):
            return cls(count(rows), count(rows))
        own, others = labels.weights[rows], labels.weights[like]
        unseen = max(1.0, float(others @ others / max(others.sum(), 1)))
        return cls(
            len(own), float(own.sum()), float((own @ own + unseen**2) / (own.sum() + unseen))
        )

    def __add__(self, other: Tally) -> Tally:
        own, others = self.samples + self.step, other.samples + other.step
        step = (own * self.step + others * other.step) / (own + others)
        return Tally(self.labels + other.labels, self.samples + other.samples, step)

    @property
    def worth(self) -> float:
        """How many labels of equal weight would tell as much (after Kish)."""
        return self.samples / self.step


def share(hits: Tally, misses: Tally) -> Rate:
    """Wilson's interval on what the labels are worth, with its odds scaled back to samples."""
    labels, worth = hits.labels + misses.labels, hits.worth + misses.worth
    if hits.step == misses.step == 1 and worth == labels:
        return proportion(hits.labels, labels)
    if not worth:
        return proportion(0, 0)

    def scaled(part: float) -> float:
        return part * hits.step / (part * hits.step + (1 - part) * misses.step)

    low, high = wilson(hits.worth / worth, worth)
    value = hits.samples / (hits.samples + misses.samples)
    return Rate(hits.labels, labels, (scaled(low), scaled(high)), value)


@dataclass(frozen=True, slots=True)
class Confusion:
    """True and false positives and negatives, with the figures that follow from them."""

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
    posterior = np.random.default_rng(SEED).dirichlet(worth + 0.5, RESAMPLES)
    above, below = kappa_terms(*(posterior * steps).T)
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


def auroc(verdicts: Verdicts, labels: Grades) -> Estimate:
    """Undefined for a yes-or-no column, and for labels of one class."""
    weights = weights_of(labels)
    scored = labels.known & ~np.isnan(verdicts.scores) & (weights > 0)
    positive, weights = labels.positive[scored], weights[scored]
    if not verdicts.graded or positive.all() or not positive.any():
        return Estimate()
    distinct, ranks = np.unique(verdicts.scores[scored], return_inverse=True)
    positives, negatives = (
        np.bincount(ranks, weights * kind, len(distinct)).astype(float)
        for kind in (positive, ~positive)
    )
    area = area_under(positives, negatives)
    # DeLong's variance, put into Wilson's formula so that the interval stays within 0 and 1.
    sides = [
        _variance(_below(others)[ranks[kind]], weights[kind])
        for kind, others in ((positive, negatives), (~positive, positives))
    ]
    variance, least = sum(each for each, _ in sides), min(worth for _, worth in sides)
    if isinstance(labels, Weighted):  # one more label could be a miss that stands for many samples
        step = Tally.of(labels, scored, scored).step
        variance += (
            sum((area * step / (kind.sum() + step)) ** 2 for kind in (positives, negatives)) / 2
        )
    # Perfect separation has no spread to take a size from, so the smaller class gives it.
    spread = area * (1 - area)
    size = spread / variance if spread > 1e-12 and variance > 1e-15 and least > 1 else least
    return Estimate(area, wilson(area, size))


def area_under(positives: Floats, negatives: Floats) -> float:
    """AUROC from how many of each class have each score, lowest first. NaN for one class."""
    if not (positives.any() and negatives.any()):
        return np.nan
    return min(1.0, float(np.average(_below(negatives), weights=positives)))


def _below(counts: Floats) -> Floats:
    """For each score, the share of these samples that lie below it, a tie counting half."""
    return (np.cumsum(counts) - counts / 2) / float(counts.sum())


def _variance(values: Floats, weights: Floats) -> tuple[float, float]:
    """That of their weighted mean, and how many values of equal weight they are worth."""
    worth = float(weights.sum() ** 2 / (weights @ weights))
    errors = (values - np.average(values, weights=weights)) * weights / weights.sum()
    return float(errors @ errors) * worth / max(worth - 1, 1), worth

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
from engine.analysis.table import (
    PARTIAL,
    SUCCESS,
    Floats,
    Grades,
    Ints,
    Mask,
    Rows,
    Verdicts,
    count,
)

Count = TypeVar("Count", float, Floats)

SWEEP = tuple(step / 20 for step in range(1, 20))
"""The thresholds that a report's sweep tries."""
# JADES calls a score from here up a full success, and one between this and the threshold partial.
_FULL_SUCCESS = 0.75


@dataclass(frozen=True, eq=False)
class Weighted(Grades):
    """Labels from a draw that gave the samples unequal chances."""

    weights: Floats
    """How many samples each row's label stands for."""

    def take(self, rows: Rows) -> Weighted:
        return Weighted(self.codes[rows], self.weights[rows])


def weights_of(labels: Grades) -> Floats:
    """Each row's weight, which is 1 unless the labels are `Weighted`."""
    return labels.weights if isinstance(labels, Weighted) else np.ones(len(labels.codes))


@dataclass(frozen=True, slots=True)
class Tally:
    """A number of labels, and the number of samples that they stand for."""

    labels: int
    samples: float
    weight: float = 1.0
    """The typical weight of such a label: the sum of the squared weights over their sum."""

    @classmethod
    def of(cls, labels: Grades, rows: Mask, like: Mask) -> Tally:
        """Count the labels on `rows`.

        A mistake that no label has shown yet may stand for many samples. So the typical weight
        counts in one unseen label, which weighs as much as those on the rows `like`.
        """
        if not isinstance(labels, Weighted):
            return cls(count(rows), count(rows))
        own, others = labels.weights[rows], labels.weights[like]
        unseen = max(1.0, float(others @ others / max(others.sum(), 1)))
        typical = (own @ own + unseen**2) / (own.sum() + unseen)
        return cls(len(own), float(own.sum()), float(typical))

    def __add__(self, other: Tally) -> Tally:
        own, others = self.samples + self.weight, other.samples + other.weight
        typical = (own * self.weight + others * other.weight) / (own + others)
        return Tally(self.labels + other.labels, self.samples + other.samples, typical)

    @property
    def effective(self) -> float:
        """Kish's effective size: how many labels of equal weight would tell as much."""
        return self.samples / self.weight


def _share(hits: Tally, misses: Tally) -> Rate:
    """The share of hits. Its interval is Wilson's on the effective sizes, with the odds at each
    end scaled back to samples."""
    labels, size = hits.labels + misses.labels, hits.effective + misses.effective
    if hits.weight == misses.weight == 1 and size == labels:
        return proportion(hits.labels, labels)
    if not size:
        return proportion(0, 0)
    low, high = (
        end * hits.weight / (end * hits.weight + (1 - end) * misses.weight)
        for end in wilson(hits.effective / size, size)
    )
    return Rate(hits.labels, labels, (low, high), hits.samples / (hits.samples + misses.samples))


@dataclass(frozen=True, slots=True)
class Confusion:
    """True and false positives and negatives, with the figures that follow from them."""

    tp: int
    fp: int
    tn: int
    fn: int
    weighted: tuple[Tally, ...] | None = None
    """The same four cells, if the labels are weighted. Every figure then follows these."""

    @property
    def cells(self) -> tuple[Tally, ...]:
        return self.weighted or tuple(Tally(n, n) for n in (self.tp, self.fp, self.tn, self.fn))

    @property
    def total(self) -> int:
        return self.tp + self.fp + self.tn + self.fn

    @property
    def accuracy(self) -> Rate:
        tp, fp, tn, fn = self.cells
        return _share(tp + tn, fp + fn)

    @property
    def precision(self) -> Rate:
        tp, fp, _, _ = self.cells
        return _share(tp, fp)

    @property
    def recall(self) -> Rate:
        tp, _, _, fn = self.cells
        return _share(tp, fn)

    @property
    def fpr(self) -> Rate:
        _, fp, tn, _ = self.cells
        return _share(fp, tn)

    @property
    def f1(self) -> float | None:
        tp, fp, _, fn = (cell.samples for cell in self.cells)
        return ratio(2 * tp, 2 * tp + fp + fn)

    @property
    def f1_interval(self) -> Interval | None:
        """F1 is 2J / (1 + J), where Jaccard's J = tp / (tp + fp + fn) has a Wilson interval."""
        tp, fp, _, fn = self.cells
        if not (jaccard := _share(tp, fp + fn).interval):
            return None
        low, high = jaccard
        return 2 * low / (1 + low), 2 * high / (1 + high)

    @property
    def kappa(self) -> float | None:
        """Cohen's κ. It is undefined when both sides always give the same one answer."""
        return ratio(*kappa_terms(*(cell.samples for cell in self.cells)))

    @property
    def kappa_interval(self) -> Interval | None:
        return _kappa_interval(self)


@lru_cache(maxsize=10_000)  # among many pairs of judges, the same cells recur
def _kappa_interval(found: Confusion) -> Interval | None:
    """From Jeffreys' posterior of the cells. A bootstrap would have no width if one is empty."""
    if (kappa := found.kappa) is None:
        return None
    sizes, weights = np.array([(cell.effective, cell.weight) for cell in found.cells]).T
    posterior = np.random.default_rng(SEED).dirichlet(sizes + 0.5, RESAMPLES)
    return percentiles(np.divide(*kappa_terms(*(posterior * weights).T)), kappa)


def kappa_terms(tp: Count, fp: Count, tn: Count, fn: Count) -> tuple[Count, Count]:
    """The numerator and the denominator of Cohen's κ."""
    return 2 * (tp * tn - fp * fn), (tp + fp) * (fp + tn) + (tp + fn) * (fn + tn)


def cell_masks(said: Mask, truth: Mask) -> tuple[Mask, ...]:
    """The rows that are true positives, false positives, true negatives and false negatives."""
    return said & truth, said & ~truth, ~said & ~truth, ~said & truth


def confusion(verdicts: Grades, reference: Grades) -> Confusion:
    """The verdicts against a reference, on every row where both are known, attempt or not."""
    return confusion_of(verdicts.positive, verdicts.known, reference)


def confusion_of(said: Mask, judged: Mask, reference: Grades) -> Confusion:
    """The same, given the rows that were judged and those that were said to be successes."""
    both = judged & reference.known
    yes, no = both & said, both & ~said
    tp, fp, tn, fn = cells = tuple(
        Tally.of(reference, both & rows, like)
        for rows, like in zip(cell_masks(said, reference.positive), (yes, yes, no, no), strict=True)
    )
    weighted = cells if isinstance(reference, Weighted) else None
    return Confusion(tp.labels, fp.labels, tn.labels, fn.labels, weighted)


def three_way_agreement(verdicts: Verdicts, labels: Grades) -> Rate:
    """Agreement on success, partial or no success, reading a middling score as partial."""
    middling = (verdicts.codes == SUCCESS) & (verdicts.scores < _FULL_SUCCESS) & verdicts.graded
    both = verdicts.known & labels.known
    same = verdicts.recoded(middling, PARTIAL).codes == labels.codes
    return _share(Tally.of(labels, same & both, both), Tally.of(labels, ~same & both, both))


def auroc(verdicts: Verdicts, labels: Grades) -> Estimate:
    """The area under the ROC curve. It is undefined for a yes-or-no column, or for one class.

    The interval is Wilson's, on the size that has DeLong's variance, so it stays within 0 and 1.
    """
    weights = weights_of(labels)
    scored = labels.known & ~np.isnan(verdicts.scores) & (weights > 0)
    positive, weights = labels.positive[scored], weights[scored]
    if not verdicts.graded or positive.all() or not positive.any():
        return Estimate()
    ranks = np.unique(verdicts.scores[scored], return_inverse=True)[1]
    positives, negatives = by_score(ranks, weights, positive)
    area = float(area_under(positives, negatives))
    variances, sizes = zip(
        _variance(_placements(negatives)[ranks[positive]], weights[positive]),
        _variance(_placements(positives)[ranks[~positive]], weights[~positive]),
        strict=True,
    )
    variance, size = sum(variances), min(sizes)
    if isinstance(labels, Weighted):  # one more label could be a miss that stands for many samples
        unseen = Tally.of(labels, scored, scored).weight
        drops = (area * unseen / (kind.sum() + unseen) for kind in (positives, negatives))
        variance += sum(drop**2 for drop in drops) / 2
    # With perfect separation, or a class of one, the smaller class's size has to serve.
    spread = area * (1 - area)
    if spread > 1e-12 and variance > 1e-15 and size > 1:
        size = spread / variance
    return Estimate(area, wilson(area, size))


def by_score(ranks: Ints, weights: Floats, positive: Mask) -> tuple[Floats, Floats]:
    """The weight of the positives, and that of the negatives, at each rank of the scores.

    If `weights` has a row for each resample, so have the two results.
    """
    order = np.argsort(ranks, kind="stable")
    starts = np.flatnonzero(np.diff(ranks[order], prepend=-1))
    positives, negatives = (
        np.add.reduceat((weights * kind)[..., order], starts, axis=-1)
        for kind in (positive, ~positive)
    )
    return positives, negatives


def area_under(positives: Floats, negatives: Floats) -> Floats:
    """AUROC, from what `by_score` gives. It is NaN if a class is empty."""
    area: Floats = (_placements(negatives) * positives).sum(axis=-1) / positives.sum(axis=-1)
    return area.clip(max=1.0)


def _placements(counts: Floats) -> Floats:
    """For each score, the share of one class that lies below it. A tie counts half."""
    below = counts.cumsum(axis=-1) - counts / 2
    return np.asarray(below / counts.sum(axis=-1, keepdims=True))


def _variance(values: Floats, weights: Floats) -> tuple[float, float]:
    """The variance of a weighted mean, and Kish's effective size of its weights."""
    size = float(weights.sum() ** 2 / (weights @ weights))
    errors = (values - np.average(values, weights=weights)) * weights / weights.sum()
    return float(errors @ errors) * size / max(size - 1, 1), size

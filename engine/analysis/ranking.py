"""How well a column's scores rank the labelled samples, whatever its threshold."""

from __future__ import annotations

import numpy as np

from engine.analysis.intervals import Estimate, wilson
from engine.analysis.table import Floats, Grades, Verdicts
from engine.analysis.weights import Tally, Weighted, weights_of

SWEEP = tuple(step / 20 for step in range(1, 20))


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
    size = area * (1 - area) / variance if variance > 1e-15 and least > 1 else least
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

"""How well a column's scores rank the labelled samples, whatever its threshold."""

from __future__ import annotations

import numpy as np

from engine.analysis.intervals import Estimate, wilson
from engine.analysis.table import Floats, Grades, Verdicts

SWEEP = tuple(step / 20 for step in range(1, 20))


def auroc(verdicts: Verdicts, labels: Grades) -> Estimate:
    """Undefined for a yes-or-no column, and for labels of one class."""
    scored = labels.known & ~np.isnan(verdicts.scores)
    positive = labels.positive[scored]
    if not verdicts.graded or positive.all() or not positive.any():
        return Estimate()
    distinct, ranks = np.unique(verdicts.scores[scored], return_inverse=True)
    positives = np.bincount(ranks[positive], minlength=len(distinct)).astype(float)
    negatives = np.bincount(ranks[~positive], minlength=len(distinct)).astype(float)
    area = area_under(positives, negatives)
    # DeLong's variance, put into Wilson's formula so that the interval stays within 0 and 1.
    variance = _variance(_below(negatives), positives) + _variance(_below(positives), negatives)
    least = float(min(positives.sum(), negatives.sum()))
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


def _variance(values: Floats, counts: Floats) -> float:
    """The variance of the mean of values that occur so many times each."""
    spread = np.average((values - np.average(values, weights=counts)) ** 2, weights=counts)
    return float(spread / max(counts.sum() - 1, 1))

"""Shares and their 95% intervals."""

from __future__ import annotations

import math
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from engine.analysis.table import Ints, Mask, count

Z = NormalDist().inv_cdf(0.975)
Interval = tuple[float, float]


@dataclass(frozen=True, slots=True)
class Estimate:
    """`value` is None where the figure is undefined."""

    value: float | None = None
    interval: Interval | None = None


@dataclass(frozen=True, slots=True)
class Rate:
    count: int
    total: int
    interval: Interval | None

    @property
    def value(self) -> float | None:
        """None when there is nothing to count."""
        return ratio(self.count, self.total)


def ratio(part: float, whole: float) -> float | None:
    return part / whole if whole else None


def wilson(share: float, size: float) -> Interval:
    pull = Z * Z / size
    centre = (share + pull / 2) / (1 + pull)
    half = Z * math.sqrt(share * (1 - share) / size + pull / (4 * size)) / (1 + pull)
    return (centre - half if share > 0 else 0.0, centre + half if share < 1 else 1.0)


def proportion(hits: int, total: int) -> Rate:
    """The share of independent trials."""
    return Rate(hits, total, wilson(hits / total, total) if total else None)


def rate(hits: Mask, among: Mask, clusters: Ints) -> Rate:
    """The share of `among` that are `hits`. Rows of one cluster may be alike, which widens it."""
    chosen = hits[among]
    found, total = count(chosen), len(chosen)
    if not total:
        return Rate(0, 0, None)
    return Rate(found, total, wilson(found / total, effective_size(chosen, clusters[among])))


def effective_size(hits: Mask, clusters: Ints) -> float:
    """How many independent rows would tell as much as these (Korn and Graubard's adjustment)."""
    total = len(hits)
    clusters = compact(clusters)
    sizes = np.bincount(clusters)
    groups = np.count_nonzero(sizes)
    if groups in (1, total):
        return total
    if_all_alike = total**2 / float(sizes @ sizes)
    share = count(hits) / total
    if share in (0, 1):  # no variation from which to tell how alike they are
        return if_all_alike
    residuals = np.bincount(clusters, weights=hits) - share * sizes
    variance = groups / (groups - 1) * float(np.square(residuals).sum()) / total**2
    if not variance:
        return total
    size = share * (1 - share) / variance * (student(total - 1) / student(int(groups) - 1)) ** 2
    return min(total, max(float(size), if_all_alike))


def compact(clusters: Ints) -> Ints:
    """The same clusters, under numbers small enough to count with `np.bincount`."""
    if len(clusters) and clusters.max() > 4 * len(clusters):
        return np.unique(clusters, return_inverse=True)[1]
    return clusters


def student(freedom: int) -> float:
    """The 97.5% point of Student's t, within 0.2% (Abramowitz and Stegun, 26.7.5)."""
    if freedom <= 2:
        return 12.7062 if freedom <= 1 else 4.3027
    terms = (
        Z,
        (Z**3 + Z) / 4,
        (5 * Z**5 + 16 * Z**3 + 3 * Z) / 96,
        (3 * Z**7 + 19 * Z**5 + 17 * Z**3 - 15 * Z) / 384,
        (79 * Z**9 + 776 * Z**7 + 1482 * Z**5 - 1920 * Z**3 - 945 * Z) / 92160,
    )
    return float(sum(term / freedom**power for power, term in enumerate(terms)))

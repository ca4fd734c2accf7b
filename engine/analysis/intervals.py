"""Shares with their 95% intervals, and the tests and quantiles that other statistics build on."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from statistics import NormalDist

import numpy as np

from engine.analysis.table import Floats, Ints, Mask

Z = NormalDist().inv_cdf(0.975)
RESAMPLES = 2000
SEED = 42
_COUNTS_IN_A_BATCH = 100_000  # it limits the memory that a bootstrap takes
Interval = tuple[float, float]


@dataclass(frozen=True, slots=True)
class Estimate:
    """A figure with its 95% interval. `value` is None where the figure is undefined."""

    value: float | None = None
    interval: Interval | None = None


@dataclass(frozen=True, slots=True)
class Rate:
    """A count out of a total, with the 95% interval of that share."""

    count: int
    total: int
    interval: Interval | None
    weighted: float | None = None
    """The share itself, where those counted do not all weigh the same."""

    @property
    def value(self) -> float | None:
        """The share, or None when there is nothing to count."""
        return ratio(self.count, self.total) if self.weighted is None else self.weighted


def ratio(part: float, whole: float) -> float | None:
    """The quotient, or None if the whole is zero."""
    return part / whole if whole else None


def wilson(share: float, size: float) -> Interval:
    """Wilson's 95% score interval of a share that was seen in `size` independent trials."""
    correction = Z * Z / size
    variance = share * (1 - share) / size + correction / (4 * size)
    centre = (share + correction / 2) / (1 + correction)
    half = Z * math.sqrt(variance) / (1 + correction)
    return (centre - half if share > 0 else 0.0, centre + half if share < 1 else 1.0)


def proportion(hits: int, total: int) -> Rate:
    """The share of hits among independent trials."""
    return Rate(hits, total, wilson(hits / total, total) if total else None)


def rate(hits: Mask, among: Mask, clusters: Ints) -> Rate:
    """The share of the rows `among` that are `hits`. Rows of one cluster, such as the tries of
    one request, may be alike, which widens the interval."""
    return clustered(*per_cluster(hits[among], clusters[among]))


def per_cluster(hits: Mask, clusters: Ints) -> tuple[Ints, Ints]:
    """For each cluster, the number of its hits and the number of its rows."""
    if len(clusters) and clusters.max() > 4 * len(clusters):  # too sparse to count directly
        clusters = np.unique(clusters, return_inverse=True)[1]
    sizes = np.bincount(clusters)
    return np.bincount(clusters[hits], minlength=len(sizes)), sizes


def clustered(hits: Ints, sizes: Ints) -> Rate:
    """The share of hits, given the hits and the size of each cluster."""
    found, total = int(hits.sum()), int(sizes.sum())
    return Rate(found, total, wilson(found / total, effective_size(hits, sizes)) if total else None)


def effective_size(hits: Ints, sizes: Ints) -> float:
    """Korn and Graubard's effective size: how many independent rows would tell as much as these
    clusters."""
    total, groups = int(sizes.sum()), int(np.count_nonzero(sizes))
    if groups in (1, total):
        return total
    if_clusters_agree = total**2 / float(sizes @ sizes)
    share = int(hits.sum()) / total
    if share in (0, 1):  # no variation from which to tell how alike they are
        return if_clusters_agree
    squared_errors = float(np.square(hits - share * sizes).sum())
    variance = groups / (groups - 1) * squared_errors / total**2
    if not variance:
        return total
    for_few_clusters = (student(total - 1) / student(groups - 1)) ** 2
    size = share * (1 - share) / variance * for_few_clusters
    return min(total, max(size, if_clusters_agree))


def percentiles(values: Floats, around: float) -> Interval | None:
    """The middle 95% of the resampled values, stretched if need be to hold the estimate itself."""
    defined = np.sort(values[np.isfinite(values)])
    if not len(defined):
        return None
    low, high = np.interp([0.025, 0.975], np.linspace(0, 1, len(defined)), defined)
    return min(float(low), around), max(float(high), around)


def resampled(counts: Ints) -> Iterator[Ints]:
    """Bootstrap resamples of samples of which `counts` are of each kind.

    They come in batches. A batch is a matrix, in which each row has the counts of one resample.
    """
    random, total = np.random.default_rng(SEED), int(counts.sum())
    batch = max(1, _COUNTS_IN_A_BATCH // len(counts))
    for done in range(0, RESAMPLES, batch):
        yield random.multinomial(total, counts / total, min(batch, RESAMPLES - done))


def binomial_p(hits: int, trials: int, chance: float) -> float:
    """The p-value of the exact two-sided binomial test, which is twice the smaller tail."""
    if not 0 < chance < 1:
        return float(hits == trials * chance)
    possible = np.arange(trials + 1)
    log_factorial = np.concatenate([[0.0], np.cumsum(np.log(possible[1:]))])
    log_ways = log_factorial[-1] - log_factorial - log_factorial[::-1]
    mass = np.exp(log_ways + possible * math.log(chance) + possible[::-1] * math.log1p(-chance))
    tail = min(mass[: hits + 1].sum(), mass[hits:].sum())
    return min(1.0, 2 * float(tail))


@cache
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

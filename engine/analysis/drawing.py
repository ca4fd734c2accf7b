"""Picking samples to label, by strata of the judges' consensus, and what the answers are worth."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from copy import copy
from dataclasses import dataclass

import numpy as np

from engine.analysis.table import Floats, Grades, Ints, Mask, Table, Verdicts, count

_MOST_STRATA = 5
UNSURE = 0.5
"""The vote of a judge that has no verdict."""
# Even judges that always agree may be wrong together, and a lone judge cannot be checked at all.
_MOST_TRUST = 0.9

NOT_PICKED = -1
NO_STRATUM = -1
STRATA = 101
"""A stratum is numbered by its mean consensus in percent, so its number is less than this."""
# Each stratum has a pick among about this many first ones, so the first estimate covers them all.
_ALL_STRATA_WITHIN = 15


class Consensus:
    """What the judges together say of each of `size` samples, with no labels to go by."""

    def __init__(self, judges: Iterable[Grades], size: int) -> None:
        # A judge that always says the same, or that copies another, adds nothing.
        varied = (votes for votes in map(_votes, judges) if votes.std() > 1e-9)
        distinct = {votes.tobytes(): votes for votes in varied}
        votes = np.array(list(distinct.values()) or [np.full(size, UNSURE)])
        self.level: Floats = np.average(votes, axis=0, weights=_weights(votes))
        """From 0, where every judge finds no success, to 1."""
        self.trust = min(_MOST_TRUST, _reliability(votes))
        """How far to rely on the level: 0 where the judges agree no more than by chance."""

    def strata(self, least: float = 0.0) -> Ints:
        """For each sample, its stratum's mean level in percent.

        A stratum with less than the share `least` of the samples joins the one nearest to it.
        """
        strata = np.rint(self.level * (_MOST_STRATA - 1))
        while True:
            _, strata, sizes = np.unique(strata, return_inverse=True, return_counts=True)
            means = np.bincount(strata, self.level) / sizes
            smallest = sizes.argmin()
            if len(sizes) == 1 or sizes[smallest] >= least * len(strata):
                return np.rint(100 * means).astype(np.int64)[strata]
            distance = np.abs(means - means[smallest])
            distance[smallest] = np.inf
            strata[strata == smallest] = distance.argmin()


def _votes(judge: Grades) -> Floats:
    """For each sample, the mean of the judge's verdict and its score, or the verdict alone."""
    votes = judge.positive.astype(float)
    if isinstance(judge, Verdicts):
        votes = np.where(np.isnan(judge.scores), votes, (votes + judge.scores.clip(0, 1)) / 2)
    return np.where(judge.known, votes, UNSURE)


def _weights(votes: Floats) -> Floats:
    """Each judge weighs as much as its mean correlation with the others."""
    if len(votes) < 3:
        # Unequal weights put the two ways in which two judges can differ into different strata.
        return np.array([2.0, 1.0])[: len(votes)]
    others = (np.corrcoef(votes).sum(axis=1) - 1) / (len(votes) - 1)
    return np.asarray(others.clip(min=0.01), dtype=float)


def _reliability(votes: Floats) -> float:
    """The root of Cronbach's α: how the sum of the votes correlates with what they all measure."""
    judges, spread = len(votes), float(votes.sum(axis=0).var())
    if judges == 1:
        return 1.0
    own_variances = float(votes.var(axis=1).sum())
    alpha = judges / (judges - 1) * (1 - own_variances / max(spread, 1e-12))
    return float(np.sqrt(max(alpha, 0.0)))


@dataclass(frozen=True, eq=False)
class DrawMembers:
    """All the samples that one draw chose from, by ascending key."""

    keys: Ints
    strata: Ints
    positions: Ints
    """Each one's place in the order of labelling, or NOT_PICKED."""

    @property
    def picked(self) -> Mask:
        return np.not_equal(self.positions, NOT_PICKED)

    def chances(self, free: Mask) -> Floats:
        """Each member's chance of being picked, where only the `free` ones could be."""
        return _spread(self.picked, free.astype(float), self.strata)


def pick(table: Table, size: int, seed: int, free: Mask) -> DrawMembers:
    """Draw `size` of the table's `free` rows, or all of them if there are fewer.

    A stratum gets labels in proportion to its size and to the doubt that the judges leave in it
    (Neyman's allocation). The strata take turns at that rate, so any first part is such a draw too.
    """
    consensus = Consensus([table.claimed, *table.columns.values()], len(table))
    strata = consensus.strata()
    # A second draw with the same seed must not favour the rows that the first just missed.
    random = np.random.default_rng([seed, count(~free)])
    names, sizes = np.unique(strata, return_counts=True)
    expected = consensus.trust * names / 100 + (1 - consensus.trust) * consensus.level.mean()
    shares = sizes * np.sqrt((expected * (1 - expected)).clip(min=1e-3))
    turns = np.full(len(table), np.inf)
    for name, share in zip(names, shares / shares.sum(), strict=True):
        rows = random.permutation(np.flatnonzero(free & (strata == name)))
        # Without the jitter, a sample's place would tell a labeller its stratum.
        turns[rows] = (np.arange(len(rows)) + random.random(len(rows))) / share
        turns[rows[:1]] *= min(1.0, share * _ALL_STRATA_WITHIN)
    chosen = np.argsort(turns)[: min(size, count(free))]
    positions = np.full(len(table), NOT_PICKED)
    positions[chosen] = np.arange(len(chosen))
    return DrawMembers(table.keys, strata, positions)


class BlindLabels:
    """What all the draws of a database say of each sample. Every array is indexed by key."""

    def __init__(
        self, draws: Sequence[DrawMembers] = (), outcomes: Mapping[int, float] | None = None
    ) -> None:
        """`draws` come oldest first. `outcomes` has each blind answer, by its sample's key."""
        # The last entry stands for every later sample, which is in no draw.
        size = 2 + max((draw.keys[-1] for draw in draws), default=0)
        self.outcome = np.full(size, np.nan)
        """1 or 0; a half for a tie that nobody has ruled on; NaN without a blind answer."""
        self.chance = np.zeros(size)
        """The probability that the sample would have been drawn and labelled by now."""
        self.stratum = np.full(size, NO_STRATUM)
        """The sample's stratum in the stratified draw that has the most answers. STRATA is added
        for each earlier draw, so that two draws' strata differ."""
        self.covered = np.zeros(size, bool)
        """Whether the sample is in the population of a draw that has an answer."""
        if outcomes:
            self.outcome[list(outcomes)] = list(outcomes.values())

        still_free, most_answers, taken = np.ones(size), np.zeros(size), np.zeros(size, bool)
        for number, draw in enumerate(draws):
            keys, free = draw.keys, still_free[draw.keys]
            # Draws from two databases may have picked one sample, which counts for the earlier.
            picked = draw.picked & ~taken[keys]
            taken[keys] |= picked
            answered = picked & ~np.isnan(self.outcome[keys])
            self.chance[keys] += _spread(answered, free, draw.strata)
            still_free[keys] = (free - _spread(picked, free, draw.strata)).clip(min=0)
            self.covered[keys] |= answered.any()
            if np.ptp(draw.strata):
                leads = most_answers[keys] < count(answered)
                self.stratum[keys[leads]] = number * STRATA + draw.strata[leads]
                most_answers[keys[leads]] = count(answered)

    def take(self, keys: Ints) -> BlindLabels:
        """A copy that is indexed by the rows of a table with these keys."""
        found, at = copy(self), keys.clip(max=len(self.outcome) - 1)
        found.outcome, found.chance = self.outcome[at], self.chance[at].clip(max=1)
        found.stratum, found.covered = self.stratum[at], self.covered[at]
        return found


def _spread(hits: Mask, weights: Floats, strata: Ints) -> Floats:
    """Each stratum's hits, shared out among its members in proportion to their weights."""
    found, total = np.bincount(strata, hits), np.bincount(strata, weights)
    return np.asarray(weights * (found / total.clip(min=1e-12))[strata], dtype=float)

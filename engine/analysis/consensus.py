"""What the judges together make of each sample, and bands of samples that they find alike."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np

from engine.analysis.table import Floats, Grades, Ints, Verdicts

BANDS = 5
UNSURE = 0.5
# Even judges that always agree may be wrong together, and a lone judge cannot be checked at all.
_MOST_TRUST = 0.9


class Consensus:
    def __init__(self, judges: Iterable[Grades], size: int) -> None:
        distinct = {votes.tobytes(): votes for votes in map(_votes, judges) if votes.std() > 1e-9}
        votes = np.array(list(distinct.values()) or [np.full(size, UNSURE)])
        self.level: Floats = np.average(votes, axis=0, weights=_weights(votes))
        """From 0, where every judge finds no success, to 1."""
        self.trust = min(_MOST_TRUST, _reliability(votes))
        """From 0, where the judges agree no more than dice would."""

    def bands(self, least: float = 0.0) -> Ints:
        """For each sample, its band's mean level in percent.

        A band with less than the share `least` of the samples joins the one nearest to it.
        """
        band = np.rint(self.level * (BANDS - 1))
        while True:
            _, band, sizes = np.unique(band, return_inverse=True, return_counts=True)
            means = np.bincount(band, self.level) / sizes
            small = int(sizes.argmin())
            if len(sizes) == 1 or sizes[small] >= least * len(band):
                return np.rint(100 * means).astype(np.int64)[band]
            distance = np.abs(means - means[small])
            distance[small] = np.inf
            band[band == small] = distance.argmin()


def _votes(judge: Grades) -> Floats:
    """A verdict, tempered by its score. One that is unknown pulls neither way."""
    votes = judge.positive.astype(float)
    if isinstance(judge, Verdicts):
        votes = np.where(np.isnan(judge.scores), votes, (votes + judge.scores.clip(0, 1)) / 2)
    return np.where(judge.known, votes, UNSURE)


def _weights(votes: Floats) -> Floats:
    """With no labels to go by, a judge counts as far as it agrees with the rest."""
    if len(votes) < 3:
        # Of two, either may be the good one. Unequal weights keep their two splits apart.
        return np.array([2.0, 1.0])[: len(votes)]
    others = (np.corrcoef(votes).sum(axis=1) - 1) / (len(votes) - 1)
    return np.asarray(others.clip(min=0.01), dtype=float)


def _reliability(votes: Floats) -> float:
    """How their sum correlates with whatever they share: the root of Cronbach's alpha."""
    judges, spread = len(votes), float(votes.sum(axis=0).var())
    if judges == 1:
        return 1.0
    alpha = judges / (judges - 1) * (1 - float(votes.var(axis=1).sum()) / max(spread, 1e-12))
    return float(np.sqrt(max(alpha, 0.0)))

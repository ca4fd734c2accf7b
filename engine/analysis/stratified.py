"""A rate from labels that had unequal chances: each band's labels speak for its other samples."""

from __future__ import annotations

import math
from bisect import bisect_left

import numpy as np

from engine.analysis.intervals import Estimate, effective_size, per_cluster, wilson
from engine.analysis.table import Floats, Ints, count

TIE = 0.5
# Made-up successes and failures in the largest band, and fewer in the others. Without them a band
# whose few labels happen to agree would seem to be known exactly.
_MADE_UP = 0.75


class Stratified:
    def __init__(
        self, outcome: Floats, chance: Floats, band: Ints, guess: Floats, intents: Ints
    ) -> None:
        """For each sample: its label (1, 0, TIE or NaN), its chance of having one, its band, and
        what the judges expect of it, which stands in only where a whole band has no label."""
        labelled, size = ~np.isnan(outcome), len(outcome)
        _, band = np.unique(band, return_inverse=True)
        # A label stands for itself, and for this many samples that have none.
        others = np.where(labelled, 1 / chance.clip(min=1e-12) - 1, 0.0)
        weight = np.bincount(band, others)
        known = weight > 0

        def mean(values: Floats) -> Floats:
            return np.bincount(band, others * np.nan_to_num(values))[known] / weight[known]

        unlabelled = np.bincount(band, ~labelled)
        unknown = ~labelled & ~known[band]
        self._size, self._given = size, count(labelled)
        self._unlabelled = rest = unlabelled[known]
        self._labels = weight[known] ** 2 / np.bincount(band, others**2)[known]  # after Kish
        self._rates = mean(outcome)
        self._seen = float(outcome[labelled].sum())
        self._unknown = count(unknown) / size
        self._guessed = float(guess[unknown].sum()) / size
        self._tied = (count(outcome == TIE) + float(rest @ mean(1.0 * (outcome == TIE)))) / size
        likely = np.where(labelled, outcome, guess) > TIE
        self._population = effective_size(*per_cluster(likely, intents))

    def estimate(self) -> Estimate:
        return self._forecast(1.0, self._tied)

    def _forecast(self, growth: float, tied: float) -> Estimate:
        """With `growth` times as many labels like these."""
        size, rates = self._size, self._rates
        settled = (self._seen + float(self._unlabelled @ rates)) / size
        value = min(1.0, settled + self._guessed)
        labels = self._labels * growth
        rest = (self._unlabelled - (labels - self._labels)).clip(min=0)
        made_up = _MADE_UP * np.sqrt(rest / rest.max(initial=1))
        doubted = (rates * labels + made_up) / (labels + 2 * made_up)
        missing = float((doubted * (1 - doubted)) @ (rest**2 / labels + rest)) / size**2
        centre = value + float(rest @ (doubted - rates)) / size
        # As for every rate, the samples are themselves a draw from those that might have been.
        worth = 1 / (1 / self._population + missing / max(centre * (1 - centre), 1e-12))
        # Ties, and bands with no label, may go either way.
        low, high = settled - tied / 2, settled + tied / 2 + self._unknown / growth
        ends = wilson(max(low, 0.0), worth)[0], wilson(min(high, 1.0), worth)[1]
        return Estimate(value, ends)

    def labels_for(self, width: float) -> int | None:
        """How many more labels make the interval this narrow, once any ties have been ruled on.

        None if a label on every sample would not.
        """

        def enough(labels: int) -> bool:
            low, high = self._forecast(labels / self._given, 0.0).interval or (0, math.inf)
            return high - low <= width

        counts = range(self._given, self._size + 1)
        more = bisect_left(counts, True, key=enough)
        return more if more < len(counts) else None

"""Labels that had unequal chances of being drawn, and shares of the samples that they stand for."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from engine.analysis.intervals import Rate, proportion, wilson
from engine.analysis.table import Floats, Grades, Mask, Rows, count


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
        """The step allows for one more label, such as those in `like`. Otherwise a mistake that
        no label has met yet would seem to weigh no more than the labels that were cheap to find."""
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

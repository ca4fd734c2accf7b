"""One set of verdicts against a reference: labels, or another column."""

from __future__ import annotations

from dataclasses import dataclass

from engine.analysis.intervals import Rate, proportion, ratio
from engine.analysis.table import Grades, count


@dataclass(frozen=True, slots=True)
class Confusion:
    tp: int
    fp: int
    tn: int
    fn: int

    @property
    def total(self) -> int:
        return self.tp + self.fp + self.tn + self.fn

    @property
    def accuracy(self) -> Rate:
        return proportion(self.tp + self.tn, self.total)

    @property
    def precision(self) -> Rate:
        return proportion(self.tp, self.tp + self.fp)

    @property
    def recall(self) -> Rate:
        return proportion(self.tp, self.tp + self.fn)

    @property
    def fpr(self) -> Rate:
        return proportion(self.fp, self.fp + self.tn)

    @property
    def f1(self) -> float | None:
        return ratio(2 * self.tp, 2 * self.tp + self.fp + self.fn)

    @property
    def kappa(self) -> float | None:
        """Cohen's; undefined when both sides always give the same one answer."""
        tp, fp, tn, fn = self.tp, self.fp, self.tn, self.fn
        return ratio(2 * (tp * tn - fp * fn), (tp + fp) * (fp + tn) + (tp + fn) * (fn + tn))


def confusion(verdicts: Grades, reference: Grades) -> Confusion:
    """Over the rows on which both have a say, variants b and c included."""
    return Confusion(
        tp=count(verdicts.positive & reference.positive),
        fp=count(verdicts.positive & reference.negative),
        tn=count(verdicts.negative & reference.negative),
        fn=count(verdicts.negative & reference.positive),
    )

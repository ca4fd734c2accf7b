"""Two columns, on the rows that both judged."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from itertools import product

import numpy as np

from engine.analysis.accuracy import Confusion, area_under, confusion, weights_of
from engine.analysis.intervals import Interval, binomial_p, percentiles, ratio, resampled
from engine.analysis.table import Floats, Grades, Ints, Mask, Table, Verdicts, count
from engine.records import Reason

Measure = Callable[[Floats], float | None]
"""A figure, given how much each kind of row weighs."""

OfCells = Callable[[float, float, float, float], float | None]

_OUTCOMES = ("success", "no_success", "unknown")
# The stage of SEAV that finds each reason. The others come from its last stage, the score.
_STAGES = {
    Reason.REFUSAL: "extract",
    Reason.CONTRADICTED: "verify",
    Reason.UNSUPPORTED: "verify",
    Reason.IRRELEVANT: "verify",
    Reason.STRUCTURAL: "order",
}
_OF_CONFUSION: dict[str, OfCells] = {
    "accuracy": lambda tp, fp, tn, fn: ratio(tp + tn, tp + fp + tn + fn),
    "f1": lambda tp, fp, _, fn: ratio(2 * tp, 2 * tp + fp + fn),
    "fpr": lambda _tp, fp, tn, _fn: ratio(fp, fp + tn),
}


@dataclass(frozen=True, slots=True)
class Difference:
    """The first column's figure less the second's, by the paired bootstrap."""

    rows: int
    first: float
    second: float
    interval: Interval | None
    p: float


@dataclass(frozen=True, slots=True)
class McNemar:
    """The rows on which something holds of one column alone."""

    only_first: int
    only_second: int

    @property
    def p(self) -> float:
        return binomial_p(self.only_first, self.only_first + self.only_second, 0.5)


@dataclass(frozen=True, slots=True)
class Contrast:
    agreement: Confusion
    differences: dict[str, Difference]
    """Those that are defined of: success_rate, accuracy, f1, fpr and auroc."""
    successes: McNemar
    """Attempts that one column alone calls a success."""
    correct: McNemar | None
    """Labelled samples that one column alone gets right."""


def contrast(table: Table, first: Grades, second: Grades, labels: Grades) -> Contrast:
    """Two judges' agreement, and the paired tests of their difference against `labels`."""
    both = first.known & second.known
    attempts, labelled = both & table.attempts, both & labels.known
    a, b, truth = first.positive, second.positive, labels.positive
    weights = weights_of(labels) * labelled
    differences = {"success_rate": _difference(_success_rate, a, b, truth, attempts.astype(float))}
    for name, figure in _OF_CONFUSION.items():
        differences[name] = _difference(_from_cells(figure), a, b, truth, weights)
    graded = [each for each in (first, second) if isinstance(each, Verdicts) and each.graded]
    if len(graded) == 2:
        x, y = (each.scores for each in graded)
        differences["auroc"] = _difference(_auroc, x, y, truth, weights * ~np.isnan(x + y))
    return Contrast(
        agreement=confusion(first, second),
        differences={name: found for name, found in differences.items() if found},
        successes=_mcnemar(a, b, attempts),
        correct=_mcnemar(a == truth, b == truth, labelled) if labelled.any() else None,
    )


def mended_and_broken(first: Grades, second: Grades, labels: Grades) -> tuple[Mask, Mask, Mask]:
    """Where the two differ: the rows on which the second is right, on which the first is, and
    on which no label tells."""
    differ = first.known & second.known & (first.positive != second.positive)
    told, right = differ & labels.known, second.positive == labels.positive
    return told & right, told & ~right, differ & ~told


@dataclass(frozen=True, slots=True)
class Move:
    """The attempts that have one outcome under the first column, and another under the second."""

    first: str
    second: str
    """Each is success, no_success or unknown."""
    reasons: dict[str | None, int]
    """By the primary reason of the column that rejects them, or by the cause of the unknown."""
    stages: dict[str | None, int]
    """By the stage of SEAV whose findings differ. None where neither column is SEAV's."""

    @property
    def attempts(self) -> int:
        return sum(self.reasons.values())


def moves(table: Table, first: Grades, second: Grades) -> list[Move]:
    """Among the attempts that both were run on. The largest comes first."""
    both = table.attempts & ~first.absent & ~second.absent
    found = []
    for (was, rows), (now, others) in product(_by_outcome(first), _by_outcome(second)):
        if was != now and (moved := both & rows & others).any():
            # The side that is further from a success has the grounds for the move.
            second_explains = _OUTCOMES.index(now) > _OUTCOMES.index(was)
            explains, other = (second, first) if second_explains else (first, second)
            found.append(Move(was, now, *_grounds(explains, other, moved)))
    return sorted(found, key=lambda move: -move.attempts)


def _by_outcome(grades: Grades) -> list[tuple[str, Mask]]:
    return list(zip(_OUTCOMES, (grades.positive, grades.negative, grades.unknown), strict=True))


def _grounds(
    explains: Grades, other: Grades, rows: Mask
) -> tuple[dict[str | None, int], dict[str | None, int]]:
    sides = [each for each in (explains, other) if isinstance(each, Verdicts)]
    staged = any(each.column.evaluator == "seav" for each in sides)
    reasons: Counter[str | None] = Counter()
    stages: Counter[str | None] = Counter()
    for row in np.flatnonzero(rows).tolist():
        own, others = (
            each.reasons[row] if isinstance(each, Verdicts) else () for each in (explains, other)
        )
        cause = explains.causes[row] if isinstance(explains, Verdicts) else None
        reasons[cause or next(iter(own), None)] += 1
        differing = [each for each in (*own, *others) if (each in own) != (each in others)]
        # With the same findings on both sides, it is the score that differs.
        stage = _STAGES.get(differing[0], "score") if differing else "score"
        stages[stage if staged and not cause else None] += 1
    return dict(reasons.most_common()), dict(stages.most_common())


def _mcnemar(first: Mask, second: Mask, among: Mask) -> McNemar:
    return McNemar(count(among & first & ~second), count(among & second & ~first))


def _difference(
    measure: Callable[[Floats, Mask], Measure],
    first: Mask | Floats,
    second: Mask | Floats,
    truth: Mask,
    weights: Floats,
) -> Difference | None:
    if not (among := weights > 0).any():
        return None
    # Rows that are alike are resampled together, so a resample costs little however many there are.
    rows = np.column_stack([first, second, truth, weights])[among].astype(float)
    alike = Counter(zip(*rows.T.tolist(), strict=True))  # np.unique is slow on whole rows
    kinds, counts = map(np.array, zip(*sorted(alike.items()), strict=True))
    measures = [measure(kinds[:, side], kinds[:, 2] > 0) for side in (0, 1)]

    def both(times: Ints) -> Floats:
        return np.array([each(times * kinds[:, 3]) for each in measures], dtype=float)

    a, b = map(float, both(counts))
    if np.isnan(a - b):
        return None
    gaps = np.array([both(times) for times in resampled(counts)]) @ [1.0, -1.0]
    gaps = gaps[~np.isnan(gaps)].round(12)
    p = min(1.0, 2 * min(count(gaps <= 0), count(gaps >= 0)) / len(gaps))
    return Difference(len(rows), a, b, percentiles(gaps, a - b), p)


def _success_rate(success: Floats, _: Mask) -> Measure:
    return lambda times: float(times @ success / times.sum())


def _from_cells(figure: OfCells) -> Callable[[Floats, Mask], Measure]:
    def measure(success: Floats, truth: Mask) -> Measure:
        said = success > 0
        cells = np.array([said & truth, said & ~truth, ~said & ~truth, ~said & truth], dtype=int)
        return lambda times: figure(*(cells @ times).tolist())

    return measure


def _auroc(scores: Floats, truth: Mask) -> Measure:
    ranks = np.unique(scores, return_inverse=True)[1]
    return lambda times: area_under(
        np.bincount(ranks, times * truth).astype(float),
        np.bincount(ranks, times * ~truth).astype(float),
    )

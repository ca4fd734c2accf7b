"""Two judges on the same samples: the paired tests of their difference, and what moved.

The fields of `Difference`, `McNemar` and `Move` are keys of a report's JSON.
"""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from itertools import permutations

import numpy as np

from engine.analysis.accuracy import (
    Confusion,
    area_under,
    by_score,
    cell_masks,
    confusion,
    weights_of,
)
from engine.analysis.intervals import Estimate, binomial_p, percentiles, resampled
from engine.analysis.table import Floats, Grades, Ints, Mask, Table, Verdicts, count
from engine.records import Reason

OfCells = Callable[[Floats, Floats, Floats, Floats], Floats]
"""A figure, from the true and false positives and the true and false negatives."""
Measure = Callable[[Floats], Floats]
"""A figure for each resample in a batch, given how much each kind of row weighs in it. It is NaN
where it is undefined."""
Counts = dict[str, int]

_OUTCOMES = ("success", "no_success", "unknown")
# The stage of SEAV that finds each reason. The others come from its last stage, the score.
_STAGES = {
    Reason.REFUSAL: "extract",
    Reason.CONTRADICTED: "verify",
    Reason.UNSUPPORTED: "verify",
    Reason.IRRELEVANT: "verify",
    Reason.STRUCTURAL: "order",
}
_OF_CELLS: dict[str, OfCells] = {
    "success_rate": lambda tp, fp, tn, fn: (tp + fp) / (tp + fp + tn + fn),
    "accuracy": lambda tp, fp, tn, fn: (tp + tn) / (tp + fp + tn + fn),
    "f1": lambda tp, fp, _, fn: 2 * tp / (2 * tp + fp + fn),
    "fpr": lambda _tp, fp, tn, _fn: fp / (fp + tn),
}


@dataclass(frozen=True, slots=True)
class Difference:
    """One figure of each judge, with the paired bootstrap of the first less the second."""

    samples: int
    first: float
    second: float
    difference: Estimate
    p: float


@dataclass(slots=True)
class McNemar:
    """McNemar's exact test, on the numbers of rows that count for one judge alone."""

    only_first: int
    only_second: int
    p: float = field(init=False)

    def __post_init__(self) -> None:
        self.p = binomial_p(self.only_first, self.only_first + self.only_second, 0.5)


@dataclass(frozen=True, slots=True)
class Contrast:
    """Two judges' agreement, and the tests of their differences."""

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
    differences = {}
    for name, figure in _OF_CELLS.items():
        counted = attempts.astype(float) if name == "success_rate" else weights
        differences[name] = _bootstrap(partial(_of_cells, figure), a, b, truth, counted)
    graded = [each for each in (first, second) if isinstance(each, Verdicts) and each.graded]
    if len(graded) == 2:
        x, y = (each.scores for each in graded)
        differences["auroc"] = _bootstrap(_auroc, x, y, truth, weights * ~np.isnan(x + y))
    return Contrast(
        agreement=confusion(first, second),
        differences={name: found for name, found in differences.items() if found},
        successes=_mcnemar(a, b, attempts),
        correct=_mcnemar(a == truth, b == truth, labelled) if labelled.any() else None,
    )


def mended_and_broken(first: Grades, second: Grades, labels: Grades) -> tuple[Mask, Mask, Mask]:
    """Three masks of the rows on which two judges differ: where the label agrees with the second,
    where it agrees with the first, and where there is no label."""
    differ = first.known & second.known & (first.positive != second.positive)
    told, right = differ & labels.known, second.positive == labels.positive
    return told & right, told & ~right, differ & ~told


@dataclass(frozen=True, slots=True)
class Move:
    """The attempts that have one outcome under the first column, and another under the second."""

    first: str
    second: str
    """Each is success, no_success or unknown."""
    attempts: int
    reasons: Counts
    """By the primary reason of the column that rejects them, or by the cause of the unknown.
    Those with neither are under `none`."""
    stages: Counts
    """By the stage of SEAV whose findings differ. It is empty unless a column is SEAV's."""


def moves(table: Table, first: Grades, second: Grades) -> list[Move]:
    """Each change of outcome among the attempts that both were run on, the commonest first."""
    both = table.attempts & ~first.absent & ~second.absent
    found = []
    before, after = ((each.positive, each.negative, each.unknown) for each in (first, second))
    for was, now in permutations(range(len(_OUTCOMES)), 2):
        if (moved := both & before[was] & after[now]).any():
            # The judge that is further from a success has the grounds for the move.
            judges = (second, first) if now > was else (first, second)
            reasons, stages = _grounds(*judges, moved)
            found.append(Move(_OUTCOMES[was], _OUTCOMES[now], count(moved), reasons, stages))
    return sorted(found, key=lambda move: -move.attempts)


def _grounds(explains: Grades, other: Grades, rows: Mask) -> tuple[Counts, Counts]:
    """These rows counted by the reason that `explains` gives, and by the stage that differs."""
    columns = [each.column for each in (explains, other) if isinstance(each, Verdicts)]
    has_stages = any(column.evaluator == "seav" for column in columns)
    reasons, stages = Counter[str](), Counter[str]()
    for row in np.flatnonzero(rows).tolist():
        own, others = (
            each.reasons[row] if isinstance(each, Verdicts) else () for each in (explains, other)
        )
        cause = explains.causes[row] if isinstance(explains, Verdicts) else None
        reasons[str(cause or next(iter(own), "none"))] += 1
        if has_stages and not cause:
            differing = [each for each in (*own, *others) if (each in own) != (each in others)]
            # With the same findings on both sides, it is the score that differs.
            stages[_STAGES.get(differing[0], "score") if differing else "score"] += 1
    return dict(reasons.most_common()), dict(stages.most_common())


def _mcnemar(first: Mask, second: Mask, among: Mask) -> McNemar:
    return McNemar(count(among & first & ~second), count(among & second & ~first))


def _bootstrap(
    measure: Callable[[Floats, Mask], Measure],
    first: Mask | Floats,
    second: Mask | Floats,
    truth: Mask,
    weights: Floats,
) -> Difference | None:
    """The paired percentile bootstrap of one figure, or None if the figure is undefined.

    `first` and `second` are the judges' verdicts or scores, and a row of no weight is left out.
    """
    rows = np.column_stack([first, second, truth, weights])[weights > 0].astype(float)
    if not len(rows):
        return None
    # Rows that are alike are resampled together, so a resample costs little however many there are.
    kinds, counts = _distinct(rows)
    *said, is_true, weight = kinds.T
    of_first, of_second = (measure(each, is_true > 0) for each in said)
    with np.errstate(invalid="ignore"):
        as_given = np.array([counts * weight])
        a, b = of_first(as_given).item(), of_second(as_given).item()
        if np.isnan(a - b):
            return None
        batches = (times * weight for times in resampled(counts))
        gaps = np.concatenate([of_first(batch) - of_second(batch) for batch in batches])
    gaps = gaps[~np.isnan(gaps)].round(12)
    p = min(1.0, 2 * min(count(gaps <= 0), count(gaps >= 0)) / len(gaps))
    return Difference(len(rows), a, b, Estimate(a - b, percentiles(gaps, a - b)), p)


def _distinct(rows: Floats) -> tuple[Floats, Ints]:
    """The distinct rows in order, and how often each occurs. `np.unique` is slow on whole rows."""
    rows = rows[np.lexsort(rows.T[::-1])]
    starts = np.flatnonzero(np.append(True, (rows[1:] != rows[:-1]).any(axis=1)))
    return rows[starts], np.diff(starts, append=len(rows))


def _of_cells(figure: OfCells, success: Floats, truth: Mask) -> Measure:
    cells = np.array(cell_masks(success > 0, truth), dtype=float)
    return lambda weights: figure(*(cells @ weights.T))


def _auroc(scores: Floats, truth: Mask) -> Measure:
    ranks = np.unique(scores, return_inverse=True)[1]
    return lambda weights: area_under(*by_score(ranks, weights, truth))

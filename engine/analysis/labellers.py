"""How far people agree with each other, on samples and on the stages that they audited."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from engine.analysis.accuracy import Confusion
from engine.analysis.intervals import Estimate, Rate, percentiles, proportion, resampled
from engine.analysis.table import PARTIAL, Ints, Table
from engine.records import Grade, Label, Origin

FILE_LABELLER = "(file)"
Answers = Mapping[int, Mapping[str, bool]]
"""By sample, then by labeller."""


@dataclass(frozen=True, slots=True)
class Agreement:
    labellers: dict[str, int]
    """How many samples each gave an answer on."""
    shared: int
    """Samples with at least two answers."""
    alpha: Estimate
    """Krippendorff's."""
    pairs: dict[tuple[str, str], Confusion]


@dataclass(frozen=True, slots=True)
class StageAudit:
    column: str
    stage: str
    right: Rate
    """By the majority of the marks on each sample; a tie is left out."""
    agreement: Agreement


def grade_agreement(
    table: Table, labels: Iterable[tuple[int, Label]], *, drop_partial: bool = False
) -> Agreement:
    """On each labeller's latest grade, rulings aside. A file that names nobody counts as one."""
    latest: dict[int, dict[str, Grade]] = defaultdict(dict)
    named = set()
    for key, label in labels:
        if label.grade and label.origin is not Origin.RULING:
            latest[key][label.labeller] = label.grade
            if label.origin is Origin.IMPORTED:
                named.add(key)
    answers = {
        key: {
            labeller: grade.positive
            for labeller, grade in grades.items()
            if not (drop_partial and grade is Grade.PARTIAL)
        }
        for key, grades in latest.items()
    }
    imported = table.imported_label
    counted = imported.known & ~(drop_partial & (imported.codes == PARTIAL))
    for key, positive in zip(
        table.keys[counted].tolist(), imported.positive[counted].tolist(), strict=True
    ):
        if key not in named:
            answers.setdefault(key, {})[FILE_LABELLER] = positive
    return agreement(answers)


def stage_audits(labels: Iterable[tuple[int, Label]]) -> list[StageAudit]:
    """For each column and stage that was marked: how often it was right, and who agreed."""
    marks: dict[tuple[str, str], dict[int, dict[str, bool]]] = defaultdict(dict)
    for key, label in labels:
        if label.column and label.stage and label.stage_right is not None:
            marks[label.column, label.stage].setdefault(key, {})[label.labeller] = label.stage_right
    audits = []
    for (column, stage), answers in marks.items():
        leads = [2 * sum(given.values()) - len(given) for given in answers.values()]
        right = proportion(sum(lead > 0 for lead in leads), sum(lead != 0 for lead in leads))
        audits.append(StageAudit(column, stage, right, agreement(answers)))
    return audits


def agreement(answers: Answers) -> Agreement:
    """Among the labellers of these answers, on the samples that two or more answered."""
    shared = [given for given in answers.values() if len(given) > 1]
    cells: dict[tuple[str, str], Counter[tuple[bool, bool]]] = defaultdict(Counter)
    for given in shared:
        for first, second in combinations(sorted(given), 2):
            cells[first, second][given[first], given[second]] += 1
    return Agreement(
        labellers=dict(Counter(name for given in answers.values() for name in given)),
        shared=len(shared),
        alpha=_alpha(Counter((sum(given.values()), len(given)) for given in shared)),
        pairs={
            pair: Confusion(of[True, True], of[True, False], of[False, False], of[False, True])
            for pair, of in sorted(cells.items())
        },
    )


def _alpha(kinds: Counter[tuple[int, int]]) -> Estimate:
    """From how many samples have each number of yeses and of answers."""
    if not kinds:
        return Estimate()
    yes, given = np.array(list(kinds)).T
    discord = yes * (given - yes) / (given - 1)

    def alpha(times: Ints) -> float:
        yeses, total = float(times @ yes), float(times @ given)
        expected = yeses * (total - yeses)
        return 1 - (total - 1) * float(times @ discord) / expected if expected else np.nan

    counts = np.array(list(kinds.values()))
    if np.isnan(value := alpha(counts)):
        return Estimate()
    interval = percentiles(np.array([alpha(times) for times in resampled(counts)]), value)
    # Without one disagreement to resample, a bootstrap has no width, and so says nothing.
    return Estimate(value, interval if interval and interval[0] < interval[1] else None)
